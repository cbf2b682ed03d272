"""The transport on aiohttp, for async calls."""

from __future__ import annotations

import functools
import io
import socket
import weakref
from collections.abc import AsyncGenerator, Mapping
from typing import Any

# The comments let a package pass a type check where these are not installed.
import aiohttp  # type: ignore[import-not-found, unused-ignore]
import aiohttp.http_exceptions  # type: ignore[import-not-found, unused-ignore]
import yarl  # type: ignore[import-not-found, unused-ignore]

from . import network
from .proxies import proxy_for
from .redaction import causes
from .transport import Post, TransportFailure, read_to_end
from .wait_timer import WaitTimer

_LONGEST_HEADER = 100 * 1024  # bytes, as with httpx2
_LARGE_BODY = 2**20  # aiohttp warns of more bytes than this, unless they are in a file
_FAILURES = aiohttp.ClientError, aiohttp.http.HttpProcessingError, OSError


class _Connector(aiohttp.TCPConnector):  # type: ignore[misc, unused-ignore]
    def __del__(self, *_: object) -> None:
        """aiohttp would close the sockets here, which after a fork are the parent's."""


class AiohttpTransport:
    """One session, which closes with the model, with its event loop, or when dropped."""

    def __init__(self, timeout: float | None) -> None:
        self.timeout = timeout or network.DEFAULT_TIMEOUT
        connector = _Connector(
            limit=0,  # the pool has the limit
            resolver=aiohttp.ThreadedResolver(),
            socket_factory=_new_socket,
        )
        # aiohttp's timeout for reads is left off, as it sets a timer for each event.
        self._session = aiohttp.ClientSession(
            connector=connector,
            cookie_jar=aiohttp.DummyCookieJar(),
            timeout=aiohttp.ClientTimeout(connect=network.CONNECT_TIMEOUT),
            max_line_size=_LONGEST_HEADER,
            max_field_size=_LONGEST_HEADER,
        )
        # A model need not be closed, but a session that still has its connector warns.
        weakref.finalize(self, self._session.detach)
        self._closer = _close_at_the_end(connector)
        self._has_begun = False
        self._settings = functools.lru_cache(maxsize=16)(_settings)
        self.responses: set[aiohttp.ClientResponse] = set()  # those that are open

    def post(self, url: str, headers: Mapping[str, str], content: bytes) -> Post:
        return _Post(self, url, {**network.OWN_HEADERS, **headers}, content)

    async def send(
        self, url: str, headers: Mapping[str, str], content: bytes
    ) -> aiohttp.ClientResponse:
        if self._session.closed:
            raise aiohttp.ClientConnectionError("the model is closed")
        if not self._has_begun:
            self._has_begun = True
            await anext(self._closer)
        response = await self._session.post(
            headers=headers,
            data=io.BytesIO(content) if len(content) > _LARGE_BODY else content,
            allow_redirects=False,
            **self._settings(url),
        )
        self.responses.add(response)
        return response

    async def close(self) -> None:
        for response in list(self.responses):
            response.close()  # closing the session alone would not wake its reader
        await self._session.close()
        await self._closer.aclose()


class _Post:
    def __init__(
        self,
        transport: AiohttpTransport,
        url: str,
        headers: Mapping[str, str],
        content: bytes,
    ) -> None:
        self.sent_headers = headers
        self._transport = transport
        self._url = url
        self._content = content
        self._timer = WaitTimer(transport.timeout)
        self._response: aiohttp.ClientResponse | None = None

    async def send(self, until: float) -> tuple[int, Mapping[str, str]]:
        try:
            with self._timer.until(until):
                response = self._response = await self._transport.send(
                    self._url, self.sent_headers, self._content
                )
        except _FAILURES as error:
            raise _failure(error) from None
        self._body = response.content
        return response.status, response.headers

    async def read(self, until: float) -> bytes:
        try:
            with self._timer.until(until):
                chunk: bytes = await self._body.readany()
                return chunk
        # The RuntimeError is aiohttp's for a connection that has closed meanwhile.
        except (*_FAILURES, RuntimeError) as error:
            if unread := _unread(self._body):
                return unread
            raise _failure(error) from None

    async def skip_rest(self, until: float) -> None:
        await read_to_end(self, until)

    async def close(self, *, was_interrupted: bool) -> None:
        self._timer.stop()
        if self._response:
            self._transport.responses.discard(self._response)
            self._response.release()  # this closes a connection with a part still due


async def _close_at_the_end(connector: _Connector) -> AsyncGenerator[None, None]:
    """asyncio closes a started generator when it is dropped, or when its loop ends."""
    try:
        yield
    finally:
        await connector.close()


def _settings(url: str) -> dict[str, Any]:
    """The arguments of `post` that depend only on the URL."""
    target = network.parsed_url(url)
    # Without `encoded`, yarl would turn "%3A" into ":", and so break a signature.
    settings: dict[str, Any] = {"url": yarl.URL(str(target), encoded=True)}
    if named := proxy_for(target):
        try:
            proxy = yarl.URL(named)
        except ValueError:
            proxy = yarl.URL()
        if proxy.scheme not in ("http", "https") or not proxy.host:
            error = network.invalid_proxy("http or https")
            error.add_note('A SOCKS proxy needs transport="httpx2".')
            raise error
        settings["proxy"] = proxy
    if named or target.scheme == "https":
        settings["ssl"] = network.tls_context()
    return settings


def _new_socket(address: Any) -> socket.socket:
    family, kind, protocol, *_ = address
    opened = socket.socket(family, kind, protocol)
    network.keep_alive(opened)
    return opened


def _unread(body: Any) -> bytes:
    """What came before a failure. aiohttp withholds it for as long as the error is set."""
    if not (error := body.exception()):
        return b""
    body.set_exception(None)
    try:
        unread: bytes = body.read_nowait()
        return unread
    finally:
        body.set_exception(error)


def _failure(error: Any) -> TransportFailure:
    if isinstance(error, aiohttp.ClientResponseError):
        # The whole text has a proxy's address, with its password.
        is_proxys = isinstance(error, aiohttp.ClientHttpProxyError)
        text = f"{error.status} {error.message}" if is_proxys else error.message
    elif isinstance(error, aiohttp.ServerDisconnectedError):
        text = ""  # the text has any headers that had come, with their cookies
    else:
        text = str(error)
    undecodable = aiohttp.http_exceptions.ContentEncodingError
    return TransportFailure(
        f"{type(error).__name__}: {text}".removesuffix(": "),
        retryable=not any(isinstance(each, undecodable) for each in causes(error)),
        timed_out=isinstance(error, TimeoutError),
    )
