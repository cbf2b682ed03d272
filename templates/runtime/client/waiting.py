"""The few waits that differ between blocking and async code.

The client is written once, as coroutines. With `BLOCKING` none of them ever suspends, so
`finish_now` can run them with no event loop.
"""

from __future__ import annotations

import contextlib
import inspect
import math
import sys
import time
from collections.abc import Awaitable, Callable, Coroutine, Sequence
from concurrent.futures import Future, wait
from typing import Any, TypeVar

from .jobs import (
    AsyncJob,
    BlockingJob,
    Job,
    in_thread,
    is_async,
    refuse_awaitable,
    result_of,
    until_done,
)

T = TypeVar("T")


def finish_now(awaitable: Awaitable[T]) -> T:
    """The result of a coroutine that waits only through `BLOCKING`."""
    try:
        next(awaitable.__await__())
    except StopIteration as stop:
        result: T = stop.value
        return result
    raise RuntimeError("a blocking call was suspended")


class Waits:
    """For blocking code."""

    is_async = False
    job_class: type[Job] = BlockingJob

    def cancellations(self) -> list[type[BaseException]]:
        """What a wait raises when it is cancelled."""
        return []

    async def sleep(self, seconds: float) -> None:
        time.sleep(seconds)  # noqa: ASYNC251

    async def resolve(self, returned: Any) -> Any:
        """What a hook of the user's returned, awaited if the hook is async."""
        return refuse_awaitable(returned)

    async def call(
        self, hook: Callable[..., Any], *arguments: object, must_end: bool = False
    ) -> Any:
        """Call a hook of the user's that may block. A thread that `must_end` is not left."""
        return await self.resolve(hook(*arguments))

    async def for_one(self, jobs: Sequence[Job]) -> None:
        """Wait until one of the jobs has ended or is out of time."""
        await self.job_class.wait_for_one(jobs)

    async def for_thread(self, outcome: Future[Any], until: float) -> None:
        """Wait for a thread that others may be waiting for too, but only until then."""
        wait([outcome], until - time.monotonic())

    async def uncancelled(self, work: Coroutine[Any, Any, None]) -> None:
        """Do all of `work`. A cancellation that comes meanwhile is raised after it."""
        await work


class AsyncWaits(Waits):
    """asyncio is imported late, since blocking programs should not pay for it."""

    is_async = True
    job_class = AsyncJob

    def cancellations(self) -> list[type[BaseException]]:
        import asyncio

        return [asyncio.CancelledError]

    async def sleep(self, seconds: float) -> None:
        import asyncio

        await asyncio.sleep(seconds)

    async def resolve(self, returned: Any) -> Any:
        return await returned if inspect.isawaitable(returned) else returned

    async def call(
        self, hook: Callable[..., Any], *arguments: object, must_end: bool = False
    ) -> Any:
        if is_async(hook):
            return await hook(*arguments)
        until = (lambda: math.inf) if must_end else None
        outcome = await in_thread(lambda: hook(*arguments), until)
        return await self.resolve(result_of(outcome))

    async def for_thread(self, outcome: Future[Any], until: float) -> None:
        import asyncio

        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(until - time.monotonic()):
                await until_done(outcome)

    async def uncancelled(self, work: Coroutine[Any, Any, None]) -> None:
        import asyncio

        task = asyncio.create_task(_error_of(work))
        try:
            # `asyncio.wait` would never return if a shutdown closed a dropped stream twice.
            await asyncio.shield(task)
        except asyncio.CancelledError:
            # anyio cancels again on every pass of the event loop, unless it is told not to.
            anyio = sys.modules.get("anyio")
            with anyio.CancelScope(shield=True) if anyio else contextlib.nullcontext():
                while not task.done() or task.cancelled():
                    if task.cancelled():  # by a shutdown, before it began
                        task = asyncio.create_task(_error_of(work))
                    with contextlib.suppress(asyncio.CancelledError):
                        await asyncio.shield(task)
            raise
        if (error := task.result()) is not None:
            raise error


async def _error_of(work: Awaitable[None]) -> BaseException | None:
    """A KeyboardInterrupt that left a task would stop the event loop at once."""
    try:
        await work
    except BaseException as error:  # noqa: BLE001
        return error
    return None


BLOCKING, ASYNC = Waits(), AsyncWaits()
