"""OpenTelemetry spans for runs, turns and tools, by the GenAI conventions v0.1.0.

A program that has set a tracer provider has imported the library, so it is never
imported here. A span is current only while our code runs, and not between events.
"""

from __future__ import annotations

import contextlib
import functools
import inspect
import os
import sys
import time
from collections.abc import AsyncGenerator, Mapping
from concurrent.futures import Future
from typing import Any, TypeAlias, TypeVar
from urllib.parse import urlsplit

from ..checks.tools import Tool
from ..conversation.messages import ToolCall, ToolResult
from ..conversation.reply import Reply, Usage
from ..provider import Provider, Request
from ..request.facts import Facts
from ..response.errors import ProviderError, ReplyError
from . import trace_content
from .decisions import ApprovalNeeded
from .retries import RetryState, error_type
from .turn import Totals, TurnOutput, TurnRequest

T = TypeVar("T")
Attributes: TypeAlias = Mapping[str, Any]  # one whose value is None is left out
_OPERATION, _MODEL = "gen_ai.operation.name", "gen_ai.request.model"
_CONTENT_VARIABLE = "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"


def current_tracer() -> Any:
    """None, unless the program has set a tracer provider."""
    trace: Any = sys.modules.get("opentelemetry.trace")
    # Another thread may be halfway through importing it.
    if not hasattr(trace, "get_tracer_provider"):
        return None
    return _tracer_of(trace.get_tracer_provider())


@functools.lru_cache(maxsize=1)
def _tracer_of(provider: Any) -> Any:
    trace = sys.modules["opentelemetry.trace"]
    is_unset = isinstance(
        provider, trace.ProxyTracerProvider | trace.NoOpTracerProvider
    )
    return None if is_unset else provider.get_tracer(__package__)


def model_attributes(
    provider: Provider, preset: str | None, model: str
) -> dict[str, Any]:
    endpoint = provider.endpoint(preset)
    return {
        _OPERATION: provider.facts.trace_operation,
        _MODEL: model,
        "gen_ai.provider.name": endpoint.trace_name or endpoint.name,
    }


def server_attributes(url: str) -> dict[str, Any]:
    parts = urlsplit(url)
    port = parts.port or (443 if parts.scheme == "https" else 80)
    return {"server.address": parts.hostname, "server.port": port}


class _Span:
    """Its parent is the span that is current when this is made, though it starts later."""

    def __init__(self, tracer: Any) -> None:
        self._tracer = tracer
        self._trace = sys.modules["opentelemetry.trace"]
        self._contexts = sys.modules["opentelemetry.context"]
        self._context = self._contexts.get_current()

    def _start(self, name: str, kind: str, attributes: Attributes) -> None:
        self._span = self._tracer.start_span(
            name, self._context, self._trace.SpanKind[kind], _given(attributes)
        )
        self._context = self._trace.set_span_in_context(self._span, self._context)
        mode = os.environ.get(_CONTENT_VARIABLE, "").strip().upper()
        is_asked = mode in ("SPAN_ONLY", "SPAN_AND_EVENT")
        self._has_content = is_asked and self._span.is_recording()

    def __enter__(self) -> None:
        """Make the span current."""
        self._token = self._contexts.attach(self._context)

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        # GeneratorExit says that an abandoned task is collected, in some other context.
        if kind is not GeneratorExit:
            self._contexts.detach(self._token)

    async def _steps(self, output: AsyncGenerator[T, None]) -> AsyncGenerator[T, None]:
        """`output`, with the span current while it works, and not while its reader does."""
        try:
            while True:
                with self:
                    step = await anext(output, None)
                if step is None:
                    return
                yield step
        except Exception as error:
            if type(error) is not ApprovalNeeded:  # an unknown outcome is a failure
                self._fail(error_type(error), error)
            raise
        finally:
            with self:
                await output.aclose()

    def _fail(self, kind: str, error: BaseException | None) -> None:
        """An error's text counts as content, since it can quote arguments."""
        text = None
        if error and self._has_content:
            text = str(error)
            self._span.record_exception(error)
        self._span.set_attribute("error.type", kind)
        self._span.set_status(self._trace.StatusCode.ERROR, text)

    def _end(self, attributes: Attributes, at: int | None = None) -> None:
        self._span.set_attributes(_given(attributes))
        self._span.end(at)


class RunSpan(_Span):
    async def around(
        self, output: AsyncGenerator[T, None], model: Attributes, totals: Totals
    ) -> AsyncGenerator[T, None]:
        known = {_OPERATION: "invoke_agent", _MODEL: model.get(_MODEL)}
        self._start("invoke_agent", "INTERNAL", known)
        try:
            async with contextlib.aclosing(self._steps(output)) as steps:
                async for step in steps:
                    yield step
        finally:
            self._end(_usage_attributes(totals.usage))


class TurnSpan(_Span):
    """It spans all attempts, and describes the last, which a Router may send anywhere."""

    _facts: Facts | None = None

    async def around(
        self, output: TurnOutput, turn: TurnRequest, model: Attributes
    ) -> TurnOutput:
        known = {
            _OPERATION: "chat",
            **model,
            "gen_ai.request.stream": turn.is_streamed or None,
        }
        self._start(_turn_name(known), "CLIENT", known)
        self._attempt: dict[str, Any] = {}
        started, reply, first_output = time.perf_counter(), None, None
        try:
            async with contextlib.aclosing(self._steps(output)) as steps:
                async for step in steps:
                    if isinstance(step, Reply):
                        reply = step
                    elif first_output is None:
                        first_output = time.perf_counter() - started
                    yield step
        except (ProviderError, ReplyError) as error:
            reply = error.reply
            raise
        finally:
            self._end(
                {
                    **self._attempt,
                    **(self._reply_attributes(reply) if reply else {}),
                    **_usage_attributes(turn.totals.usage),
                    "gen_ai.response.time_to_first_chunk": first_output,
                }
            )

    def describe_attempt(
        self, model: Attributes, facts: Facts, request: Request, retry: RetryState
    ) -> None:
        self._span.update_name(_turn_name(model))
        self._facts, options = facts, retry.options
        self._attempt = {
            **model,
            "gen_ai.request.max_tokens": request.context.max_tokens,
            "gen_ai.request.temperature": options.get("temperature"),
            "gen_ai.request.top_p": options.get("top_p"),
            "gen_ai.request.seed": options.get("seed"),
            "gen_ai.request.reasoning.level": options.get("reasoning_effort"),
            "gen_ai.output.type": "json" if options.get("output") else None,
        }
        if self._has_content:
            self._attempt |= trace_content.of_request(retry.messages, request)

    def _reply_attributes(self, reply: Reply) -> Attributes:
        reason = reply.stop or "error"  # a stream that was cut has no stop word
        found: dict[str, Any] = {"gen_ai.response.finish_reasons": [reason]}
        if facts := self._facts:
            for name, field in ("id", facts.id_field), ("model", facts.model_field):
                if isinstance(value := reply.raw.get(field), str) and value:
                    found[f"gen_ai.response.{name}"] = value
        if self._has_content:
            found |= trace_content.of_reply(reply, reason)
        return found


class ToolSpan(_Span):
    """It lasts as long as the handler, however late the run collects the result."""

    def __init__(self, tracer: Any, call: ToolCall, tool: type[Tool]) -> None:
        super().__init__(tracer)
        self._call = call
        self._tool = tool
        self._begun: Future[None] = Future()
        self._ended_at: int | None = None
        self.result_error: TypeError | None = None  # why the result cannot be sent

    def __enter__(self) -> None:
        """Start the span, in the handler's own thread or task."""
        call = self._call
        known = {
            _OPERATION: "execute_tool",
            "gen_ai.tool.name": call.name,
            "gen_ai.tool.type": "function",
            "gen_ai.tool.description": inspect.cleandoc(self._tool.__doc__ or "")
            or None,
            "gen_ai.tool.call.id": None if call.is_id_made_up else call.id,
        }
        self._start(f"execute_tool {call.name}", "INTERNAL", known)
        if self._has_content:
            self._span.set_attributes(trace_content.of_call(call))
        self._begun.set_result(None)
        super().__enter__()

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        super().__exit__(kind)
        self._ended_at = time.time_ns()

    def end(
        self, outcome: Future[Any], result: ToolResult | None, is_stopping: bool
    ) -> None:
        def finish(_: object) -> None:
            content: Attributes = {}
            if not is_done:
                self._fail("cancelled" if is_stopping else "timeout", None)
            elif error := outcome.exception() or self.result_error:
                self._fail(error_type(error), error)
            elif result and self._has_content:
                content = trace_content.of_result(result)
            self._end(content, self._ended_at)

        is_done = outcome.done()
        # A short timeout can pass before the handler's thread has started the span.
        self._begun.add_done_callback(finish)


def _turn_name(model: Attributes) -> str:
    return f"{model[_OPERATION]} {model.get(_MODEL, '')}".strip()


def _usage_attributes(spent: Usage | None) -> Attributes:
    if not spent:
        return {}
    return {
        "gen_ai.usage.input_tokens": spent["input_tokens"],
        "gen_ai.usage.output_tokens": spent["output_tokens"],
        "gen_ai.usage.cache_read.input_tokens": spent["cached_tokens"] or None,
        "gen_ai.usage.cache_write.input_tokens": spent["cache_write_tokens"] or None,
        "gen_ai.usage.reasoning.output_tokens": spent["reasoning_tokens"] or None,
    }


def _given(attributes: Attributes) -> Attributes:
    return {name: value for name, value in attributes.items() if value is not None}
