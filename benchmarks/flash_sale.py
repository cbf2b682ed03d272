"""`python -m benchmarks.flash_sale`: 18,000 shoppers at once, on two unreliable models.

Each looks up an order, gets a refund and reads an answer. Exits 1 if a promise is broken.
"""

import asyncio
import contextlib
import multiprocessing
import random
import resource
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from typing import NamedTuple

import click

from generated import (
    Error,
    Exchange,
    Handler,
    Message,
    Model,
    OutcomeUnknown,
    ProviderError,
    Reply,
    Route,
    Router,
    TextDelta,
    ToolCall,
    TurnEnded,
    TurnRestarted,
    connect,
    dump_messages,
    handle,
    load_messages,
)
from generated.tools import LookupOrder, ProcessRefund

from .server import serving
from .unreliable_models import AMOUNT, UnreliableModels, answer_for

DISCONNECT_RATE = 0.01  # after each event
MID_REFUND_DISCONNECT_RATE = 0.1
PAYMENT_SECONDS = 0.05
SAVE_SECONDS = 0.002
MAX_MEGABYTES = 500
MAX_CONNECTIONS = 256  # for each model; this many already keep a core busy
_dice = random.Random(0)


class Shopper:
    """Holds a conversation with `arun`, and counts what goes wrong in it."""

    def __init__(self, number: int, counts: Counter[str]) -> None:
        self.order = f"CN{number:09}"
        self.counts = counts
        self.messages: list[Message] = [
            {"role": "user", "content": f"Refund order {self.order}."}
        ]
        self.refunds = 0

    async def shop(self, llm: Model) -> None:
        counts = self.counts
        try:
            reply = await self.converse(llm)
        except Error as error:
            counts[f"ended in {type(error).__name__}"] += 1
            counts["BROKEN: result lost"] += isinstance(error, OutcomeUnknown)
        else:
            counts[f"answered by {reply.model}"] += 1
            counts["BROKEN: another's reply"] += reply.text != answer_for(self.order)
            counts["BROKEN: answered with no refund"] += not self.refunds
        counts["BROKEN: ran twice"] += self.refunds > 1
        counts["turns"] += sum(each["role"] == "assistant" for each in self.messages)

    async def converse(self, llm: Model) -> Reply:
        return await llm.arun(self.messages, HANDLERS, context=self, key=self.order)

    async def pay(self) -> None:
        self.refunds += 1


class StreamingShopper(Shopper):
    """Watches the events, loses its connection, and goes on from the last checkpoint."""

    async def converse(self, llm: Model) -> Reply:
        await self.save(self.messages)
        while True:
            self.messages = load_messages(self.saved)
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(None) as self.request:
                    if reply := await self.watch(llm):
                        return reply
            self.counts["disconnects"] += 1

    def cancel(self) -> None:
        if not self.request.expired():
            self.request.reschedule(0)

    async def watch(self, llm: Model) -> Reply | None:
        shown = ""
        async with llm.astream_run(
            self.messages, HANDLERS, context=self, key=self.order, checkpoint=self.save
        ) as run:
            async for event in run:
                if isinstance(event, TextDelta):
                    shown += event.text
                elif isinstance(event, TurnRestarted):
                    self.counts["turns restarted"] += 1
                    shown = ""
                elif isinstance(event, TurnEnded) and not event.reply.wants_tool:
                    self.counts["BROKEN: wrong text shown"] += shown != event.reply.text
                    break
                # A web server may close the stream, or cancel the task that reads it.
                if (roll := _dice.random()) < DISCONNECT_RATE / 2:
                    return None
                if roll < DISCONNECT_RATE:
                    self.cancel()
            return await run.finish()

    async def save(self, messages: list[Message]) -> None:
        text = dump_messages(messages)
        await asyncio.sleep(SAVE_SECONDS)
        self.saved = text
        self.counts["checkpoints"] += 1

    async def pay(self) -> None:
        await super().pay()
        if _dice.random() < MID_REFUND_DISCONNECT_RATE:
            self.counts["cancels in mid-refund"] += 1
            self.cancel()
        await asyncio.sleep(PAYMENT_SECONDS)


async def look_up(args: LookupOrder, call: ToolCall, shopper: Shopper) -> str:
    shopper.counts["BROKEN: another's reply"] += args.order_id != shopper.order
    return "FOUND"


async def refund(args: ProcessRefund, call: ToolCall, shopper: Shopper) -> str:
    is_invalid = args.note != "good" or args.amount != AMOUNT
    shopper.counts["BROKEN: another's reply"] += args.order_id != shopper.order
    shopper.counts["BROKEN: invalid call ran"] += is_invalid
    await shopper.pay()
    return "REFUNDED"


HANDLERS: list[Handler[Shopper]] = [
    handle(LookupOrder, look_up, idempotent=True),
    handle(ProcessRefund, refund, timeout=60),
]


async def sale(kind: type[Shopper], shoppers: int, url: str) -> Counter[str]:
    counts: Counter[str] = Counter()

    def record(exchange: Exchange) -> None:
        counts["requests"] += 1
        if isinstance(exchange.error, ProviderError):
            counts[f"outages of {exchange.model}"] += 1
        elif exchange.error:
            counts["calls rejected"] += 1

    first, second = (
        connect(
            spec,
            base_url=url,
            on_exchange=record,
            transport="aiohttp",
            max_connections=MAX_CONNECTIONS,
        )
        for spec in ("anthropic:a", "deepseek:b")
    )
    async with Router([Route(first, 30), Route(second, 70)]) as router:
        await asyncio.gather(*(kind(n, counts).shop(router) for n in range(shoppers)))
    return counts


class Figures(NamedTuple):
    counts: Counter[str]
    cpu_per_turn: float
    seconds: float
    megabytes: int


def measure(kind: type[Shopper], shoppers: int, url: str) -> Figures:
    started, cpu_before = time.perf_counter(), time.process_time()
    counts = asyncio.run(sale(kind, shoppers, url))
    cpu = time.process_time() - cpu_before
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
    return Figures(
        counts, cpu / counts["turns"], time.perf_counter() - started, megabytes
    )


def measure_apart(shoppers: int, is_streamed: bool) -> Figures:
    """The client and the server each get a fresh process."""
    kind = StreamingShopper if is_streamed else Shopper
    halfway = shoppers * 3 // 2  # each shopper takes three turns
    with (
        serving(UnreliableModels(halfway if is_streamed else None).respond) as url,
        ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process,
    ):
        return process.submit(measure, kind, shoppers, url).result()


@click.command()
@click.option("--shoppers", default=18_000, type=click.IntRange(10))
@click.option(
    "--streamed",
    is_flag=True,
    help="Stream, with checkpoints, disconnects and a route that dies midway.",
)
def main(shoppers: int, streamed: bool) -> None:
    """Hold a tenth of the shoppers, and then all."""
    runs = []
    for count in (shoppers // 10, shoppers):
        run = measure_apart(count, streamed)
        click.echo(
            f"{count:,} shoppers: {run.seconds:.1f} s, {run.cpu_per_turn * 1e3:.2f} ms of CPU a turn, {run.megabytes} MB"
        )
        for name, number in sorted(run.counts.items()):
            click.echo(f"  {name}: {number:,}")
        runs.append(run)
    click.echo(f"CPU a turn grew {runs[1].cpu_per_turn / runs[0].cpu_per_turn:.2f}x")
    if any("BROKEN" in name for run in runs for name in +run.counts):
        raise SystemExit("A promise is broken.")
    if shoppers <= 18_000 and runs[1].megabytes >= MAX_MEGABYTES:
        raise SystemExit(f"That took {MAX_MEGABYTES} MB or more.")


if __name__ == "__main__":
    main()
