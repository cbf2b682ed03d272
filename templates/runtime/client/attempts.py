"""A model of one provider, which attempts a turn until it succeeds or must give up."""

from __future__ import annotations

import contextlib
import dataclasses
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
from .fallback_options import refused_by_builder
from .jobs import NeedsAsync
from .model import Model
from .retries import RetryState, error_type, log
from .route_health import WentDown
from .tracing import model_attributes
from .turn import TurnOutput, TurnRequest, checked_deadline, layered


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
    headers: Mapping[str, str] = dataclasses.field(default_factory=dict)  # as received


class SingleModel(Model):
    """Builds requests and retries them. A subclass sends them, in `exchange`."""

    def __init__(
        self,
        name: str,
        provider: Provider,
        model: str,
        *,
        preset: str | None = None,
        base_url: str | None = None,
        headers: Mapping[str, str] | None = None,
        max_retries: int,
        on_exchange: Callable[[Exchange], object] | None,
        defaults: Mapping[str, Any],
    ) -> None:
        checked_deadline(defaults.get("deadline"))
        self.name = name
        self._provider = provider
        self._model = model
        self._preset = preset
        self._base_url = base_url
        self._headers = headers or {}
        self._max_retries = max_retries
        self._on_exchange = on_exchange
        self._defaults = defaults
        self._trace_attributes = model_attributes(provider, preset, model)
        # This is learnt from one refusal, so that later turns do not pay for another.
        self._needs_reasoning = False
        # So are the answers that it takes only as a tool, with other tools or without.
        self._answers_as_tool: set[tuple[str, bool]] = set()

    def slot(self, turn: TurnRequest) -> Any:
        """A `pools.Slot` for one attempt, or None if this model has no limit."""

    def exchange(
        self, turn: TurnRequest, retry: RetryState, record: Exchange, slot: Any
    ) -> TurnOutput:
        """Send `record.request` once, and set `record.status` and `record.headers`."""
        raise NotImplementedError

    async def take_turn(self, turn: TurnRequest) -> TurnOutput:
        retry = self._retry_state(turn)
        while True:
            if retry.delay:
                await turn.waits.sleep(retry.delay)
            if turn.totals.has_shown_output:
                turn.totals.has_shown_output = False
                yield TurnRestarted(turn.totals.notes[-1])
            # Requests are built only once there is room, so a long queue stays small.
            slot = self.slot(turn)
            try:
                if slot:
                    await slot.acquire(retry.ends_at)
                if retry.routing.should_move_on:
                    retry.routing.postponed = retry
                    raise WentDown("other turns have failed there", retryable=True)
                record = Exchange(
                    self.name, turn.totals.attempts + 1, self._build(turn, retry)
                )
                if turn.span:
                    model, facts = self._trace_attributes, self._provider.facts
                    turn.span.describe_attempt(model, facts, record.request, retry)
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
                if slot:
                    slot.release()
            await self._account(turn, retry, record)
            if record.error is None:
                assert record.reply
                self._needs_reasoning |= retry.fill_reasoning
                if retry.is_answer_field_refused:
                    self._answers_as_tool.add(_answer_key(turn, retry.options))
                yield record.reply
                return
            remedy = retry.revise(record.error, record.request)
            if remedy is None:
                raise record.error
            failed = record.attempt, self.name, error_type(record.error)
            log.warning("attempt %d on %s failed (%s); %s", *failed, remedy)
            cause = shorten(str(record.error), 300)
            turn.totals.notes.append(
                f"attempt {record.attempt} on {self.name}: {cause}; {remedy}"
            )
            # The request may be large and the wait long. The traceback refers to it too.
            record.error.__traceback__ = None
            del record

    def _retry_state(self, turn: TurnRequest) -> RetryState:
        if turn.routing and turn.routing.postponed:
            return turn.routing.postponed.resumed()
        options = layered(self._defaults, turn.options)
        if "stream" in options:
            raise RequestError("stream is no option: call stream() or stream_run()")
        for name in options.keys() & {"preset", "base_url", "model", "tools"}:
            raise RequestError(f"{name} is no option: connect() or the call sets it")
        if not turn.may_force and options.get("tool_choice") != "none":
            options.pop("tool_choice", None)
        if _answer_key(turn, options) in self._answers_as_tool:
            options.setdefault("output_as_tool", True)
        retry = RetryState(
            turn, options, self._provider, self._preset, self._max_retries
        )
        retry.fill_reasoning = self._needs_reasoning
        return retry

    def _build(self, turn: TurnRequest, retry: RetryState) -> Request:
        def build(options: Mapping[str, Any]) -> Request:
            return self._provider.build_request(
                self._model,
                retry.messages,
                turn.tools,
                stream=turn.is_streamed,
                preset=self._preset,
                base_url=self._base_url,
                headers=self._changed_headers(retry),
                replay_state=retry.replay_state,
                fill_reasoning=retry.fill_reasoning,
                **options,
            )

        try:
            return build(retry.options)
        except RequestError:
            if not retry.routing.is_fallback:
                raise
        for name, reason in refused_by_builder(build, retry.options).items():
            del retry.options[name]
            turn.totals.notes.append(f"left out {name} for {self.name}: {reason}")
        return build(retry.options)

    def _changed_headers(self, retry: RetryState) -> dict[str, str]:
        """The caller's values for the provider's own headers, such as its version.

        The others may hold keys, so they stay out of the request.
        """
        given = {**self._headers, **retry.headers}
        return {n: given[n] for n in self._provider.facts.headers if n in given}

    async def _account(
        self, turn: TurnRequest, retry: RetryState, record: Exchange
    ) -> None:
        """Add an attempt to the turn's totals, and report it to `on_exchange`."""
        turn.totals.attempts += 1
        if isinstance(record.error, ProviderError):
            record.error.headers = record.headers
        if reply := record.reply:
            reply.headers = record.headers
            reply.model, reply.latency = self.name, record.latency
            reply.notes[:0] = record.request.notes
            turn.totals.count(reply.usage)
            if retry.is_state_refused:
                reply.message["state_refused_by"] = record.request.context.origin
        if self._on_exchange:
            # The hook gets a copy, since the reply later takes the whole turn's totals.
            own = reply and dataclasses.replace(reply, notes=list(reply.notes))
            try:
                returned = self._on_exchange(dataclasses.replace(record, reply=own))
                await turn.waits.resolve(returned)
            except NeedsAsync:
                raise
            except Exception:  # a broken log must not cost a reply that was paid for
                logging.getLogger(__name__).exception("on_exchange failed")


def _answer_key(turn: TurnRequest, options: Mapping[str, Any]) -> tuple[str, bool]:
    return getattr(options.get("output"), "tool_name", ""), bool(turn.tools)
