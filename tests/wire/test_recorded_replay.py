"""A turn that we replay carries what the next request that was accepted carried."""

import json

import pytest

from .desk import history_of
from .reading import with_results
from .recordings import FORMATS, QUESTION, exchanges, modules_for, objects_in
from .test_recordings import read

_STATE_KEYS = (
    "signature", "thoughtSignature", "thought_signature", "encrypted_content", "redactedContent",
    "reasoning_content", "thinking", "tool_plan",
)  # fmt: skip


def calls_in(history):
    """Each as its name and arguments. Nulls may stand for fields that were left out."""
    calls = []
    for each in objects_in(history):
        is_servers = each.get("type") in ("server_tool_use", "mcp_tool_use", "mcp_call")
        keys = [key for key in ("arguments", "input", "args") if key in each]
        if "name" in each and keys and not is_servers:
            sent = each[keys[0]] or {}
            try:
                sent = (json.loads(sent) if isinstance(sent, str) else sent) or {}
            except ValueError:
                sent = {}
            calls.append(
                (each["name"], {k: v for k, v in sent.items() if v is not None})
            )
    return calls


def state_in(history):
    found = set()
    for each in objects_in(history):
        is_sealed = each.get("type") in ("redacted_thinking", "reasoning.encrypted")
        keys = ["data"] if is_sealed else _STATE_KEYS
        found |= {
            each[key] for key in keys if each.get(key) and isinstance(each[key], str)
        }
    # Google's SDK sends signatures back in the other alphabet of base64.
    return {text.replace("-", "+").replace("_", "/") for text in found}


def accepted_turns(wire):
    """Pairs of an exchange and what the next accepted request added to its history."""
    by_place = {(each["conversation"], each["turn"]): each for each in exchanges(wire)}
    for (conversation, turn), exchange in by_place.items():
        following = by_place.get((conversation, turn + 1))
        if not (exchange["expect"] and following and following["status"] == 200):
            continue
        before, after = history_of(exchange["request"]), history_of(
            following["request"]
        )
        is_same_model = exchange["url"] == following["url"] and exchange["request"].get(
            "model"
        ) == following["request"].get("model")
        if (
            is_same_model
            and isinstance(before, list)
            and len(after) > len(before)
            and after[: len(before)] == before
        ):
            yield exchange, after[len(before) :]


@pytest.mark.parametrize("wire", FORMATS)
def test_replayed_turns_match_accepted_ones(recorded, wire):
    failures, turns, with_calls, with_state = [], 0, 0, 0
    for exchange, accepted in accepted_turns(wire):
        module = modules_for(exchange)[0]
        package, request = recorded(wire).request(exchange, module)
        reply = read(exchange, package, request).reply
        if reply.outcome == "failed":
            continue  # its calls never run, so they are not replayed
        saved = package.dump_messages([QUESTION, *with_results(reply.message)])
        tools = [package.tools.by_name(name) for name in request.context.callable]
        provider = getattr(package.providers, module)
        ours = history_of(
            provider.build_request("m", package.load_messages(saved), tools).body
        )
        # The recording's client may have added calls and state of its own.
        sent = {call["name"] for call in exchange["expect"]["tool_calls"]}
        calls = [call for call in calls_in(accepted) if call[0] in sent]
        state = state_in(accepted)
        if not exchange["is_stream"]:
            state &= state_in(json.loads(exchange["response"]))
        turns, with_calls, with_state = (
            turns + 1,
            with_calls + bool(calls),
            with_state + bool(state),
        )
        if calls and calls_in(ours) != calls:
            failures.append(f"{exchange['id']}: {calls_in(ours)} for {calls}"[:400])
        if missing := state - state_in(ours):
            failures.append(f"{exchange['id']} lacks {[text[:40] for text in missing]}")
    print(f"{wire}: {turns} turns, {with_calls} with calls, {with_state} with state")
    assert with_calls
    assert not failures, "\n".join(failures)
