"""What `stream` and `astream` return: events to show, and then the reply."""

from __future__ import annotations

from collections import deque
from typing import Generic, Self

from ..checks.tools import Offered_co
from ..conversation.events import Event
from ..conversation.reply import Reply
from ..errors import RequestError
from .turn import TurnOutput
from .waiting import finish_now


class _Reader:
    def __init__(self, output: TurnOutput) -> None:
        self._output = output
        self._events: deque[Event] = deque()
        self._reply: Reply | None = None
        self._error: Exception | None = None

    async def _advance(self) -> bool:
        """Read on, if there is more."""
        if self._error:
            raise self._error
        try:
            step = await anext(self._output, None)
        except Exception as error:
            self._error = error
            raise
        if isinstance(step, Reply):
            self._reply = step
        elif isinstance(step, list):
            self._events.extend(step)
        return step is not None

    async def _finish(self) -> Reply:
        while await self._advance():
            self._events.clear()
        if self._reply is None:
            raise RequestError("the stream was closed before its end")
        return self._reply


class EventStream(_Reader, Generic[Offered_co]):
    """Iterate for events. A turn that goes wrong raises there, and in `finish`."""

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Event:
        while not self._events:
            if not finish_now(self._advance()):
                raise StopIteration
        return self._events.popleft()

    def finish(self) -> Reply[Offered_co]:
        """Read to the end. The calls to run come only from here."""
        return finish_now(self._finish())

    def close(self) -> None:
        finish_now(self._output.aclose())

    def __del__(self) -> None:
        # Or a running event loop would put off giving the connection back.
        self.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class AsyncEventStream(_Reader, Generic[Offered_co]):
    """The async twin of `EventStream`."""

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> Event:
        while not self._events:
            if not await self._advance():
                raise StopAsyncIteration
        return self._events.popleft()

    async def finish(self) -> Reply[Offered_co]:
        return await self._finish()

    async def aclose(self) -> None:
        await self._output.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()
