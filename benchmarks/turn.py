"""The client's CPU time for one turn on loopback: 20 tools and 21 messages."""

import asyncio
import functools
import json
from collections.abc import Iterator
from importlib import import_module

import httpx2

from . import peers
from .inputs import Json, Workload, workloads
from .measure import Row, Work, race, rows
from .peers import FORMATS, SDK
from .replies import reply_with_call
from .server import always, serving

BARE = "bare httpx2 post"  # of bytes that are ready, with the reply left unread
TARGETS = {SDK: 4, "litellm": 10, "pydantic-ai": 10, BARE: 1 / 1.3}


def run() -> Iterator[Row]:
    for load in workloads():
        for provider in ("openai_chat", "anthropic"):
            reply = reply_with_call(provider, *load.calls[0])
            with serving(functools.partial(always, reply)) as url:
                times = race(_works(load, provider, url), rounds=12)
            yield from rows(
                f"One turn, {FORMATS[provider]}, {load.name} tools", times, TARGETS
            )


def _works(load: Workload, provider: str, url: str) -> dict[str, Work]:
    messages, tools = load.transcript(), list(load.package.tools.TOOLS)
    llm = load.package.connect(f"{provider}:m", base_url=url, api_key="none")
    body, bare = peers.request_body(load, provider), httpx2.Client()
    ready = json.dumps(body).encode()
    create = peers.sdk_create(provider, peers.sdk_client(provider, url))
    works: dict[str, Work] = {
        "ours": lambda: llm.send(messages, tools).tool_calls[0].args,
        BARE: lambda: bare.post(url, content=ready),
        SDK: lambda: peers.call_arguments(provider, create(**body)),
    }
    if provider == "openai_chat":
        litellm, routed = peers.litellm(), peers.litellm_arguments(body, url)
        works["litellm"] = lambda: peers.call_arguments(
            provider, litellm.completion(**routed)
        )
        works["pydantic-ai"] = _pydantic_ai(load, messages, url)
    return works


def _pydantic_ai(load: Workload, messages: list[Json], url: str) -> Work:
    """Its direct interface, which leaves out the agent and its checks."""
    parts = import_module("pydantic_ai.messages")
    history, name = [], ""
    for message in messages:
        if message["role"] == "tool_results":
            (result,) = message["results"]
            history.append(
                parts.ModelRequest(
                    [parts.ToolReturnPart(name, result["content"], result["id"])]
                )
            )
        elif "tool_calls" in message:
            (call,) = message["tool_calls"]
            name = call.name
            history.append(
                parts.ModelResponse([parts.ToolCallPart(name, call.arguments, call.id)])
            )
        elif message["role"] == "assistant":
            history.append(parts.ModelResponse([parts.TextPart(message["content"])]))
        else:
            kind = (
                parts.UserPromptPart
                if message["role"] == "user"
                else parts.SystemPromptPart
            )
            history.append(parts.ModelRequest([kind(message["content"])]))
    define = import_module("pydantic_ai.tools").ToolDefinition
    tools = [
        define(
            name=t["name"],
            description=t["description"],
            parameters_json_schema=t["inputSchema"],
        )
        for t in load.tools
    ]
    parameters = import_module("pydantic_ai.models").ModelRequestParameters(
        function_tools=tools
    )
    provider = import_module("pydantic_ai.providers.openai").OpenAIProvider(
        base_url=url, api_key="none"
    )
    model = import_module("pydantic_ai.models.openai").OpenAIChatModel(
        "m", provider=provider
    )
    request, loop = (
        import_module("pydantic_ai.direct").model_request,
        asyncio.new_event_loop(),
    )
    return (
        lambda: loop.run_until_complete(
            request(model, history, model_request_parameters=parameters)
        )
        .parts[0]
        .args_as_dict()
    )
