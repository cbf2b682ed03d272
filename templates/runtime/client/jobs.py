"""One call of a handler: in the caller's thread, in a thread of its own, or in a task."""

from __future__ import annotations

import concurrent.futures
import contextlib
import contextvars
import inspect
import math
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from typing import Any

# How long an async handler with no timeout may go on after its run is stopped.
GRACE_SECONDS = 2.0


class NeedsAsync(TypeError):
    """A blocking call was given a coroutine, which it has not run."""


class Job:
    def __init__(self, function: Callable[[], Any], timeout: float | None) -> None:
        self.function = function
        # It is running once the function is entered; until then it can be cancelled.
        self.outcome: Future[Any] = Future()
        self._timeout = timeout
        self.ends_at = math.inf
        # This is entered around the function, in the thread or the task that runs it.
        self.scope: contextlib.AbstractContextManager[None] = contextlib.nullcontext()

    async def begin(self, is_alone: bool) -> None:
        """`is_alone` says that no other job needs to run at the same time."""
        self.ends_at = time.monotonic() + (self._timeout or math.inf)

    @staticmethod
    async def wait_for_one(jobs: Sequence[Any]) -> None:
        raise NotImplementedError

    @property
    def is_over(self) -> bool:
        return self.outcome.done() or time.monotonic() >= self.ends_at

    def hurry(self, is_repeatable: bool) -> None:
        """The run is stopping. A thread cannot be stopped, so it is waited for."""

    def abandon(self) -> None:
        """Nobody waits for the outcome any longer."""


class BlockingJob(Job):
    _is_inline = False
    _thread: int | None = None

    async def begin(self, is_alone: bool) -> None:
        await super().begin(is_alone)
        # Where it can, a handler stays in the caller's thread, with its connections.
        self._is_inline = is_alone and not self._timeout
        if not self._is_inline:
            _start_thread(self._call, self.outcome)

    def _call(self) -> Any:
        self._thread = threading.get_ident()
        with self.scope:
            return refuse_awaitable(self.function())

    @staticmethod
    async def wait_for_one(jobs: Sequence[BlockingJob]) -> None:
        if jobs[0]._is_inline and not jobs[0].is_over:
            _run(jobs[0]._call, jobs[0].outcome)
        else:
            outcomes, first = [job.outcome for job in jobs], "FIRST_COMPLETED"
            concurrent.futures.wait(outcomes, _seconds_left(jobs), first)

    def hurry(self, is_repeatable: bool) -> None:
        # An inline job was interrupted. And the garbage collector may close a dropped
        # stream in the job's own thread, which cannot wait for itself.
        if self._is_inline or self._thread == threading.get_ident():
            self.ends_at = time.monotonic()


class AsyncJob(Job):
    """It has a task of its own, so that cancelling the run does not cut it off."""

    _is_in_thread = False
    _is_hurried = False

    async def begin(self, is_alone: bool) -> None:
        import asyncio

        await super().begin(is_alone)
        owner = asyncio.current_task()
        assert owner
        cancels = owner.cancelling()

        async def run() -> None:
            if owner.cancelling() > cancels:  # the run has not yet woken up to it
                self.outcome.cancel()
            if self.outcome.set_running_or_notify_cancel():
                try:
                    with self.scope:
                        result = await self._call()
                    self.outcome.set_result(result)
                except BaseException as error:  # noqa: BLE001
                    self.outcome.set_exception(error)

        self._task = asyncio.create_task(run())
        await asyncio.sleep(0)

    async def _call(self) -> Any:
        if is_async(self.function):
            return await self.function()
        self._is_in_thread = True
        result = result_of(await in_thread(self.function, lambda: self.ends_at))
        self._is_in_thread = False
        if inspect.iscoroutine(result) and self._is_hurried:
            result.close()
            raise RuntimeError("the run stopped before the handler's coroutine began")
        return await result if inspect.isawaitable(result) else result

    @staticmethod
    async def wait_for_one(jobs: Sequence[AsyncJob]) -> None:
        import asyncio

        if not any(job.is_over for job in jobs):
            tasks, first = [job._task for job in jobs], asyncio.FIRST_COMPLETED
            await asyncio.wait(tasks, timeout=_seconds_left(jobs), return_when=first)

    def hurry(self, is_repeatable: bool) -> None:
        self._is_hurried = True
        if is_repeatable and not self._is_in_thread:
            self.ends_at = time.monotonic()
        elif not (self._timeout or self._is_in_thread):
            self.ends_at = time.monotonic() + GRACE_SECONDS

    def abandon(self) -> None:
        self.ends_at = 0
        self._task.cancel()


def is_async(function: Callable[..., Any]) -> bool:
    kinds = function, type(function).__call__
    return any(map(inspect.iscoroutinefunction, kinds))


def refuse_awaitable(returned: Any) -> Any:
    if inspect.iscoroutine(returned):
        returned.close()
        name = returned.__qualname__
        raise NeedsAsync(f"{name} is async, so it needs arun(), asend() or a twin")
    return returned


async def in_thread(
    function: Callable[[], Any], until: Callable[[], float] | None = None
) -> Future[Any]:
    """The function's outcome. asyncio's own threads are few, and DNS lookups need them.

    An event loop that shuts down cancels every task, but the thread goes on. With
    `until`, it is then still waited for, up to the time which that returns.
    """
    import asyncio

    outcome: Future[Any] = Future()
    _start_thread(function, outcome)
    try:
        await until_done(outcome)
    except asyncio.CancelledError:
        while until and not outcome.done() and time.monotonic() < until():
            with contextlib.suppress(asyncio.CancelledError, TimeoutError):
                async with asyncio.timeout(until() - time.monotonic()):
                    await until_done(outcome)
        if not (until and outcome.done()):
            raise
    return outcome


def result_of(outcome: Future[Any]) -> Any:
    """`outcome.result()` returns None for an exception that is falsy, as an empty one is."""
    if (error := outcome.exception()) is not None:
        raise error
    return outcome.result()


async def until_done(outcome: Future[Any]) -> None:
    """Cancelling this wait leaves the future alone."""
    import asyncio

    loop, ended = asyncio.get_running_loop(), asyncio.Event()

    def wake(_: object) -> None:
        with contextlib.suppress(RuntimeError):  # the event loop has closed meanwhile
            loop.call_soon_threadsafe(ended.set)

    outcome.add_done_callback(wake)
    await ended.wait()


def _start_thread(function: Callable[[], Any], outcome: Future[Any]) -> None:
    # As a daemon, a handler that never returns cannot keep the program from ending.
    run = contextvars.copy_context().run
    threading.Thread(target=run, args=(_run, function, outcome), daemon=True).start()


def _run(function: Callable[[], Any], outcome: Future[Any]) -> None:
    if outcome.set_running_or_notify_cancel():
        try:
            outcome.set_result(function())
        except BaseException as error:  # noqa: BLE001
            outcome.set_exception(error)


def _seconds_left(jobs: Sequence[Job]) -> float | None:
    ends_at = min(job.ends_at for job in jobs)
    seconds = max(0, ends_at - time.monotonic())
    return None if seconds > threading.TIMEOUT_MAX else seconds
