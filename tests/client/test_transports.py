"""What must be the same whichever library carries a request."""

import asyncio
import base64
import gc
import gzip
import importlib
import json
import os
import subprocess
import sys
import threading
import tracemalloc
from pathlib import Path

import httpx2
import pytest
import trustme

from .server import HELLO, Response, chat, delta

DONE = b"data: [DONE]\n\n"
GZIP = {"content-encoding": "gzip"}


def connect(shop, server, **settings):
    return shop.connect("compatible:m", base_url=server.url, max_retries=0, **settings)


def output_of(shop, program):
    """All that a program prints, on either stream."""
    return subprocess.run(
        [sys.executable, "-c", f"from {shop.__name__} import connect\n{program}"],
        cwd=Path(shop.__file__).parent.parent,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=60,
    ).stdout


@pytest.fixture(autouse=True)
def no_proxies(monkeypatch):
    for name in list(os.environ):
        if name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)


def test_aiohttp_is_not_imported_unasked(shop, serve):
    program = f"""
import asyncio, sys
llm = connect("compatible:m", base_url={serve(chat("Hi")).url!r})
print(asyncio.run(llm.asend({HELLO})).text, "aiohttp" in sys.modules)
"""
    assert output_of(shop, program) == "Hi False\n"


def test_a_missing_aiohttp_is_named(shop, serve, monkeypatch):
    module = f"{shop.__name__}.runtime.client.aiohttp_transport"
    monkeypatch.delitem(sys.modules, module, raising=False)
    monkeypatch.setitem(sys.modules, "aiohttp", None)
    with pytest.raises(shop.RequestError, match='pip install "aiohttp'):
        connect(shop, serve(), transport="aiohttp")


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"transport": "requests"}, "must be"),
        ({"transport": "aiohttp", "auth": lambda request: request}, "belong to httpx2"),
        ({"transport": "aiohttp", "http_client": httpx2.Client()}, "belong to httpx2"),
    ],
)
def test_settings_that_a_transport_would_ignore_are_refused(
    shop, serve, settings, words
):
    with pytest.raises(shop.RequestError, match=words):
        connect(shop, serve(), **settings)


def test_only_async_calls_leave_httpx2(shop, serve, transport, monkeypatch):
    with connect(shop, serve(chat("1"), chat("2"))) as llm:
        assert llm.send(HELLO).text == "1"
        if transport == "aiohttp":
            monkeypatch.delattr(httpx2.AsyncClient, "send")
        assert asyncio.run(llm.asend(HELLO)).text == "2"


def test_only_trusted_certificates_for_the_host_are_taken(shop, serve, via, authority):
    assert via.send(connect(shop, serve(chat("Hi")).use_tls(authority)), HELLO).text
    for server in serve().use_tls(trustme.CA()), serve().use_tls(authority, "other"):
        with pytest.raises(shop.ProviderError, match="CERTIFICATE_VERIFY_FAILED"):
            via.send(connect(shop, server), HELLO)
        assert not server.received


@pytest.mark.parametrize(
    ("variable", "exceptions", "is_used"),
    [
        ("http_proxy", "", True),
        ("ALL_PROXY", "", True),
        ("https_proxy", "", False),
        ("http_proxy", "other, *", False),
        ("http_proxy", "other,127.0.0.1", False),
        ("http_proxy", "127.0.0.0/8", False),
        ("http_proxy", "10.0.0.0/8,::1,[,other:x", True),
        ("http_proxy", "127.0.0.1:{port}", False),
        ("http_proxy", "127.0.0.1:1", True),
        ("http_proxy", "http://127.0.0.1", False),
        ("http_proxy", "https://127.0.0.1", True),
    ],
)
def test_the_environment_chooses_the_proxy(
    shop, serve, via, monkeypatch, variable, exceptions, is_used
):
    proxy, origin = serve(chat("proxy")), serve(chat("origin"))
    monkeypatch.setenv(variable, proxy.url.removeprefix("http://"))
    monkeypatch.setenv("no_proxy", exceptions.format(port=origin.server_port))
    reply = via.send(connect(shop, origin), HELLO)
    assert reply.text == ("proxy" if is_used else "origin")


@pytest.mark.parametrize(
    ("entry", "direct"),
    [
        ("Shop.example", ["shop.example", "a.shop.example"]),
        (".shop.example", ["a.shop.example"]),
        ("*.shop.example", ["a.shop.example"]),
    ],
)
def test_an_exception_covers_subdomains(shop, monkeypatch, entry, direct):
    proxies = importlib.import_module(f"{shop.__name__}.runtime.client.proxies")
    monkeypatch.setenv("all_proxy", "proxy.example")
    monkeypatch.setenv("no_proxy", entry)
    hosts = "shop.example", "a.shop.example", "myshop.example"
    assert [
        h for h in hosts if not proxies.proxy_for(httpx2.URL(f"http://{h}"))
    ] == direct


@pytest.mark.parametrize("is_tunnel", [False, True])
def test_a_proxys_password_goes_only_to_it(shop, serve, via, monkeypatch, is_tunnel):
    proxy, origin = serve(Response({}, 407)), serve()
    if is_tunnel:
        origin.use_tls(trustme.CA())
    monkeypatch.setenv("all_proxy", proxy.url.replace("//", "//me:pass%40word@"))
    with pytest.raises(shop.ProviderError, match="407") as raised:
        via.send(connect(shop, origin, api_key="sk-123456"), HELLO)
    headers = proxy.received[0].headers
    assert base64.b64decode(headers["proxy-authorization"][6:]) == b"me:pass@word"
    assert ("authorization" in headers) != is_tunnel
    assert "word" not in repr(raised.value)


def test_no_redirect_cookie_or_netrc_is_used(shop, serve, via, monkeypatch, tmp_path):
    (tmp_path / "netrc").write_text("default login me password secret")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    elsewhere = serve()
    server = serve(
        Response({}, 503, {"set-cookie": "a=b", "x-long": "a" * 20_000}),
        Response({}, 307, {"location": elsewhere.url}),
    )
    # aiohttp keeps no cookies for a bare IP address in any case.
    llm = shop.connect(
        "compatible:m", base_url=f"http://localhost:{server.server_port}"
    )
    with pytest.raises(
        shop.ProviderError, match="Redirects are not followed"
    ) as raised:
        via.send(llm, HELLO)
    assert "503" in raised.value.__notes__[0]
    assert not {"cookie", "authorization"} & server.received[1].headers.keys()
    assert not elsewhere.received


def test_a_signature_fits_the_request_that_arrives(shop, serve, via, monkeypatch):
    from botocore.auth import SigV4Auth
    from botocore.awsrequest import AWSRequest
    from botocore.credentials import Credentials

    server, records = serve(Response({}, 400)), []
    monkeypatch.setenv("AWS_ENDPOINT_URL", server.url)
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "AKID")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "secret")
    llm = shop.connect("bedrock:a/b:0", region="eu-west-1", on_exchange=records.append)
    with pytest.raises(shop.ProviderError):
        via.send(llm, HELLO)
    path, headers = server.received[0].path, server.received[0].headers
    assert path == "/model/a%2Fb%3A0/converse"
    signed = {name: headers[name] for name in ("content-type", "host", "x-amz-date")}
    request = AWSRequest("POST", server.url + path, signed, records[0].request.content)
    request.context["timestamp"] = headers["x-amz-date"]
    auth = SigV4Auth(Credentials("AKID", "secret"), "bedrock", "eu-west-1")
    text = auth.string_to_sign(request, auth.canonical_request(request))
    assert headers["authorization"].endswith(auth.signature(text, request))


@pytest.mark.filterwarnings("error")
def test_a_large_request_and_a_compressed_reply_pass(shop, serve, via):
    packed = gzip.compress(json.dumps(chat("Hi").body).encode())
    server = serve(Response([packed], headers=GZIP))
    messages = [{"role": "user", "content": "a" * 3_000_000}]
    assert via.send(connect(shop, server), messages).text == "Hi"
    assert server.received[0].body["messages"] == messages


def test_a_reply_that_cannot_be_unpacked_is_not_retried(shop, serve, via):
    with pytest.raises(shop.ProviderError, match="no answer") as raised:
        via.send(connect(shop, serve(Response([b"plain"], headers=GZIP))), HELLO)
    assert not raised.value.retryable


@pytest.mark.parametrize("is_streamed", [False, True], ids=["whole", "streamed"])
def test_a_gzip_bomb_is_not_unpacked(shop, serve, via, monkeypatch, is_streamed):
    for module in "client.connection", "response.stream":
        monkeypatch.setattr(f"{shop.__name__}.runtime.{module}.MAX_STREAM_BYTES", 2**20)
    bomb = gzip.compress(b" " * 2**26)
    llm = connect(shop, serve(chat("Hi"), Response([bomb], headers=GZIP)))
    via.send(llm, HELLO)
    tracemalloc.start()
    try:
        with pytest.raises(shop.ProviderError, match="longer than"):
            via.stream(llm, [], HELLO) if is_streamed else via.send(llm, HELLO)
        assert tracemalloc.get_traced_memory()[1] < 2**24
    finally:
        tracemalloc.stop()


def test_a_slow_reader_gets_all_that_came_before_a_lost_connection(
    shop, serve, transport
):
    held = threading.Event()
    chunks = [delta("A"), held, delta("B"), 0.02, delta("C", "stop"), DONE]
    server = serve(Response(chunks, is_dropped=True))

    async def main():
        async with connect(shop, server) as llm, llm.astream(HELLO) as stream:
            await anext(stream)
            held.set()
            await asyncio.to_thread(server.has_disconnected.wait, 10)
            await asyncio.sleep(0.05)
            return await stream.finish()

    assert asyncio.run(main()).text == "ABC"


def test_the_timeout_counts_only_the_servers_silence(shop, serve, transport):
    chunks = [delta("A"), *[0.1, delta("B")] * 25, threading.Event()]
    shown = []

    async def main():
        async with connect(shop, serve(Response(chunks)), timeout=1) as llm:
            stream = llm.astream(HELLO)
            # Each event may be read in a task of its own.
            await asyncio.create_task(anext(stream))
            await asyncio.sleep(1.1)
            with pytest.raises(shop.ReplyError, match="ended before"):
                async for event in stream:
                    shown.append(event.text)
            assert not asyncio.current_task().cancelling()

    asyncio.run(main())
    assert shown == ["B"] * 25


def test_closing_the_model_wakes_a_streams_reader(shop, serve, transport):
    server = serve(Response([delta("A"), threading.Event()]))

    async def main():
        llm = connect(shop, server)
        await anext(stream := llm.astream(HELLO))
        reading = asyncio.create_task(stream.finish())
        await asyncio.sleep(0.01)
        await llm.aclose()
        with pytest.raises(shop.ReplyError, match="ended before"):
            await asyncio.wait_for(reading, 8)

    asyncio.run(main())


UNCLOSED = """
import asyncio, gc

async def ask(llm):
    print((await llm.asend({hello})).text)

async def drop():
    cycle = [new()]
    cycle.append(cycle)
    await ask(cycle[0])
    del cycle
    gc.collect()
    await asyncio.sleep(0.01)

new = lambda: connect("compatible:m", base_url={url!r}, transport={transport!r})
llm = new()
asyncio.run(ask(llm))
asyncio.run(drop())
loop = asyncio.new_event_loop()
loop.run_until_complete(ask(llm))
loop.close()
asyncio.new_event_loop().run_until_complete(ask(llm))
gc.collect()
"""


def test_a_model_that_is_never_closed_prints_nothing(shop, serve, transport):
    url = serve(*[chat("Hi")] * 4).url
    program = UNCLOSED.format(url=url, transport=transport, hello=HELLO)
    assert output_of(shop, program) == "Hi\n" * 4


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_child_leaves_the_parents_async_connections_alone(shop, serve, transport):
    server = serve(chat("1"), chat("2"), chat("3"))
    program = f"""
import asyncio, gc, os, warnings
warnings.simplefilter("ignore", DeprecationWarning)
llm = connect("compatible:m", base_url={server.url!r}, transport={transport!r}, deadline=8)

async def ask():
    print((await llm.asend({HELLO})).text, flush=True)

async def main():
    await ask()
    if not os.fork():
        asyncio.run(ask())
        gc.collect()
        os._exit(0)
    os.wait()
    await ask()

asyncio.run(main())
"""
    assert output_of(shop, program) == "1\n2\n3\n"
    first, child, last = (each.port for each in server.received)
    assert first == last != child


@pytest.mark.parametrize("method", ["astream", "astream_run"])
def test_later_events_set_no_timer_and_pass_no_layer(shop, serve, transport, method):
    gates = [threading.Event() for _ in range(20)]
    chunks = [part for gate in gates for part in (gate, delta("B"))]
    last = threading.Event()
    server = serve(Response([delta("A"), *chunks, last, delta("C", "stop"), DONE]))
    entered = set()

    async def main():
        async with shop.Router([shop.Route(connect(shop, server))]) as llm:
            await anext(stream := getattr(llm, method)(list(HELLO), []))
            gc.collect()  # or other tests' streams might be closed meanwhile
            sys.setprofile(lambda frame, *_: entered.add(frame.f_code.co_name))
            try:
                for gate in gates:
                    gate.set()
                    assert (await anext(stream)).text == "B"
            finally:
                sys.setprofile(None)
                last.set()
            assert (await stream.finish()).text == f"A{'B' * 20}C"

    asyncio.run(main())
    assert entered & {"feed", "call_at", "take_turn", "exchange"} == {"feed"}


@pytest.mark.parametrize("method", ["astream", "astream_run"])
def test_cancelling_between_events_frees_the_connection(shop, serve, transport, method):
    server = serve(Response([delta("A"), threading.Event()]), chat("Hi"))

    async def main():
        async with connect(shop, server, max_connections=1, deadline=8) as llm:
            await anext(stream := getattr(llm, method)(messages := list(HELLO), []))
            with pytest.raises(TimeoutError):
                await asyncio.wait_for(anext(stream), 0.05)
            assert (await llm.arun(messages, [])).text == "Hi"
            with pytest.raises(shop.RequestError, match="closed before its end"):
                await stream.finish()

    asyncio.run(main())
