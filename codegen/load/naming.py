"""Names a definition from its own file alone, so that tools agree on shared ones."""

import re

from .document import steps
from .resources import Location

_DEFINITION_MAPS = ("$defs", "definitions", "defs", "schemas")
_MEMBER_WORDS = {"items": "item", "additionalProperties": "value"}


def definition_name(target: Location) -> str:
    value = target.value()
    path = steps(target.pointer.removeprefix(target.tree.pointer))
    candidates = (
        path[-1] if len(path) > 1 and path[-2] in _DEFINITION_MAPS else None,
        value.get("title") if isinstance(value, dict) else None,
        _from_path(path) if path else target.tree.name,
    )
    for candidate in candidates:
        if isinstance(candidate, str) and re.search("[A-Za-z0-9]", candidate):
            return "_".join(re.findall("[A-Za-z0-9_]+", candidate))
    return "Definition"


def _from_path(path: list[str]) -> str:
    """The nearest property or definition: `properties/tags/items` gives `tags_item`."""
    words: list[str] = []
    remaining = iter(path)
    for step in remaining:
        if step == "properties" or step in _DEFINITION_MAPS:
            words = [next(remaining, step)]
        elif step in _MEMBER_WORDS:
            words.append(_MEMBER_WORDS[step])
    return "_".join(words) or path[-1]
