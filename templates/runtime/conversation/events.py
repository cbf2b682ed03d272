"""What a stream shows as it arrives. For display: calls to run come from `finish()`."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TypeAlias


@dataclass
class TextDelta:
    """More of the answer."""

    text: str


@dataclass
class ReasoningDelta:
    """More of the reasoning that the provider shows."""

    text: str


@dataclass
class CallStarted:
    """`index` counts the turn's calls from 0. `id` is empty if the provider gave none."""

    index: int
    id: str
    name: str


@dataclass
class ArgumentsDelta:
    """More of a call's argument text, as yet unchecked."""

    index: int
    text: str


@dataclass
class CallEnded:
    """A call's argument text is whole."""

    index: int


@dataclass
class TurnRestarted:
    """In a run, the turn is being asked for again. Discard what it has shown so far."""

    reason: str


Event: TypeAlias = TextDelta | ReasoningDelta | CallStarted | ArgumentsDelta | CallEnded
