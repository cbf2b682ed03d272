"""The client's CPU time for a streamed run: two calls, and then a typed answer.

50 runs go on at once on loopback, in the Chat format and on aiohttp. Each turn comes
as events of four characters, 20 ms apart.
"""

import asyncio
import json
from collections.abc import Iterator
from decimal import Decimal
from importlib import import_module
from typing import Any, Literal

from generated import Message, Model, connect, handle
from generated.tools import LookupOrder, ProcessRefund, Ticket

from .events import reply_events
from .measure import AsyncWork, Row, race_at_once, rows
from .peers import sdk_client
from .server import PacedStreams, Response, serving

RUNS = 50
_MODEL = "gpt-4o"  # by this name, both sides ask for the answer in the API's own field
_QUESTION = "CN123456789 came broken. Refund it."
_ORDER = {"order_id": "CN123456789"}
_ITEMS = [{"sku": "TEAPOT-1", "quantity": 1}]
_SUMMARY = "The teapot of order CN123456789 came broken, and was refunded in full."
_TURNS: list[tuple[str | None, object]] = [
    ("lookup_order", {**_ORDER, "carrier": "sf"}),
    ("process_refund", {**_ORDER, "items": _ITEMS, "amount": 9.5, "reason": "damaged"}),
    (None, {"summary": _SUMMARY, "category": "refund", "resolved": True}),
]


def run() -> Iterator[Row]:
    with serving(_next_turn) as url:
        times = asyncio.run(_race(url))
    work = "A streamed run of three turns, with a typed answer"
    yield from rows(work, times, {"pydantic-ai's agent": 5})


async def _next_turn(request: bytes) -> Response:
    step = sum(each["role"] == "tool" for each in json.loads(request)["messages"])
    tool, data = _TURNS[step]
    text = json.dumps(data)
    pieces = [text[start : start + 4] for start in range(0, len(text), 4)]
    return await PacedStreams(reply_events("openai_chat", pieces, tool), b"", 0)(b"")


async def _race(url: str) -> dict[str, float]:
    llm = connect(
        f"openai_chat:{_MODEL}", base_url=url, api_key="none", transport="aiohttp"
    )
    async with llm, sdk_client("openai_chat", url, "aiohttp") as client:
        works = {"ours": _ours(llm), "pydantic-ai's agent": _theirs(client)}
        return await race_at_once(works, RUNS, rounds=3)


def _ours(llm: Model) -> AsyncWork:
    async def settle(args: LookupOrder | ProcessRefund) -> str:
        return "Done."

    handlers = [handle(LookupOrder, settle), handle(ProcessRefund, settle)]

    async def work() -> None:
        messages: list[Message] = [{"role": "user", "content": _QUESTION}]
        async with llm.astream_run(messages, handlers, output=Ticket) as events:
            async for _ in events:
                pass
            reply = await events.finish()
        assert (reply.output.summary, reply.attempts) == (_SUMMARY, len(_TURNS))

    return work


def _theirs(client: Any) -> AsyncWork:
    """Its tools and its answer have the same types as ours, but fewer constraints."""

    async def lookup_order(order_id: str, carrier: Literal["sf", "ems"]) -> str:
        return "Done."

    async def process_refund(
        order_id: str, items: list[dict[str, str | int]], amount: Decimal, reason: str
    ) -> str:
        return "Done."

    library = import_module("pydantic_ai")
    provider = import_module("pydantic_ai.providers.openai").OpenAIProvider(
        openai_client=client
    )
    models = import_module("pydantic_ai.models.openai")
    ticket = import_module("pydantic").create_model(
        "Ticket", summary=str, category=str, resolved=bool
    )
    agent = library.Agent(
        models.OpenAIChatModel(_MODEL, provider=provider),
        tools=[lookup_order, process_refund],
        output_type=library.NativeOutput(ticket),
    )

    async def work() -> None:
        async with agent.run_stream_events(_QUESTION) as events:
            async for event in events:
                last = event
        assert (last.result.output.summary, last.result.usage.requests) == (
            _SUMMARY,
            len(_TURNS),
        )

    return work
