"""The way back from a normalised schema to the author's files."""

from typing import Any

from ..diagnostics import Place
from .document import MISSING, Document, ancestors, follow


class Origins:
    """Where each normalised schema object was written."""

    def __init__(self) -> None:
        # By identity. Holding the object keeps its id from being used again.
        self._written: dict[int, tuple[object, Document, str]] = {}

    def __len__(self) -> int:
        return len(self._written)

    def note(self, schema: object, document: Document, pointer: str) -> None:
        self._written[id(schema)] = schema, document, pointer

    def locate(self, root: dict[str, Any], pointer: str) -> Place:
        """The nearest place to `pointer`. `root` must have been noted."""
        outer = next(
            at for at in ancestors(pointer) if id(follow(root, at)) in self._written
        )
        _, document, start = self._written[id(follow(root, outer))]
        nearer = ancestors(start + pointer.removeprefix(outer))
        return document.place(
            next(at for at in nearer if follow(document.data, at) is not MISSING)
        )
