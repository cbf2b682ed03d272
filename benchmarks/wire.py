"""Building a request and parsing its reply, with no I/O."""

import json
from collections.abc import Iterator
from typing import Any

from .inputs import Workload, workloads
from .measure import Row, Work, race, repeated, rows
from .replies import reply_with_call

BARE = "json.dumps and json.loads"


def run() -> Iterator[Row]:
    for load in workloads():
        for provider in dict.fromkeys(
            module for module, _ in load.package.providers.NAMES.values()
        ):
            times = race(_works(load, provider, 21))
            yield from rows(
                f"Build and parse, {provider}, {load.name} tools", times, {BARE: 2}
            )
    load = workloads()[0]
    short, long = (_works(load, "anthropic", length) for length in (201, 2001))
    times = race({**long, "10 x 200 messages": repeated(short["ours"], 10)})
    yield from rows("Build and parse, 2,000 messages", times, {})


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
