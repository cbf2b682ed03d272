"""The tool loop. A call starts at most once: only the transcript says what is left."""

from __future__ import annotations

import bisect
import functools
import threading
from collections.abc import Awaitable, Callable, Collection, Sequence
from typing import Any, TypeAlias

from ..errors import Error, InvalidArguments, ReplyError, RequestError
from ..jsontext import encode
from ..messages import (
    Image,
    Message,
    RejectedCall,
    ToolCall,
    ToolResult,
    unanswered_calls,
)
from ..options import Tools
from ..reply import Reply
from .ask import Ledger, SendOptions
from .handlers import Handler, ToolError
from .pace import Pace

AnyCall: TypeAlias = ToolCall | RejectedCall
Send: TypeAlias = Callable[[Tools, dict[str, Any]], Awaitable[Reply]]
_DEFAULT_MAX_STEPS = 20


class RunOptions(SendOptions, total=False):
    max_steps: int  # turns of the model
    concurrent: bool  # whether one turn's handlers run at the same time
    # Of the calls that the transcript leaves unanswered: as themselves, or by id.
    approve: Collection[ToolCall | str]
    deny: Collection[ToolCall | str]
    # Called when the transcript has grown, and so before any call in it starts.
    checkpoint: Callable[[list[Message]], object]


class ApprovalNeeded(Error):
    """`calls` wait unanswered. Run again with each in `approve` or `deny`."""

    def __init__(self, calls: list[ToolCall]) -> None:
        names = ", ".join(f"{call.name} ({call.id!r})" for call in calls)
        super().__init__(f"approval is needed for {names}")
        self.calls = calls


class StepLimitReached(Error):
    """The model has not finished. The transcript is whole, so a run can go on."""


class Run:
    def __init__(
        self,
        pace: Pace,
        messages: list[Message],
        handlers: Sequence[Handler[Any]],
        context: object,
        options: dict[str, Any],
    ) -> None:
        self.pace = pace
        self.messages = messages
        self.context = context
        self.handlers = {handler.tool.tool_name: handler for handler in handlers}
        if len(self.handlers) < len(handlers):
            raise RequestError("a tool has two handlers")
        if not isinstance(messages, list):
            raise RequestError("messages must be a list, since a run appends to it")
        self.max_steps = options.pop("max_steps", _DEFAULT_MAX_STEPS)
        self.is_concurrent = options.pop("concurrent", False)
        self.approved = _each(options.pop("approve", ()))
        self.denied = _each(options.pop("deny", ()))
        self.checkpoint = options.pop("checkpoint", None)
        self.options = options

    async def until_done(self, send: Send) -> Reply:
        ledger = Ledger()
        tools = [handler.tool for handler in self.handlers.values()]
        if await self.resume():
            self.stop_forcing()
        for _ in range(self.max_steps):
            try:
                reply = await send(tools, self.options)
            except ReplyError as error:
                if not error.reply.rejected:
                    raise
                reply = error.reply
            ledger.count(reply.usage)
            ledger.attempts += reply.attempts
            self.messages.append(reply.message)
            await self.save()
            if not reply.wants_tool and reply.outcome != "paused":
                return ledger.settle(reply)
            ledger.notes += reply.notes
            await self.answer(reply.message.get("tool_calls", ()), is_resumed=False)
            self.stop_forcing()
        raise StepLimitReached(
            f"the model has not finished after {self.max_steps} steps"
        )

    def stop_forcing(self) -> None:
        """A choice that stayed forced would never let the model answer."""
        if self.options.get("tool_choice") != "none":
            self.options["tool_choice"] = None

    async def resume(self) -> bool:
        """Deal with the last turn's unanswered calls, and say whether it had any."""
        roles = [isinstance(m, dict) and m.get("role") for m in self.messages]
        if "assistant" not in roles:
            return False
        calls = unanswered_calls(self.messages[-1 - roles[::-1].index("assistant") :])
        await self.answer(calls, is_resumed=True)
        return bool(calls)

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
                await self.pace.together(ready)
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
        handler = self.handlers[call.name]
        try:
            content = await self.pace.call(
                handler.function, *handler.arguments(call, self.context)
            )
        except ToolError as error:
            answered.add(_error(call, str(error)))
            return
        try:
            _check_content(content)
        except (TypeError, ValueError, RecursionError) as error:
            # It has run, so it must not be left looking as if it had not.
            answered.add(
                {"id": call.id, "content": "The call ran, but its result is lost."}
            )
            raise TypeError(f"the result of {call.name} is not JSON: {error}") from None
        answered.add({"id": call.id, "content": content})

    async def save(self) -> None:
        if self.checkpoint:
            await self.pace.call(self.checkpoint, self.messages)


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


def _check_content(content: object) -> None:
    parts = content if isinstance(content, list | tuple) else [content]
    if not all(isinstance(part, str | Image) for part in parts):
        encode(content)


def _error(call: ToolCall, text: str) -> ToolResult:
    return {"id": call.id, "content": text, "is_error": True}


def _each(decided: Any) -> list[ToolCall | str]:
    # In a lone id, `in` would find any part of it.
    return [decided] if isinstance(decided, str | ToolCall) else list(decided)


def _is_among(call: ToolCall, decided: list[ToolCall | str]) -> bool:
    return call in decided or call.id in decided
