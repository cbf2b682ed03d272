"""Run one turn's calls, and record each start and each result in the transcript.

A start is saved before the handler is entered, so after a crash a call is either known
not to have begun, or is marked as started. It is marked as waiting again only when its
handler is certain not to have been entered.
"""

from __future__ import annotations

import bisect
import contextlib
import enum
import inspect
from collections import deque
from collections.abc import AsyncGenerator, Callable, Sequence
from dataclasses import dataclass
from datetime import date, time
from decimal import Decimal
from typing import Any
from uuid import UUID

from ..checks.records import Record
from ..conversation.events import ToolFinished, ToolStarted
from ..conversation.media import media_in
from ..conversation.messages import (
    CallStatus,
    Message,
    RejectedCall,
    ToolCall,
    ToolResult,
)
from ..conversation.transcript import fault_in_result
from ..errors import InvalidArguments, Problem, RequestError, list_problems
from ..json_codec import encode, identity, simplify
from .decisions import Handlers, OutcomeUnknown, refuse_edited_args
from .handlers import Handler, InvalidResult, is_tool_error
from .jobs import Job, NeedsAsync, is_async
from .tracing import ToolSpan, current_tracer
from .waiting import Waits

MAX_AT_ONCE = 256
_KEPT_AS_THEY_ARE = (str, int, float, Decimal, date, time, UUID, type(None))


class Recorder:
    """Writes to the transcript, and hands it to `checkpoint`, one save at a time."""

    def __init__(
        self,
        waits: Waits,
        messages: list[Message],
        checkpoint: Callable[[list[Message]], object] | None,
    ) -> None:
        self.waits = waits
        self.messages = messages
        self.has_failed = False  # whether the last checkpoint raised
        self._checkpoint = checkpoint
        self.expect_results(())
        self._turn = (0, 0, 0)

    def watch_turn(self) -> None:
        """From now on, only this run may change the last calls or give them results."""
        self.expect_results(())
        self._turn = self._last_turn()

    def refuse_changes(self) -> None:
        if self._last_turn() != self._turn:
            raise RequestError(
                "the transcript's last calls or their results were changed during the "
                "run, so no more of them start. Change them between runs."
            )

    def _last_turn(self) -> tuple[int, int, int]:
        """The id() of the last calls, their number, and the results that others gave."""
        results = -len(self._results)
        for message in reversed(self.messages):
            if message["role"] == "tool_results":
                results += len(message["results"])
            elif message["role"] == "assistant" and (
                calls := message.get("tool_calls")
            ):
                return id(calls), len(calls), results
        return 0, 0, 0

    def expect_results(self, calls: Sequence[ToolCall | RejectedCall]) -> None:
        """The results of these calls go into one new message, in the calls' order."""
        self._order = {call.id: position for position, call in enumerate(calls)}
        self._results: list[ToolResult] = []

    def add_result(self, call: ToolCall | RejectedCall, result: ToolResult) -> None:
        bisect.insort(self._results, result, key=lambda each: self._order[each["id"]])
        if len(self._results) == 1:
            self.messages.append({"role": "tool_results", "results": self._results})
        if isinstance(call, ToolCall):
            call.status = "ended"

    async def save(self) -> None:
        if self._checkpoint:
            await self.waits.uncancelled(self._save(self._checkpoint))

    async def _save(self, checkpoint: Callable[[list[Message]], object]) -> None:
        self.has_failed = True
        returned = await self.waits.call(checkpoint, self.messages, must_end=True)
        if _is_generator(returned):
            raise RequestError("checkpoint returned a generator, so nothing was saved")
        self.has_failed = False


@dataclass
class _Started:
    call: ToolCall
    status_before: CallStatus | None
    handler: Handler[Any]
    job: Job


class CallRunner:
    """A failure starts nothing new, and is raised once the running calls have ended."""

    def __init__(self, recorder: Recorder, handlers: Handlers, context: object) -> None:
        self._recorder = recorder
        self._waits = recorder.waits
        self._handlers = handlers
        self._context = context
        self._running: list[_Started] = []
        self._failures: list[BaseException] = []
        self._timed_out: list[ToolCall] = []
        self._is_stopping = False

    async def run(
        self, calls: Sequence[ToolCall], at_once: int
    ) -> AsyncGenerator[ToolStarted | ToolFinished, None]:
        queue = deque(calls)
        allowed = {id(call): identity(call.arguments) for call in calls}
        try:
            while queue or self._running:
                room = min(len(queue), at_once - len(self._running))
                batch = [queue.popleft() for _ in range(room)]
                for call in batch:
                    self._refuse_changes(call, allowed[id(call)])
                await self._start(batch, is_alone=min(at_once, len(calls)) == 1)
                for call in batch:
                    yield ToolStarted(call)
                for event in await self._collect():
                    yield event
                if self._failures or self._timed_out:
                    queue.clear()
        finally:
            if self._running:
                await self._waits.uncancelled(self._stop(self._withdraw_unbegun()))
        if self._failures:
            raise self._failures[0]
        if self._timed_out:
            raise OutcomeUnknown(self._timed_out)

    def _refuse_changes(self, call: ToolCall, allowed: object) -> None:
        """The caller's code has run since the call was checked and approved."""
        self._recorder.refuse_changes()
        refuse_edited_args(call)
        if identity(call.arguments) != allowed:
            raise RequestError(f"call {call.id!r} was changed after it was checked")

    async def _start(self, calls: Sequence[ToolCall], is_alone: bool) -> None:
        jobs = []
        for call in calls:
            handler = self._handlers[call.name]
            function = handler.bind(call, self._context)
            jobs.append(self._waits.job_class(function, handler.timeout))
            self._running.append(_Started(call, call.status, handler, jobs[-1]))
            if tracer := current_tracer():
                jobs[-1].scope = ToolSpan(tracer, call, handler.tool)
            call.status = "started"
        if jobs:
            await self._recorder.save()
        for job in jobs:
            await job.begin(is_alone)

    async def _collect(self) -> list[ToolFinished]:
        """Wait for a call to end, and record all that have."""
        await self._waits.for_one([each.job for each in self._running])
        events, has_changed = [], False
        for each in [each for each in self._running if each.job.is_over]:
            self._running.remove(each)
            if result := self._result_of(each):
                self._recorder.add_result(each.call, result)
                events.append(ToolFinished(each.call, result))
            if isinstance(span := each.job.scope, ToolSpan):
                span.end(each.job.outcome, result, self._is_stopping)
            has_changed |= each.call.status != "started"
        if has_changed:
            await self._recorder.save()
        return events

    def _result_of(self, started: _Started) -> ToolResult | None:
        """None leaves the call without a result, and stops the run."""
        call, outcome = started.call, started.job.outcome
        if not outcome.done():
            started.job.abandon()
            if started.handler.idempotent and not self._is_stopping:
                return error_result(
                    call, "This call timed out; its outcome is unknown."
                )
            self._timed_out.append(call)
            return None
        if (error := outcome.exception()) is not None:
            if is_tool_error(error):
                return error_result(call, str(error))
            # Any other function has been entered, and may have had its effect.
            if isinstance(error, NeedsAsync) and is_async(started.job.function):
                call.status = started.status_before
            self._failures.append(error)
            return None
        content = outcome.result()
        if _is_generator(content):
            message = (
                f"the handler of {call.name} returned a generator, which is not run"
            )
            self._refuse_result(started, TypeError(message))
            return None
        try:
            if not (fault := _fault_in_instance(content, started.handler.tool)):
                return {"id": call.id, "content": _snapshot(content)}
        except Exception as error:  # noqa: BLE001
            fault = f"is not JSON: {error}"
        message = f"the result of {call.name} {fault}"
        self._refuse_result(started, InvalidResult(message))
        return {"id": call.id, "content": "It ran, but its result is lost."}

    def _refuse_result(self, started: _Started, error: TypeError) -> None:
        self._failures.append(error)
        if isinstance(span := started.job.scope, ToolSpan):
            span.result_error = error

    def _withdraw_unbegun(self) -> list[_Started]:
        """Done before any wait, so that no handler begins after the run is stopped."""
        self._is_stopping = True
        unbegun = [each for each in self._running if each.job.outcome.cancel()]
        self._running = [e for e in self._running if not e.job.outcome.cancelled()]
        for each in self._running:
            each.job.hurry(each.handler.idempotent)
        return unbegun

    async def _stop(self, unbegun: list[_Started]) -> None:
        """The run was left, cancelled or interrupted. Keep the results that still come."""
        # A failed checkpoint may mean that another worker has started these calls, so
        # they are not saved as waiting.
        may_save = not self._recorder.has_failed
        # What stopped the run is raised. A shutdown cancels even this task.
        while self._running:
            with contextlib.suppress(Exception, *self._waits.cancellations()):
                await self._collect()
        for each in unbegun:
            each.call.status = each.status_before
        if unbegun and may_save:
            with contextlib.suppress(Exception):
                await self._recorder.save()


def error_result(call: ToolCall, text: str) -> ToolResult:
    return {"id": call.id, "content": text, "is_error": True}


def _is_generator(returned: object) -> bool:
    return inspect.isgenerator(returned) or inspect.isasyncgen(returned)


def _fault_in_instance(content: object, tool: type[Record]) -> str | None:
    """Why an instance of a result's class cannot be sent. Plain data is not checked."""
    if not (isinstance(content, Record) and content._result_of):
        return None
    if not issubclass(tool, content._result_of):
        return f"is a {type(content).__name__}, which is another tool's result"
    try:
        content.from_dict(content.to_dict())
    except InvalidArguments as error:
        problems = [Problem(each.path or "it", each.message) for each in error.problems]
        return f"breaks its schema: {list_problems(problems)}"
    return None


def _snapshot(content: object) -> object:
    """A copy that the handler cannot change later. Raises if it cannot be sent."""
    if fault := fault_in_result(content):
        raise TypeError(fault)
    if media_in(content):
        return list(content) if isinstance(content, list | tuple) else content
    plain = _plain(content)
    encode(plain)
    return plain


def _plain(value: Any) -> Any:
    """Lists and dicts of the values that a saved transcript keeps."""
    if isinstance(value, _KEPT_AS_THEY_ARE) and not isinstance(value, enum.Enum):
        return value
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, dict):
        return {_plain_key(key): _plain(each) for key, each in value.items()}
    return _plain(simplify(value))


def _plain_key(key: Any) -> Any:
    return simplify(key) if isinstance(key, enum.Enum | date | time | UUID) else key
