"""The interface of a connection, a router and a scripted model."""

from __future__ import annotations

from collections.abc import AsyncGenerator, Iterator, Mapping, Sequence
from typing import Any, Self, TypeVar, Unpack, overload

from ..checks.tools import Offered, Output, Tool
from ..conversation.events import Event, RunEvent
from ..conversation.messages import Message
from ..conversation.reply import Reply
from ..request.options import Tools
from ..response.errors import ProviderError, ReplyError
from .event_streams import AsyncEventStream, EventStream
from .handlers import Handler
from .loop import RunOptions, RunOutput, ToolLoop
from .tracing import RunSpan, TurnSpan, current_tracer
from .turn import SendOptions, Totals, TurnOutput, TurnRequest
from .waiting import ASYNC, BLOCKING, Waits, finish_now

C = TypeVar("C")


class Model:
    """One instance serves any number of conversations, threads and tasks."""

    name: str
    _trace_attributes: Mapping[str, Any] = {}  # what is known before a turn starts

    def send(
        self,
        messages: Sequence[Message],
        tools: Sequence[type[Offered]] | None = None,
        *,
        output: type[Output] | None = None,
        **options: Unpack[SendOptions],
    ) -> Reply[Output, Offered]:
        """One turn. `messages` is not changed; append `reply.message` to go on."""
        return finish_now(
            _drain(self._turn(BLOCKING, messages, tools, output, options, False))
        )

    async def asend(
        self,
        messages: Sequence[Message],
        tools: Sequence[type[Offered]] | None = None,
        *,
        output: type[Output] | None = None,
        **options: Unpack[SendOptions],
    ) -> Reply[Output, Offered]:
        return await _drain(self._turn(ASYNC, messages, tools, output, options, False))

    def stream(
        self,
        messages: Sequence[Message],
        tools: Sequence[type[Offered]] | None = None,
        *,
        output: type[Output] | None = None,
        **options: Unpack[SendOptions],
    ) -> EventStream[Event, Output, Offered]:
        """One turn, as events. The request goes out when the first is asked for."""
        return EventStream(self._turn(BLOCKING, messages, tools, output, options, True))

    def astream(
        self,
        messages: Sequence[Message],
        tools: Sequence[type[Offered]] | None = None,
        *,
        output: type[Output] | None = None,
        **options: Unpack[SendOptions],
    ) -> AsyncEventStream[Event, Output, Offered]:
        return AsyncEventStream(
            self._turn(ASYNC, messages, tools, output, options, True)
        )

    @overload
    def run(
        self,
        messages: list[Message],
        handlers: Sequence[Handler[None]],
        *,
        output: type[Output] | None = None,
        **options: Unpack[RunOptions],
    ) -> Reply[Output]: ...
    @overload
    def run(
        self,
        messages: list[Message],
        handlers: Sequence[Handler[C]],
        *,
        context: C,
        output: type[Output] | None = None,
        **options: Unpack[RunOptions],
    ) -> Reply[Output]: ...
    def run(
        self,
        messages: list[Message],
        handlers: Sequence[Handler[Any]],
        *,
        context: object = None,
        output: type[Output] | None = None,
        **options: Unpack[RunOptions],
    ) -> Reply[Output]:
        """Send and run calls until the model answers, appending to `messages`.

        Returns the last reply, with the usage, attempts and notes of the whole run.
        """
        loop = ToolLoop(
            BLOCKING, messages, handlers, context, {**options, "output": output}
        )
        return finish_now(_drain(self._run(loop, is_streamed=False)))

    @overload
    async def arun(
        self,
        messages: list[Message],
        handlers: Sequence[Handler[None]],
        *,
        output: type[Output] | None = None,
        **options: Unpack[RunOptions],
    ) -> Reply[Output]: ...
    @overload
    async def arun(
        self,
        messages: list[Message],
        handlers: Sequence[Handler[C]],
        *,
        context: C,
        output: type[Output] | None = None,
        **options: Unpack[RunOptions],
    ) -> Reply[Output]: ...
    async def arun(
        self,
        messages: list[Message],
        handlers: Sequence[Handler[Any]],
        *,
        context: object = None,
        output: type[Output] | None = None,
        **options: Unpack[RunOptions],
    ) -> Reply[Output]:
        """Handlers that are not async run in threads."""
        loop = ToolLoop(
            ASYNC, messages, handlers, context, {**options, "output": output}
        )
        return await _drain(self._run(loop, is_streamed=False))

    @overload
    def stream_run(
        self,
        messages: list[Message],
        handlers: Sequence[Handler[None]],
        *,
        output: type[Output] | None = None,
        **options: Unpack[RunOptions],
    ) -> EventStream[RunEvent, Output]: ...
    @overload
    def stream_run(
        self,
        messages: list[Message],
        handlers: Sequence[Handler[C]],
        *,
        context: C,
        output: type[Output] | None = None,
        **options: Unpack[RunOptions],
    ) -> EventStream[RunEvent, Output]: ...
    def stream_run(
        self,
        messages: list[Message],
        handlers: Sequence[Handler[Any]],
        *,
        context: object = None,
        output: type[Output] | None = None,
        **options: Unpack[RunOptions],
    ) -> EventStream[RunEvent, Output]:
        """`run`, as events. Closing the stream early starts nothing new."""
        loop = ToolLoop(
            BLOCKING, messages, handlers, context, {**options, "output": output}
        )
        return EventStream(self._run(loop, is_streamed=True))

    @overload
    def astream_run(
        self,
        messages: list[Message],
        handlers: Sequence[Handler[None]],
        *,
        output: type[Output] | None = None,
        **options: Unpack[RunOptions],
    ) -> AsyncEventStream[RunEvent, Output]: ...
    @overload
    def astream_run(
        self,
        messages: list[Message],
        handlers: Sequence[Handler[C]],
        *,
        context: C,
        output: type[Output] | None = None,
        **options: Unpack[RunOptions],
    ) -> AsyncEventStream[RunEvent, Output]: ...
    def astream_run(
        self,
        messages: list[Message],
        handlers: Sequence[Handler[Any]],
        *,
        context: object = None,
        output: type[Output] | None = None,
        **options: Unpack[RunOptions],
    ) -> AsyncEventStream[RunEvent, Output]:
        loop = ToolLoop(
            ASYNC, messages, handlers, context, {**options, "output": output}
        )
        return AsyncEventStream(self._run(loop, is_streamed=True))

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
        """A subclass yields a streamed turn's events in lists, and last the reply.

        It counts each attempt in `turn.totals`, and raises ProviderError or ReplyError
        when no attempt is left.
        """
        raise NotImplementedError

    def _turn(
        self,
        waits: Waits,
        messages: Sequence[Message],
        tools: Tools | None,
        output: type[Tool] | None,
        options: Mapping[str, Any],
        is_streamed: bool,
    ) -> TurnOutput:
        options = {**options, "output": output}
        given = {name: value for name, value in options.items() if value is not None}
        if isinstance(tools, Iterator):  # each attempt reads them
            tools = list(tools)
        return self._answer(
            TurnRequest(waits, messages, tools, given, is_streamed, True, Totals())
        )

    def _run(self, loop: ToolLoop, is_streamed: bool) -> RunOutput:
        steps = loop.run(self._answer, is_streamed)
        if tracer := current_tracer():
            return RunSpan(tracer).around(steps, self._trace_attributes, loop.totals)
        return steps

    def _answer(self, turn: TurnRequest) -> TurnOutput:
        if tracer := current_tracer():
            span = TurnSpan(tracer)
            steps = self._with_totals(turn._replace(span=span))
            return span.around(steps, turn, self._trace_attributes)
        return self._with_totals(turn)

    async def _with_totals(self, turn: TurnRequest) -> TurnOutput:
        """`take_turn`, with the totals of all attempts put on its reply or its error."""
        totals = turn.totals
        output = self.take_turn(turn)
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


async def _drain(output: AsyncGenerator[object, None]) -> Reply:
    """The reply that comes last, after any events."""
    reply = None
    try:
        async for step in output:
            reply = step
    finally:
        await output.aclose()
    assert isinstance(reply, Reply)
    return reply
