"""What a Router remembers of a route: whether it is down, and when to try it again."""

from __future__ import annotations

import contextlib
import math
import os
import time
from collections.abc import Iterator

from ..response.errors import ProviderError, ReplyError

FIRST_PAUSE = 5.0  # doubles after each failed probe
MAX_PAUSE = 60.0
MAX_COSTLY_PAUSE = 600.0  # after a timeout, or when the provider asks for a wait


class WentDown(ProviderError):
    """Other turns found the route down, while this one waited to be sent there."""


def is_outage(error: ProviderError | ReplyError) -> bool:
    """Whether to fall back. That must not hide a fault of the request or of the key."""
    if error.retryable or isinstance(error, ReplyError):
        return error.retryable
    if error.kind == "overflow":  # some servers say this with a 500
        return False
    status = error.status or 500
    return status >= 500 or status in (402, 429) or error.kind == "quota"


def _affects_everyone(error: ProviderError | ReplyError) -> bool:
    """A plain 500 or 429, or a failure inside a reply, may come from one odd request."""
    if isinstance(error, ReplyError):
        return False
    if error.status is None:
        return error.retryable or error.timed_out
    is_out_of_credit = error.status == 402 or error.kind == "quota"
    return error.status > 501 or is_out_of_credit or error.retry_after is not None


class RouteHealth:
    """All threads and tasks share this. It takes no lock, which a fork could copy held.

    Two updates that race can at worst bring a probe forward or put it off.
    """

    def __init__(self) -> None:
        self.has_failed = False  # whether the last turn here failed
        # When that turn started. Turns that started before it say nothing of the present.
        self._last_started = -math.inf
        self._down_until: float | None = None
        self._pause = FIRST_PAUSE
        # The key is a process id, since a probe does not go on in a forked child.
        self._probes: dict[int, object] = {}

    @property
    def is_down(self) -> bool:
        return time.monotonic() < (self._down_until or -math.inf)

    @property
    def is_available(self) -> bool:
        """Whether the route is up, or due for a probe that nobody has started."""
        until = self._down_until
        return until is None or (
            time.monotonic() >= until and os.getpid() not in self._probes
        )

    @contextlib.contextmanager
    def admission(self) -> Iterator[bool]:
        """Whether a turn should use the route. If it is down, one at a time probes it."""
        process, claim = os.getpid(), object()
        try:
            yield self._down_until is None or (
                self.is_available and self._probes.setdefault(process, claim) is claim
            )
        finally:
            if self._probes.get(process) is claim:
                self._probes.pop(process, None)

    def record_output(self, started: float) -> None:
        """A stream has begun. Its reader may be slow, and must not keep others away."""
        if started >= self._last_started:
            self._down_until = None

    def record_answer(self, started: float) -> None:
        if started >= self._last_started:
            self._last_started = started
            self.has_failed, self._down_until, self._pause = False, None, FIRST_PAUSE

    def record_outage(
        self, error: ProviderError | ReplyError, started: float, is_late: bool
    ) -> None:
        """`is_late` says that the call's own deadline ended the turn."""
        if started < self._last_started or isinstance(error, WentDown):
            return
        now, cost = time.monotonic(), 0.0
        if isinstance(error, ProviderError):
            if error.kind in ("bad_call", "final"):
                return
            # A probe of a route that hangs costs a whole timeout, so those are rarer.
            cost = now - started if error.timed_out else error.retry_after or 0
        if self._down_until is not None and started >= self._down_until:
            self._pause = min(2 * self._pause, MAX_PAUSE)
        if self.has_failed or (_affects_everyone(error) and not is_late):
            self._down_until = now + max(self._pause, min(cost, MAX_COSTLY_PAUSE))
        self.has_failed, self._last_started = True, started
