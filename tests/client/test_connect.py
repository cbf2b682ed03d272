"""Addresses, keys and connections."""

import asyncio
import logging
import os
import subprocess
import sys
import threading
import traceback
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx2
import pytest

from .server import HELLO, LOOKUP, Response, chat, delta, failure

KEY = "sk-very-secret-123"


def first_request(shop, spec, **settings):
    """What would be sent, caught before it reaches any network."""
    seen = []

    def refuse(request):
        seen.append(request)
        return httpx2.Response(400, json={"error": "stop here"})

    client = httpx2.Client(transport=httpx2.MockTransport(refuse))
    with pytest.raises(shop.ProviderError, match="stop here"):
        shop.connect(spec, http_client=client, **settings).send(HELLO)
    return seen[0]


@pytest.mark.parametrize(
    ("spec", "variable", "url", "header"),
    [
        (
            "openai:m",
            "OPENAI_API_KEY",
            "https://api.openai.com/v1/responses",
            "authorization",
        ),
        (
            "openai_chat:m",
            "OPENAI_API_KEY",
            "https://api.openai.com/v1/chat/completions",
            "authorization",
        ),
        (
            "anthropic:m",
            "ANTHROPIC_API_KEY",
            "https://api.anthropic.com/v1/messages",
            "x-api-key",
        ),
        (
            "deepseek:m",
            "DEEPSEEK_API_KEY",
            "https://api.deepseek.com/chat/completions",
            "authorization",
        ),
        (
            "mistral:m",
            "MISTRAL_API_KEY",
            "https://api.mistral.ai/v1/chat/completions",
            "authorization",
        ),
        (
            "gemini:m",
            "GEMINI_API_KEY",
            "https://generativelanguage.googleapis.com/v1beta/models/m:generateContent",
            "x-goog-api-key",
        ),
        (
            "bedrock:a/b:0",
            "AWS_BEARER_TOKEN_BEDROCK",
            "https://bedrock-runtime.eu-west-1.amazonaws.com/model/a%2Fb%3A0/converse",
            "authorization",
        ),
        (
            "groq:m",
            "GROQ_API_KEY",
            "https://api.groq.com/openai/v1/chat/completions",
            "authorization",
        ),
        (
            "xai:m",
            "XAI_API_KEY",
            "https://api.x.ai/v1/chat/completions",
            "authorization",
        ),
        (
            "openrouter:a/b:free",
            "OPENROUTER_API_KEY",
            "https://openrouter.ai/api/v1/chat/completions",
            "authorization",
        ),
        (
            "azure:m",
            "AZURE_OPENAI_API_KEY",
            "https://shop.example/openai/v1/chat/completions",
            "api-key",
        ),
    ],
)
def test_each_vendor_gets_its_own_key_at_its_own_address(
    shop, monkeypatch, spec, variable, url, header
):
    monkeypatch.setenv("AWS_REGION", "eu-west-1")
    monkeypatch.setenv("AZURE_OPENAI_ENDPOINT", "https://shop.example/")
    with pytest.raises(shop.RequestError, match=variable):
        first_request(shop, spec)
    monkeypatch.setenv(variable, f" {KEY}\n")
    request = first_request(shop, spec)
    assert request.url == url
    assert request.headers[header] == (
        f"Bearer {KEY}" if header == "authorization" else KEY
    )
    elsewhere = first_request(shop, spec, base_url="http://gateway.example")
    assert KEY not in repr(elsewhere.headers.raw)


@pytest.mark.parametrize(
    ("value", "url"),
    [
        ("box", "http://box:11434"),
        ("box:1", "http://box:1"),
        (":2", "http://127.0.0.1:2"),
        ("[::1]", "http://[::1]:11434"),
        ("https://box/under/", "https://box/under"),
    ],
)
def test_a_url_variable_may_lack_scheme_and_port(shop, monkeypatch, value, url):
    monkeypatch.setenv("OLLAMA_HOST", value)
    assert first_request(shop, "ollama:m").url == f"{url}/api/chat"


@pytest.mark.parametrize(
    ("spec", "base", "url"),
    [
        ("anthropic:m", "http://box/v1/", "http://box/v1/messages"),
        (
            "compatible:m",
            "http://box/d?api-version=1",
            "http://box/d/chat/completions?api-version=1",
        ),
        (
            "gemini:../x?y#z",
            "http://box",
            "http://box/v1beta/models/..%2Fx%3Fy%23z:generateContent",
        ),
    ],
)
def test_urls_are_joined_with_the_model_as_text(shop, spec, base, url):
    assert first_request(shop, spec, base_url=base).url == url


@pytest.mark.parametrize(
    ("spec", "settings", "words"),
    [
        ("gpt-5", {}, "anthropic, azure"),
        ("openai", {}, "names no model"),
        ("compatible:m", {}, "base_url="),
        ("azure:m", {"api_key": KEY}, "AZURE_OPENAI_ENDPOINT"),
        ("bedrock:m", {"api_key": KEY}, "AWS_REGION"),
        ("openai:m", {"base_url": "localhost:80"}, "http://HOST"),
        ("openai:m", {"base_url": f"http://me:{KEY}@box"}, "api_key="),
        ("gemini:m", {"base_url": f"http://box?key={KEY}"}, "api_key="),
        ("openai:m", {"api_key": f"{KEY}\nmore"}, "line break"),
        ("openai:m", {"api_key": f"{KEY}\u200b"}, "non-ASCII"),
        ("openai:m", {"api_key": KEY, "headers": {"x-user": "a\r\nb: c"}}, "x-user"),
    ],
)
def test_a_wrong_setting_says_what_to_set(shop, spec, settings, words):
    with pytest.raises(shop.RequestError, match=words) as raised:
        shop.connect(spec, **settings)
    assert KEY not in repr(raised.value)


def test_the_key_can_go_in_a_second_header_and_a_401_says_so(shop, serve):
    server = serve(failure(401))
    llm = shop.connect(
        "deepseek:m", base_url=server.url, api_key=KEY, second_key_header="X-Key"
    )
    with (
        llm,
        pytest.raises(shop.ProviderError, match="proxy may strip the Authorization"),
    ):
        llm.send(HELLO)
    headers = server.received[0].headers
    assert (headers["authorization"], headers["x-key"]) == (f"Bearer {KEY}", KEY)


def test_an_auth_hook_signs_in_place_of_a_key(shop, monkeypatch):
    from botocore.auth import SigV4Auth
    from botocore.awsrequest import AWSRequest
    from botocore.credentials import Credentials

    def sign(request):
        signed = AWSRequest("POST", str(request.url), data=request.content)
        SigV4Auth(Credentials("AKID", "secret"), "bedrock", "eu-west-1").add_auth(
            signed
        )
        request.headers.update(dict(signed.headers))
        return request

    monkeypatch.setenv("AWS_REGION", "eu-west-1")
    request = first_request(shop, "bedrock:m", auth=sign)
    assert request.headers["authorization"].startswith(
        "AWS4-HMAC-SHA256 Credential=AKID/"
    )


@pytest.mark.parametrize(
    "response",
    [
        failure(401, f"bad key {KEY}"),
        failure(200, f"bad key {KEY}"),
        Response([f"<html>{KEY}</html>".encode()]),
        Response([b"{"], is_dropped=True),
        Response({}, headers={f"broken {KEY}": "x"}),
    ],
)
def test_no_error_log_or_repr_holds_the_key(shop, serve, via, caplog, response):
    caplog.set_level(logging.INFO)
    records = []
    llm = shop.connect(
        "anthropic:m",
        base_url=serve(response).url,
        api_key=KEY,
        max_retries=0,
        on_exchange=records.append,
    )
    with pytest.raises(shop.ProviderError) as raised:
        via.send(llm, HELLO)
    error = raised.value
    assert error.__cause__ is error.__context__ is None
    shown = [traceback.format_exception(error), vars(error), llm, records, caplog.text]
    assert KEY not in repr([*shown, vars(records[0].request)])


def test_redirects_are_not_followed_even_by_a_client_that_would(shop, serve):
    elsewhere = serve(chat("stolen"))
    server = serve(Response({}, 307, {"location": elsewhere.url}))
    with httpx2.Client(follow_redirects=True) as client:
        llm = shop.connect(
            "anthropic:m", base_url=server.url, api_key=KEY, http_client=client
        )
        with llm, pytest.raises(shop.ProviderError, match="Redirects are not followed"):
            llm.send(HELLO)
        assert not client.is_closed
    assert not elsewhere.received


def test_a_given_client_is_never_bypassed(shop):
    llm = shop.connect(
        "compatible:m", base_url="http://127.0.0.1:9", http_client=httpx2.Client()
    )
    with pytest.raises(shop.RequestError, match="AsyncClient"):
        asyncio.run(llm.asend(HELLO))


def test_a_model_may_think_for_minutes(shop):
    request = first_request(shop, "compatible:m", base_url="http://box")
    assert request.extensions["timeout"]["read"] == 600


def test_silence_past_the_timeout_is_a_retryable_error(shop, serve, via):
    held = threading.Event()
    llm = shop.connect(
        "compatible:m", base_url=serve(Response([held])).url, timeout=0.2, max_retries=0
    )
    with pytest.raises(shop.ProviderError, match="ReadTimeout") as raised:
        via.send(llm, HELLO)
    held.set()
    assert (raised.value.retryable, raised.value.status) == (True, None)
    assert raised.value.timed_out


def test_a_reply_tells_its_model_and_the_callback_sees_the_exchange(shop, serve, via):
    server, records = serve(chat(None, ("lookup_order", LOOKUP))), []
    llm = shop.connect(
        "compatible:a:b",
        base_url=server.url,
        on_exchange=records.append,
        max_tokens=99,
        temperature=1,
    )
    reply = via.send(llm, HELLO, shop.tools.TOOLS, temperature=0)
    assert reply.tool_calls[0].args.carrier == "sf"
    assert (reply.model, reply.attempts, reply.latency > 0) == (
        "compatible:a:b",
        1,
        True,
    )
    body = server.received[0].body
    assert (body["model"], body["max_tokens"], body["temperature"]) == ("a:b", 99, 0)
    assert [(r.status, r.request.body, r.reply.text) for r in records] == [
        (200, body, "")
    ]


def test_a_broken_callback_is_logged_and_costs_no_reply(shop, serve, caplog):
    with shop.connect(
        "compatible:m", base_url=serve(chat("Hi")).url, on_exchange=lambda _: 1 / 0
    ) as llm:
        assert llm.send(HELLO).text == "Hi"
    assert "ZeroDivisionError" in caplog.text


def test_connections_are_reused_and_then_closed(shop, serve):
    server = serve(*[chat("Hi")] * 3)
    with shop.connect("compatible:m", base_url=server.url) as llm:
        for _ in range(3):
            llm.send(HELLO)
        assert not server.has_disconnected.is_set()
    assert len({each.port for each in server.received}) == 1
    assert server.has_disconnected.wait(10)


def test_threads_share_a_bounded_number_of_connections(shop, serve):
    server = serve(*[chat("Hi")] * 60)
    with (
        shop.connect("compatible:m", base_url=server.url, max_connections=2) as llm,
        ThreadPoolExecutor(12) as threads,
    ):
        texts = list(threads.map(lambda _: llm.send(HELLO).text, range(60)))
    assert texts == ["Hi"] * 60
    assert len({each.port for each in server.received}) <= 8


def test_one_model_serves_one_event_loop_after_another(shop, serve, transport):
    llm = shop.connect(
        "compatible:m", base_url=serve(chat("1"), chat("2")).url, max_retries=0
    )
    assert [asyncio.run(llm.asend(HELLO)).text for _ in range(2)] == ["1", "2"]


def test_cancelling_gives_the_connection_back(shop, serve, transport):
    held = threading.Event()
    server = serve(Response([held]), chat("Hi"))

    async def main():
        async with shop.connect(
            "compatible:m", base_url=server.url, max_connections=1
        ) as llm:
            task = asyncio.create_task(llm.asend(HELLO))
            while not server.received:
                await asyncio.sleep(0.01)
            task.cancel()
            return await asyncio.wait_for(llm.asend(HELLO), 10), task

    reply, task = asyncio.run(main())
    held.set()
    assert (reply.text, task.cancelled()) == ("Hi", True)


@pytest.mark.parametrize("is_closed", [True, False], ids=["closed", "dropped"])
def test_a_stream_shows_text_early_and_can_be_left(shop, serve, is_closed):
    held = threading.Event()
    server = serve(Response([delta("A"), held, delta("B", "stop")]), chat("Hi"))
    with shop.connect("compatible:m", base_url=server.url, max_connections=1) as llm:
        stream = llm.stream(HELLO)
        assert next(stream) == shop.TextDelta("A")
        if is_closed:
            stream.close()
        del stream
        assert llm.send(HELLO).text == "Hi"
    held.set()


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_process_opens_connections_of_its_own(shop, serve):
    server = serve(chat("1"), chat("2"))
    program = f"""
import os
from {shop.__name__} import connect
llm = connect("compatible:m", base_url={server.url!r})
llm.send({HELLO})
os.wait() if os.fork() else llm.send({HELLO})
"""
    subprocess.run(
        [sys.executable, "-c", program],
        cwd=Path(shop.__file__).parent.parent,
        check=True,
    )
    assert len({each.port for each in server.received}) == 2


def test_closing_ends_the_requests_that_wait(shop, serve, transport):
    held = threading.Event()
    server = serve(Response([held], is_dropped=True), chat("never"))

    async def main():
        llm = shop.connect("compatible:m", base_url=server.url, max_connections=1)
        sends = asyncio.gather(
            llm.asend(HELLO), llm.asend(HELLO), return_exceptions=True
        )
        while not server.received:
            await asyncio.sleep(0.01)
        await llm.aclose()
        held.set()
        return await sends

    assert [type(each) for each in asyncio.run(main())] == [
        shop.ProviderError,
        shop.RequestError,
    ]
    assert len(server.received) == 1


def test_a_key_is_hidden_before_a_message_is_cut_short(shop, serve):
    server = serve(Response([f"{'.' * 290}{KEY}".encode()]))
    llm = shop.connect("compatible:m", base_url=server.url, api_key=KEY, max_retries=0)
    with llm, pytest.raises(shop.ProviderError) as raised:
        llm.send(HELLO)
    assert KEY[:8] not in str(raised.value)


def test_a_turns_options_add_to_the_defaults(shop, serve):
    server = serve(failure(503), chat("Hi"))
    with shop.connect(
        "compatible:m", base_url=server.url, max_tokens=99, extra={"store": False}
    ) as llm:
        llm.send(HELLO, iter(shop.tools.TOOLS), max_tokens=None, extra={"user": "ada"})
    body = server.received[1].body
    assert (body["max_tokens"], body["store"], body["user"], len(body["tools"])) == (
        99,
        False,
        "ada",
        4,
    )


def test_an_unknown_option_is_refused_before_any_request(shop):
    with pytest.raises(shop.RequestError, match="num_retries is no option of connect"):
        shop.connect("compatible:m", base_url="http://127.0.0.1:1", num_retries=2)
