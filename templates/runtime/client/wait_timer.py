"""End an async request's waits in time.

A stream waits once for each event, and `asyncio.timeout` would set and cancel a timer
each time. Here a wait only notes when it must end, and one timer looks at that note.
"""

from __future__ import annotations

import asyncio
import concurrent.futures.thread  # noqa: F401  # or asyncio would, to look up a host
import math
import time

from .transport import OutOfTime, TransportFailure


class WaitTimer:
    """Put `with timer.until(moment):` around each wait, and `stop` it after the last."""

    def __init__(self, longest_silence: float) -> None:
        self._longest_silence = longest_silence
        self._loop = asyncio.get_running_loop()
        self._timer: asyncio.TimerHandle | None = None
        self._fires_at = math.inf
        self._waiting: asyncio.Task[object] | None = None
        self._has_cancelled = False

    def until(self, moment: float) -> WaitTimer:
        """The wait raises OutOfTime then, or TransportFailure if it is too long before."""
        now = time.monotonic()
        if now >= moment:
            raise OutOfTime
        self._moment = moment
        self._ends_at = min(moment, now + self._longest_silence)
        if self._ends_at < self._fires_at:
            self._set_timer()
        return self

    def __enter__(self) -> None:
        task = self._waiting = asyncio.current_task(self._loop)
        assert task
        self._earlier_cancels = task.cancelling()

    def __exit__(self, kind: object, error: object, traceback: object) -> None:
        task, self._waiting = self._waiting, None
        if task and self._has_cancelled:
            self._has_cancelled = False
            # If the caller has cancelled the task too, that wins.
            is_only_ours = task.uncancel() <= self._earlier_cancels
            if is_only_ours and isinstance(error, asyncio.CancelledError):
                if self._ends_at == self._moment:
                    raise OutOfTime from None
                reason = f"ReadTimeout: silent for {self._longest_silence:g} s"
                raise TransportFailure(reason, retryable=True, timed_out=True) from None

    def stop(self) -> None:
        if self._timer:
            self._timer.cancel()
        self._timer, self._fires_at = None, math.inf

    def _set_timer(self) -> None:
        self.stop()
        self._fires_at = self._ends_at
        seconds = self._ends_at - time.monotonic()
        self._timer = self._loop.call_later(seconds, self._fire)

    def _fire(self) -> None:
        self.stop()
        if self._waiting and time.monotonic() < self._ends_at:
            self._set_timer()  # it was set for an earlier wait
        elif self._waiting:
            self._has_cancelled = True
            self._waiting.cancel()
