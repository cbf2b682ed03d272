"""Replies that contradict themselves: the doubtful call never runs, and the rest stay."""

import json

import pytest

TEA = '{"query": "tea"}'


def rejected_reply(shop, read):
    with pytest.raises(shop.ReplyError) as raised:
        read()
    return raised.value.reply


def finish(provider, *events):
    stream = provider.Stream()
    stream.feed("".join(f"data: {json.dumps(event)}\n\n" for event in events).encode())
    return stream.finish()


def chat(*calls, **choice):
    message = {"tool_calls": list(calls)}
    return {"choices": [{"message": message, "finish_reason": "tool_calls", **choice}]}


@pytest.mark.parametrize("status", ["incomplete", "in_progress"])
def test_an_unfinished_call_is_cut_wherever_it_stands(shop, status):
    call = {
        "type": "function_call",
        "name": "search_sku",
        "arguments": TEA,
        "call_id": "a",
        "status": status,
    }
    text = {"type": "message", "content": [{"type": "output_text", "text": "Looking."}]}
    payload = {
        "status": "completed",
        "output": [call, {**call, "call_id": "b", "status": "completed"}, text],
    }
    reply = rejected_reply(
        shop, lambda: shop.providers.openai_responses.parse_response(payload)
    )
    assert [(call.id, call.kind) for call in reply.rejected] == [("a", "truncated")]
    assert [call.id for call in reply.tool_calls] == ["b"]


def test_a_call_with_no_name_keeps_its_siblings(shop):
    good = {"id": 7, "function": {"name": "search_sku", "arguments": TEA}}
    payload = chat(good, {"id": "b", "function": {"arguments": TEA}})
    reply = rejected_reply(
        shop, lambda: shop.providers.compatible.parse_response(payload)
    )
    assert (reply.tool_calls[0].id, reply.rejected[0].kind) == ("7", "unknown_tool")


@pytest.mark.parametrize(
    ("provider", "payload"),
    [
        (
            "anthropic",
            '{"stop_reason": "tool_use", "content": [{"type": "tool_use", "name": "search_sku", "input": %s}]}',
        ),
        (
            "gemini",
            '{"candidates": [{"finishReason": "STOP", "content": {"parts": [{"functionCall": {"name": "search_sku", "args": %s}}]}}]}',
        ),
        (
            "ollama",
            '{"done": true, "message": {"tool_calls": [{"function": {"name": "search_sku", "arguments": %s}}]}}',
        ),
    ],
)
def test_a_key_given_twice_is_malformed_in_an_object_too(shop, provider, payload):
    parse = getattr(shop.providers, provider).parse_response
    assert parse(payload % TEA).tool_calls
    twice = payload % '{"query": "tea", "query": "gold"}'
    assert rejected_reply(shop, lambda: parse(twice)).rejected[0].kind == "malformed"


def test_an_upstream_refusal_stands_over_the_gateways_word(shop):
    call = {"id": "a", "function": {"name": "search_sku", "arguments": TEA}}
    reply = shop.providers.compatible.parse_response(
        chat(call, native_finish_reason="refusal")
    )
    assert (reply.outcome, reply.tool_calls) == ("refused", [])


def test_a_failed_turn_has_no_calls_even_if_its_stream_is_then_cut(shop):
    call = {
        "type": "tool_use",
        "id": "a",
        "name": "search_sku",
        "input": json.loads(TEA),
    }
    events = [
        {
            "type": "content_block_start",
            "index": n,
            "content_block": {**call, "id": f"c{n}"},
        }
        for n in range(2)
    ]
    events.append(
        {"type": "message_delta", "delta": {"stop_reason": "schema_enforcement_failed"}}
    )
    reply = rejected_reply(shop, lambda: finish(shop.providers.anthropic, *events))
    assert (reply.outcome, reply.tool_calls) == ("failed", [])


def test_a_stream_with_nothing_but_its_end_is_no_answer(shop):
    stream = shop.providers.openai_chat.Stream()
    stream.feed(b'data: {"id": "r", "choices": []}\n\ndata: [DONE]\n\n')
    assert rejected_reply(shop, stream.finish).outcome == "truncated"


def test_a_filters_code_is_not_put_in_the_assistants_mouth(shop):
    reply = shop.providers.gemini.parse_response(
        {"promptFeedback": {"blockReason": "SAFETY"}}
    )
    assert (reply.text, reply.notes) == ("", ["the provider said: SAFETY"])


def test_a_call_that_a_stream_delivers_twice_is_one_call(shop):
    call = {"index": 0, "id": "a", "function": {"name": "search_sku", "arguments": TEA}}
    event = {"choices": [{"delta": {"tool_calls": [call]}}]}
    end = {"choices": [{"finish_reason": "tool_calls"}]}
    assert len(finish(shop.providers.compatible, event, event, end).tool_calls) == 1
