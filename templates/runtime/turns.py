"""A transcript made fit for one provider: what its request builder lays out."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from .jsontext import encode, to_bytes
from .messages import Image
from .problems import JsonObject

NOTHING: JsonObject = {}


class Call:
    """Id, name and arguments are in the provider's spelling."""

    __slots__ = ("id", "name", "arguments", "wire")

    def __init__(self, id: str, name: str, arguments: JsonObject) -> None:
        self.id = id
        self.name = name
        self.arguments = arguments
        self.wire = NOTHING  # what the provider attached to the call and wants back


class Result:
    __slots__ = ("call", "value", "text", "images", "is_error")

    def __init__(
        self, call: Call, value: Any, images: Sequence[Image], is_error: bool
    ) -> None:
        self.call = call
        self.value = value
        self.text = value if isinstance(value, str) else encode(value)
        self.images = images
        self.is_error = is_error

    @property
    def marked_text(self) -> str:
        """For providers that have no error flag."""
        return f"Error: {self.text}" if self.is_error else self.text


class User:
    __slots__ = ("content",)

    def __init__(self, content: str | Sequence[str | Image]) -> None:
        self.content = content

    @property
    def parts(self) -> Sequence[str | Image]:
        return [self.content] if isinstance(self.content, str) else self.content


class System:
    """A system message after the conversation has begun."""

    __slots__ = ("text",)

    def __init__(self, text: str) -> None:
        self.text = text


class Assistant:
    """`parts` is the provider's own state for the turn, when it may have it back.

    Each has `text`, or `call` (a position in `calls`), or neither, and `wire`.
    """

    __slots__ = ("text", "calls", "parts", "is_edited", "is_paused")

    def __init__(self, text: str, calls: Sequence[Call] = ()) -> None:
        self.text = text
        self.calls = calls
        self.parts: Sequence[JsonObject] = ()
        self.is_edited = False
        self.is_paused = False

    @property
    def opaque(self) -> list[JsonObject]:
        return [part["wire"] for part in self.parts if part.keys() == {"wire"}]

    def blocks(
        self, text: Callable[[str], JsonObject], call: Callable[[Call], JsonObject]
    ) -> list[JsonObject]:
        """The turn as a list, with the provider's state in its place."""
        if not self.parts:
            calls = [call(each) for each in self.calls]
            return [text(self.text), *calls] if self.text else calls
        blocks = []
        for part in self.parts:
            if "call" in part:
                blocks.append(call(self.calls[part["call"]]))
            elif "text" in part:
                blocks.append({**text(part["text"]), **part["wire"]})
            else:
                blocks.append(part["wire"])
        return blocks


class Results:
    """One result for each call of the turn before, in call order."""

    __slots__ = ("results",)

    def __init__(self, results: Sequence[Result]) -> None:
        self.results = results


Turn: TypeAlias = User | System | Assistant | Results


class Prefix:
    """A digest of a growing prompt, for state that is valid only after that prompt."""

    def __init__(self, system: str, tools: bytes) -> None:
        import hashlib  # late: most requests need none

        self._hash = hashlib.sha256(to_bytes(encode(system)) + tools)
        self._count = 0

    def digest(self, turns: Sequence[Turn]) -> str:
        for turn in turns[self._count :]:
            self._hash.update(to_bytes(encode(_outline(turn))))
        self._count = len(turns)
        return self._hash.hexdigest()[:32]


def _outline(turn: Turn) -> list[Any]:
    if isinstance(turn, Assistant):
        calls = [[call.id, call.name, call.arguments] for call in turn.calls]
        return ["assistant", turn.text, calls, bool(turn.parts)]
    if isinstance(turn, Results):
        each = [
            [r.text, r.is_error, [i.as_url for i in r.images]] for r in turn.results
        ]
        return ["results", each]
    parts = turn.parts if isinstance(turn, User) else [turn.text]
    return ["user", [p if isinstance(p, str) else p.as_url for p in parts]]
