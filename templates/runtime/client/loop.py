"""The tool loop: ask for a turn, settle its calls, and repeat until the model answers.

It is a stream of events, which `run` drains. All that it knows is in the transcript, so
a new run can take up one that was paused, stopped or killed.
"""

from __future__ import annotations

import contextlib
import dataclasses
import itertools
import os
from collections import Counter
from collections.abc import AsyncGenerator, Callable, Mapping, Sequence
from typing import Any, TypeAlias

from ..conversation.events import RunEvent, TurnEnded, TurnRestarted
from ..conversation.messages import Message, RejectedCall, ToolCall, ToolResult
from ..conversation.reply import Reply, usage
from ..conversation.transcript import UNKNOWN_OUTCOME, unanswered_by_position
from ..errors import Error, RequestError, refuse_other_runtime
from ..response.errors import InvalidAnswer, ReplyError
from .decisions import (
    ApprovalNeeded,
    Calls,
    Decisions,
    OutcomeUnknown,
    fault_in,
    refuse_edited_args,
    repeated_calls,
)
from .handlers import Handler
from .preparing import Prepare, prepared
from .running import MAX_AT_ONCE, CallRunner, Recorder, error_result
from .turn import SendOptions, Totals, TurnOutput, TurnRequest
from .waiting import Waits

# Events, alone or as they arrived together, and last the run's reply.
RunOutput: TypeAlias = AsyncGenerator[Sequence[RunEvent] | Reply, None]
_AnyCall: TypeAlias = ToolCall | RejectedCall
_DEFAULT_MAX_STEPS = 20
_under_way: dict[int, ToolLoop] = {}  # by the id() of the transcript


class RunOptions(SendOptions, total=False):
    max_steps: int  # turns of the model
    concurrent: bool  # whether one turn's handlers run at the same time
    approve: Calls | Mapping[str, bool]
    deny: Calls | Mapping[str, str]  # a dict has the reasons, which the model is told
    rerun: Calls  # those that have started, and whose outcome is unknown
    # Gets the transcript after each turn, before a handler starts, and after each result.
    checkpoint: Callable[[list[Message]], object]
    prepare: Prepare  # gets a copy of the transcript, and returns what a turn sends


class StepLimitReached(Error):
    """The model has not finished. The run can go on from its transcript."""


class ToolLoop:
    def __init__(
        self,
        waits: Waits,
        messages: list[Message],
        handlers: Sequence[Handler[Any]],
        context: object,
        options: Mapping[str, Any],
    ) -> None:
        handlers = list(handlers)
        refuse_other_runtime(*handlers)
        if not all(isinstance(handler, Handler) for handler in handlers):
            raise RequestError("handlers must be a list of handle(tool, function)")
        self._handlers = {handler.tool.tool_name: handler for handler in handlers}
        if len(self._handlers) < len(handlers):
            [(name, _)] = Counter(h.tool.tool_name for h in handlers).most_common(1)
            raise RequestError(f"{name} has two handlers")
        if not isinstance(messages, list):
            raise RequestError("messages must be a list, since a run appends to it")
        self._waits = waits
        self._messages = messages
        self._context = context
        given = {name: each for name, each in options.items() if each is not None}
        self._max_steps = given.pop("max_steps", _DEFAULT_MAX_STEPS)
        if type(self._max_steps) is not int or self._max_steps < 0:
            raise RequestError("max_steps must be a whole number")
        self._at_once = MAX_AT_ONCE if given.pop("concurrent", False) else 1
        self._decided = [given.pop(name, ()) for name in ("approve", "deny", "rerun")]
        self._recorder = Recorder(waits, messages, given.pop("checkpoint", None))
        self._prepare = given.pop("prepare", None)
        # One run is one conversation, so a router keeps it on one model.
        self._options = {**given, "key": given.get("key") or os.urandom(8).hex()}
        self.totals = Totals()

    async def run(
        self, take_turn: Callable[[TurnRequest], TurnOutput], is_streamed: bool
    ) -> RunOutput:
        if _under_way.setdefault(id(self._messages), self) is not self:
            raise RequestError(
                "another run is under way on this transcript, or its stream is not closed"
            )
        try:
            turn_calls, open_calls = self._last_calls()
            self._recorder.watch_turn()
            decisions = Decisions(_valid(open_calls), *self._decided)
            paused_text = why_unfinished = ""
            correction: list[Message] = []  # follows a bad answer; is never recorded
            for step in itertools.count():
                async with contextlib.aclosing(
                    self._settle(turn_calls, open_calls, decisions)
                ) as events:
                    async for event in events:
                        yield [event]
                turn_calls, open_calls, decisions = (), (), Decisions(())
                if step == self._max_steps:
                    raise StepLimitReached(
                        f"the model has not finished after {step} steps{why_unfinished}"
                    )
                sent = await prepared(self._messages, self._prepare, self._waits)
                sent = [*sent, *correction] if correction else sent
                turn = self._turn_request(sent, is_streamed)
                reply = part = None  # this frees the last reply before the long wait
                try:
                    async with contextlib.aclosing(take_turn(turn)) as output:
                        async for part in output:
                            if isinstance(part, Reply):
                                reply = part
                            else:
                                yield part if isinstance(part, list) else [part]
                except InvalidAnswer as error:
                    correction, why_unfinished = error.correction(), f": {error}"
                    self.totals.notes += [*error.reply.notes, f"{error}; asking again"]
                    yield [TurnRestarted(str(error))]
                    continue
                except ReplyError as error:
                    if not error.reply.rejected:
                        raise
                    reply = error.reply  # the model is told of these in their results
                finally:
                    self.totals.count(turn.totals.usage or usage())
                    self.totals.attempts += turn.totals.attempts
                assert reply
                why_unfinished = ""
                await self._record(reply)
                yield [TurnEnded(reply)]
                if not reply.wants_tool and reply.outcome != "paused":
                    text, notes = paused_text + reply.text, list(reply.notes)
                    last = dataclasses.replace(reply, text=text, notes=notes)
                    yield self.totals.write_to(last)
                    return
                paused_text = "" if reply.wants_tool else paused_text + reply.text
                self.totals.notes += reply.notes
                turn_calls = open_calls = reply.message.get("tool_calls", ())
                correction = []
        except Exception as error:
            if isinstance(error, Error) or not hasattr(error, "usage"):
                vars(error)["usage"] = self.totals.usage or usage()
            raise
        finally:
            del _under_way[id(self._messages)]

    def _last_calls(self) -> tuple[Sequence[_AnyCall], Sequence[_AnyCall]]:
        """The calls of the last turn that has any, and those of them with no result."""
        unanswered = unanswered_by_position(self._messages)
        for position in reversed(range(len(self._messages))):
            message = self._messages[position]
            if message["role"] == "assistant" and (calls := message.get("tool_calls")):
                return calls, unanswered.get(position, ())
        return (), ()

    def _turn_request(self, sent: Sequence[Message], is_streamed: bool) -> TurnRequest:
        # A forced `tool_choice` ends with the first result after the user's message;
        # otherwise the model would repeat the call for ever.
        roles = (message["role"] for message in reversed(self._messages))
        last = next((role for role in roles if role in ("user", "tool_results")), None)
        return TurnRequest(
            self._waits,
            sent,
            [handler.tool for handler in self._handlers.values()],
            self._options,
            is_streamed,
            may_force=last != "tool_results",
            totals=Totals(),
            may_restart=True,
        )

    async def _record(self, reply: Reply) -> None:
        """Append the turn, with its calls marked as not yet started."""
        repeats = repeated_calls(reply.tool_calls, self._handlers)
        for call in reply.tool_calls:
            if id(call) not in repeats:
                call.key, call.status = _new_key(), "waiting"
        self._messages.append(reply.message)
        self._recorder.watch_turn()
        await self._recorder.save()

    async def _settle(
        self,
        turn_calls: Sequence[_AnyCall],
        open_calls: Sequence[_AnyCall],
        decisions: Decisions,
    ) -> AsyncGenerator[RunEvent, None]:
        """Give every open call a result, or raise."""
        started = (call for call in _valid(open_calls) if call.has_started)
        if unknown := [c for c in started if not self._may_rerun(c, decisions)]:
            raise OutcomeUnknown(unknown)
        decisions.refuse_strays()
        repeats = repeated_calls(turn_calls, self._handlers)
        answers: list[tuple[_AnyCall, ToolResult]] = []
        ready, waiting = [], []
        for call in open_calls:
            if isinstance(call, RejectedCall):
                answers.append((call, call.result()))
            elif text := self._reason_not_to_run(
                call, decisions, repeats.get(id(call))
            ):
                answers.append((call, error_result(call, text)))
            elif await self._must_wait(call, decisions):
                waiting.append(call)
            else:
                ready.append(call)
        if answers or waiting:  # the runner does this before each start
            self._recorder.refuse_changes()
        self._recorder.expect_results(open_calls)
        for answer in answers:
            self._recorder.add_result(*answer)
        for call in (*ready, *waiting):
            call.key = call.key or _new_key()
        # A run that only pauses is saved too, as the caller may have added to it.
        is_new_pause = waiting and not self.totals.attempts
        if (answers or is_new_pause) and not ready:  # or the first start saves them
            await self._recorder.save()
        runner = CallRunner(self._recorder, self._handlers, self._context)
        async with contextlib.aclosing(runner.run(ready, self._at_once)) as events:
            async for event in events:
                yield event
        if waiting:
            raise ApprovalNeeded(waiting)

    def _may_rerun(self, call: ToolCall, decisions: Decisions) -> bool:
        handler, verdict = self._handlers.get(call.name), decisions.of(call)
        is_safe = handler and handler.idempotent and verdict != "deny"
        if not (is_safe or verdict == "rerun"):
            return False
        fault = fault_in(call, self._handlers)
        if fault and verdict == "rerun":
            raise RequestError(f"call {call.id!r} cannot be run again: {fault}")
        return not fault

    def _reason_not_to_run(
        self, call: ToolCall, decisions: Decisions, first: ToolCall | None
    ) -> str | None:
        if decisions.of(call) == "deny":
            return decisions.denial(call)
        if first and call.status is None:
            if not first.key:  # the loop did not record this turn, so both may have run
                return UNKNOWN_OUTCOME
            return (
                f"This call was skipped, as it is the same as call {first.id} in this "
                "turn. If you meant it to happen twice, make the call again."
            )
        if self._may_have_run(call) and not decisions.of(call):
            return None  # the caller decides first
        fault = fault_in(call, self._handlers)
        return fault and f"This call was not run: {fault}."

    async def _must_wait(self, call: ToolCall, decisions: Decisions) -> bool:
        if decisions.of(call) or call.has_started:
            return False
        if self._may_have_run(call):
            return True
        verdict = self._handlers[call.name].needs_approval(call, self._context)
        must_wait = await self._waits.resolve(verdict)
        refuse_edited_args(call)
        return bool(must_wait)

    def _may_have_run(self, call: ToolCall) -> bool:
        """Nothing is known of a call that the caller appended, or saved in format 1."""
        handler = self._handlers.get(call.name)
        return call.status is None and not (handler and handler.idempotent)


def _valid(calls: Sequence[_AnyCall]) -> list[ToolCall]:
    return [call for call in calls if isinstance(call, ToolCall)]


def _new_key() -> str:
    return os.urandom(16).hex()
