"""The client's part in long conversations: `ContextOverflow` and `prepare`."""

import asyncio
import functools

import pytest

from ..wire import servers
from .server import LOOKUP, Response, chat, failure

TOO_LONG = "prompt is too long: 5000 tokens > 4096 maximum"
KEY = "sk-test-0123456789"


@pytest.mark.parametrize("status", [200, 400, 500, 503])
def test_an_overflow_is_neither_retried_nor_an_outage(
    shop, serve, via, messages, status
):
    refusal = failure(status, f"{TOO_LONG} ({KEY})", type="server_error")
    first, spare = serve(refusal, refusal, refusal, chat("Yes.")), serve()
    models = [
        shop.connect("compatible:m", base_url=server.url, api_key=KEY)
        for server in (first, spare)
    ]
    router = shop.Router([shop.Route(models[0]), shop.Route(models[1], 0)])
    for count in (1, 2):
        with pytest.raises(shop.ContextOverflow) as raised:
            router.send(messages)
        assert (raised.value.tokens, raised.value.limit) == (5000, 4096)
        assert KEY not in str(raised.value) and len(first.received) == count
    with pytest.raises(shop.ContextOverflow), router.stream(messages) as stream:
        stream.finish()
    assert via.send(router, messages).text == "Yes."
    assert not spare.received


def lookup(shop):
    call = shop.ScriptedCall(shop.tools.LookupOrder, LOOKUP)
    return call, [shop.handle(shop.tools.LookupOrder, lambda args: {"rows": [1]})]


@pytest.mark.parametrize("is_streamed", [False, True])
def test_prepare_decides_what_is_sent_and_cannot_touch_the_transcript(
    shop, via, messages, is_streamed
):
    def prepare(own):
        own[0]["content"] = "A summary."
        if len(own) > 1:
            own[1]["tool_calls"][0].arguments["carrier"] = "ups"
            own[2]["results"][0]["content"]["rows"].clear()
        own.insert(0, {"role": "system", "content": "Be brief."})
        return own

    call, handlers = lookup(shop)
    llm = shop.ScriptedModel([call, "Done."])
    run = (
        functools.partial(via.stream_run, llm, [])
        if is_streamed
        else functools.partial(via.run, llm)
    )
    assert run(messages, handlers, prepare=prepare).text == "Done."
    assert [len(sent) for sent in llm.transcripts] == [2, 4]
    assert llm.transcripts[1][1]["content"] == "A summary."
    question, turn, answer, _ = messages
    assert question["content"] == "Hello"
    assert turn["tool_calls"][0].arguments["carrier"] == "sf"
    assert answer["results"][0]["content"] == {"rows": [1]}


def test_prepare_may_be_async_in_an_async_run_only(shop, messages):
    async def prepare(own):
        await asyncio.sleep(0)
        return [{"role": "user", "content": "A summary."}]

    llm = shop.ScriptedModel(["Done."])
    with pytest.raises(TypeError, match="needs arun"):
        llm.run(messages, [], prepare=prepare)
    asyncio.run(llm.arun(messages, [], prepare=prepare))
    assert llm.transcripts == [[{"role": "user", "content": "A summary."}]]


@pytest.mark.parametrize("prepare", [lambda own: None, []])
def test_a_wrong_prepare_is_named(shop, messages, prepare):
    with pytest.raises(shop.RequestError, match="prepare must"):
        shop.ScriptedModel(["Done."]).run(messages, [], prepare=prepare)


def test_bound_state_follows_the_prompt_that_was_really_sent(shop, serve):
    call = servers.call("toolu_1", "lookup_order", LOOKUP)
    thinking = Response(servers.reply("anthropic", "", [call], "secret-thought"))
    done = Response(servers.reply("anthropic", "Done."))
    server = serve(thinking, done, done)
    messages = [
        {"role": "user", "content": "Long ago. " * 900},
        {"role": "assistant", "content": "Yes."},
        {"role": "user", "content": "Where is my order?"},
    ]
    prepare = functools.partial(shop.trim_messages, max_tokens=1000)
    with shop.connect("anthropic:m", base_url=server.url, api_key=KEY) as llm:
        llm.run(messages, lookup(shop)[1], prepare=prepare)
        llm.run([*messages, messages[2]], lookup(shop)[1])
    _, trimmed, whole = (str(each.body) for each in server.received)
    assert "secret-thought" in trimmed and "Long ago" not in trimmed
    assert "secret-thought" not in whole and "Long ago" in whole
