import asyncio
import functools
import importlib
import os

import pytest
import trustme

from .server import Server


@pytest.fixture(autouse=True)
def no_vendor_settings(monkeypatch):
    prefixes = ("OPENAI", "ANTHROPIC", "DEEPSEEK", "GEMINI", "MISTRAL", "CLOUD_ML")
    for name in list(os.environ):
        if name.startswith((*prefixes, "OLLAMA", "GROQ", "XAI", "OPENROUTER")):
            monkeypatch.delenv(name)


@pytest.fixture
def serve():
    servers = []

    def start(*responses):
        servers.append(Server(responses))
        return servers[-1]

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


@pytest.fixture
def authority(shop, monkeypatch, tmp_path):
    """A certificate authority that the environment says to trust."""
    network = importlib.import_module(f"{shop.__name__}.runtime.client.network")
    made = trustme.CA()
    made.cert_pem.write_to_path(tmp_path / "trusted.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "trusted.pem"))
    network._tls.cache_clear()
    yield made
    network._tls.cache_clear()


@pytest.fixture(autouse=True)
def waits(shop, monkeypatch):
    """The delays that the client asked for, none of which is taken."""
    waiting = importlib.import_module(f"{shop.__name__}.runtime.client.waiting")
    asked = []

    async def sleep(self, seconds):
        asked.append(seconds)

    monkeypatch.setattr(waiting.Waits, "sleep", sleep)
    monkeypatch.setattr(waiting.AsyncWaits, "sleep", sleep)
    return asked


class Blocking:
    def send(self, llm, *arguments, **options):
        with llm:
            return llm.send(*arguments, **options)

    def run(self, llm, *arguments, **options):
        with llm:
            return llm.run(*arguments, **options)

    def stream(self, llm, shown, *arguments, method="stream", **options):
        with llm, getattr(llm, method)(*arguments, **options) as stream:
            for event in stream:
                shown.append(event)
            return stream.finish()

    def stream_run(self, *arguments, **options):
        return self.stream(*arguments, method="stream_run", **options)


class Async:
    def send(self, llm, *arguments, **options):
        return self._within(llm, llm.asend(*arguments, **options))

    def run(self, llm, *arguments, **options):
        return self._within(llm, llm.arun(*arguments, **options))

    def stream_run(self, *arguments, **options):
        return self.stream(*arguments, method="astream_run", **options)

    def stream(self, llm, shown, *arguments, method="astream", **options):
        async def read():
            async with getattr(llm, method)(*arguments, **options) as stream:
                async for event in stream:
                    shown.append(event)
                return await stream.finish()

        return self._within(llm, read())

    def _within(self, llm, work):
        async def main():
            async with llm:
                return await work

        return asyncio.run(main())


@pytest.fixture
def messages():
    return [{"role": "user", "content": "Hello"}]


def use_transport(name, shop, monkeypatch):
    pytest.importorskip(name)
    monkeypatch.setattr(
        shop, "connect", functools.partial(shop.connect, transport=name)
    )


@pytest.fixture(params=["httpx2", "aiohttp"])
def transport(request, shop, monkeypatch):
    """Runs a test with each transport as the default of `shop.connect`."""
    use_transport(request.param, shop, monkeypatch)
    return request.param


def pytest_generate_tests(metafunc):
    if "via" in metafunc.fixturenames:
        more = ["aiohttp"] if "serve" in metafunc.fixturenames else []
        metafunc.parametrize("via", ["blocking", "async", *more], indirect=True)


@pytest.fixture
def via(request, shop, monkeypatch):
    """Runs a test through both interfaces, and with a server also through aiohttp."""
    if request.param == "aiohttp":
        use_transport("aiohttp", shop, monkeypatch)
    return Blocking() if request.param == "blocking" else Async()
