"""The client's CPU time for one turn on loopback: 20 tools and 21 messages."""

import asyncio
import functools
import json
import os
from collections.abc import Iterator
from importlib import import_module
from typing import Any

import httpx2

from .inputs import Json, Workload, workloads
from .measure import Row, Work, race, rows
from .replies import reply_with_call
from .server import serving

TARGETS = {
    "vendor's SDK": 4,
    "litellm": 10,
    "pydantic-ai": 10,
    "bare httpx2 post": 1 / 1.3,
}


async def _always(reply: bytes, _: bytes) -> tuple[int, bytes]:
    return 200, reply


def run() -> Iterator[Row]:
    os.environ["LITELLM_LOCAL_MODEL_COST_MAP"] = "True"  # or it fetches a price list
    for load in workloads():
        for provider in ("openai_chat", "anthropic"):
            reply = reply_with_call(provider, *load.calls[0])
            with serving(functools.partial(_always, reply)) as url:
                times = race(_works(load, provider, url))
            yield from rows(f"One turn, {provider}, {load.name} tools", times, TARGETS)


def _works(load: Workload, provider: str, url: str) -> dict[str, Work]:
    messages, tools = load.transcript(), list(load.package.tools.TOOLS)
    llm = load.package.connect(f"{provider}:m", base_url=url, api_key="none")
    body = (
        getattr(load.package.providers, provider)
        .build_request("m", messages, tools)
        .body
    )
    bare = httpx2.Client()
    works: dict[str, Work] = {
        "ours": lambda: llm.send(messages, tools).tool_calls[0].args,
        "bare httpx2 post": lambda: bare.post(url, json=body).json(),
    }
    if provider == "anthropic":
        claude = import_module("anthropic").Anthropic(
            base_url=url, api_key="none", timeout=60
        )
        return {
            **works,
            "vendor's SDK": lambda: claude.messages.create(**body).content[0].input,
        }
    sdk = import_module("openai").OpenAI(base_url=url, api_key="none")
    litellm = import_module("litellm")

    def arguments(completion: Any) -> Any:
        return json.loads(
            completion.choices[0].message.tool_calls[0].function.arguments
        )

    routed = {**body, "model": "openai/m", "api_base": url, "api_key": "none"}
    return {
        **works,
        "vendor's SDK": lambda: arguments(sdk.chat.completions.create(**body)),
        "litellm": lambda: arguments(litellm.completion(**routed)),
        "pydantic-ai": _pydantic_ai(load, messages, url),
    }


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
