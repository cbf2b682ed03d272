"""Limit how many requests are open at once.

A stream keeps its connection while its reader does other things, such as sending another
request. If that one queued behind the streams, nothing could move. So it joins a queue of
its own, one level deeper, and each level has room for the same number of requests.
"""

from __future__ import annotations

import contextlib
import sys
import time
from collections import defaultdict
from contextvars import ContextVar
from queue import Empty, SimpleQueue
from typing import Any

from ..errors import RequestError
from ..lazy import import_late
from ..response.errors import ProviderError
from .forks import LOCK
from .transport import Transport

_MOST_CONNECTIONS = 1000
_FIRST_CHECK = 0.25  # seconds until a request first looks for a queue that is stuck
_LONGEST_SLEEP = 60.0
# The stream that this thread or task, or the task that started it, opened last.
_latest_stream: ContextVar[Slot | None] = ContextVar("latest_stream", default=None)


def default_max_connections() -> int:
    """Leave enough file descriptors for other models and for the program itself."""
    if sys.platform == "win32":
        return _MOST_CONNECTIONS
    resource = import_late("resource")
    allowed: int = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
    return (
        _MOST_CONNECTIONS
        if allowed < 0
        else max(1, min(_MOST_CONNECTIONS, allowed // 4))
    )


class Pool:
    """The requests of one event loop, or all blocking ones."""

    def __init__(self, transport: Transport, size: int, is_async: bool) -> None:
        self.transport = transport
        self.size = size
        self.is_async = is_async
        self.is_closed = False
        self.has_had_streams = False
        # The queue of each level. Its first `size` requests are open, and the rest wait.
        # There is no count beside it that an interrupt could leave wrong.
        self.queues: defaultdict[int, list[Slot]] = defaultdict(list)

    async def close(self) -> None:
        with LOCK:
            self.is_closed = True
            for queue in list(self.queues.values()):
                for slot in queue[self.size :]:
                    slot.wake()
        await self.transport.close()


class Slot:
    """One request's place in a pool. `release` is safe at any time, and more than once."""

    def __init__(self, pool: Pool, is_streamed: bool) -> None:
        self.pool = pool
        self.is_with_reader = False  # true while a stream waits to be read further
        self._is_streamed = is_streamed
        self._is_queued = False
        self._signal: Any = None
        outer = _latest_stream.get()
        while outer and not outer._is_queued:
            outer = outer._outer
        self._outer: Slot | None = outer
        self._level: int = outer._level + 1 if outer else 0

    async def acquire(self, until: float) -> None:
        """Wait for room, until this time on the clock of `time.monotonic`."""
        if self._is_streamed:
            self.pool.has_had_streams = True
            _latest_stream.set(self)
        while not (self._join_queue() or await self._reach_front(until)):
            self.release()
            self._level += 1
        if self.pool.is_closed:
            raise RequestError("the model was closed while this request waited")

    def release(self) -> None:
        with LOCK:
            queue, size = self.pool.queues[self._level], self.pool.size
            if self._is_queued:
                with contextlib.suppress(ValueError):
                    queue.remove(self)
                self._is_queued = False
            if len(queue) >= size:
                queue[size - 1].wake()

    def wake(self) -> None:
        if isinstance(self._signal, SimpleQueue):
            self._signal.put_nowait(None)
        elif self._signal and not self._signal.done():
            self._signal.set_result(None)

    def _join_queue(self) -> bool:
        """Return whether there is room at once."""
        with LOCK:
            queue = self.pool.queues[self._level]
            self._is_queued = True
            queue.append(self)
            if len(queue) <= self.pool.size or self.pool.is_closed:
                return True
            if self.pool.is_async:
                import asyncio

                self._signal = asyncio.get_running_loop().create_future()
            else:
                self._signal = SimpleQueue()
            return False

    async def _reach_front(self, until: float) -> bool:
        """Return False if only streams are open and none is being read.

        Their readers may be waiting for this request through a thread or a task that
        `_latest_stream` does not reach. A stream never moves on for that reason, since
        slow readers would then lift the limit altogether.
        """
        pool = self.pool
        may_move_on = pool.has_had_streams and not self._is_streamed
        seconds = _FIRST_CHECK if may_move_on else _LONGEST_SLEEP
        while (left := until - time.monotonic()) > 0:
            if await self._is_woken_within(min(seconds, left)):
                return True
            ahead = pool.queues[self._level][: pool.size]
            if may_move_on and all(slot.is_with_reader for slot in ahead):
                return False
            seconds = min(2 * seconds, _LONGEST_SLEEP)
        raise ProviderError(
            "the deadline passed while the request waited for a connection "
            f"(max_connections is {pool.size})",
            retryable=True,
            timed_out=True,
        )

    async def _is_woken_within(self, seconds: float) -> bool:
        if self.pool.is_async:
            # Thousands may wait here, and asyncio's queues and waits take kilobytes each.
            loop = self._signal.get_loop()
            timer = loop.call_later(seconds, self.wake)
            try:
                await self._signal
            finally:
                timer.cancel()
            self._signal = loop.create_future()
            queue = self.pool.queues[self._level]
            return self.pool.is_closed or self in queue[: self.pool.size]
        with contextlib.suppress(Empty):
            self._signal.get(timeout=seconds)
            return True
        return False
