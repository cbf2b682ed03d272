"""One provider's model: attempts, until one succeeds or no remedy is left."""

from __future__ import annotations

import contextlib
import dataclasses
import inspect
import logging
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from ..conversation.events import TurnRestarted
from ..conversation.reply import Reply
from ..errors import RequestError, shorten
from ..provider import Provider, Request
from ..response.errors import ProviderError, ReplyError
from .model import Model
from .retries import RetryState
from .turn import TurnOutput, TurnRequest, layered


@dataclass
class Exchange:
    """One attempt, for logs and metrics. It holds no credentials."""

    model: str
    attempt: int  # from 1, within its turn
    request: Request
    status: int | None = None
    reply: Reply | None = None  # also beside an error, with whatever did arrive
    error: ProviderError | ReplyError | None = None
    latency: float = 0.0  # seconds


class SingleModel(Model):
    def __init__(
        self,
        name: str,
        provider: Provider,
        model: str,
        *,
        preset: str | None = None,
        base_url: str | None = None,
        max_retries: int,
        on_exchange: Callable[[Exchange], object] | None,
        defaults: Mapping[str, Any],
    ) -> None:
        if inspect.iscoroutinefunction(on_exchange):
            raise RequestError("on_exchange is not awaited, so it must not be async")
        self.name = name
        self._provider = provider
        self._model = model
        self._preset = preset
        self._base_url = base_url
        self._max_retries = max_retries
        self._on_exchange = on_exchange
        self._defaults = defaults

    async def slot(self, turn: TurnRequest) -> Any:
        """Wait for room to send. What it returns goes to `exchange`, then `release`."""

    def release(self, slot: Any) -> None:
        pass

    def exchange(
        self, turn: TurnRequest, retry: RetryState, record: Exchange, slot: Any
    ) -> TurnOutput:
        """Send `record.request` once, and set `record.status`."""
        raise NotImplementedError

    async def take_turn(self, turn: TurnRequest) -> TurnOutput:
        options = layered(self._defaults, turn.options)
        if not turn.may_force and options.get("tool_choice") != "none":
            options.pop("tool_choice", None)
        retry = RetryState(
            turn, options, self._provider, self._preset, self._max_retries
        )
        while True:
            if turn.totals.has_shown_output:
                turn.totals.has_shown_output = False
                yield TurnRestarted(turn.totals.notes[-1])
            # Requests are built only once there is room, so a long queue stays small.
            slot = await self.slot(turn)
            try:
                record = Exchange(
                    self.name, turn.totals.attempts + 1, self._build(turn, retry)
                )
                started = time.perf_counter()
                try:
                    async with contextlib.aclosing(
                        self.exchange(turn, retry, record, slot)
                    ) as steps:
                        async for step in steps:
                            if isinstance(step, Reply):
                                record.reply = step
                            else:
                                yield step
                except (ProviderError, ReplyError) as error:
                    record.error, record.reply = error, error.reply
                record.latency = time.perf_counter() - started
            finally:
                self.release(slot)
            self._account(turn, record)
            if record.error is None:
                assert record.reply
                yield record.reply
                return
            remedy = retry.revise(record.error, record.request)
            if remedy is None:
                raise record.error
            cause = shorten(str(record.error), 300)
            turn.totals.notes.append(
                f"attempt {record.attempt} on {self.name}: {cause}; {remedy}"
            )
            del record
            if retry.delay:
                await turn.waits.sleep(retry.delay)

    def _build(self, turn: TurnRequest, retry: RetryState) -> Request:
        return self._provider.build_request(
            self._model,
            retry.messages,
            turn.tools,
            stream=turn.is_streamed,
            preset=self._preset,
            base_url=self._base_url,
            replay_state=retry.replay_state,
            **retry.options,
        )

    def _account(self, turn: TurnRequest, record: Exchange) -> None:
        turn.totals.attempts += 1
        if reply := record.reply:
            reply.model, reply.latency = self.name, record.latency
            reply.notes[:0] = record.request.notes
            turn.totals.count(reply.usage)
        if self._on_exchange:
            # A copy, as the reply is yet to be given the totals of all attempts.
            own = reply and dataclasses.replace(reply, notes=list(reply.notes))
            try:
                self._on_exchange(dataclasses.replace(record, reply=own))
            except Exception:  # a broken log must not cost a reply that was paid for
                logging.getLogger(__name__).exception("on_exchange failed")
