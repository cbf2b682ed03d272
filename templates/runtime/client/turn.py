"""One turn that is asked of a model, and the account of what it took."""

from __future__ import annotations

import time
from collections.abc import AsyncGenerator, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

from ..conversation.events import Event, TurnRestarted
from ..conversation.messages import Message
from ..conversation.reply import Reply, Usage, total, usage
from ..request.options import Options, Tools, merge
from .waiting import Waits

# A streamed turn's events, as they come, and last the reply.
TurnOutput: TypeAlias = AsyncGenerator[list[Event] | TurnRestarted | Reply, None]


class SendOptions(Options, total=False):
    max_tokens_limit: int | None  # how far a retry may raise max_tokens
    deadline: float | None  # seconds for a whole turn, with its waits and retries
    key: str | None  # names the conversation, for a Router


def layered(under: Mapping[str, Any], over: Mapping[str, Any]) -> dict[str, Any]:
    """Options over options. The two `extra`s are merged."""
    options = {**under, **over}
    if isinstance(under.get("extra"), Mapping) and isinstance(
        over.get("extra"), Mapping
    ):
        options["extra"] = merge(under["extra"], over["extra"])
    return options


class Totals:
    """Counts every attempt, on every model."""

    def __init__(self) -> None:
        self.started = time.perf_counter()
        self.attempts = 0
        self.usage: Usage | None = None
        self.notes: list[str] = []
        self.has_shown_output = False

    def count(self, spent: Usage) -> None:
        before: Any = self.usage
        if before:
            sums: Any = {key: total(before[key], n) for key, n in spent.items()}
            self.usage = sums
        else:
            self.usage = spent

    def write_to(self, reply: Reply) -> Reply:
        reply.usage = self.usage or usage()
        reply.attempts = self.attempts
        reply.latency = time.perf_counter() - self.started
        reply.notes[:0] = self.notes
        return reply


class TurnRequest(NamedTuple):
    waits: Waits
    messages: Sequence[Message]
    tools: Tools | None
    options: dict[str, Any]
    is_streamed: bool
    may_force: bool  # false once a run has made its forced call
    totals: Totals
    # True in a run, whose caller is told with TurnRestarted to discard earlier output.
    may_restart: bool = False

    @property
    def is_committed(self) -> bool:
        """Whether the caller has seen output that another attempt could not take back."""
        return self.totals.has_shown_output and not self.may_restart
