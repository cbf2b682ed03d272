"""What the stream of a turn, or of a whole run, shows as it happens."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TypeAlias

from .messages import ToolCall, ToolResult
from .reply import Reply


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


@dataclass
class TurnEnded:
    """In a run, a turn has been judged and appended. None of its calls has started."""

    reply: Reply


@dataclass
class ToolStarted:
    """In a run, the start of a call is saved, and its handler is being called."""

    call: ToolCall


@dataclass
class ToolFinished:
    """In a run, a handler has ended, and its result is saved."""

    call: ToolCall
    result: ToolResult


Event: TypeAlias = TextDelta | ReasoningDelta | CallStarted | ArgumentsDelta | CallEnded
RunEvent: TypeAlias = Event | TurnRestarted | TurnEnded | ToolStarted | ToolFinished
