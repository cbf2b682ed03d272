"""Turn what was read into a reply: which calls may run, and how the turn ended."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from typing import Any

from ..checks.argument_text import (
    MalformedArguments,
    as_text,
    comparable,
    decode_arguments,
    is_empty,
)
from ..conversation.messages import (
    AssistantMessage,
    RejectedCall,
    RejectionKind,
    ToolCall,
)
from ..conversation.reply import Outcome, Reply
from ..conversation.state import State
from ..errors import InvalidArguments, Problem, list_problems, shorten
from ..request.names import fingerprint
from .answer import remove_answer_calls, take_answer
from .arguments import check_arguments
from .errors import ReplyError
from .non_answers import NonAnswerError, why_no_answer
from .reading import ReadCall, Reading, RequestContext

_CUT_OFF = Problem("", "were cut off before their end; send the whole call again")


def judge(reading: Reading, raw: Mapping[str, Any], context: RequestContext) -> Reply:
    outcome, cap = reading.outcome, context.max_tokens
    spent = reading.capped_tokens
    if spent is None:
        spent = reading.usage["output_tokens"] or 0
    # Some servers report a normal stop for a turn that ran into the cap.
    if outcome == "done" and cap and spent >= cap:
        outcome = "truncated"
    said = reading.detail or reading.refusal
    notes = [f"the provider said: {said}"] if said else []
    calls: list[ToolCall | RejectedCall] = []
    if outcome not in ("refused", "failed"):
        _drop_copies(reading, notes)
        calls = _calls(reading, context, outcome == "truncated", notes)
    elif reading.calls:
        notes.append(f"left out the calls of a {outcome} turn")
    text = reading.text
    if outcome == "refused" and not text:
        text = str(reading.refusal or "")
    message: AssistantMessage = {"role": "assistant", "content": text}
    if calls:
        message["tool_calls"] = calls
    if state := _state(reading, context, outcome):
        message["state"] = state.to_json()
        for call in calls:
            call.state = message["state"]
    reply: Reply = Reply(
        text=text,
        tool_calls=[call for call in calls if isinstance(call, ToolCall)],
        rejected=[call for call in calls if isinstance(call, RejectedCall)],
        stop=reading.stop,
        outcome="tool_calls" if calls and outcome == "done" else outcome,
        usage=reading.usage,
        reasoning=reading.reasoning,
        message=message,
        notes=notes,
        raw=raw,
    )
    if context.tools.answer_name:
        reading.answer_calls = remove_answer_calls(reply, context.tools.answer_name)
    return reply


def accept(reply: Reply, reading: Reading, context: RequestContext) -> Reply:
    """Raise for a reply that a plain loop must not overlook."""
    # A typed answer has a stricter check of its own.
    is_unchecked = context.requires_call or not context.answer
    has_no_call = reply.outcome == "done" and not reading.calls
    if has_no_call and is_unchecked and (cause := why_no_answer(reading, context)):
        reply.outcome = "failed"
        raise NonAnswerError(cause, reply)
    if context.answer:
        take_answer(reply, reading, context, context.answer)
    if reply.rejected:
        fault = "; ".join(
            f"{call.kind} call to {shorten(call.name, 80)!r}: {list_problems(call.problems)}"
            for call in reply.rejected
        )
    elif reply.outcome == "failed":
        fault = "; ".join([f"the turn failed with {reply.stop!r}", *reply.notes])
    elif reply.outcome == "truncated" and not (reply.text.strip() or reply.tool_calls):
        fault = "the turn was cut off before any text or call; raise max_tokens"
    else:
        return reply
    raise ReplyError(fault, reply)


def _state(reading: Reading, context: RequestContext, outcome: Outcome) -> State | None:
    facts = context.tools.facts
    # An id that breaks the provider's rule goes back only to the model that made it.
    has_own_ids = facts.takes_own_ids(context.origin) and not all(
        facts.allows_id(call.part.id) for call in reading.calls
    )
    has_state = has_own_ids or any(part.wire for part in reading.parts)
    has_substance = reading.text.strip() or reading.calls or reading.has_server_work
    if outcome in ("refused", "failed") or not (has_state and has_substance):
        return None
    history = context.history
    return State(
        context.origin,
        reading.parts,
        model=context.model if facts.state_is_per_model or has_own_ids else None,
        is_bound=reading.is_bound,
        prompt_digest=history.digest() if history and reading.is_bound else None,
        is_paused=outcome == "paused",
    )


def _drop_copies(reading: Reading, notes: list[str]) -> None:
    """A call that repeats another's id, name and arguments is the same call."""
    calls = reading.calls
    if len(calls) < 2 or len({call.part.id for call in calls}) == len(calls):
        return
    kept: dict[Hashable, ReadCall] = {}
    for number, call in enumerate(calls):
        key = call.part.id or number, call.name, comparable(call.arguments), call.is_cut
        first = kept.setdefault(key, call)
        if first is not call:
            first.part.wire = call.part.wire | first.part.wire
            notes.append(f"left out a second copy of call {call.part.id}")
    copies = {id(call.part) for call in calls} - {id(c.part) for c in kept.values()}
    reading.calls = list(kept.values())
    reading.parts = [part for part in reading.parts if id(part) not in copies]


def _calls(
    reading: Reading, context: RequestContext, is_turn_cut: bool, notes: list[str]
) -> list[ToolCall | RejectedCall]:
    calls: list[ToolCall | RejectedCall] = []
    seen: set[str] = set()
    for number, (part, wire_name, sent, is_cut) in enumerate(reading.calls, start=1):
        id = part.id
        if is_id_made_up := not id or id in seen:
            turn = len(context.history.turns) if context.history else 0
            source = f"{reading.reply_id} {turn} {number} {wire_name} {as_text(sent)}"
            part.id = f"call_{fingerprint(source, 24)}"
            if id:
                notes.append(f"two calls had the id {id}; the later is {part.id}")
            id = part.id
        seen.add(id)
        name = context.tool_name(wire_name)
        if name != context.tools.canonical_name(wire_name):
            notes.append(f"call {id} to {name}: was named {shorten(wire_name, 80)!r}")
        ends_turn = reading.ends_in_call and number == len(reading.calls)
        if is_cut or (is_turn_cut and (ends_turn or is_empty(sent))):
            calls.append(RejectedCall(id, name, as_text(sent), "truncated", [_CUT_OFF]))
        else:
            calls.append(call := _call(id, name, sent, context, is_turn_cut, notes))
            if isinstance(call, ToolCall):
                call.is_id_made_up = is_id_made_up
    return calls


def _call(
    id: str,
    name: str,
    sent: Any,
    context: RequestContext,
    is_cut: bool,
    notes: list[str],
) -> ToolCall | RejectedCall:
    kind: RejectionKind
    if name not in context.callable:
        known = shorten(", ".join(d.name for d in context.callable.values()), 2000)
        wrong = f"are for {shorten(name, 80)!r}, which is not a tool on offer ({known or 'none is'})"
        return RejectedCall(
            id, name, as_text(sent), "unknown_tool", [Problem("", wrong)]
        )
    repairs: list[str] = []
    try:
        call: ToolCall = ToolCall(id, name, decode_arguments(sent, repairs))
        steps = context.callable[name].steps
        check_arguments(call, context.tools.tool(name), steps, repairs)
    except MalformedArguments as error:
        kind, problems = (
            ("truncated", [_CUT_OFF]) if is_cut else ("malformed", error.problems)
        )
    except InvalidArguments as error:
        kind, problems = "invalid", error.problems
    else:
        notes += [f"call {id} to {name}: {repair}" for repair in repairs]
        return call
    return RejectedCall(id, name, as_text(sent), kind, problems)
