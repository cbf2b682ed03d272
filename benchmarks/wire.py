"""Building a request and parsing its reply, with no I/O."""

import itertools
import json
from collections.abc import Callable, Iterator
from typing import Any

import httpx2

from .inputs import Json, Workload, workloads
from .measure import Row, Work, race, repeated, rows
from .replies import reply_with_call

BARE = "json.dumps and json.loads"
FORMATS = ("openai_chat", "openai_responses", "anthropic", "gemini")
STEPS = 200
_URL = "http://127.0.0.1"  # nothing is sent there: the transport is in memory
_WITHIN = 1 / 1.5


def run() -> Iterator[Row]:
    for load in workloads():
        for provider in dict.fromkeys(
            module for module, _ in load.package.providers.NAMES.values()
        ):
            times = race(_works(load, provider, 21), 7)
            yield from rows(
                f"Build and parse, {provider}, {load.name} tools", times, {BARE: 2}
            )
    load = workloads()[0]
    for provider in FORMATS:
        short, long = (_works(load, provider, length) for length in (201, 2001))
        times = race({**long, "10 x 200 messages": repeated(short["ours"], 10)}, 7)
        work = f"A turn on 2,000 messages, {provider}"
        yield from rows(work, times, {BARE: _WITHIN})
    for provider in FORMATS:
        times = race(_runs(load, provider), 5)
        yield from rows(f"A run of {STEPS} steps, {provider}", times, {BARE: _WITHIN})


def _works(load: Workload, provider: str, length: int) -> dict[str, Work]:
    module: Any = getattr(load.package.providers, provider)
    messages, tools = load.transcript(length), list(load.package.tools.TOOLS)
    reply = reply_with_call(provider, *load.calls[0])
    # The least that an adapter can do: its transcript is in the wire's form already.
    body = module.build_request("m", messages, tools).body
    return {
        "ours": lambda: module.build_request("m", messages, tools)
        .parse(reply)
        .tool_calls[0]
        .args,
        BARE: lambda: (json.dumps(body).encode(), json.loads(reply)),
    }


def _runs(load: Workload, provider: str) -> dict[str, Work]:
    """Both post to the same httpx2 client in memory, which always replies with a call."""
    package = load.package
    calls = itertools.islice(itertools.cycle(load.calls), STEPS)
    replies = [
        reply_with_call(provider, *call, id=f"call{number:05}")
        for number, call in enumerate(calls)
    ]
    coming = itertools.cycle(replies)
    client = httpx2.Client(
        transport=httpx2.MockTransport(
            lambda _: httpx2.Response(200, content=next(coming))
        )
    )
    sent: list[Any] = []
    llm = package.connect(
        f"{provider}:m", base_url=_URL, api_key="none", http_client=client
    )
    handlers = [package.handle(tool, _result) for tool in package.tools.TOOLS]

    def ours(model: Any = llm) -> None:
        try:
            model.run(load.transcript(2), handlers, max_steps=STEPS)
        except package.StepLimitReached:
            return
        raise AssertionError("the run ended early")

    ours(
        package.connect(
            f"{provider}:m",
            base_url=_URL,
            api_key="none",
            http_client=client,
            on_exchange=lambda exchange: sent.append(exchange.request.body),
        )
    )
    return {"ours": ours, BARE: _bare_run(client, sent)}


def _result(_: object) -> Json:
    return {"status": "ok", "details": "The request was carried out.", "count": 3}


def _bare_run(client: httpx2.Client, bodies: list[Json]) -> Callable[[], None]:
    """It is handed each step's body, in the wire's form, and runs no handler."""

    def work() -> None:
        for body in bodies:
            json.loads(client.post(_URL, content=json.dumps(body).encode()).content)

    return work
