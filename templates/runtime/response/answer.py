"""Find the typed final answer in a judged reply, and check it as a call is checked."""

from __future__ import annotations

import contextlib
import dataclasses
import itertools
import re
from collections.abc import Sequence
from typing import Any

from ..checks.argument_text import MalformedArguments, parse_text
from ..conversation.events import (
    ArgumentsDelta,
    CallEnded,
    CallStarted,
    Event,
    TextDelta,
)
from ..conversation.messages import RejectedCall, ToolCall
from ..conversation.reply import Reply
from ..conversation.state import TextPart
from ..errors import InvalidArguments, Problem, shorten
from ..json_codec import encode
from ..request.answer import ExpectedAnswer
from ..request.turns import Assistant
from .arguments import check_arguments
from .errors import InvalidAnswer, ReplyError
from .reading import Reading, RequestContext

_FENCED = re.compile(r"\s*```(?:json)?\s(.*)```\s*", re.DOTALL | re.IGNORECASE)


def take_answer(
    reply: Reply, reading: Reading, context: RequestContext, expected: ExpectedAnswer
) -> None:
    """Set `reply.output`, unless the turn goes on with calls or a pause. May raise."""
    given = reading.answer_calls
    if reply.wants_tool or reply.outcome in ("paused", "failed"):
        if given:
            reply.notes.append(
                "left out an answer given before the results of its turn"
            )
        return
    if reply.outcome == "refused":
        raise ReplyError(f"the answer was refused: {shorten(reply.text, 300)}", reply)
    if reply.outcome == "truncated":
        raise ReplyError("the answer was cut off; raise max_tokens", reply)
    try:
        if given:
            reply.output = _from_calls(given)
        else:
            reply.output = _from_text(_texts(reading, context), expected, reply.notes)
    except InvalidArguments as error:
        is_missing = isinstance(error, MalformedArguments) and not given
        raise InvalidAnswer(error.problems, reply, is_missing) from None


def remove_answer_calls(reply: Reply, name: str) -> list[ToolCall | RejectedCall]:
    """The transcript never has the answer tool, which no other request would know."""
    calls = reply.message.get("tool_calls", ())
    given = [call for call in calls if call.name == name]
    if given:
        reply.tool_calls = [call for call in reply.tool_calls if call.name != name]
        reply.rejected = [call for call in reply.rejected if call.name != name]
        reply.message["tool_calls"] = [call for call in calls if call.name != name]
    if given and not reply.wants_tool:
        del reply.message["tool_calls"]
        reply.message.pop("state", None)  # it is valid only beside the call
        if reply.outcome == "tool_calls":
            reply.outcome = "done"
        if reply.text.strip():
            reply.notes.append(f"before its answer, the model said: {reply.text}")
        last = given[-1]
        text = (
            encode(last.arguments) if isinstance(last, ToolCall) else last.raw_arguments
        )
        reply.text = reply.message["content"] = text
    return given


class AnswerAsText:
    """Shows a streamed call to the answer tool as text, as any other answer is shown."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._indexes: dict[int, int] = {}  # the other calls are counted without it

    def __call__(self, events: list[Event]) -> list[Event]:
        shown: list[Event] = []
        for event in events:
            if isinstance(event, CallStarted) and event.name != self._name:
                self._indexes[event.index] = len(self._indexes)
            if not isinstance(event, CallStarted | ArgumentsDelta | CallEnded):
                shown.append(event)
            elif event.index in self._indexes:
                shown.append(
                    dataclasses.replace(event, index=self._indexes[event.index])
                )
            elif isinstance(event, ArgumentsDelta):
                shown.append(TextDelta(event.text))
        return shown


def _from_calls(given: Sequence[ToolCall | RejectedCall]) -> Any:
    answers = []
    for call in given:
        if isinstance(call, RejectedCall):
            raise InvalidArguments(call.problems)
        answers.append(call.args)
    if any(answer != answers[0] for answer in answers):
        raise InvalidArguments([Problem("", "must be given once, not in two versions")])
    return answers[0]


def _texts(reading: Reading, context: RequestContext) -> list[str]:
    """The texts that can be the answer, the likeliest first."""
    parts = [part.text for part in reading.parts if isinstance(part, TextPart)]
    turns = reversed(context.history.turns if context.history else [])
    paused = itertools.takewhile(
        lambda turn: isinstance(turn, Assistant) and turn.is_paused, turns
    )
    begun = "".join(reversed([t.text for t in paused if isinstance(t, Assistant)]))
    # A pause can fall inside the answer, and remarks can come in a part before it.
    return list(dict.fromkeys([begun + reading.text, reading.text, *parts[-1:]]))


def _from_text(texts: list[str], expected: ExpectedAnswer, notes: list[str]) -> Any:
    value = _first_json(texts, notes)
    is_wrapped = isinstance(value, dict) and value.keys() == {"value"}
    if expected.kind._wraps_value and not is_wrapped:
        value = {"value": value}
    if not isinstance(value, dict):
        raise MalformedArguments("must be a JSON object")
    call: ToolCall = ToolCall("", expected.kind.tool_name, value)
    repairs: list[str] = []
    check_arguments(call, expected.kind, expected.steps, repairs)
    notes += [f"the answer: {repair}" for repair in repairs]
    return call.args


def _first_json(texts: list[str], notes: list[str]) -> Any:
    for text in texts:
        fenced = _FENCED.fullmatch(text)
        with contextlib.suppress(MalformedArguments):
            value = parse_text(fenced[1] if fenced else text)
            if fenced:
                notes.append("the answer: read it from inside a code fence")
            return value
    return parse_text(texts[0])  # which raises, and says why
