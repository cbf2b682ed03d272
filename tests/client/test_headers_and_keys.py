"""Headers for one call, the response's headers, and keys that a function gives."""

import asyncio
import contextvars
import copy
import pickle
import sys
import threading

import pytest

from .server import HELLO, Response, chat, delta, failure

KEY = "sk-Zx81-very-Qp27"
RECEIVED = {
    "X-Request-Id": "r1",
    "x-ratelimit-remaining-tokens": "99",
    "Set-Cookie": "session=abc",
    "x-api-key": "another",
    "x-amz-security-token": "another",
    "x-echo": f"got {KEY}",
}


def ask(via, method, llm, **options):
    shown = [[]] if "stream" in method else []
    handlers = [[]] if "run" in method else []
    return getattr(via, method)(llm, *shown, list(HELLO), *handlers, **options)


def hi(method, headers=None):
    body = [delta("Hi", "stop"), b"data: [DONE]\n\n"]
    return Response(body if "stream" in method else chat("Hi").body, 200, headers or {})


each_method = pytest.mark.parametrize("method", ["send", "stream", "run", "stream_run"])


@each_method
def test_a_calls_headers_win_and_last_for_that_call(shop, serve, via, method):
    server = serve(failure(503), hi(method), hi(method))
    llm = shop.connect(
        "compatible:m", base_url=server.url, headers={"A": "1", "B": "1"}
    )
    ask(via, method, llm, headers={"b": "2", "C": "2"})
    ask(via, method, llm)
    sent = [
        "".join(each.headers.get(n, "-") for n in "abc") for each in server.received
    ]
    assert sent == ["122", "122", "11-"]


def test_a_routes_headers_add_to_the_calls(shop, serve):
    server = serve(chat("Hi"))
    route = shop.Route(
        shop.connect("compatible:m", base_url=server.url), headers={"B": "2"}
    )
    with shop.Router([route]) as router:
        router.send(HELLO, headers={"a": "1", "b": "1"})
    assert [server.received[0].headers[name] for name in "ab"] == ["1", "2"]


@pytest.mark.parametrize("headers", [{"a": f"{KEY}\r\nb: c"}, {f"{KEY} ": "a"}, [KEY]])
def test_bad_headers_are_refused_unquoted(shop, headers):
    with pytest.raises(shop.RequestError, match="header") as raised:
        shop.ScriptedModel(["Hi"]).send(HELLO, headers=headers)
    assert KEY.lower() not in str(raised.value).lower()


@each_method
def test_the_responses_headers_are_kept_without_secrets(shop, serve, via, method):
    server, records = serve(failure(503, headers=RECEIVED), hi(method, RECEIVED)), []
    llm = shop.connect("compatible:m", base_url=server.url, on_exchange=records.append)
    reply = ask(via, method, llm, headers={"Authorization": f"Bearer {KEY}"})
    for owner in (reply, *records, records[0].error):
        assert owner.headers["X-REQUEST-ID"] == "r1"
        assert {
            k: v for k, v in owner.headers.items() if k.startswith(("x-", "set"))
        } == {
            "x-request-id": "r1",
            "x-ratelimit-remaining-tokens": "99",
            "x-echo": "got [hidden]",
        }
    assert copy.deepcopy(reply).headers == dict(reply.headers)
    assert pickle.loads(pickle.dumps(records[0].error)).headers["x-request-id"] == "r1"


def test_a_function_gives_each_attempts_key(shop, serve, via):
    server = serve(failure(503), failure(401, f"bad {KEY}"))
    keys = iter([" first\n", KEY])
    llm = shop.connect("anthropic:m", base_url=server.url, api_key=lambda: next(keys))
    with pytest.raises(shop.ProviderError, match=r"bad \[hidden\]"):
        via.send(llm, HELLO)
    assert [each.headers["x-api-key"] for each in server.received] == ["first", KEY]


@pytest.mark.parametrize("is_async", [True, False])
def test_callers_never_get_each_others_keys(shop, serve, transport, is_async):
    server, tenant = serve(*[chat("Hi")] * 8), contextvars.ContextVar("tenant")

    async def fetch():
        await asyncio.sleep(0.01)
        return tenant.get()

    async def send(llm, name):
        tenant.set(name)
        await llm.asend([{"role": "user", "content": name}])

    async def main():
        key = fetch if is_async else tenant.get
        async with shop.connect(
            "compatible:m", base_url=server.url, api_key=key
        ) as llm:
            await asyncio.gather(*(send(llm, name) for name in "abcdefgh"))

    asyncio.run(main())
    assert sorted(
        (each.body["messages"][0]["content"], each.headers["authorization"])
        for each in server.received
    ) == [(name, f"Bearer {name}") for name in "abcdefgh"]


def test_the_deadline_covers_a_key_function(shop, serve, via):
    held = threading.Event()
    llm = shop.connect("compatible:m", base_url=serve().url, api_key=held.wait)
    with pytest.raises(shop.ProviderError, match="for its credentials"):
        via.send(llm, HELLO, deadline=0.1)
    held.set()


async def later(*_):
    return KEY


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"api_key": later}, "needs arun"),
        ({"api_key": lambda: None}, "not NoneType"),
        ({"api_key": lambda: " "}, "not empty text"),
        ({"api_key": lambda: f"{KEY}\nmore"}, "line break"),
        ({"auth": later}, "auth cannot be an async function"),
        ({"auth": lambda request: later(request)}, "must return the request, not coroutine"),
        ({"auth": lambda request: None}, "must return the request"),
    ],
)  # fmt: skip
def test_a_wrong_function_gets_a_clear_error(shop, serve, settings, words):
    with pytest.raises(shop.RequestError, match=words):
        shop.connect("compatible:m", base_url=serve().url, **settings).send(HELLO)


@pytest.mark.parametrize(
    ("scheme", "words"),
    [
        ("socks5", r"httpx2\[socks\]|SOCKS proxy needs transport"),
        ("socks4", "is no valid"),
    ],
)
def test_a_proxy_that_cannot_be_used_gets_a_clear_error(
    shop, serve, via, monkeypatch, scheme, words
):
    server = serve()
    monkeypatch.setitem(sys.modules, "socksio", None)
    monkeypatch.setenv(
        "all_proxy", f"{scheme}://me:{KEY}@127.0.0.1:{server.server_port}"
    )
    with pytest.raises(shop.RequestError, match=words) as raised:
        via.send(shop.connect("compatible:m", base_url=server.url), HELLO)
    assert KEY not in str(raised.value)
