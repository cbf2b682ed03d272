"""Failures that particular providers report in their own ways, and what cures each."""

import copy
import json

import pytest

from .server import HELLO, LOOKUP, Response, chat, delta, failure


@pytest.fixture
def model(shop, serve):
    def make(provider, *responses):
        server = serve(*responses)
        return shop.connect(f"{provider}:m", base_url=server.url), server.received

    return make


def claude(*content, stop="end_turn"):
    return Response({"content": list(content), "stop_reason": stop})


def event(body):
    return f"data: {json.dumps(body)}\n\n".encode()


TEXT = {"type": "text", "text": "Hi"}
CALL = {"type": "tool_use", "id": "a", "name": "lookup_order", "input": {}}


@pytest.mark.parametrize(
    ("provider", "response"),
    [
        ("ollama", Response({"error": "error parsing tool call: raw='{'"}, 500)),
        ("ollama", Response({"error": "XML syntax error on line 7: no name"})),
        ("compatible", failure(500, "error parsing tool call: raw='{'")),
        ("compatible", failure(500, "Failed to parse tool call arguments as JSON")),
        ("compatible", chat(stop="function_call_filter: MALFORMED_FUNCTION_CALL")),
        ("anthropic", claude(CALL, stop="schema_enforcement_failed")),
        ("gemini", Response({"candidates": [{"finishReason": "UNEXPECTED_TOOL_CALL"}]})),
        ("bedrock", Response({"message": "Model produced invalid sequence as part of ToolUse."}, 424)),
    ],
)  # fmt: skip
def test_a_withheld_call_is_asked_for_again_once(
    shop, model, waits, provider, response
):
    llm, received = model(provider, *[response] * 3)
    with llm, pytest.raises((shop.ProviderError, shop.ReplyError)) as raised:
        llm.send(HELLO, shop.tools.TOOLS)
    assert (len(received), waits) == (2, [])
    assert raised.value.__notes__[0].endswith("asking again")


@pytest.mark.parametrize("provider", ["openai_chat", "groq", "mistral", "deepseek"])
@pytest.mark.parametrize("kind", ["service_unavailable_error", "rate_limit_error"])
def test_a_busy_server_that_says_so_in_a_stream_is_retried(model, via, provider, kind):
    busy = Response([event({"error": {"type": kind, "message": "busy"}})])
    llm, _ = model(provider, busy, Response([delta("Hi", "stop")]))
    assert via.stream(llm, [], HELLO).attempts == 2


@pytest.mark.parametrize("provider", ["mistral", "openrouter"])
def test_the_finish_reason_error_is_retried(model, via, provider):
    streamed = Response([delta(None, "error")]), Response([delta("Hi", "stop")])
    assert via.stream(model(provider, *streamed)[0], [], HELLO).attempts == 2
    llm, _ = model(provider, chat("Half", stop="error"), chat("Hi"))
    assert via.send(llm, HELLO).text == "Hi"


def test_the_type_error_is_not_taken_for_that_finish_reason(shop, model):
    llm, received = model("openai", Response({"type": "error", "code": "bad_prompt"}))
    with llm, pytest.raises(shop.ProviderError):
        llm.send(HELLO)
    assert len(received) == 1


@pytest.mark.parametrize(("is_streamed", "cap"), [(False, 21333), (True, 32000)])
def test_an_unstreamed_retry_stays_within_anthropics_limit(
    shop, model, is_streamed, cap
):
    llm, received = model("anthropic", claude(CALL, stop="max_tokens"), claude(TEXT))
    with llm:
        if is_streamed:
            llm.stream(HELLO, shop.tools.TOOLS).finish()
        else:
            llm.send(HELLO, shop.tools.TOOLS)
    assert [each.body["max_tokens"] for each in received] == [16384, cap]


def test_that_limit_is_the_one_in_anthropics_sdk():
    anthropic = pytest.importorskip("anthropic")
    httpx2 = pytest.importorskip("httpx2")
    transport = httpx2.MockTransport(lambda _: httpx2.Response(200, json={}))
    sdk = anthropic.Anthropic(
        api_key="key",
        base_url="http://127.0.0.1",
        http_client=httpx2.Client(transport=transport),
    )
    with sdk:
        sdk.messages.create(model="m", messages=HELLO, max_tokens=21333)
        with pytest.raises(ValueError, match="Streaming is required"):
            sdk.messages.create(model="m", messages=HELLO, max_tokens=21334)


@pytest.mark.parametrize(
    "message",
    [
        "thinking is enabled but reasoning_content is missing in assistant tool call message",
        "The `reasoning_content` in the thinking mode must be passed back to the API.",
    ],
)
def test_a_server_that_insists_on_reasoning_gets_a_placeholder(shop, model, message):
    own = chat("Shipped")
    own.body["choices"][0]["message"]["reasoning_content"] = "mine"
    llm, received = model(
        "compatible", own, failure(400, message), chat("A"), chat("B")
    )
    call = shop.ToolCall("a", "lookup_order", json.loads(LOOKUP))
    with llm:
        messages = [
            *HELLO,
            llm.send(HELLO).message,
            *HELLO,
            {"role": "assistant", "content": "", "tool_calls": [call]},
            {"role": "tool_results", "results": [{"id": "a", "content": "sent"}]},
        ]
        replies = [llm.send(messages, shop.tools.TOOLS) for _ in range(2)]
    sent = [
        [m.get("reasoning_content") for m in each.body["messages"][1::2]]
        for each in received[1:]
    ]
    assert sent == [["mine", None], ["mine", "..."], ["mine", "..."]]
    assert [reply.attempts for reply in replies] == [2, 1]
    assert "reasoning_content" in replies[1].notes[0]


def thinking(signature):
    return {"type": "thinking", "thinking": "", "signature": signature}


@pytest.mark.parametrize("second", [[TEXT], [thinking("new"), TEXT]])
def test_refused_state_stays_out_after_loading_and_newer_state_goes(
    shop, serve, second
):
    server = serve(
        claude(thinking("old"), TEXT),
        failure(400, "Invalid `signature` in `thinking` block"),
        claude(*second),
        claude(thinking("newest"), TEXT),
        claude(TEXT),
    )
    messages, attempts = list(HELLO), []
    for _ in range(4):
        before = copy.deepcopy(messages)
        with shop.connect("anthropic:m", base_url=server.url) as llm:
            reply = llm.send(messages)
        assert messages == before
        attempts.append(reply.attempts)
        saved = shop.dump_messages([*messages, reply.message, *HELLO])
        assert json.loads(saved)["format"] == 1
        messages = shop.load_messages(saved)
    sent = [each["content"] for each in server.received[-1].body["messages"][1::2]]
    assert sent == [[TEXT], second, [thinking("newest"), TEXT]]
    assert attempts == [1, 2, 1, 1]


def test_one_providers_refusal_leaves_anothers_state_alone(shop, model):
    llm, received = model("anthropic", claude(thinking("old"), TEXT), claude(TEXT))
    other = {"role": "assistant", "content": "Hi", "state_refused_by": "gemini"}
    with llm:
        llm.send([*HELLO, llm.send(HELLO).message, *HELLO, other, *HELLO])
    assert received[1].body["messages"][1]["content"] == [thinking("old"), TEXT]
