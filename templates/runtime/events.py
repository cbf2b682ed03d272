"""What a stream shows as it arrives. For display: calls to run come from `finish()`."""

from __future__ import annotations

from typing import TypeAlias

from .values import Value


class TextDelta(Value):
    """More of the answer."""

    text: str

    def __init__(self, text: str) -> None:
        self.text = text


class ReasoningDelta(Value):
    """More of the reasoning that the provider shows."""

    text: str

    def __init__(self, text: str) -> None:
        self.text = text


class CallStarted(Value):
    """`index` counts the turn's calls from 0. `id` is empty if the provider gave none."""

    index: int
    id: str
    name: str


class ArgumentsDelta(Value):
    """More of a call's argument text, as yet unchecked."""

    index: int
    text: str

    def __init__(self, index: int, text: str) -> None:
        self.index, self.text = index, text


class CallEnded(Value):
    """A call's argument text is whole."""

    index: int


Event: TypeAlias = TextDelta | ReasoningDelta | CallStarted | ArgumentsDelta | CallEnded
