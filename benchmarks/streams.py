"""The client's CPU time a turn, for 100 streams at once on loopback.

Each has 100 events, 20 ms apart and in writes of their own. Our side also checks the
transcript and assembles the reply, while the SDK only hands over its events.
"""

import asyncio
import contextlib
import functools
import time
from collections.abc import AsyncIterator, Iterator
from typing import Any

from .events import reply_events
from .inputs import Workload, workloads
from .measure import AsyncWork, Row, race_at_once
from .peers import FORMATS, SDK, request_body, sdk_client, sdk_create
from .server import Response, serving

STREAMS, EVENTS, PAUSE = 100, 100, 0.02
TARGETS = {"aiohttp": 2.5, "httpx2": 2.2}
ROUNDS = {"aiohttp": 2, "httpx2": 1}  # each takes two seconds for each contender
_PIECE = "word "


class _Provider:
    """The first requests only open connections, so they are answered without pauses."""

    def __init__(self, provider: str, unpaced: int) -> None:
        self._short = b"".join(reply_events(provider, [_PIECE], None))
        self._events = reply_events(provider, [_PIECE] * EVENTS, None)
        self._unpaced = unpaced

    async def __call__(self, _: bytes) -> Response:
        self._unpaced -= 1
        return 200, _paced([self._short] if self._unpaced >= 0 else self._events)


async def _paced(events: list[bytes]) -> AsyncIterator[bytes]:
    started = time.monotonic()
    for number, event in enumerate(events):
        await asyncio.sleep(started + number * PAUSE - time.monotonic())
        yield event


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
        server = _Provider(provider, STREAMS * (len(methods) + 1))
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
