"""A transcript made fit for one provider: what its request builder lays out."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from .jsontext import encode
from .messages import Image
from .problems import JsonObject

FILLER_ANSWER = "..."
NOTHING: JsonObject = {}
Content: TypeAlias = str | Sequence[str | Image]


class Call:
    """Id, name and arguments are in the provider's spelling."""

    __slots__ = ("arguments", "id", "name", "wire")

    def __init__(self, id: str, name: str, arguments: JsonObject) -> None:
        self.id = id
        self.name = name
        self.arguments = arguments
        self.wire = NOTHING  # what the provider attached to the call and wants back


class Result:
    __slots__ = ("call", "images", "is_error", "text", "value")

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

    def __init__(self, content: Content) -> None:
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

    calls: Sequence[Call] = ()
    parts: Sequence[JsonObject] = ()
    is_edited = False
    is_paused = False

    def __init__(self, text: str) -> None:
        self.text = text

    @property
    def opaque(self) -> list[JsonObject]:
        if not self.parts:
            return []
        return [part["wire"] for part in self.parts if part.keys() == {"wire"}]

    def bare(self) -> Assistant:
        """The same text and calls, with none of the provider's state."""
        turn = Assistant(self.text or ("" if self.calls else FILLER_ANSWER))
        turn.calls = [Call(call.id, call.name, call.arguments) for call in self.calls]
        return turn

    def blocks(
        self, text: Callable[[str], JsonObject], call: Callable[[Call], JsonObject]
    ) -> list[JsonObject]:
        """The turn as a list, with the provider's state in its place."""
        if not self.parts:
            blocks = [text(self.text)] if self.text else []
            for each in self.calls:
                blocks.append(call(each))
            return blocks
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


class Notes:
    """What was rewritten, each with the position of the message concerned."""

    __slots__ = ("lines", "position")

    def __init__(self) -> None:
        self.lines: list[str] = []
        self.position = 0

    def add(self, text: str) -> None:
        self.lines.append(f"message {self.position}: {text}")
