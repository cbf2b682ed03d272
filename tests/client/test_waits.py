"""Nothing waits for ever: ended streams, deadlines, full pools, interrupts and forks."""

import asyncio
import contextlib
import gc
import itertools
import linecache
import os
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx2
import pytest

from ..wire import servers
from .server import HELLO, LOOKUP, Response, chat, delta

DONE = b"data: [DONE]\n\n"
USAGE = b'data: {"choices": [], "usage": {"completion_tokens": 7}}\n\n'
PING = b": ping\n\n"
GENEROUS = 8  # seconds; the servers here hold out for 10 or more


def dripping(chunk):
    return [0.02, chunk] * 600


@contextlib.contextmanager
def promptly():
    started = time.monotonic()
    yield
    assert time.monotonic() - started < GENEROUS


def connect(shop, server, **settings):
    return shop.connect("compatible:m", base_url=server.url, max_retries=0, **settings)


def stream_or_reply(body):
    if body.get("stream"):
        return Response([delta("A"), delta("B", "stop"), DONE])
    return chat("inner")


@pytest.mark.parametrize("provider", servers.PROVIDERS)
def test_an_ended_stream_returns_though_its_socket_stays_open(
    shop, serve, via, provider, monkeypatch
):
    monkeypatch.setattr(f"{shop.__name__}.runtime.client.arriving.USAGE_WAIT", 60)
    frames = servers.framed(provider, servers.events(provider, "Hi"))
    frames += [DONE] * (provider in servers.CHAT)
    server = serve(Response([*frames, threading.Event()]))
    with promptly():
        reply = via.stream(
            shop.connect(f"{provider}:m", base_url=server.url), [], HELLO
        )
    assert (reply.text, reply.outcome) == ("Hi", "done")
    assert reply.usage["output_tokens"]


@pytest.mark.parametrize(
    ("rest", "tokens"),
    [([0.3, USAGE, 0.1, DONE], 7), ([threading.Event()], None), (dripping(PING), None)],
    ids=["late usage", "silence", "pings"],
)
def test_the_usage_is_waited_for_but_not_for_long(shop, serve, via, rest, tokens):
    server = serve(Response([delta("Hi", "stop"), *rest]))
    with promptly():
        reply = via.stream(connect(shop, server), [], HELLO)
    assert (reply.outcome, reply.usage["output_tokens"]) == ("done", tokens)


def test_a_stream_that_is_ended_promptly_keeps_its_connection(
    shop, serve, transport, monkeypatch
):
    monkeypatch.setattr(f"{shop.__name__}.runtime.client.connection.REUSE_WAIT", 5)
    server = serve(*[Response([delta("Hi", "stop"), DONE, 0.02, b"junk"])] * 4)

    async def main():
        async with connect(shop, server) as llm:
            for _ in range(2):
                llm.stream(HELLO).finish()
                await llm.astream(HELLO).finish()

    asyncio.run(main())
    ports = [each.port for each in server.received]
    assert ports[:2] == ports[2:]


SLOW = {
    "silence": Response([threading.Event()]),
    "headers": Response([b"HTTP/1.1 200 OK\r\nx: ", *dripping(b"a")], is_raw=True),
    "body": Response(dripping(b" ")),
    "error": Response(dripping(b" "), 500),
    "unframed": Response([b"HTTP/1.0 200 OK\r\n\r\n", *dripping(b" ")], is_raw=True),
}


@pytest.mark.parametrize("is_streamed", [False, True], ids=["whole", "streamed"])
@pytest.mark.parametrize("kind", SLOW)
def test_the_deadline_ends_a_slow_answer(shop, serve, via, kind, is_streamed):
    llm = connect(shop, serve(SLOW[kind]), deadline=0.2)
    with promptly(), pytest.raises(shop.ProviderError, match="deadline") as raised:
        via.stream(llm, [], HELLO) if is_streamed else via.send(llm, HELLO)
    assert raised.value.timed_out


def test_the_deadline_keeps_what_a_stream_had_delivered(shop, serve, via):
    llm = connect(shop, serve(Response([delta("Hi"), *dripping(PING)])))
    with promptly(), pytest.raises(shop.ProviderError, match="deadline") as raised:
        via.stream(llm, [], HELLO, deadline=1)
    assert (raised.value.reply.text, raised.value.reply.outcome) == ("Hi", "truncated")


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_the_deadline_holds_on_a_reused_connection(shop, serve, scheme, authority):
    server = serve(chat("1"), SLOW["headers"], chat("3"))
    if scheme == "https":
        server.use_tls(authority)
    with connect(shop, server) as llm, promptly():
        llm.send(HELLO)
        with pytest.raises(shop.ProviderError, match="deadline"):
            llm.send(HELLO, deadline=0.5)
        assert llm.send(HELLO).text == "3"
    assert server.received[0].port == server.received[1].port


@pytest.mark.parametrize("kind", ["headers", "body"])
def test_the_deadline_holds_with_the_callers_client(shop, serve, kind):
    with httpx2.Client() as client, promptly():
        llm = connect(shop, serve(SLOW[kind]), http_client=client)
        with pytest.raises(shop.ProviderError, match="deadline"):
            llm.send(HELLO, deadline=0.2)


def test_the_deadline_ends_a_handshake_that_gets_no_answer(shop, serve, via):
    with socket.create_server(("127.0.0.1", 0)) as listener, promptly():
        url = f"https://127.0.0.1:{listener.getsockname()[1]}"
        llm = shop.connect("compatible:m", base_url=url, max_retries=0)
        with pytest.raises(shop.ProviderError, match="deadline"):
            via.send(llm, HELLO, deadline=0.3)


@pytest.mark.parametrize("is_async", [False, True], ids=["blocking", "async"])
def test_the_deadline_ends_the_wait_for_a_connection(shop, serve, transport, is_async):
    held = threading.Event()
    first_reply = b'{"choices": [{"message": {"content": "Hello"}}]}'
    server = serve(Response([held, first_reply]), chat("Hi"))

    async def main(llm):
        def send(**options):
            if is_async:
                return llm.asend(HELLO, **options)
            return asyncio.to_thread(llm.send, HELLO, **options)

        first = asyncio.create_task(send())
        while not server.received:
            await asyncio.sleep(0.01)
        with pytest.raises(shop.ProviderError, match="deadline.*max_conn") as raised:
            await send(deadline=0.4)
        held.set()
        await first
        assert raised.value.timed_out
        assert (await send(deadline=GENEROUS)).text == "Hi"
        await llm.aclose()

    asyncio.run(main(connect(shop, server, max_connections=1)))


def test_keepalive_is_on_also_through_the_environments_proxy(
    shop, serve, via, monkeypatch
):
    def reply(_):
        own = proxy.received[0].port
        for number in map(int, os.listdir("/dev/fd")):
            with (
                contextlib.suppress(OSError),
                socket.fromfd(number, socket.AF_INET, socket.SOCK_STREAM) as each,
            ):
                if each.getsockname() == ("127.0.0.1", own):
                    return chat(
                        str(
                            bool(
                                each.getsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE)
                            )
                        )
                    )

    if not os.path.isdir("/dev/fd"):
        pytest.skip("needs /dev/fd")
    proxy, origin = serve(reply), serve()
    monkeypatch.setenv("http_proxy", proxy.url)
    monkeypatch.setenv("no_proxy", "")
    monkeypatch.delenv("NO_PROXY", raising=False)
    assert via.send(connect(shop, origin), HELLO).text == "True"
    assert proxy.received[0].path == f"{origin.url}/chat/completions"


@pytest.mark.parametrize(
    ("count", "size", "inner"),
    [(300, 256, "send"), (5, 1, "send"), (5, 2, "stream"), (5, 2, "worker")],
)
def test_async_streams_can_send_while_they_are_read(
    shop, serve, transport, count, size, inner
):
    server = serve(*[stream_or_reply] * 2 * count)

    async def worker(llm, jobs):
        while True:
            (await jobs.get()).set_result(await llm.asend(HELLO))

    async def one(llm, jobs):
        async with llm.astream(HELLO) as stream:
            await anext(stream)
            if inner == "worker":
                jobs.put_nowait(result := asyncio.Future())
                await result
            else:
                await (
                    llm.asend(HELLO) if inner == "send" else llm.astream(HELLO).finish()
                )
            return (await stream.finish()).text

    async def main():
        async with connect(shop, server, max_connections=size) as llm:
            jobs = asyncio.Queue()
            working = asyncio.create_task(worker(llm, jobs))
            every = asyncio.gather(*(one(llm, jobs) for _ in range(count)))
            assert await asyncio.wait_for(every, 60) == ["AB"] * count
            working.cancel()

    asyncio.run(main())
    assert len({each.port for each in server.received}) <= 2 * size


@pytest.mark.parametrize("is_handed_off", [False, True])
def test_blocking_streams_can_send_while_they_are_read(shop, serve, is_handed_off):
    def one(_):
        with llm.stream(HELLO) as stream:
            next(stream)
            inner = (
                others.submit(llm.send, HELLO).result()
                if is_handed_off
                else llm.send(HELLO)
            )
            return inner.text + stream.finish().text

    server = serve(*[stream_or_reply] * 12)
    with (
        connect(shop, server, max_connections=2, deadline=30) as llm,
        ThreadPoolExecutor(6) as others,
        ThreadPoolExecutor(6) as threads,
    ):
        assert list(threads.map(one, range(6))) == ["innerAB"] * 6


def test_slow_readers_do_not_lift_the_limit(shop, serve, transport):
    server = serve(*[stream_or_reply] * 4)

    async def one(llm):
        async with llm.astream(HELLO) as stream:
            async for _ in stream:
                await asyncio.sleep(0.2)

    async def main():
        async with connect(shop, server, max_connections=2) as llm:
            await asyncio.gather(*(one(llm) for _ in range(4)))

    asyncio.run(main())
    assert len({each.port for each in server.received}) == 2


@pytest.mark.filterwarnings("ignore:coroutine .* was never awaited")
def test_an_interrupt_at_any_line_leaks_no_slot(shop, serve):
    def trace(frame, event, _):
        nonlocal lines
        line = linecache.getline(frame.f_code.co_filename, frame.f_lineno).strip()
        # Python delivers no signal on a bare `try`, nor as it enters or leaves a lock.
        is_exposed = event == "line" and line not in ("try:", "with LOCK:")
        if is_exposed and (lines := lines - 1) == 0:
            raise KeyboardInterrupt
        return trace if Path(frame.f_code.co_filename).parent.name == "client" else None

    llm = connect(
        shop, serve(*[chat("Hi")] * 3000), max_connections=1, deadline=GENEROUS
    )
    kept = []  # as an interactive session keeps its last traceback
    with llm:
        for count in itertools.count(1):
            assert llm.send(HELLO).text == "Hi"
            lines = count
            sys.settrace(trace)
            try:
                llm.send(HELLO)
                break
            except KeyboardInterrupt as interrupt:
                kept.append(interrupt)
            finally:
                sys.settrace(None)
    assert len(kept) > 100
    kept.clear()
    gc.collect()  # here, where the warning is filtered


def test_cancelling_at_any_step_leaks_no_slot(shop, serve, transport):
    server = serve(*[chat("Hi")] * 400)

    async def main():
        async with connect(shop, server, max_connections=1, deadline=GENEROUS) as llm:
            for steps in range(60):
                tasks = [asyncio.create_task(llm.asend(HELLO)) for _ in range(3)]
                for _ in range(steps):
                    await asyncio.sleep(0)
                for task in tasks * 2:
                    task.cancel()
                    await asyncio.sleep(0)
                await asyncio.wait(tasks)
                assert (await llm.asend(HELLO)).text == "Hi"

    asyncio.run(main())


FORK_DURING_AN_IMPORT = """
import asyncio, os, queue, signal, sys, threading, time
from importlib.machinery import PathFinder
from {package} import connect, tools

importing = queue.SimpleQueue()

class Slow:
    def __init__(self, loader):
        self.create_module, self.run = loader.create_module, loader.exec_module

    def exec_module(self, module):
        importing.put(module.__name__)
        time.sleep(0.3)
        self.run(module)

class Finder:
    def find_spec(name, path, target):
        if name.endswith({module!r}) and threading.current_thread() is thread:
            spec = PathFinder.find_spec(name, path)
            spec.loader = Slow(spec.loader)
            return spec

def request():
    llm = connect("compatible:m", base_url={url!r}, max_retries=0)
    llm.send({hello}, tools.TOOLS)
    asyncio.run(llm.asend({hello}, tools.TOOLS))

sys.meta_path.insert(0, Finder)
thread = threading.Thread(target=request)
thread.start()
importing.get(timeout=20)
if not os.fork():
    signal.alarm(20)
    request()
    os._exit(0)
sys.exit(os.wait()[1] != 0)
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.parametrize(
    "module",
    [
        "tools.lookup_order",
        "httpcore2",
        "_backends._asyncio",
    ],
)
def test_a_fork_during_a_first_request_leaves_a_child_that_works(shop, serve, module):
    server = serve(*[chat(None, ("lookup_order", LOOKUP))] * 4)
    program = FORK_DURING_AN_IMPORT.format(
        package=shop.__name__, url=server.url, module=module, hello=HELLO
    )
    folder = Path(shop.__file__).parent.parent
    subprocess.run([sys.executable, "-c", program], cwd=folder, check=True, timeout=60)
    assert len(server.received) == 4
