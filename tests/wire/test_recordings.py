"""Each recorded exchange gives what the vendor's SDK read."""

import json
import random

import jsonschema
import pytest

from . import reading
from .recordings import FORMATS, called_schemas, exchanges, modules_for, objects_in

pytestmark = pytest.mark.parametrize("wire", FORMATS)


def check_each(recorded, wire, wanted, check):
    """Reports every exchange that fails, not just the first."""
    failures, count = [], 0
    for exchange in filter(wanted, exchanges(wire)):
        for module in modules_for(exchange):
            count += 1
            try:
                check(exchange, *recorded(wire).request(exchange, module))
            except AssertionError as error:
                failures.append(f"{exchange['id']} by {module}: {str(error)[:300]}")
    print(f"{wire}: {count} readings")
    assert count
    assert not failures, "\n".join([f"{len(failures)} of {count}", *failures[:12]])


def read(exchange, package, request):
    if exchange["is_stream"]:
        return reading.stream(package, request, [exchange["bytes"]])
    return reading.parse(package, request, exchange["bytes"], status=exchange["status"])


def test_replies(recorded, wire):
    check_each(recorded, wire, lambda each: each["expect"], check_reply)


def check_reply(exchange, package, request):
    expect, ending = exchange["expect"], read(exchange, package, request)
    reply = ending.reply
    assert not isinstance(ending.error, package.ProviderError), ending.error
    assert (reply.stop or None) == (expect["stop"] or None)
    # Reasoning that opens a Chat reply's text, in tags, is no part of the answer.
    if exchange["wire"] == "openai_chat" and expect["text"].startswith("<think>"):
        thought, _, answer = expect["text"][len("<think>") :].partition("</think>")
        assert (reply.reasoning, reply.text) == (thought, answer.lstrip())
    # A refusal's explanation stands in for text that is missing.
    elif expect["text"] or reply.outcome != "refused":
        assert reply.text == expect["text"]
    check_usage(exchange, reply)
    is_barren = reply.outcome == "truncated" and not (
        reply.text.strip() or ending.calls
    )
    assert bool(ending.error) == bool(
        reply.rejected or reply.outcome == "failed" or is_barren
    ), ending.error
    # This turn has reasoning and nothing else, which is no answer.
    if exchange["id"] == "a74c10c26ebf":
        assert "only reasoning" in str(ending.error)
    elif reply.outcome == "failed":
        assert expect["stop"].lower() in _FAILURES
    if reply.outcome in ("refused", "failed"):
        assert not ending.calls
        return
    assert len(ending.calls) == len(expect["tool_calls"])
    for call, seen in zip(ending.calls, expect["tool_calls"], strict=True):
        assert (call.id, call.name) == (seen["id"] or call.id, seen["name"])
        is_cut = reply.outcome == "truncated" and call is ending.calls[-1]
        kind = expected_kind(seen, called_schemas(exchange), is_cut)
        if isinstance(call, package.RejectedCall):
            assert call.kind == kind, call
            if "arguments_raw" in seen:
                assert call.raw_arguments == seen["arguments_raw"]
        elif kind == "invalid":  # it was repaired, and says so
            assert reply.notes or None in seen["arguments"].values(), call
            jsonschema.validate(call.arguments, called_schemas(exchange)[call.name])
        else:
            assert (kind, call.arguments) == (None, seen["arguments"] or {})


# A queued turn has not happened, so it is no success either.
_FAILURES = ("error", "unexpected_tool_call", "malformed_function_call", "queued")


def expected_kind(call, schemas, is_cut):
    if is_cut:
        return "truncated"
    if call["name"] not in schemas:
        return "unknown_tool"
    if call.get("arguments_raw", "").strip() not in ("", "null"):
        return "malformed"
    validator = jsonschema.Draft202012Validator(schemas[call["name"]])
    return None if validator.is_valid(call["arguments"] or {}) else "invalid"


def check_usage(exchange, reply):
    """Input includes the cache, and output the reasoning, where a provider's do not."""
    wire, expect, usage, raw = (
        exchange["wire"],
        exchange["expect"],
        reply.usage,
        reply.raw,
    )
    input, output = [expect["input_tokens"]], [expect["output_tokens"]]
    if input == [None] and exchange["provider"] == "groq" and exchange["is_stream"]:
        # OpenAI's SDK does not look under Groq's own key.
        counts = json.loads(exchange["response"].split("data:")[-2])["x_groq"]["usage"]
        input, output = [counts["prompt_tokens"]], [counts["completion_tokens"]]
    elif wire in ("anthropic", "bedrock"):
        input += [usage["cached_tokens"], usage["cache_write_tokens"]]
    elif wire == "gemini":
        counts = raw.get("usageMetadata", {})
        input.append(counts.get("toolUsePromptTokenCount"))
        output.append(counts.get("thoughtsTokenCount"))
    elif wire == "openai_chat" and None not in input + output:
        output.append(max(0, raw["usage"].get("total_tokens", 0) - sum(input + output)))

    for name, counts in (("input_tokens", input), ("output_tokens", output)):
        reported = [count for count in counts if count is not None]
        assert usage[name] == (sum(reported) if reported else None), name


def test_errors_carry_the_providers_message(recorded, wire):
    def check(exchange, package, request):
        error = read(exchange, package, request).error
        assert isinstance(error, package.ProviderError)
        assert error.status == exchange["status"]
        assert error.body == json.loads(exchange["response"])
        said = (
            o.get(k)
            for o in objects_in(error.body)
            for k in ("message", "error", "detail")
        )
        assert next(text for text in said if isinstance(text, str))[:1000] in str(error)
        assert error.retryable == (error.status == 429 or error.status >= 500)

    check_each(recorded, wire, lambda each: each["status"] >= 400, check)


def test_streams_read_the_same_however_they_are_split(recorded, wire):
    seeded = random.Random(1)

    def check(exchange, package, request):
        data, whole = exchange["bytes"], read(exchange, package, request)
        for chunks in (reading.bytewise(data), reading.split_at_random(data, seeded)):
            assert (
                reading.stream(package, request, chunks).comparable()
                == whole.comparable()
            )
        if not exchange["expect"]:  # the SDK raised
            has_error = b'"error":' in data
            assert isinstance(whole.error, package.ProviderError) == has_error
        if not isinstance(whole.error, package.ProviderError):
            assert reading.parse(package, request, whole.reply.raw).reply == whole.reply
            check_events(package, whole)

    check_each(recorded, wire, lambda each: each["is_stream"], check)


def check_events(package, ending):
    def of(kind):
        return [event for event in ending.events if isinstance(event, kind)]

    reply = ending.reply
    assert (
        "".join(event.text for event in of(package.ReasoningDelta)) == reply.reasoning
    )
    if reply.outcome in ("refused", "failed"):
        return
    assert "".join(event.text for event in of(package.TextDelta)) == reply.text
    started = of(package.CallStarted)
    assert [event.name for event in started] == [call.name for call in ending.calls]
    assert sorted(event.index for event in of(package.CallEnded)) == list(
        range(len(started))
    )
    for event, call in zip(started, ending.calls, strict=True):
        assert event.id in ("", call.id)
        text = "".join(
            e.text for e in of(package.ArgumentsDelta) if e.index == event.index
        )
        if isinstance(call, package.ToolCall) and not reply.notes:
            sent = json.loads(text or "{}")
            assert call.arguments.items() <= sent.items()
            assert all(sent[key] is None for key in sent.keys() - call.arguments.keys())
