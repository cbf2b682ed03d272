"""What `stream`, `stream_run` and their async twins return: events, and then the reply."""

from __future__ import annotations

from collections.abc import AsyncGenerator
from typing import Any, Generic, Self, TypeVar, cast

from ..checks.tools import Offered_co, Output_co
from ..conversation.reply import Reply
from ..errors import RequestError
from .arriving import ArrivingEvents, EventsWithMore
from .waiting import finish_now

E = TypeVar("E")


class _Reader(Generic[E, Output_co, Offered_co]):
    def __init__(self, output: AsyncGenerator[Any, None]) -> None:
        """`output` yields lists of events, and last the reply."""
        self._output = output
        self._events: list[E] = []  # the next one is last
        self._more: ArrivingEvents | None = None
        self._reply: Reply[Output_co, Offered_co] | None = None
        self._error: Exception | None = None

    async def _advance(self) -> bool:
        """Read on, and say whether there was more."""
        if self._more:
            if events := await self._more.read():
                self._events = cast("list[E]", events[::-1])
                return True
            self._more = None
        if self._error is not None:
            raise self._error
        try:
            step = await anext(self._output, None)
        except Exception as error:
            self._error = error
            raise
        if isinstance(step, Reply):
            self._reply = step
        elif step:
            self._events[:0] = reversed(step)
            self._more = step.more if isinstance(step, EventsWithMore) else None
        return step is not None

    async def _finish(self) -> Reply[Output_co, Offered_co]:
        while await self._advance():
            self._events.clear()
        if self._reply is None:
            raise RequestError("the stream was closed before its end")
        return self._reply


class EventStream(_Reader[E, Output_co, Offered_co]):
    """Iterate for events. Whatever goes wrong is raised there, and again by `finish`."""

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> E:
        while not self._events:
            if not finish_now(self._advance()):
                raise StopIteration
        return self._events.pop()

    def finish(self) -> Reply[Output_co, Offered_co]:
        """Read to the end, and return the reply."""
        return finish_now(self._finish())

    def close(self) -> None:
        self._more = None
        finish_now(self._output.aclose())

    def __del__(self) -> None:
        # Without this, a running event loop would put off freeing the connection.
        self.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class AsyncEventStream(_Reader[E, Output_co, Offered_co]):
    """The async twin of `EventStream`."""

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> E:
        while not self._events:
            if not await self._advance():
                raise StopAsyncIteration
        return self._events.pop()

    async def finish(self) -> Reply[Output_co, Offered_co]:
        return await self._finish()

    async def aclose(self) -> None:
        self._more = None
        await self._output.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()
