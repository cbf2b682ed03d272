"""The tool loop. A call starts at most once: only the transcript says what is left."""

from __future__ import annotations

import bisect
import copy
import functools
import threading
from collections.abc import Awaitable, Callable, Collection, Sequence
from typing import Any, TypeAlias

from ..conversation.messages import Image, Message, RejectedCall, ToolCall, ToolResult
from ..conversation.reply import Reply, Usage, usage
from ..conversation.transcript import unanswered_calls
from ..errors import (
    SHAPE_ERRORS,
    Error,
    InvalidArguments,
    RequestError,
    refuse_other_runtime,
)
from ..json_codec import encode
from ..request.options import Tools
from ..response.errors import ReplyError
from .handlers import Handler, is_tool_error
from .turn import SendOptions, Totals
from .waiting import Outcome, Waits

AnyCall: TypeAlias = ToolCall | RejectedCall
Send: TypeAlias = Callable[[Tools, dict[str, Any], bool], Awaitable[Reply]]
_DEFAULT_MAX_STEPS = 20
_running: dict[int, Run] = {}  # by the id() of the transcript


class RunOptions(SendOptions, total=False):
    max_steps: int  # turns of the model
    concurrent: bool  # whether one turn's handlers run at the same time
    # Of the calls that the transcript leaves unanswered: as themselves, or by id.
    approve: Collection[ToolCall | str]
    deny: Collection[ToolCall | str]
    # Called when the transcript has grown, and so before any call in it starts.
    checkpoint: Callable[[list[Message]], object]


class RunStopped(Error):
    """The run can go on from its transcript. `usage` is what it has taken so far."""

    usage: Usage


class ApprovalNeeded(RunStopped):
    """`calls` wait unanswered. Run again with each in `approve` or `deny`."""

    def __init__(self, calls: list[ToolCall]) -> None:
        names = ", ".join(f"{call.name} ({call.id!r})" for call in calls)
        super().__init__(f"approval is needed for {names}")
        self.calls = calls


class StepLimitReached(RunStopped):
    """The model has not finished."""


class Run:
    def __init__(
        self,
        waits: Waits,
        messages: list[Message],
        handlers: Sequence[Handler[Any]],
        context: object,
        options: dict[str, Any],
    ) -> None:
        self.waits = waits
        self.messages = messages
        self.context = context
        refuse_other_runtime(*handlers)
        if not all(isinstance(handler, Handler) for handler in handlers):
            raise RequestError("handlers must be a list of handle(tool, function)")
        self.handlers = {handler.tool.tool_name: handler for handler in handlers}
        if len(self.handlers) < len(handlers):
            raise RequestError("a tool has two handlers")
        if not isinstance(messages, list):
            raise RequestError("messages must be a list, since a run appends to it")
        self.options = {
            name: each for name, each in options.items() if each is not None
        }
        self.max_steps = self.options.pop("max_steps", _DEFAULT_MAX_STEPS)
        self.is_concurrent = self.options.pop("concurrent", False)
        self.approved = _each(self.options.pop("approve", ()))
        self.denied = _each(self.options.pop("deny", ()))
        self.checkpoint = self.options.pop("checkpoint", None)
        self.totals = Totals()

    async def until_done(self, send: Send) -> Reply:
        if _running.setdefault(id(self.messages), self) is not self:
            raise RequestError("another run is under way on this transcript")
        try:
            await self.answer(self.last_unanswered(), is_resumed=True)
            return await self.take_steps(send)
        except RunStopped as stop:
            stop.usage = self.totals.usage or usage()
            raise
        finally:
            del _running[id(self.messages)]

    async def take_steps(self, send: Send) -> Reply:
        tools = [handler.tool for handler in self.handlers.values()]
        paused_text = ""
        for _ in range(self.max_steps):
            try:
                reply = await send(tools, self.options, self.may_force())
            except ReplyError as error:
                if not error.reply.rejected:
                    raise
                reply = error.reply
            self.totals.count(reply.usage)
            self.totals.attempts += reply.attempts
            self.messages.append(reply.message)
            await self.save()
            if not reply.wants_tool and reply.outcome != "paused":
                reply.text = paused_text + reply.text
                return self.totals.write_to(reply)
            paused_text = "" if reply.wants_tool else paused_text + reply.text
            self.totals.notes += reply.notes
            await self.answer(reply.message.get("tool_calls", ()), is_resumed=False)
        raise StepLimitReached(
            f"the model has not finished after {self.max_steps} steps"
        )

    def may_force(self) -> bool:
        """Only until a call has answered the user, or it would be made again and again."""
        roles = (m.get("role") for m in reversed(self.messages) if isinstance(m, dict))
        return (
            next((r for r in roles if r in ("user", "tool_results")), None)
            != "tool_results"
        )

    def last_unanswered(self) -> list[AnyCall]:
        """Of the last turn with calls. For an earlier one, sending raises."""
        try:
            turns = [
                n
                for n, message in enumerate(self.messages)
                if message.get("tool_calls")
            ]
            return unanswered_calls(self.messages[turns[-1] :]) if turns else []
        except SHAPE_ERRORS:
            return []  # sending says what is wrong with the transcript

    async def answer(self, calls: Sequence[AnyCall], is_resumed: bool) -> None:
        answered = _Answers(self.messages, calls)
        ready, waiting = [], []
        for call in calls:
            if isinstance(call, RejectedCall):
                answered.add(call.result())
            elif is_resumed and _is_among(call, self.denied):
                answered.add(
                    _error(call, "This call was not approved. Do not repeat it.")
                )
            elif self.must_wait(call, is_resumed):
                waiting.append(call)
            elif fault := self.fault_in(call):
                answered.add(_error(call, f"This call was not run: {fault}."))
            else:
                ready.append(functools.partial(self.run_call, call, answered))
        try:
            if self.is_concurrent and len(ready) > 1:
                await self.waits.together(ready)
            else:
                for work in ready:
                    await work()
        finally:
            if answered.results:
                await self.save()
        if waiting:
            raise ApprovalNeeded(waiting)

    def must_wait(self, call: ToolCall, is_resumed: bool) -> bool:
        if is_resumed:  # it may have run before a crash
            return not _is_among(call, self.approved)
        return self.handlers[call.name].needs_approval(call)

    def fault_in(self, call: ToolCall) -> str | None:
        """A saved call may be for a tool that has since changed or gone."""
        if call.name not in self.handlers:
            return "the tool is no longer available"
        try:
            _ = call.args
        except InvalidArguments as error:
            return str(error)
        return None

    async def run_call(self, call: ToolCall, answered: _Answers) -> None:
        def record(outcome: Outcome) -> None:
            try:
                content = outcome()
            except Exception as error:
                if not is_tool_error(error):
                    raise
                answered.add(_error(call, str(error)))
                return
            try:
                answered.add({"id": call.id, "content": _snapshot(content)})
            except (TypeError, ValueError, RecursionError) as error:
                # It has run, so it must not be left looking as if it had not.
                answered.add(
                    {"id": call.id, "content": "It ran, but its result is lost."}
                )
                raise TypeError(
                    f"the result of {call.name} is not JSON: {error}"
                ) from None

        handler = self.handlers[call.name]
        await self.waits.call(
            handler.function, handler.arguments(call, self.context), record
        )

    async def save(self) -> None:
        if self.checkpoint:
            await self.waits.call(self.checkpoint, [self.messages], lambda done: done())


class _Answers:
    """Puts each result in the transcript as soon as it is there, in call order."""

    def __init__(self, messages: list[Message], calls: Sequence[AnyCall]) -> None:
        self.results: list[ToolResult] = []
        self._messages = messages
        self._order = {call.id: position for position, call in enumerate(calls)}
        self._lock = threading.Lock()

    def add(self, result: ToolResult) -> None:
        with self._lock:
            bisect.insort(
                self.results, result, key=lambda each: self._order[each["id"]]
            )
            if len(self.results) == 1:
                self._messages.append({"role": "tool_results", "results": self.results})


def _snapshot(content: object) -> object:
    """A copy that the handler cannot change later. Raises if it cannot be sent."""
    parts = content if isinstance(content, (list, tuple)) else [content]
    if not all(isinstance(part, (str, Image)) for part in parts):
        encode(content)
    return copy.deepcopy(content)


def _error(call: ToolCall, text: str) -> ToolResult:
    return {"id": call.id, "content": text, "is_error": True}


def _each(decided: Any) -> list[ToolCall | str]:
    # In a lone id, `in` would find any part of it.
    return [decided] if isinstance(decided, str | ToolCall) else list(decided)


def _is_among(call: ToolCall, decided: list[ToolCall | str]) -> bool:
    return call in decided or call.id in decided
