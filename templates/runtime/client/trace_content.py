"""Messages, arguments and results as span attributes, for programs that ask for them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ..conversation.media import Image, Media
from ..conversation.messages import Message, RejectedCall, ToolCall, ToolResult
from ..conversation.reply import Reply
from ..json_codec import JsonObject, NotJson, encode, to_bytes
from ..provider import Request


def of_request(messages: Sequence[Message], request: Request) -> dict[str, Any]:
    system = [p for each in messages if each["role"] == "system" for p in _parts(each)]
    others = [
        {"role": each["role"].removesuffix("_results"), "parts": _parts(each)}
        for each in messages
        if each["role"] != "system"
    ]
    offered = request.context.tools.declarations
    tools = [{"type": "function", "name": name} for name in offered]
    return {
        "gen_ai.system_instructions": _json(system) if system else None,
        "gen_ai.input.messages": _json(others),
        "gen_ai.tool.definitions": _json(tools) if tools else None,
    }


def of_reply(reply: Reply, reason: str) -> dict[str, Any]:
    parts = _parts(reply.message)
    if reply.reasoning:
        parts.insert(0, {"type": "reasoning", "content": reply.reasoning})
    message = {"role": "assistant", "parts": parts, "finish_reason": reason}
    return {"gen_ai.output.messages": _json([message])}


def of_call(call: ToolCall) -> dict[str, Any]:
    return {"gen_ai.tool.call.arguments": _json(call.arguments)}


def of_result(result: ToolResult) -> dict[str, Any]:
    return {"gen_ai.tool.call.result": _json(_response(result))}


def _parts(message: Message) -> list[JsonObject]:
    if message["role"] == "tool_results":
        return [
            {"type": "tool_call_response", "id": r["id"], "response": _response(r)}
            for r in message["results"]
        ]
    content = message.get("content") or ()
    parts = [_part(each) for each in _listed(content)]
    if message["role"] == "assistant":
        parts += map(_call_part, message.get("tool_calls") or ())
    return parts


def _call_part(call: ToolCall | RejectedCall) -> JsonObject:
    sent = call.arguments if isinstance(call, ToolCall) else call.raw_arguments
    return {"type": "tool_call", "id": call.id, "name": call.name, "arguments": sent}


def _response(result: ToolResult) -> object:
    content = result.get("content")
    has_media = any(isinstance(each, Media) for each in _listed(content))
    return [_part(each) for each in _listed(content)] if has_media else content


def _listed(content: Any) -> Sequence[Any]:
    return content if isinstance(content, list | tuple) else [content]


def _part(part: object) -> JsonObject:
    if not isinstance(part, Media):
        return {"type": "text", "content": part}
    modality = "image" if isinstance(part, Image) else "document"
    if part.url:
        return {"type": "uri", "modality": modality, "uri": part.url}
    # The bytes are left out, since a collector drops a batch of spans that is too large.
    kind = part.media_type
    return {"type": "blob", "modality": modality, "mime_type": kind, "content": ""}


def _json(value: object) -> str:
    """An exporter needs valid UTF-8, and a value that is no JSON must not cost a turn."""
    try:
        return to_bytes(encode(value)).decode()
    except NotJson:
        return "null"
