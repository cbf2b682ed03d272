"""The client's CPU time a turn, for 100 streams at once on loopback.

Each has 100 events, 20 ms apart and in writes of their own. Our side also checks the
transcript and assembles the reply, while the SDK only hands over its events.
"""

import asyncio
import contextlib
import functools
from collections.abc import Iterator
from typing import Any

from .events import reply_events
from .inputs import Workload, workloads
from .measure import AsyncWork, Row, race_at_once
from .peers import FORMATS, SDK, request_body, sdk_client, sdk_create
from .server import PacedStreams, serving

STREAMS, EVENTS = 100, 100
TARGETS = {"aiohttp": 2.5, "httpx2": 2.2}
ROUNDS = {"aiohttp": 2, "httpx2": 1}  # each takes two seconds for each contender
_PIECE = "word "


def run() -> Iterator[Row]:
    for transport, target in TARGETS.items():
        for provider, name in FORMATS.items():
            times = asyncio.run(_race(workloads()[0], provider, transport))
            for method in [each for each in times if each != SDK]:
                work = f"{STREAMS} streams at once, {name}, {transport}, {method}"
                yield Row(work, SDK, times[method], times[SDK], target)


async def _race(load: Workload, provider: str, transport: str) -> dict[str, float]:
    # A run adds the same to every format, so it is measured for one.
    has_run = (provider, transport) == ("openai_chat", "aiohttp")
    methods = ["astream", "astream_run"] if has_run else ["astream"]
    async with contextlib.AsyncExitStack() as stack:
        short, long = (reply_events(provider, [_PIECE] * n, None) for n in (1, EVENTS))
        server = PacedStreams(long, b"".join(short), STREAMS * (len(methods) + 1))
        url = stack.enter_context(serving(server))
        llm = load.package.connect(
            f"{provider}:m", base_url=url, api_key="none", transport=transport
        )
        client = sdk_client(provider, url, transport)
        await stack.enter_async_context(llm)
        await stack.enter_async_context(client)
        works = {method: _ours(load, llm, method) for method in methods}
        body = request_body(load, provider, is_streamed=True)
        works[SDK] = functools.partial(_theirs, sdk_create(provider, client), body)
        return await race_at_once(works, STREAMS, ROUNDS[transport])


def _ours(load: Workload, llm: Any, method: str) -> AsyncWork:
    messages, offered = load.transcript(), list(load.package.tools.TOOLS)
    if method == "astream_run":
        offered = [load.package.handle(tool, lambda args: None) for tool in offered]

    async def read() -> None:
        async with getattr(llm, method)(list(messages), offered) as stream:
            async for _ in stream:
                pass
            assert (await stream.finish()).text in (_PIECE, _PIECE * EVENTS)

    return read


async def _theirs(create: Any, body: dict[str, Any]) -> None:
    async with await create(**body) as stream:
        async for _ in stream:
            pass
