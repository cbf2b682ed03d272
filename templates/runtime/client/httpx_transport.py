"""The transport on httpx2, blocking and async."""

from __future__ import annotations

import contextlib
import functools
import inspect
import math
import socket
import time
from collections.abc import AsyncIterator, Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

import httpx2

from ..errors import RequestError
from ..lazy import import_late
from . import network
from .transport import OutOfTime, Post, TransportFailure, read_to_end
from .watchdog import WATCHDOG, Alarm

T = TypeVar("T")
_NEVER_RETRIED = (
    httpx2.UnsupportedProtocol,
    httpx2.LocalProtocolError,
    httpx2.DecodingError,
)


@dataclass
class _Client:
    http: Any  # an httpx2.Client or AsyncClient
    socket: socket.socket | None = None  # of the connection that it opened last


class HttpxTransport:
    """Sends through the caller's client, or else through one client per connection.

    A shared client would look at all its connections whenever a request starts or ends,
    and would not tell which socket a request is waiting on.
    """

    def __init__(
        self,
        is_async: bool,
        given: httpx2.Client | httpx2.AsyncClient | None,
        auth: Any,
        timeout: float | None,
    ) -> None:
        self._kind = httpx2.AsyncClient if is_async else httpx2.Client
        if given and isinstance(given, httpx2.AsyncClient) != is_async:
            wanted = "AsyncClient" if is_async else "Client"
            raise RequestError(f"this call needs an httpx2.{wanted} as http_client")
        if is_async:
            _import_for_async_calls()
        self._is_async = is_async
        self.given = given
        self.auth = auth or httpx2.USE_CLIENT_DEFAULT
        if callable(auth) and not isinstance(auth, httpx2.Auth):
            self.auth = functools.partial(_signed_by, auth)
        self.seconds = seconds = timeout or network.DEFAULT_TIMEOUT
        self.timeout = httpx2.Timeout(
            seconds, connect=min(seconds, network.CONNECT_TIMEOUT)
        )
        if is_async and not given:  # a WaitTimer notices silence at less cost
            self.timeout.read = None
        # The caller's client keeps its timeouts, unless they are httpx2's default.
        if given and not timeout and given.timeout != httpx2.Timeout(5.0):
            self.timeout = given.timeout
        self._open: set[Any] = set()
        self._idle: list[_Client] = []

    def post(self, url: str, headers: Mapping[str, str], content: bytes) -> Post:
        target = network.parsed_url(url)
        if self.given:
            request = self.given.build_request(
                "POST", target, content=content, headers=headers, timeout=self.timeout
            )
        else:
            request = httpx2.Request(
                "POST",
                target,
                content=content,
                headers={**network.OWN_HEADERS, **headers},
                extensions={"timeout": self.timeout.as_dict()},
            )
        return (_AsyncPost if self._is_async else _BlockingPost)(self, request)

    def borrow(self) -> _Client:
        if self.given:
            return _Client(self.given)
        with contextlib.suppress(IndexError):
            return self._idle.pop()  # the last one used is the likeliest to be open
        context = network.tls_context()
        try:
            http = self._kind(verify=context)
        except ImportError:
            raise RequestError(
                "the environment names a SOCKS proxy (see ALL_PROXY and HTTPS_PROXY), "
                "which needs an extra: pip install 'httpx2[socks]'"
            ) from None
        except (ValueError, httpx2.InvalidURL):
            raise network.invalid_proxy("http, https, socks5 or socks5h") from None
        self._open.add(http)
        return _Client(http)

    async def take_back(self, client: _Client, was_interrupted: bool) -> None:
        if self.given:
            return
        if was_interrupted:  # httpx2 may have been stopped halfway through a change
            await self._close_client(client.http)
        else:
            self._idle.append(client)

    async def close(self) -> None:
        for http in list(self._open):
            await self._close_client(http)

    async def _close_client(self, http: Any) -> None:
        self._open.discard(http)
        if self._is_async:
            await http.aclose()
        else:
            http.close()


class _HttpxPost:
    """What blocking and async requests share."""

    def __init__(self, transport: HttpxTransport, request: httpx2.Request) -> None:
        self._transport = transport
        self._request = request
        self._client: _Client | None = None
        self._response: httpx2.Response | None = None

    @property
    def sent_headers(self) -> Mapping[str, str]:
        return (self._response.request if self._response else self._request).headers

    def _start(self, client: _Client) -> Any:
        """The response, or for an async client a coroutine that gives it."""
        auth = self._transport.auth
        return client.http.send(
            self._request, stream=True, auth=auth, follow_redirects=False
        )

    def _new_socket(self, event: str, info: Mapping[str, Any]) -> Any:
        """The socket that this event of httpx2's `trace` extension announces, if any.

        Keepalive is turned on here, because httpx2 takes socket options only with a
        transport of one's own, and then ignores the environment's proxies.
        """
        if not event.endswith((".connect_tcp.complete", ".start_tls.complete")):
            return None
        opened = info["return_value"].get_extra_info("socket")
        if opened and not self._transport.given:
            network.keep_alive(opened)
        return opened


class _BlockingPost(_HttpxPost):
    def __init__(self, transport: HttpxTransport, request: httpx2.Request) -> None:
        super().__init__(transport, request)
        self._alarm = Alarm()
        self._chunks: Iterator[bytes] = iter(())

    async def send(self, until: float) -> tuple[int, Mapping[str, str]]:
        self._client = client = self._transport.borrow()
        self._alarm.socket = client.socket
        WATCHDOG.watch(self._alarm)
        # Until there is a socket to shut down, only these timeouts can end a wait.
        left, extensions = until - time.monotonic(), self._request.extensions
        if left < math.inf:
            limits = extensions["timeout"].items()
            extensions["timeout"] = {k: min(v or left, left) for k, v in limits}
        extensions["trace"] = self._trace
        self._response = response = self._wait(until, lambda: self._start(client))
        if stream := response.extensions.get("network_stream"):
            is_shared = response.http_version == "HTTP/2"
            self._alarm.socket = None if is_shared else stream.get_extra_info("socket")
        self._chunks = response.iter_bytes()
        return response.status_code, response.headers

    def _trace(self, event: str, info: Mapping[str, Any]) -> None:
        if self._client and (opened := self._new_socket(event, info)):
            self._alarm.socket = self._client.socket = opened
        elif event.startswith("http2."):  # other requests share that socket
            self._alarm.socket = None

    async def read(self, until: float) -> bytes:
        chunk = self._wait(until, lambda: next(self._chunks, b""))
        if not chunk and self._alarm.has_rung:  # a shutdown can look like the end
            raise OutOfTime
        return chunk

    async def skip_rest(self, until: float) -> None:
        # Without a socket to shut down, this wait could not be kept short.
        if self._alarm.socket:
            await read_to_end(self, until)

    def _wait(self, until: float, step: Callable[[], T]) -> T:
        if time.monotonic() >= until:
            raise OutOfTime
        self._alarm.at = until
        try:
            return step()
        except httpx2.RequestError as error:
            raise OutOfTime if time.monotonic() >= until else _failure(error) from None
        finally:
            self._alarm.at = math.inf

    async def close(self, *, was_interrupted: bool) -> None:
        WATCHDOG.forget(self._alarm)
        if self._response:
            self._response.close()
        if self._client:
            await self._transport.take_back(self._client, was_interrupted)
        self._request.extensions.pop("trace", None)  # it makes a reference cycle


class _AsyncPost(_HttpxPost):
    _chunks: AsyncIterator[bytes]

    def __init__(self, transport: HttpxTransport, request: httpx2.Request) -> None:
        from .wait_timer import WaitTimer  # blocking programs need not import asyncio

        super().__init__(transport, request)
        self._timer = WaitTimer(math.inf if transport.given else transport.seconds)

    async def send(self, until: float) -> tuple[int, Mapping[str, str]]:
        self._client = client = self._transport.borrow()
        if not self._transport.given:
            self._request.extensions["trace"] = self._trace
        try:
            with self._timer.until(until):
                response = self._response = await self._start(client)
        except httpx2.RequestError as error:
            raise _failure(error) from None
        self._chunks = response.aiter_bytes()
        return response.status_code, response.headers

    async def _trace(self, event: str, info: Mapping[str, Any]) -> None:
        self._new_socket(event, info)

    async def read(self, until: float) -> bytes:
        try:
            with self._timer.until(until):
                return await anext(self._chunks, b"")
        except httpx2.RequestError as error:
            raise _failure(error) from None

    async def skip_rest(self, until: float) -> None:
        await read_to_end(self, until)

    async def close(self, *, was_interrupted: bool) -> None:
        self._timer.stop()
        if self._response:
            await self._response.aclose()
        if self._client:
            await self._transport.take_back(self._client, was_interrupted)
        self._request.extensions.pop("trace", None)  # it makes a reference cycle


def _import_for_async_calls() -> None:
    """anyio, on which httpx2 runs, imports each of its parts on first use."""
    import_late(".wait_timer", __package__)
    import_late("anyio").Event()  # this loads all of its support for asyncio


def _signed_by(auth: Callable[[Any], Any], request: httpx2.Request) -> httpx2.Request:
    if not isinstance(signed := auth(request), httpx2.Request):
        if inspect.iscoroutine(signed):
            signed.close()
        kind = type(signed).__name__
        raise RequestError(f"auth must return the request, not {kind}")
    return signed


def _failure(error: httpx2.RequestError) -> TransportFailure:
    return TransportFailure(
        f"{type(error).__name__}: {error}".removesuffix(": "),
        retryable=not isinstance(error, _NEVER_RETRIED),
        timed_out=isinstance(error, httpx2.TimeoutException),
    )
