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

from ..errors import ProviderError, ReplyError, RequestError
from ..problems import shorten
from ..provider import Provider, Request
from ..reply import Reply
from .ask import Ask, Progress, layered
from .model import Model
from .retries import Plan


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

    async def slot(self, ask: Ask) -> Any:
        """Wait for room to send. What it returns goes to `exchange`, then `release`."""

    def release(self, slot: Any) -> None:
        pass

    def exchange(self, ask: Ask, plan: Plan, record: Exchange, slot: Any) -> Progress:
        """Send `record.request` once, and set `record.status`."""
        raise NotImplementedError

    async def turn(self, ask: Ask) -> Progress:
        options = layered(self._defaults, ask.options)
        if not ask.may_force and options.get("tool_choice") != "none":
            options.pop("tool_choice", None)
        plan = Plan(ask, options, self._provider, self._preset, self._max_retries)
        while True:
            # Requests are built only once there is room, so a long queue stays small.
            slot = await self.slot(ask)
            try:
                record = Exchange(
                    self.name, ask.ledger.attempts + 1, self._build(ask, plan)
                )
                started = time.perf_counter()
                try:
                    async with contextlib.aclosing(
                        self.exchange(ask, plan, record, slot)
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
            self._account(ask, record)
            if record.error is None:
                assert record.reply
                yield record.reply
                return
            remedy = plan.revise(record.error, record.request)
            if remedy is None:
                raise record.error
            cause = shorten(str(record.error), 300)
            ask.ledger.notes.append(
                f"attempt {record.attempt} on {self.name}: {cause}; {remedy}"
            )
            del record
            if plan.delay:
                await ask.pace.sleep(plan.delay)

    def _build(self, ask: Ask, plan: Plan) -> Request:
        return self._provider.build_request(
            self._model,
            plan.messages,
            ask.tools,
            stream=ask.is_streamed,
            preset=self._preset,
            base_url=self._base_url,
            replay_state=plan.replay_state,
            **plan.options,
        )

    def _account(self, ask: Ask, record: Exchange) -> None:
        ask.ledger.attempts += 1
        if reply := record.reply:
            reply.model, reply.latency = self.name, record.latency
            reply.notes[:0] = record.request.notes
            ask.ledger.count(reply.usage)
        if self._on_exchange:
            # A copy, as the reply is yet to be given the totals of all attempts.
            own = reply and dataclasses.replace(reply, notes=list(reply.notes))
            try:
                self._on_exchange(dataclasses.replace(record, reply=own))
            except Exception:  # a broken log must not cost a reply that was paid for
                logging.getLogger(__name__).exception("on_exchange failed")
