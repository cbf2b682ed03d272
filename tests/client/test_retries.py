"""What `send` and `stream` do after an attempt has failed."""

import pytest

from .server import DROP, HELLO, LOOKUP, Response, chat, delta, failure

GOOD = chat(None, ("lookup_order", LOOKUP))
CUT = chat(None, ("lookup_order", LOOKUP[:20]), stop="length", tokens=(10, 50))
INVALID = chat(None, ("lookup_order", LOOKUP.replace("sf", "dhl")))


@pytest.fixture
def model(shop, serve):
    def make(*responses, provider="openai_chat", **settings):
        server = serve(*responses)
        return (
            shop.connect(f"{provider}:m", base_url=server.url, **settings),
            server.received,
        )

    return make


def test_waits_grow_with_jitter_and_are_bounded(shop, model, via, waits):
    llm, _ = model(DROP, failure(429), *[failure(503)] * 5, chat("Hi"), max_retries=7)
    reply = via.send(llm, HELLO)
    assert (reply.text, reply.attempts, len(reply.notes)) == ("Hi", 8, 7)
    for wait, most in zip(waits, [0.5, 1, 2, 4, 8, 8, 8], strict=True):
        assert most / 2 <= wait <= most
    assert len(set(waits[-3:])) == 3


def test_it_gives_up_with_the_last_error_and_notes_on_the_others(shop, model, via):
    llm, received = model(
        failure(500, "one"), failure(500, "two"), failure(502, "three")
    )
    with pytest.raises(shop.ProviderError, match="three") as raised:
        via.send(llm, HELLO)
    assert (len(received), len(raised.value.__notes__)) == (3, 2)


@pytest.mark.parametrize(
    ("headers", "least"), [({"retry-after": "7"}, 7), ({"retry-after-ms": "250"}, 0.25)]
)
def test_a_hint_sets_the_wait(model, via, waits, headers, least):
    via.send(model(failure(429, headers=headers), chat("Hi"))[0], HELLO)
    assert least <= waits[0] <= least * 1.25


@pytest.mark.parametrize(
    "response",
    [
        failure(400),
        failure(401),
        failure(429, code="insufficient_quota"),
        failure(429, headers={"retry-after": "3600"}),
        failure(500, headers={"x-should-retry": "false"}),
    ],
)
def test_what_waiting_will_not_cure_is_not_retried(shop, model, response):
    llm, received = model(response, chat("Hi"))
    with llm, pytest.raises(shop.ProviderError):
        llm.send(HELLO)
    assert len(received) == 1


@pytest.mark.parametrize(
    ("provider", "options", "cap", "choice"),
    [
        ("openai_chat", {"max_tokens": 50}, 1074, "required"),
        ("openai_chat", {"max_tokens": 4000}, 8000, "required"),
        ("openai_chat", {"max_tokens": 50, "max_tokens_limit": 80}, 80, "required"),
        ("openai_chat", {"max_tokens": 50, "max_tokens_limit": 20}, 50, "required"),
        ("deepseek", {}, 1074, None),
    ],
)
def test_a_cut_call_gets_more_room(shop, model, via, provider, options, cap, choice):
    llm, received = model(CUT, GOOD, provider=provider)
    reply = via.send(llm, HELLO, shop.tools.TOOLS, **options)
    first, second = (each.body for each in received)
    assert second.get("max_tokens", second.get("max_completion_tokens")) == cap
    assert (second.get("tool_choice"), second["messages"]) == (
        choice,
        first["messages"],
    )
    assert (reply.usage["input_tokens"], reply.usage["output_tokens"]) == (20, 55)


def test_problems_go_back_without_touching_the_transcript(shop, model, via):
    records, messages = [], list(HELLO)
    llm, received = model(INVALID, GOOD, on_exchange=records.append)
    reply = via.send(llm, messages, shop.tools.TOOLS)
    assert "/carrier must be one of" in received[1].body["messages"][-1]["content"]
    assert (messages, reply.attempts, reply.rejected) == (HELLO, 2, [])
    assert "sending the problems back" in reply.notes[0]
    assert [r.reply.usage["output_tokens"] for r in records] == [5, 5]


def test_it_asks_again_only_once(shop, model, via):
    llm, received = model(INVALID, CUT, GOOD)
    with pytest.raises(shop.ReplyError) as raised:
        via.send(llm, HELLO, shop.tools.TOOLS)
    reply = raised.value.reply
    assert (len(received), reply.attempts, reply.usage["output_tokens"]) == (2, 2, 55)


def test_a_turn_with_a_valid_call_is_not_asked_again(shop, model, via):
    llm, received = model(
        chat(None, ("lookup_order", LOOKUP), ("lookup_order", "{")), GOOD
    )
    with pytest.raises(shop.ReplyError) as raised:
        via.send(llm, HELLO, shop.tools.TOOLS)
    assert (len(received), len(raised.value.reply.tool_calls)) == (1, 1)


def test_a_bad_call_that_the_provider_caught_is_asked_again(shop, model):
    llm, _ = model(failure(400, code="tool_use_failed"), GOOD, provider="groq")
    with llm:
        assert llm.send(HELLO, shop.tools.TOOLS).attempts == 2


def test_refused_state_is_left_out_once(shop, model, via):
    def message(*content):
        return Response({"content": list(content), "stop_reason": "end_turn"})

    text = {"type": "text", "text": "Hi"}
    thinking = {"type": "thinking", "thinking": "", "signature": "c2ln"}
    refusal = failure(400, "Invalid `signature` in `thinking` block")
    llm, received = model(
        message(thinking, text), refusal, message(text), refusal, provider="anthropic"
    )
    messages = [*HELLO, via.send(llm, HELLO).message, *HELLO]
    assert via.send(llm, messages).attempts == 2
    assert [each.body["messages"][1]["content"] for each in received[1:]] == [
        [thinking, text],
        [text],
    ]
    with pytest.raises(shop.ProviderError):
        via.send(llm, HELLO)  # it has no state to blame


@pytest.mark.parametrize(
    "first",
    [DROP, failure(503), Response([delta()]), Response([delta()], is_dropped=True)],
)
def test_a_stream_is_retried_before_any_output(shop, model, via, first):
    shown = []
    reply = via.stream(
        model(first, Response([delta("A"), delta("B", "stop")]))[0], shown, HELLO
    )
    assert (shown, reply.text, reply.attempts) == (
        [shop.TextDelta("A"), shop.TextDelta("B")],
        "AB",
        2,
    )


@pytest.mark.parametrize(
    ("response", "error"),
    [
        (Response([delta("A")]), "ReplyError"),
        (Response([delta("A")], is_dropped=True), "ReplyError"),
        (
            Response([delta("A"), b'data: {"error": {"code": "server_error"}}\n\n']),
            "ProviderError",
        ),
    ],
)
def test_a_stream_that_breaks_after_output_keeps_it_and_raises(
    shop, model, via, response, error
):
    shown = []
    llm, received = model(response, chat("again"))
    with pytest.raises(getattr(shop, error)) as raised:
        via.stream(llm, shown, HELLO)
    assert (shown, raised.value.reply.text, len(received)) == (
        [shop.TextDelta("A")],
        "A",
        1,
    )
