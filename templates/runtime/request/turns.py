"""A transcript made fit for one provider: what its request builder lays out."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from ..conversation.media import Document, Image
from ..conversation.state import OpaquePart, TextPart
from ..json_codec import JsonObject

FILLER_ANSWER = "..."
# A part is text or an Image, or a Document that the provider's module has asked for.
Content: TypeAlias = str | Sequence[Any]


@dataclass(slots=True)
class Call:
    """Id, name and arguments are in the provider's spelling."""

    id: str
    name: str
    arguments: JsonObject
    # What the provider attached to the call and wants back.
    wire: JsonObject = field(default_factory=dict)


@dataclass(slots=True)
class Result:
    call: Call
    value: Any  # text, or any value that `encode` takes
    text: str  # the value as JSON, unless it is text already
    images: Sequence[Image]
    is_error: bool
    documents: Sequence[Document] = ()

    @property
    def marked_text(self) -> str:
        """The text for a provider that has no error flag."""
        return f"Error: {self.text}" if self.is_error else self.text


@dataclass(slots=True)
class User:
    content: Content

    @property
    def parts(self) -> Sequence[Any]:
        return [self.content] if isinstance(self.content, str) else self.content


@dataclass(slots=True)
class System:
    """A system message after the conversation has begun."""

    text: str


@dataclass(slots=True)
class Assistant:
    text: str
    calls: Sequence[Call] = ()
    # The whole turn in the provider's order. It is empty unless state is replayed.
    parts: Sequence[TextPart | Call | OpaquePart] = ()
    is_edited: bool = False  # the text or calls differ from what the provider sent
    is_paused: bool = False

    @property
    def opaque(self) -> list[JsonObject]:
        return [part.wire for part in self.parts if isinstance(part, OpaquePart)]

    def bare(self) -> Assistant:
        """The same text and calls, with none of the provider's state."""
        calls = [Call(call.id, call.name, call.arguments) for call in self.calls]
        return Assistant(self.text or ("" if calls else FILLER_ANSWER), calls)

    def blocks(
        self, text: Callable[[str], JsonObject], call: Callable[[Call], JsonObject]
    ) -> list[JsonObject]:
        """The turn as a list, with the provider's state in its place."""
        blocks = [text(self.text)] if self.text and not self.parts else []
        for part in self.parts or self.calls:
            if isinstance(part, Call):
                blocks.append(call(part))
            elif isinstance(part, TextPart):
                blocks.append({**text(part.text), **part.wire})
            else:
                blocks.append(part.wire)
        return blocks


@dataclass(slots=True)
class Results:
    """One result for each call of the turn before, in call order."""

    results: Sequence[Result]


Turn: TypeAlias = User | System | Assistant | Results


@dataclass(slots=True)
class Notes:
    """What was rewritten, each with the position of the message concerned."""

    lines: list[str] = field(default_factory=list)
    position: int = 0  # of the message that is being arranged

    def add(self, text: str) -> None:
        self.lines.append(f"message {self.position}: {text}")
