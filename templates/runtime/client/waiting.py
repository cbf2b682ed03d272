"""The few waits that differ between blocking and async code."""

from __future__ import annotations

import contextlib
import inspect
import time
from collections.abc import Awaitable, Callable, Sequence
from typing import Any, TypeVar

T = TypeVar("T")
Work = Callable[[], Awaitable[None]]
Outcome = Callable[[], Any]  # returns what a function did, or raises what it raised
_MAX_THREADS = 32


def finish_now(awaitable: Awaitable[T]) -> T:
    """The result of a coroutine that only waits at the blocking waits."""
    try:
        next(awaitable.__await__())
    except StopIteration as stop:
        result: T = stop.value
        return result
    raise RuntimeError("a blocking call was suspended")


class Waits:
    """Blocking."""

    is_async = False

    async def sleep(self, seconds: float) -> None:
        time.sleep(seconds)  # noqa: ASYNC251

    async def call(
        self,
        function: Callable[..., Any],
        arguments: Sequence[Any],
        record: Callable[[Outcome], object],
    ) -> None:
        """Call a function of the user's. If it ends, `record` is told how."""

        def outcome() -> Any:
            result = function(*arguments)
            if inspect.iscoroutine(result):
                result.close()
                raise TypeError(f"{function!r} is async, so it needs arun()")
            return result

        record(outcome)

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


class AsyncWaits(Waits):
    """asyncio is imported late, since blocking programs should not pay for it."""

    is_async = True

    async def sleep(self, seconds: float) -> None:
        import asyncio

        await asyncio.sleep(seconds)

    async def call(
        self,
        function: Callable[..., Any],
        arguments: Sequence[Any],
        record: Callable[[Outcome], object],
    ) -> None:
        import asyncio

        if inspect.iscoroutinefunction(function):
            record(await _awaited(function(*arguments)))
            return
        thread = asyncio.ensure_future(asyncio.to_thread(_called, function, arguments))
        try:
            outcome = await asyncio.shield(thread)
        except asyncio.CancelledError:
            # A thread cannot be stopped, and what it does must not go unrecorded.
            outcome = await thread
            if inspect.iscoroutine(unstarted := _value_of(outcome)):
                unstarted.close()  # nothing has run, so there is nothing to record
            else:
                with contextlib.suppress(Exception):
                    record(outcome)
            raise
        if inspect.isawaitable(result := _value_of(outcome)):
            outcome = await _awaited(result)
        record(outcome)

    async def together(self, works: Sequence[Work]) -> None:
        import asyncio

        started = (work() for work in works)
        for outcome in await asyncio.gather(*started, return_exceptions=True):
            if isinstance(outcome, BaseException):
                raise outcome


def _value_of(outcome: Outcome) -> Any:
    """None if the function raised."""
    with contextlib.suppress(Exception):
        return outcome()


def _raising(error: Exception) -> Outcome:
    def outcome() -> Any:
        raise error

    return outcome


def _called(function: Callable[..., Any], arguments: Sequence[Any]) -> Outcome:
    """No exception leaves the thread: asyncio would hang on a StopIteration."""
    try:
        result = function(*arguments)
    except Exception as error:  # noqa: BLE001
        return _raising(error)
    return lambda: result


async def _awaited(awaitable: Awaitable[Any]) -> Outcome:
    try:
        result = await awaitable
    except Exception as error:  # noqa: BLE001
        return _raising(error)
    return lambda: result


BLOCKING, ASYNC = Waits(), AsyncWaits()
