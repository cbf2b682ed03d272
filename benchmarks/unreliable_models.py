"""The two models of the flash sale. They look up an order, refund it, and answer."""

import asyncio
import json
import random
import re
from collections.abc import AsyncIterator
from decimal import Decimal
from typing import Any, NamedTuple

from .events import reply_events
from .replies import reply_with_call
from .server import Response

AMOUNT = Decimal("19.99")
BAD_CALL_RATE = 0.09
OUTAGE_RATE = 0.01  # of each: 429, 500 and a dropped connection
THINKING_SECONDS = 0.2
PIECE_LENGTH = 16  # characters of a streamed event
PIECE_SECONDS = 0.01
_ORDER = re.compile(rb"CN\d{9}")


class _Turn(NamedTuple):
    text: str  # the answer, or the arguments of a call of `tool`
    tool: str | None = None
    is_cut: bool = False


def answer_for(order: str) -> str:
    return f"Refunded {order}. The money will reach you within three days."


class UnreliableModels:
    """With `dies_after`, the DeepSeek one drops every connection after that many requests."""

    def __init__(self, dies_after: int | None) -> None:
        self._dies_after = dies_after
        self._requests = 0
        self._dice = random.Random(0)

    async def respond(self, request: bytes) -> Response:
        self._requests += 1
        provider = "anthropic" if b"input_schema" in request else "deepseek"
        is_streamed = b'"stream":true' in request
        await asyncio.sleep(THINKING_SECONDS)
        outage = int(self._dice.random() / OUTAGE_RATE)
        is_dropped = outage == 2
        if self._is_dead(provider) or (is_dropped and not is_streamed):
            raise ConnectionError
        if outage < 2:
            return (429, 500)[outage], b'{"error": "try again"}'
        turn = self._next_turn(request, is_streamed or provider == "deepseek")
        if is_streamed:
            return 200, self._stream(provider, turn, is_dropped)
        return 200, _whole_reply(provider, turn)

    def _is_dead(self, provider: str) -> bool:
        is_late = self._dies_after is not None and self._requests > self._dies_after
        return is_late and provider == "deepseek"

    def _next_turn(self, request: bytes, may_break_json: bool) -> _Turn:
        # The tools are left out, as a tool's description has an example.
        order = _ORDER.findall(request.partition(b'"tools":')[0])[-1].decode()
        if b"REFUNDED" in request:
            return _Turn(answer_for(order))
        if b"FOUND" not in request:
            return _Turn(
                json.dumps({"order_id": order, "carrier": "sf"}), "lookup_order"
            )
        is_bad = self._dice.random() < BAD_CALL_RATE
        arguments = {
            "order_id": order,
            "items": [{"sku": "tea", "quantity": 1}],
            "reason": "damaged",
            "note": "bad" if is_bad else "good",
            "amount": float(AMOUNT),
        }
        text, is_cut = json.dumps(arguments), False
        if is_bad:
            faults = [("19}", True), ("19.999}", False)]
            if may_break_json:
                faults += [("19", True), ("19,99}", False)]
            ending, is_cut = self._dice.choice(faults)
            text = text.replace("19.99}", ending)
        return _Turn(text, "process_refund", is_cut)

    async def _stream(
        self, provider: str, turn: _Turn, is_dropped: bool
    ) -> AsyncIterator[bytes]:
        starts = range(0, len(turn.text), PIECE_LENGTH)
        pieces = [turn.text[start : start + PIECE_LENGTH] for start in starts]
        events = reply_events(provider, pieces, turn.tool, turn.is_cut)
        dropped_at = self._dice.randrange(len(events)) if is_dropped else None
        for position, event in enumerate(events):
            await asyncio.sleep(PIECE_SECONDS)
            if position == dropped_at or self._is_dead(provider):
                raise ConnectionError
            yield event


def _whole_reply(provider: str, turn: _Turn) -> bytes:
    is_chat = provider == "deepseek"
    reply: Any = json.loads(reply_with_call(provider, turn.tool or "", {}))
    if is_chat:
        (choice,) = reply["choices"]
        choice["message"]["tool_calls"][0]["function"]["arguments"] = turn.text
        if turn.is_cut:
            choice["finish_reason"] = "length"
        if not turn.tool:
            choice.update(finish_reason="stop", message={"content": turn.text})
    elif turn.tool:
        reply["content"][0]["input"] = json.loads(turn.text)
        reply["stop_reason"] = "max_tokens" if turn.is_cut else "tool_use"
    else:
        reply.update(
            stop_reason="end_turn", content=[{"type": "text", "text": turn.text}]
        )
    return json.dumps(reply).encode()
