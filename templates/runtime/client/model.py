"""The interface of a connection, a router and a scripted model."""

from __future__ import annotations

import os
from collections.abc import Awaitable, Iterator, Mapping, Sequence
from typing import Any, Self, TypeVar, Unpack, overload

from ..errors import ProviderError, ReplyError
from ..messages import Message
from ..options import Tools
from ..reply import Reply
from .ask import Ask, Ledger, Progress, SendOptions
from .handlers import Handler
from .loop import Run, RunOptions
from .pace import ASYNC, BLOCKING, Pace, finish_now
from .streams import AsyncEventStream, EventStream

C = TypeVar("C")


class Model:
    """One instance serves any number of conversations, threads and tasks."""

    name: str

    def send(
        self,
        messages: Sequence[Message],
        tools: Tools | None = None,
        **options: Unpack[SendOptions],
    ) -> Reply:
        """One turn. `messages` is not changed; append `reply.message` to go on."""
        return finish_now(self._send(BLOCKING, messages, tools, options))

    async def asend(
        self,
        messages: Sequence[Message],
        tools: Tools | None = None,
        **options: Unpack[SendOptions],
    ) -> Reply:
        return await self._send(ASYNC, messages, tools, options)

    def stream(
        self,
        messages: Sequence[Message],
        tools: Tools | None = None,
        **options: Unpack[SendOptions],
    ) -> EventStream:
        """One turn, as events. The request goes out when the first is asked for."""
        return EventStream(self._settled(BLOCKING, messages, tools, options, True))

    def astream(
        self,
        messages: Sequence[Message],
        tools: Tools | None = None,
        **options: Unpack[SendOptions],
    ) -> AsyncEventStream:
        return AsyncEventStream(self._settled(ASYNC, messages, tools, options, True))

    @overload
    def run(
        self,
        messages: list[Message],
        handlers: Sequence[Handler[None]],
        **options: Unpack[RunOptions],
    ) -> Reply: ...
    @overload
    def run(
        self,
        messages: list[Message],
        handlers: Sequence[Handler[C]],
        *,
        context: C,
        **options: Unpack[RunOptions],
    ) -> Reply: ...
    def run(
        self,
        messages: list[Message],
        handlers: Sequence[Handler[Any]],
        *,
        context: object = None,
        **options: Unpack[RunOptions],
    ) -> Reply:
        """Send and run calls until the model answers, appending to `messages`.

        Returns the last reply, with the usage, attempts and notes of the whole run.
        """
        return finish_now(self._run(BLOCKING, messages, handlers, context, options))

    @overload
    async def arun(
        self,
        messages: list[Message],
        handlers: Sequence[Handler[None]],
        **options: Unpack[RunOptions],
    ) -> Reply: ...
    @overload
    async def arun(
        self,
        messages: list[Message],
        handlers: Sequence[Handler[C]],
        *,
        context: C,
        **options: Unpack[RunOptions],
    ) -> Reply: ...
    async def arun(
        self,
        messages: list[Message],
        handlers: Sequence[Handler[Any]],
        *,
        context: object = None,
        **options: Unpack[RunOptions],
    ) -> Reply:
        """Handlers that are not async run in threads."""
        return await self._run(ASYNC, messages, handlers, context, options)

    def close(self) -> None:
        """Close the connections that blocking calls opened."""

    async def aclose(self) -> None:
        """Close all connections."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.name!r})"

    def turn(self, ask: Ask) -> Progress:
        """What a kind of model defines."""
        raise NotImplementedError

    async def _settled(
        self,
        pace: Pace,
        messages: Sequence[Message],
        tools: Tools | None,
        options: Mapping[str, Any],
        is_streamed: bool,
        may_force: bool = True,
    ) -> Progress:
        ledger = Ledger()
        given = {name: value for name, value in options.items() if value is not None}
        if isinstance(tools, Iterator):  # each attempt reads them
            tools = list(tools)
        progress = self.turn(
            Ask(pace, messages, tools, given, is_streamed, may_force, ledger)
        )
        try:
            async for step in progress:
                if isinstance(step, Reply):
                    ledger.settle(step)
                else:
                    ledger.has_shown_output = True
                yield step
        except (ProviderError, ReplyError) as error:
            if error.reply:
                ledger.settle(error.reply)
            for note in ledger.notes:
                error.add_note(note)
            raise
        finally:
            await progress.aclose()

    async def _send(
        self,
        pace: Pace,
        messages: Sequence[Message],
        tools: Tools | None,
        options: Mapping[str, Any],
        may_force: bool = True,
    ) -> Reply:
        steps = self._settled(pace, messages, tools, options, False, may_force)
        (reply,) = [step async for step in steps]
        assert isinstance(reply, Reply)
        return reply

    async def _run(
        self,
        pace: Pace,
        messages: list[Message],
        handlers: Sequence[Handler[Any]],
        context: object,
        options: Mapping[str, Any],
    ) -> Reply:
        def send(
            tools: Tools, options: dict[str, Any], may_force: bool
        ) -> Awaitable[Reply]:
            return self._send(pace, messages, tools, options, may_force)

        # One run is one conversation, so a router keeps it on one model.
        keyed = {**options, "key": options.get("key") or os.urandom(8).hex()}
        return await Run(pace, messages, handlers, context, keyed).until_done(send)
