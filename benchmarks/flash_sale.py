"""`python -m benchmarks.flash_sale`: 18,000 shoppers at once, on two unreliable models.

Each looks up an order, gets a refund and reads an answer. Exits 1 if a promise is broken.
"""

import asyncio
import itertools
import json
import multiprocessing
import random
import re
import resource
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from decimal import Decimal
from typing import Any, NamedTuple

import click

from generated import (
    Error,
    Exchange,
    Handler,
    Message,
    Route,
    Router,
    ToolCall,
    connect,
    handle,
)
from generated.tools import LookupOrder, ProcessRefund

from .replies import reply_with_call
from .server import serving

BAD_CALL_RATE = 0.09
OUTAGE_RATE = 0.01  # of each: 429, 500 and a dropped connection
THINKING_SECONDS = 0.2
AMOUNT = Decimal("19.99")
_ORDER = re.compile(rb"CN\d{9}")
_dice = random.Random(0)
_serial = itertools.count()


async def respond(request: bytes) -> tuple[int, bytes] | None:
    await asyncio.sleep(THINKING_SECONDS)
    outage = int(_dice.random() / OUTAGE_RATE)
    if outage < 3:
        return ((429, b'{"error": "slow down"}'), (500, b'{"error": "oops"}'), None)[
            outage
        ]
    provider = "anthropic" if b"input_schema" in request else "deepseek"
    # The last match, as a tool's description has an example.
    order = _ORDER.findall(request.partition(b'"tools":')[0])[-1].decode()
    if b"REFUNDED" in request:
        return 200, _answer(provider, f"Refunded {order}.")
    if b"FOUND" not in request:
        return 200, reply_with_call(
            provider, "lookup_order", {"order_id": order, "carrier": "sf"}
        )
    return 200, _refund(provider, order)


def _refund(provider: str, order: str) -> bytes:
    """Every call has the same id, so its note tells which one it is."""
    is_bad = _dice.random() < BAD_CALL_RATE
    items = [{"sku": "tea", "quantity": 1}]
    note = f"{'bad' if is_bad else 'good'} {next(_serial)}"
    arguments = {
        "order_id": order,
        "items": items,
        "reason": "damaged",
        "note": note,
        "amount": float(AMOUNT),
    }
    reply = reply_with_call(provider, "process_refund", arguments)
    if not is_bad:
        return reply
    cut = reply.replace(b'reason": "tool_calls"', b'reason": "length"').replace(
        b'reason": "tool_use"', b'reason": "max_tokens"'
    )
    faults = [cut.replace(b"19.99", b"19"), reply.replace(b"19.99", b"19.999")]
    if provider == "deepseek":
        faults += [cut.replace(b"19.99}", b"19"), reply.replace(b"19.99", b"19,99")]
    return _dice.choice(faults)


def _answer(provider: str, text: str) -> bytes:
    reply: Any = {"choices": [{"finish_reason": "stop", "message": {"content": text}}]}
    if provider == "anthropic":
        reply = {"stop_reason": "end_turn", "content": [{"type": "text", "text": text}]}
    return json.dumps(reply).encode()


class Figures(NamedTuple):
    counts: Counter[str]
    cpu_per_turn: float
    seconds: float
    megabytes: int


async def sale(shoppers: int, urls: tuple[str, str]) -> Counter[str]:
    counts: Counter[str] = Counter()
    refunded: set[str] = set()

    async def look_up(args: LookupOrder, call: ToolCall, order: str) -> str:
        counts["BROKEN: another's reply"] += args.order_id != order
        return "FOUND"

    async def refund(args: ProcessRefund, call: ToolCall, order: str) -> str:
        counts["BROKEN: another's reply"] += args.order_id != order
        counts["BROKEN: invalid call ran"] += (
            "good" not in str(args.note) or args.amount != AMOUNT
        )
        counts["BROKEN: ran twice"] += order in refunded
        refunded.add(order)
        return "REFUNDED"

    def record(exchange: Exchange) -> None:
        counts["requests"] += 1
        if exchange.reply and exchange.reply.rejected:
            counts["calls rejected"] += 1
        elif exchange.error:
            counts["outages"] += 1

    async def shop(number: int) -> None:
        order = f"CN{number:09}"
        messages: list[Message] = [
            {"role": "user", "content": f"Refund order {order}."}
        ]
        try:
            reply = await router.arun(messages, handlers, context=order, key=order)
        except Error as error:
            counts[f"ended in {type(error).__name__}"] += 1
        else:
            counts[f"answered by {reply.model}"] += 1
            counts["BROKEN: another's reply"] += reply.text != f"Refunded {order}."
        counts["turns"] += sum(message["role"] == "assistant" for message in messages)

    handlers: list[Handler[str]] = [
        handle(LookupOrder, look_up),
        handle(ProcessRefund, refund),
    ]
    first, second = (
        connect(spec, base_url=url, on_exchange=record)
        for spec, url in zip(("anthropic:a", "deepseek:b"), urls, strict=True)
    )
    async with Router([Route(first, 30), Route(second, 70)]) as router:
        await asyncio.gather(*map(shop, range(shoppers)))
    return counts


def measure(shoppers: int, url: str) -> Figures:
    started, cpu_before = time.perf_counter(), time.process_time()
    counts = asyncio.run(sale(shoppers, (url, url)))
    cpu, peak = (
        time.process_time() - cpu_before,
        resource.getrusage(resource.RUSAGE_SELF).ru_maxrss,
    )
    return Figures(
        counts, cpu / counts["turns"], time.perf_counter() - started, peak // 1024
    )


@click.command()
@click.option("--shoppers", default=18_000, type=click.IntRange(10))
def main(shoppers: int) -> None:
    """Hold a tenth of the shoppers, and then all, each in a fresh process."""
    runs = []
    with serving(respond) as url:
        for count in (shoppers // 10, shoppers):
            with ProcessPoolExecutor(
                1, multiprocessing.get_context("spawn")
            ) as process:
                run = process.submit(measure, count, url).result()
            click.echo(
                f"{count:,} shoppers: {run.seconds:.1f} s, {run.cpu_per_turn * 1e3:.2f} ms of CPU a turn, {run.megabytes} MB"
            )
            for name, number in sorted(run.counts.items()):
                click.echo(f"  {name}: {number:,}")
            runs.append(run)
    click.echo(f"CPU a turn grew {runs[1].cpu_per_turn / runs[0].cpu_per_turn:.2f}x")
    if any(
        number
        for run in runs
        for name, number in run.counts.items()
        if "BROKEN" in name
    ):
        raise SystemExit(1)


if __name__ == "__main__":
    main()
