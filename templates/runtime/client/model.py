"""The interface of a connection, a router and a scripted model."""

from __future__ import annotations

import os
from collections.abc import Awaitable, Iterator, Mapping, Sequence
from typing import Any, Self, TypeVar, Unpack, overload

from ..checks.tools import Offered
from ..conversation.messages import Message
from ..conversation.reply import Reply
from ..request.options import Tools
from ..response.errors import ProviderError, ReplyError
from .event_streams import AsyncEventStream, EventStream
from .handlers import Handler
from .loop import Run, RunOptions
from .turn import SendOptions, Totals, TurnOutput, TurnRequest
from .waiting import ASYNC, BLOCKING, Waits, finish_now

C = TypeVar("C")


class Model:
    """One instance serves any number of conversations, threads and tasks."""

    name: str

    def send(
        self,
        messages: Sequence[Message],
        tools: Sequence[type[Offered]] | None = None,
        **options: Unpack[SendOptions],
    ) -> Reply[Offered]:
        """One turn. `messages` is not changed; append `reply.message` to go on."""
        return finish_now(self._send(BLOCKING, messages, tools, options))

    async def asend(
        self,
        messages: Sequence[Message],
        tools: Sequence[type[Offered]] | None = None,
        **options: Unpack[SendOptions],
    ) -> Reply[Offered]:
        return await self._send(ASYNC, messages, tools, options)

    def stream(
        self,
        messages: Sequence[Message],
        tools: Sequence[type[Offered]] | None = None,
        **options: Unpack[SendOptions],
    ) -> EventStream[Offered]:
        """One turn, as events. The request goes out when the first is asked for."""
        return EventStream(self._settled(BLOCKING, messages, tools, options, True))

    def astream(
        self,
        messages: Sequence[Message],
        tools: Sequence[type[Offered]] | None = None,
        **options: Unpack[SendOptions],
    ) -> AsyncEventStream[Offered]:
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

    def take_turn(self, turn: TurnRequest) -> TurnOutput:
        """What a kind of model defines."""
        raise NotImplementedError

    async def _settled(
        self,
        waits: Waits,
        messages: Sequence[Message],
        tools: Tools | None,
        options: Mapping[str, Any],
        is_streamed: bool,
        may_force: bool = True,
    ) -> TurnOutput:
        totals = Totals()
        given = {name: value for name, value in options.items() if value is not None}
        if isinstance(tools, Iterator):  # each attempt reads them
            tools = list(tools)
        output = self.take_turn(
            TurnRequest(waits, messages, tools, given, is_streamed, may_force, totals)
        )
        try:
            async for step in output:
                if isinstance(step, Reply):
                    totals.write_to(step)
                elif isinstance(step, list):
                    totals.has_shown_output = True
                yield step
        except (ProviderError, ReplyError) as error:
            if error.reply:
                totals.write_to(error.reply)
            for note in totals.notes:
                error.add_note(note)
            raise
        finally:
            await output.aclose()

    async def _send(
        self,
        waits: Waits,
        messages: Sequence[Message],
        tools: Tools | None,
        options: Mapping[str, Any],
        may_force: bool = True,
    ) -> Reply:
        steps = self._settled(waits, messages, tools, options, False, may_force)
        (reply,) = [step async for step in steps]
        assert isinstance(reply, Reply)
        return reply

    async def _run(
        self,
        waits: Waits,
        messages: list[Message],
        handlers: Sequence[Handler[Any]],
        context: object,
        options: Mapping[str, Any],
    ) -> Reply:
        def send(
            tools: Tools, options: dict[str, Any], may_force: bool
        ) -> Awaitable[Reply]:
            return self._send(waits, messages, tools, options, may_force)

        # One run is one conversation, so a router keeps it on one model.
        keyed = {**options, "key": options.get("key") or os.urandom(8).hex()}
        return await Run(waits, messages, handlers, context, keyed).until_done(send)
