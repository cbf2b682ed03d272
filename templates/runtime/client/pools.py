"""httpx2 clients, blocking and async, behind one interface."""

from __future__ import annotations

import contextlib
import functools
import sys
from collections.abc import AsyncGenerator
from typing import TYPE_CHECKING, Any

import httpx2

from ..errors import RequestError

if TYPE_CHECKING:
    import ssl

# httpx2 looks at every connection and every waiting request of a client whenever one
# starts or ends. So requests wait outside, and connections are spread over many clients.
_CONNECTIONS_PER_CLIENT = 4
_MOST_CONNECTIONS = 1000


def default_max_connections() -> int:
    """Few enough to leave file descriptors for other models and the program itself."""
    if sys.platform == "win32":
        return _MOST_CONNECTIONS
    import resource

    allowed = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
    return (
        _MOST_CONNECTIONS
        if allowed < 0
        else max(1, min(_MOST_CONNECTIONS, allowed // 4))
    )


@functools.cache
def _tls() -> ssl.SSLContext:
    return httpx2.create_ssl_context()


class Pool:
    """Blocking. A slot is the client to send with."""

    def __init__(
        self, size: int, given: httpx2.Client | httpx2.AsyncClient | None
    ) -> None:
        self._size = size
        self._given = given
        self.is_closed = False
        self._own: list[Any] = []
        self._free: list[Any] = []
        self._room: Any = self._semaphore()

    def _semaphore(self) -> object:
        import threading

        return threading.Semaphore(self._size)

    def _new_client(self, limits: httpx2.Limits) -> object:
        return httpx2.Client(verify=_tls(), limits=limits)

    async def _wait(self) -> None:
        self._room.acquire()

    async def acquire(self) -> Any:
        await self._wait()
        if self.is_closed:
            self._room.release()
            raise RequestError("the model was closed while this request waited")
        if self._given:
            return self._given
        with contextlib.suppress(IndexError):
            return self._free.pop()  # the last one used, whose connections are open
        try:
            size = _CONNECTIONS_PER_CLIENT
            client = self._new_client(
                httpx2.Limits(max_connections=size, max_keepalive_connections=size)
            )
        except BaseException:
            self._room.release()
            raise
        self._own.append(client)
        self._free += [client] * (size - 1)
        return client

    def release(self, client: Any) -> None:
        if client is not self._given:
            self._free.append(client)
        self._room.release()

    async def send(
        self, client: Any, request: httpx2.Request, auth: Any
    ) -> httpx2.Response:
        response: httpx2.Response = client.send(
            request, stream=True, auth=auth, follow_redirects=False
        )
        return response

    async def chunks(self, response: httpx2.Response) -> AsyncGenerator[bytes, None]:
        for chunk in response.iter_bytes():
            yield chunk

    async def end(self, response: httpx2.Response) -> None:
        response.close()

    async def close(self) -> None:
        self.is_closed = True
        for client in self._own:
            client.close()


class AsyncPool(Pool):
    """For one event loop."""

    def _semaphore(self) -> object:
        import asyncio

        return asyncio.Semaphore(self._size)

    def _new_client(self, limits: httpx2.Limits) -> object:
        return httpx2.AsyncClient(verify=_tls(), limits=limits)

    async def _wait(self) -> None:
        await self._room.acquire()

    async def send(
        self, client: Any, request: httpx2.Request, auth: Any
    ) -> httpx2.Response:
        response: httpx2.Response = await client.send(
            request, stream=True, auth=auth, follow_redirects=False
        )
        return response

    async def chunks(self, response: httpx2.Response) -> AsyncGenerator[bytes, None]:
        async for chunk in response.aiter_bytes():
            yield chunk

    async def end(self, response: httpx2.Response) -> None:
        await response.aclose()

    async def close(self) -> None:
        self.is_closed = True
        for client in self._own:
            await client.aclose()
