"""One turn that is asked of a model, and the account of what it took."""

from __future__ import annotations

import math
import time
from collections.abc import AsyncGenerator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

from ..conversation.events import Event, TurnRestarted
from ..conversation.messages import Message
from ..conversation.reply import Reply, Usage, total, usage
from ..errors import RequestError
from ..request.options import Options, Tools, merge
from .waiting import Waits

if TYPE_CHECKING:
    from .retries import RetryState
    from .route_health import RouteHealth
    from .tracing import TurnSpan

# A model yields a streamed turn's events as they come, and then the reply.
TurnOutput: TypeAlias = AsyncGenerator[list[Event] | TurnRestarted | Reply, None]


class TurnOptions(Options, total=False):
    max_tokens_limit: int | None  # how far a retry may raise max_tokens
    deadline: float | None  # seconds for a whole turn, with its waits and retries
    replay_state: bool | None  # False leaves out all reasoning state
    key: str | None  # names the conversation, for a Router


class SendOptions(TurnOptions, total=False):
    headers: Mapping[str, str] | None  # added to those given to `connect`


def checked_deadline(seconds: Any) -> float | None:
    if seconds is None:
        return None
    if type(seconds) not in (int, float) or not 0 < seconds < 1e9:
        raise RequestError(
            f"deadline must be a number of seconds above 0 and below 1e9, not {seconds!r}"
        )
    return float(seconds)


def layered(under: Mapping[str, Any], over: Mapping[str, Any]) -> dict[str, Any]:
    """Both sets of options, in which `over` wins. `extra` and `headers` are merged."""
    options = {**under, **over}
    for name in under.keys() & over.keys() & {"extra", "headers"}:
        if isinstance(under[name], Mapping) and isinstance(over[name], Mapping):
            options[name] = merge(under[name], over[name])
    return options


class Totals:
    """The usage and the notes of all of a turn's attempts, on whichever models."""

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


@dataclass
class Routing:
    """What a Router tells one of its routes about a turn."""

    ends_at: float = math.inf  # the call's deadline, on the clock of `time.monotonic`
    is_fallback: bool = False
    # The seconds that retries may wait in all, or None if no other route is up.
    patience: float | None = None
    # The route leaves its next retry here if that would take too long. The Router
    # asks the route again, to carry it out, only if all other routes fail.
    postponed: RetryState | None = None
    health: RouteHealth | None = None

    @property
    def should_move_on(self) -> bool:
        """Whether other turns have found the route down, and another route is up."""
        return self.patience is not None and bool(self.health and self.health.is_down)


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
    routing: Routing | None = None
    span: TurnSpan | None = None

    @property
    def is_committed(self) -> bool:
        """Whether the caller has seen output that another attempt could not take back."""
        return self.totals.has_shown_output and not self.may_restart
