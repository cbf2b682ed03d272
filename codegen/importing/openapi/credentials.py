"""Which parameters are credentials, which a model should neither see nor choose."""

import re

from ...model.names import snake_name
from .parts import Part

_ANYWHERE = r"api_?key|(access|auth|private|refresh)_?token|(client|api|app)_?secret"
_IN_A_HEADER = (
    r"auth|authorization|authentication|bearer|cookie|credentials?|[cx]srf(token)?|jwt"
    r"|password|secret|session|signature|token"
    r"|(access|admin|app|application|functions|license|private|subscription)_key|^(x_)?key"
)
_NAMES = {
    "query": re.compile(f"^({_ANYWHERE})$"),
    "header": re.compile(f"(^|_)({_ANYWHERE}|{_IN_A_HEADER})(_|$)"),
}
_OTHER_TOKENS = re.compile(r"(continuation|idempotency|next|page|sync)_token$")


def is_credential(place: str, name: str, root: Part) -> bool:
    for _, scheme in root["components"]["securitySchemes"].entries():
        scheme = scheme.resolved()
        if (
            scheme["in"].text() == place
            and scheme["name"].text().lower() == name.lower()
        ):
            return True
    words = snake_name(name, "")
    if place in _NAMES and not _OTHER_TOKENS.search(words):
        return bool(_NAMES[place].search(words))
    return place == "cookie"
