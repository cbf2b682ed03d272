"""The client's CPU time a turn, for 200 whole turns at once on loopback."""

import asyncio
import functools
from collections.abc import Iterator

from . import peers
from .inputs import Workload, workloads
from .measure import AsyncWork, Row, race_at_once
from .peers import FORMATS, SDK
from .replies import reply_with_call
from .server import always, serving

TURNS = 200


def run() -> Iterator[Row]:
    load = workloads()[0]
    for provider in ("openai_chat", "anthropic"):
        reply = reply_with_call(provider, *load.calls[0])
        with serving(functools.partial(always, reply)) as url:
            times = asyncio.run(_race(load, provider, url))
        for transport in ("aiohttp", "httpx2"):
            work = f"{TURNS} turns at once, {FORMATS[provider]}, {transport}"
            ours, is_fastest = times[transport], transport == "aiohttp"
            theirs = times[f"{SDK} {transport}"]
            yield Row(work, SDK, ours, theirs, 5 if is_fastest else None)
            if is_fastest and "litellm" in times:  # it runs on aiohttp by default
                yield Row(work, "litellm", ours, times["litellm"], 15)


async def _race(load: Workload, provider: str, url: str) -> dict[str, float]:
    messages, tools = load.transcript(), list(load.package.tools.TOOLS)
    body, clients = peers.request_body(load, provider), []
    works: dict[str, AsyncWork] = {}
    for transport in ("aiohttp", "httpx2"):
        llm = load.package.connect(
            f"{provider}:m", base_url=url, api_key="none", transport=transport
        )
        clients.append(peers.sdk_client(provider, url, transport))
        create = peers.sdk_create(provider, clients[-1])
        works[transport] = functools.partial(llm.asend, messages, tools)
        works[f"{SDK} {transport}"] = functools.partial(create, **body)
    if provider == "openai_chat":
        arguments = peers.litellm_arguments(body, url)
        works["litellm"] = functools.partial(peers.litellm().acompletion, **arguments)
    try:
        return await race_at_once(works, TURNS, rounds=4)
    finally:
        for client in clients:
            await client.close()
        if "litellm" in works:
            await peers.litellm().close_litellm_async_clients()
