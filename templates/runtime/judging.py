"""Turn what was read into a reply: which calls may run, and how the turn ended."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ..tools import by_name
from .arguments import MalformedArguments, check_arguments, decode_arguments, is_empty
from .errors import InvalidArguments, Problem, ReplyError, list_problems
from .messages import AssistantMessage, RejectedCall, RejectionKind, State, ToolCall
from .names import fingerprint
from .problems import shorten
from .reading import Context, Reading, as_text
from .reply import Outcome, Reply

_CUT_OFF = Problem("", "were cut off before their end; send the whole call again")


def judge(reading: Reading, raw: Mapping[str, Any], context: Context) -> Reply:
    outcome, cap = reading.outcome, context.max_tokens
    # Some servers call a turn complete that the cap has ended.
    if outcome == "done" and cap and (reading.capped_tokens or 0) >= cap:
        outcome = "truncated"
    said = reading.detail or reading.refusal
    notes = [f"the provider said: {said}"] if said else []
    calls: list[ToolCall | RejectedCall] = []
    if outcome not in ("refused", "failed"):
        calls = _calls(reading, context, outcome == "truncated", notes)
    elif reading.calls:
        notes.append(f"left out the calls of a {outcome} turn")
    text = reading.text
    if outcome == "refused" and not text:
        text = str(reading.refusal or "")
    message: AssistantMessage = {"role": "assistant", "content": text}
    if calls:
        message["tool_calls"] = calls
    if reading.has_state and (state := _state(reading, context, outcome)):
        message["state"] = state
        for call in calls:
            call.state = state
    reply = Reply.__new__(Reply)  # on every turn, so not through the general __init__
    reply.text, reply.reasoning, reply.message = text, reading.reasoning, message
    reply.tool_calls = [call for call in calls if isinstance(call, ToolCall)]
    reply.rejected = [call for call in calls if isinstance(call, RejectedCall)]
    reply.outcome = "tool_calls" if calls and outcome == "done" else outcome
    reply.stop, reply.usage = reading.stop, reading.usage
    reply.notes, reply.raw = notes, raw
    return reply


def accept(reply: Reply) -> Reply:
    """Raise for a reply that a plain loop must not overlook."""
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


def _state(reading: Reading, context: Context, outcome: Outcome) -> State | None:
    has_substance = reading.text.strip() or reading.calls or reading.has_server_work
    if outcome in ("refused", "failed") or not has_substance:
        return None
    state: State = {"origin": context.origin, "parts": reading.parts}
    if context.model and context.facts.state_is_per_model:
        state["model"] = context.model
    if reading.is_bound:
        state["prefix"] = context.history.digest() if context.history else None
    if outcome == "paused":
        state["paused"] = True
    return state


def _calls(
    reading: Reading, context: Context, is_turn_cut: bool, notes: list[str]
) -> list[ToolCall | RejectedCall]:
    calls: list[ToolCall | RejectedCall] = []
    seen: set[str] = set()
    for number, (part, wire_name, sent, is_cut) in enumerate(reading.calls, start=1):
        id = part["call"]
        if not id or id in seen:
            turn = len(context.history.turns) if context.history else 0
            source = f"{reading.reply_id} {turn} {number} {wire_name} {as_text(sent)}"
            part["call"] = f"call_{fingerprint(source, 24)}"
            if id:
                notes.append(f"two calls had the id {id}; the later is {part['call']}")
            id = part["call"]
        seen.add(id)
        name = context.facts.canonical_names.get(wire_name, wire_name)
        ends_turn = reading.ends_in_call and number == len(reading.calls)
        if is_cut or (is_turn_cut and (ends_turn or is_empty(sent))):
            calls.append(RejectedCall(id, name, as_text(sent), "truncated", [_CUT_OFF]))
        else:
            calls.append(_call(id, name, sent, context, is_turn_cut, notes))
    return calls


def _call(
    id: str, name: str, sent: Any, context: Context, is_cut: bool, notes: list[str]
) -> ToolCall | RejectedCall:
    kind: RejectionKind
    if name not in context.offered:
        known = shorten(", ".join(d.name for d in context.offered.values()), 2000)
        wrong = f"are for {shorten(name, 80)!r}, which is not a tool on offer ({known or 'none is'})"
        return RejectedCall(
            id, name, as_text(sent), "unknown_tool", [Problem("", wrong)]
        )
    repairs: list[str] = []
    try:
        arguments, args = check_arguments(
            by_name(name),
            decode_arguments(sent, repairs),
            context.offered[name].steps,
            repairs,
        )
    except MalformedArguments as error:
        kind, problems = (
            ("truncated", [_CUT_OFF]) if is_cut else ("malformed", error.problems)
        )
    except InvalidArguments as error:
        kind, problems = "invalid", error.problems
    else:
        notes += [f"call {id} to {name}: {repair}" for repair in repairs]
        call = ToolCall(id, name, arguments)
        vars(call)["args"] = args
        return call
    return RejectedCall(id, name, as_text(sent), kind, problems)
