"""A model behind an HTTP API."""

from __future__ import annotations

import contextlib
import os
import time
from collections.abc import Callable
from typing import Any

from ..conversation.reply import Reply
from ..lazy import IMPORT_LOCK
from ..provider import Request
from ..response.errors import ProviderError, ReplyError
from ..response.stream import MAX_STREAM_BYTES, BaseStream
from .address import Address
from .arriving import ArrivingEvents, EventsWithMore
from .attempts import Exchange, SingleModel
from .credentials import Credentials
from .headers import ResponseHeaders
from .pools import Pool, Slot, default_max_connections
from .redaction import Redactor, secrets_in
from .retries import RetryState
from .tracing import server_attributes
from .transport import OutOfTime, Post, Transport, TransportFailure
from .turn import TurnOutput, TurnRequest
from .waiting import finish_now

# Seconds to wait for a response to end after its last event, to reuse its connection.
REUSE_WAIT = 0.15


class Connection(SingleModel):
    """Made by `connect`. `new_transport` is told whether it is for async calls."""

    def __init__(
        self,
        *arguments: Any,
        address: Address,
        credentials: Credentials,
        new_transport: Callable[[bool], Transport],
        max_connections: int | None,
        **settings: Any,
    ) -> None:
        super().__init__(*arguments, base_url=address.custom_url, **settings)
        self.address = address
        self.credentials = credentials
        server = server_attributes(address.url(""))
        self._trace_attributes = {**self._trace_attributes, **server}
        self._new_transport = new_transport
        self._size = max_connections or default_max_connections()
        self._pools: dict[Any, Pool] = {}  # by event loop; None is for blocking calls
        self._process = os.getpid()

    def close(self) -> None:
        if pool := self._own_pools().pop(None, None):
            finish_now(pool.close())

    async def aclose(self) -> None:
        import asyncio

        self.close()
        if pool := self._own_pools().pop(asyncio.get_running_loop(), None):
            await pool.close()

    def _own_pools(self) -> dict[Any, Pool]:
        if self._process != os.getpid():
            # After a fork, a shared socket would deliver one process's reply to another.
            self._pools, self._process = {}, os.getpid()
        return self._pools

    def slot(self, turn: TurnRequest) -> Slot:
        pools, loop, is_async = self._own_pools(), None, turn.waits.is_async
        if is_async:
            import asyncio

            loop = asyncio.get_running_loop()
        if not (pool := pools.get(loop)):
            for ended in [each for each in list(pools) if each and each.is_closed()]:
                pools.pop(ended, None)
            with IMPORT_LOCK:  # a new transport imports what its requests will need
                new = Pool(self._new_transport(is_async), self._size, is_async)
            pool = pools.setdefault(loop, new)
        return Slot(pool, turn.is_streamed)

    async def exchange(
        self, turn: TurnRequest, retry: RetryState, record: Exchange, slot: Slot
    ) -> TurnOutput:
        request = record.request
        post = await self._post(request, turn, retry, slot)
        failure: ProviderError | ReplyError
        was_interrupted = False
        try:
            record.status, headers = await post.send(retry.ends_at)
            record.headers = ResponseHeaders.of(
                headers, post.sent_headers, self.credentials.secrets
            )
            if turn.is_streamed and record.status < 300:
                async with contextlib.aclosing(
                    self._streamed(request, post, turn, retry.ends_at, slot)
                ) as steps:
                    async for step in steps:
                        yield step
            else:
                yield request.parse(
                    await _whole_body(post, retry.ends_at), record.status, headers
                )
            return
        except (OutOfTime, TransportFailure) as error:
            failure = self._no_answer(error, slot)
        except (ProviderError, ReplyError) as error:
            failure = error
        except BaseException:
            was_interrupted = True
            raise
        finally:
            await post.close(was_interrupted=was_interrupted)
            slot.release()  # the caller does too, so one interrupt cannot skip both
        headers = {}  # they may repeat a key, and tracebacks can show variables
        Redactor(*self.credentials.secrets, *secrets_in(post.sent_headers)).clean(
            failure
        )
        if isinstance(failure, ProviderError):
            failure.args = (f"{failure}{self._hint(failure.status or 0)}",)
        # It is raised out here so that it has no context, which could show a key.
        raise failure

    async def _post(
        self, request: Request, turn: TurnRequest, retry: RetryState, slot: Slot
    ) -> Post:
        with contextlib.suppress(OutOfTime):
            return slot.pool.transport.post(
                *await self.credentials.authorize(
                    request, retry.headers, turn.waits, retry.ends_at
                ),
                request.content,
            )
        message = "the deadline passed while the request waited for its credentials"
        raise ProviderError(message, retryable=True, timed_out=True)

    async def _streamed(
        self,
        request: Request,
        post: Post,
        turn: TurnRequest,
        ends_at: float,
        slot: Slot,
    ) -> TurnOutput:
        stream = request.stream()
        arriving = ArrivingEvents(post, stream, slot, ends_at)
        while events := await arriving.read():
            yield EventsWithMore(events, arriving)
        try:
            arriving.raise_error()
        except (OutOfTime, TransportFailure) as error:
            # Once output was shown, a lost connection is reported as a cut stream.
            is_cut = turn.is_committed and isinstance(error, TransportFailure)
            if not (stream.is_complete or is_cut):
                failure = self._no_answer(error, slot)
                failure.reply = _partial_reply(stream)
                raise failure from None
        if stream.has_ended and not stream.error:
            await post.skip_rest(min(ends_at, time.monotonic() + REUSE_WAIT))
        reply = _finish(stream, turn)
        if stream.last_events:
            slot.is_with_reader = True
            yield stream.last_events
            slot.is_with_reader = False
        yield reply

    def _no_answer(
        self, error: OutOfTime | TransportFailure, slot: Slot
    ) -> ProviderError:
        host, is_open = self.address.host, not slot.pool.is_closed
        if isinstance(error, OutOfTime):
            message = f"the deadline passed before {host} had finished its answer"
            return ProviderError(message, retryable=is_open, timed_out=True)
        return ProviderError(
            f"no answer from {host} ({error})",
            retryable=is_open and error.retryable,
            timed_out=error.timed_out,
        )

    def _hint(self, status: int) -> str:
        if status == 401 and self.credentials.has_key:
            return " (If the key is right, a proxy may strip the Authorization header: pass second_key_header= to connect.)"
        if status == 401:
            return " (No key was sent. With base_url=, only api_key= is.)"
        if 300 <= status < 400:
            return " (Redirects are not followed: set base_url= to the final address.)"
        return ""


async def _whole_body(post: Post, until: float) -> bytearray:
    body = bytearray()
    while chunk := await post.read(until):
        body += chunk
        if len(body) > MAX_STREAM_BYTES:
            raise ProviderError(f"the response is longer than {MAX_STREAM_BYTES} bytes")
    return body


def _partial_reply(stream: BaseStream) -> Reply | None:
    try:
        return stream.finish()
    except (ProviderError, ReplyError) as error:
        return error.reply


def _finish(stream: BaseStream, turn: TurnRequest) -> Reply:
    """A cut stream becomes a retryable error, unless asking again would lose output."""
    try:
        return stream.finish()
    except ReplyError as error:
        has_calls = error.reply.wants_tool and not turn.may_restart
        if stream.is_complete or turn.is_committed or has_calls:
            raise
        failure = ProviderError("the stream ended before the turn did", retryable=True)
        failure.reply = error.reply
        raise failure from None
