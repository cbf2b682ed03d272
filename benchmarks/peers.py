"""The vendors' SDKs and litellm, as the benchmarks call them."""

import json
import os
from importlib import import_module
from typing import Any

from .inputs import Json, Workload

SDK = "vendor's SDK"
FORMATS = {
    "openai_chat": "Chat",
    "anthropic": "Messages",
    "openai_responses": "Responses",
}


def request_body(load: Workload, provider: str, is_streamed: bool = False) -> Json:
    """Peers get the request in the wire's form, so they translate nothing."""
    build = getattr(load.package.providers, provider).build_request
    tools = list(load.package.tools.TOOLS)
    body: Json = build("m", load.transcript(), tools, stream=is_streamed).body
    return body


def sdk_client(provider: str, url: str, transport: str | None = None) -> Any:
    """It is async if it is given a transport."""
    is_anthropic = provider == "anthropic"
    library = import_module("anthropic" if is_anthropic else "openai")
    name = "Anthropic" if is_anthropic else "OpenAI"
    settings = {"base_url": url, "api_key": "none", "timeout": 60}
    if transport == "aiohttp":
        settings["http_client"] = library.DefaultAioHttpClient()
    return getattr(library, f"Async{name}" if transport else name)(**settings)


def sdk_create(provider: str, client: Any) -> Any:
    """The plain method, which is faster than the helpers that assemble a stream."""
    if provider == "anthropic":
        return client.messages.create
    return (
        client.chat.completions if provider == "openai_chat" else client.responses
    ).create


def call_arguments(provider: str, reply: Any) -> Any:
    if provider == "anthropic":
        return reply.content[0].input
    return json.loads(reply.choices[0].message.tool_calls[0].function.arguments)


def litellm() -> Any:
    os.environ["LITELLM_LOCAL_MODEL_COST_MAP"] = "True"  # or it fetches a price list
    return import_module("litellm")


def litellm_arguments(chat_body: Json, url: str) -> Json:
    return {**chat_body, "model": "openai/m", "api_base": url, "api_key": "none"}
