"""A provider's rule for names and ids, and how to make one that obeys it."""

from __future__ import annotations

import re
from collections.abc import Container

from ..json_codec import to_bytes

_ALPHABET = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"


def fingerprint(text: str, length: int) -> str:
    """Letters and digits that stand for `text`, the same in every process."""
    import hashlib  # imported late, since most requests need no hash

    digest = hashlib.shake_256(to_bytes(text)).digest(length)
    return "".join(_ALPHABET[byte % len(_ALPHABET)] for byte in digest)


def model_path(model: str, publisher: str) -> str:
    """The path of a model in a cloud's catalogue, from its id or its resource name."""
    from urllib.parse import quote  # slow to import, and most providers need none

    is_name = model.startswith(("projects/", "publishers/"))
    if is_name and not {".", ".."} & set(model.split("/")):
        return f"/{quote(model, safe='/@:')}"
    model = quote(model.removeprefix("models/").removeprefix(f"{publisher}/"), safe="@")
    return f"/publishers/{publisher}/models/{model}"


class NameRule:
    """`characters` and `first` are the insides of a regular expression's class."""

    def __init__(self, characters: str, max_length: int, first: str = "") -> None:
        self._characters = characters
        self._max_length = max_length
        rest = f"[{characters}]{{0,{max_length - 1}}}"
        self.allows = re.compile(f"[{first or characters}]{rest}").fullmatch

    def legalise(self, name: str, taken: Container[str]) -> str:
        """A legal name, close to `name`, that is not among `taken`."""
        near = re.sub(f"[^{self._characters}]+", "_", name)
        if not self.allows(near[:1]):
            near = f"x{near}"
        candidate = near
        while candidate in taken or not self.allows(candidate):
            suffix = fingerprint(name + candidate, 6)
            candidate = f"{near[: self._max_length - 7]}_{suffix}"
        return candidate
