"""On real servers, a prompt that is too long is refused, and succeeds once trimmed."""

import functools

import pytest

from .test_conversations import PLACES, ask, connect, pytestmark  # noqa: F401

WINDOW = 4096
# Ollama's other routes cannot be told to refuse: they drop the oldest messages unasked.
REFUSING = [place for place in PLACES if place[0] == "LLAMA" or place[1] == "ollama"]


def long_chat():
    messages = [{"role": "system", "content": "Be brief."}]
    for _ in range(150):
        messages += [
            {"role": "user", "content": "Tell me about the weather, once again. " * 3},
            {"role": "assistant", "content": "It is mild, with a little rain."},
        ]
    return [*messages, {"role": "user", "content": "Say hello."}]


@pytest.mark.parametrize(("server", "provider"), REFUSING)
def test_a_long_chat_overflows_and_then_succeeds_once_trimmed(shop, server, provider):
    messages = long_chat()
    with connect(shop, server, provider) as llm:
        for is_streamed in (False, True):
            with pytest.raises(shop.ContextOverflow) as raised:
                ask(shop, llm, messages, is_streamed)
            if server == "LLAMA":
                assert raised.value.tokens > raised.value.limit == WINDOW
        reply = llm.send(shop.trim_messages(messages, max_tokens=300), max_tokens=16)
    assert reply.text and reply.usage["input_tokens"] <= 300


@pytest.mark.parametrize("place", [("OLLAMA", "ollama"), ("LLAMA", "compatible")])
def test_a_run_that_a_huge_result_jams_goes_on_with_prepare(shop, place):
    order = {"order_id": "CN123456789", "carrier": "ems"}
    call = shop.ToolCall("c1", "lookup_order", order)
    result = {"id": "c1", "content": {"state": "shipped", "log": ["scanned"] * 9000}}
    messages = [
        {"role": "user", "content": "Look up order CN123456789 with carrier ems."},
        {"role": "assistant", "content": "", "tool_calls": [call]},
        {"role": "tool_results", "results": [result]},
    ]
    prepare = functools.partial(shop.trim_messages, max_tokens=300)
    with connect(shop, *place) as llm:
        with pytest.raises(shop.ContextOverflow):
            llm.run(messages, [])
        assert llm.run(messages, [], prepare=prepare, max_tokens=16).text
    assert len(messages) == 4 and len(result["content"]["log"]) == 9000
