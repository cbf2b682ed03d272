"""The few waits that differ between blocking and async code."""

from __future__ import annotations

import inspect
import time
from collections.abc import Awaitable, Callable, Sequence
from typing import Any, TypeVar

T = TypeVar("T")
Work = Callable[[], Awaitable[None]]
_MAX_THREADS = 32


def finish_now(awaitable: Awaitable[T]) -> T:
    """The result of a coroutine that only waits at the blocking pace."""
    try:
        next(awaitable.__await__())
    except StopIteration as stop:
        result: T = stop.value
        return result
    raise RuntimeError("a blocking call was suspended")


class Pace:
    """Blocking."""

    is_async = False

    async def sleep(self, seconds: float) -> None:
        time.sleep(seconds)

    async def call(self, function: Callable[..., Any], *arguments: Any) -> Any:
        """Call a function of the user's."""
        result = function(*arguments)
        if inspect.iscoroutine(result):
            result.close()
            raise TypeError(f"{function!r} is async, so it needs arun()")
        return result

    async def together(self, works: Sequence[Work]) -> None:
        """Run all to their end, and then raise the first exception, if any."""
        import contextvars
        from concurrent.futures import ThreadPoolExecutor

        with ThreadPoolExecutor(min(len(works), _MAX_THREADS)) as threads:
            futures = [
                threads.submit(contextvars.copy_context().run, finish_now, work())
                for work in works
            ]
        for future in futures:
            future.result()


class AsyncPace(Pace):
    """asyncio is imported late, since blocking programs should not pay for it."""

    is_async = True

    async def sleep(self, seconds: float) -> None:
        import asyncio

        await asyncio.sleep(seconds)

    async def call(self, function: Callable[..., Any], *arguments: Any) -> Any:
        import asyncio

        if inspect.iscoroutinefunction(function):
            return await function(*arguments)
        result = await asyncio.to_thread(function, *arguments)
        return await result if inspect.isawaitable(result) else result

    async def together(self, works: Sequence[Work]) -> None:
        import asyncio

        started = (work() for work in works)
        for outcome in await asyncio.gather(*started, return_exceptions=True):
            if isinstance(outcome, BaseException):
                raise outcome


BLOCKING, ASYNC = Pace(), AsyncPace()
