"""A model behind an HTTP API."""

from __future__ import annotations

import contextlib
import os
from collections.abc import AsyncGenerator
from typing import Any

import httpx2

from ..conversation.reply import Reply
from ..errors import RequestError
from ..provider import Request
from ..response.errors import ProviderError, ReplyError
from ..response.stream import MAX_STREAM_BYTES
from .address import Address
from .attempts import Exchange, SingleModel
from .pools import AsyncPool, Pool, default_max_connections
from .retries import RetryState
from .turn import TurnOutput, TurnRequest
from .waiting import finish_now

DEFAULT_TIMEOUT = 600.0  # of silence: a model may think for minutes
_CONNECT_TIMEOUT = 10.0
_NEVER_RETRIED = (
    httpx2.UnsupportedProtocol,
    httpx2.LocalProtocolError,
    httpx2.DecodingError,
)


class Connection(SingleModel):
    """Made by `connect`."""

    def __init__(
        self,
        *arguments: Any,
        address: Address,
        http_client: httpx2.Client | httpx2.AsyncClient | None,
        auth: Any,
        timeout: float | None,
        max_connections: int | None,
        **settings: Any,
    ) -> None:
        super().__init__(*arguments, base_url=address.custom_url, **settings)
        self.address = address
        self._given = http_client
        self._auth = auth or httpx2.USE_CLIENT_DEFAULT
        seconds = timeout or DEFAULT_TIMEOUT
        self._timeout = httpx2.Timeout(seconds, connect=min(seconds, _CONNECT_TIMEOUT))
        # A client of the caller's keeps its timeouts, unless they are httpx2's five seconds.
        if http_client and not timeout and http_client.timeout != httpx2.Timeout(5.0):
            self._timeout = http_client.timeout
        self._size = max_connections or default_max_connections()
        self._headers = httpx2.Headers(
            {
                "accept-encoding": "gzip",
                "user-agent": "toolcall-codegen",
                **self._provider.facts.headers,
                **address.headers,
            }
        )
        self._urls: dict[str, httpx2.URL] = {}
        self._pools: dict[Any, Pool] = {}  # by event loop; None is for blocking calls
        self._process = os.getpid()

    def close(self) -> None:
        if pool := self._pools.pop(None, None):
            finish_now(pool.close())

    async def aclose(self) -> None:
        import asyncio

        self.close()
        if pool := self._pools.pop(asyncio.get_running_loop(), None):
            await pool.close()

    async def slot(self, turn: TurnRequest) -> tuple[Pool, Any]:
        if self._process != os.getpid():
            # After a fork, a shared socket would deliver one process's reply to another.
            self._pools, self._process = {}, os.getpid()
        loop = None
        if turn.waits.is_async:
            import asyncio

            loop = asyncio.get_running_loop()
        pool = self._pools.get(loop) or self._new_pool(loop)
        return pool, await pool.acquire()

    def _new_pool(self, loop: Any) -> Pool:
        if self._given and isinstance(self._given, httpx2.AsyncClient) != bool(loop):
            wanted = "AsyncClient" if loop else "Client"
            raise RequestError(f"this call needs an httpx2.{wanted} as http_client")
        for ended in [each for each in list(self._pools) if each and each.is_closed()]:
            self._pools.pop(ended, None)
        return self._pools.setdefault(
            loop, (AsyncPool if loop else Pool)(self._size, self._given)
        )

    def release(self, slot: tuple[Pool, Any]) -> None:
        pool, client = slot
        pool.release(client)

    async def exchange(
        self,
        turn: TurnRequest,
        retry: RetryState,
        record: Exchange,
        slot: tuple[Pool, Any],
    ) -> TurnOutput:
        pool, client = slot
        request = record.request
        try:
            response = await pool.send(client, self._http_request(request), self._auth)
            try:
                record.status = status = response.status_code
                async with contextlib.aclosing(pool.chunks(response)) as chunks:
                    if turn.is_streamed and status < 300:
                        async with contextlib.aclosing(
                            _streamed(request, chunks, turn)
                        ) as steps:
                            async for step in steps:
                                yield step
                    else:
                        body = await _whole(chunks)
                        yield self._parse(request, body, response)
                return
            finally:
                await pool.end(response)
        except httpx2.RequestError as error:
            cause = f"{type(error).__name__}: {error}".removesuffix(": ")
            message = f"no answer from {self.address.host} ({cause})"
            is_final = pool.is_closed or isinstance(error, _NEVER_RETRIED)
            timed_out = isinstance(error, httpx2.TimeoutException)
            failure = ProviderError(
                message, retryable=not is_final, timed_out=timed_out
            )
        except ProviderError as error:
            failure = error
        # Raised out here, with no link to an exception that holds the request's headers.
        raise self._for_caller(failure)

    def _parse(self, request: Request, body: bytes, response: httpx2.Response) -> Reply:
        try:
            return request.parse(body, response.status_code, response.headers)
        except ProviderError:
            # Again with keys hidden, before a message is cut short in the middle of one.
            text = body.decode(errors="replace")
            if (safe := self.address.redact(text)) != text:
                request.parse(safe, response.status_code, response.headers)
            raise

    def _http_request(self, request: Request) -> httpx2.Request:
        url = self._urls.get(request.path)
        if url is None:
            try:
                url = self._urls[request.path] = httpx2.URL(
                    self.address.url(request.path)
                )
            except httpx2.InvalidURL:
                raise RequestError("the base URL is not valid") from None
        if self._given:
            headers = {**request.headers, **self.address.headers}
            return self._given.build_request(
                "POST",
                url,
                content=request.content,
                headers=headers,
                timeout=self._timeout,
            )
        extensions = {"timeout": self._timeout.as_dict()}
        return httpx2.Request(
            "POST",
            url,
            content=request.content,
            headers=self._headers,
            extensions=extensions,
        )

    def _for_caller(self, error: ProviderError) -> ProviderError:
        redact, hint = self.address.redact, ""
        if error.status == 401 and self.address.has_key:
            hint = " (If the key is right, a proxy may strip the Authorization header: pass second_key_header= to connect.)"
        elif error.status == 401:
            hint = " (No key was sent. With base_url=, only api_key= is.)"
        elif 300 <= (error.status or 0) < 400:
            hint = " (Redirects are not followed: set base_url= to the final address.)"
        safe = ProviderError(
            redact(error.message),
            status=error.status,
            retryable=error.retryable,
            body=redact(error.body),
            retry_after=error.retry_after,
            timed_out=error.timed_out,
        )
        safe.args, safe.reply = (f"{safe}{hint}",), error.reply
        if safe.reply:
            safe.reply.raw = redact(safe.reply.raw)
        return safe


async def _whole(chunks: AsyncGenerator[bytes, None]) -> Any:
    body = bytearray()
    async for chunk in chunks:
        body += chunk
        if len(body) > MAX_STREAM_BYTES:
            raise ProviderError(f"the response is longer than {MAX_STREAM_BYTES} bytes")
    return body


async def _streamed(
    request: Request, chunks: AsyncGenerator[bytes, None], turn: TurnRequest
) -> TurnOutput:
    stream = request.stream()
    try:
        async for chunk in chunks:
            if events := stream.feed(chunk):
                yield events
            if stream.error:
                break
    except httpx2.TransportError:
        # Once there is output, a lost connection is a cut stream, which keeps it.
        if not turn.is_committed:
            raise
    try:
        reply = stream.finish()
    except ReplyError as error:
        has_calls = error.reply.wants_tool and not turn.may_restart
        if stream.is_complete or turn.is_committed or has_calls:
            raise
        failure = ProviderError("the stream ended before the turn did", retryable=True)
        failure.reply = error.reply
        raise failure from None
    yield reply
