"""A streamed reply, as the server-sent events of Chat or Messages."""

import json
from collections.abc import Iterator
from typing import Any


def reply_events(
    provider: str, pieces: list[str], tool: str | None, is_cut: bool = False
) -> list[bytes]:
    """`pieces` make up the arguments of a call of `tool`, or else the answer."""
    write = _anthropic_events if provider == "anthropic" else _chat_events
    return [event.encode() for event in write(pieces, tool, is_cut)]


def _chat_events(pieces: list[str], tool: str | None, is_cut: bool) -> Iterator[str]:
    def chunk(delta: dict[str, Any], stop: str | None = None) -> str:
        choice = {"index": 0, "delta": delta, "finish_reason": stop}
        event = {
            "id": "c",
            "object": "chat.completion.chunk",
            "created": 1,
            "model": "m",
            "choices": [choice],
        }
        return f"data: {json.dumps(event)}\n\n"

    call = {
        "index": 0,
        "id": "c",
        "type": "function",
        "function": {"name": tool, "arguments": ""},
    }
    yield chunk({"role": "assistant", **({"tool_calls": [call]} if tool else {})})
    for piece in pieces:
        fragment = {"index": 0, "function": {"arguments": piece}}
        yield chunk({"tool_calls": [fragment]} if tool else {"content": piece})
    yield chunk({}, "length" if is_cut else "stop") + "data: [DONE]\n\n"


def _anthropic_events(
    pieces: list[str], tool: str | None, is_cut: bool
) -> Iterator[str]:
    def event(kind: str, **members: Any) -> str:
        return f"event: {kind}\ndata: {json.dumps({'type': kind, **members})}\n\n"

    usage = {"input_tokens": 1, "output_tokens": 1}
    yield event(
        "message_start",
        message={
            "id": "m",
            "type": "message",
            "role": "assistant",
            "model": "m",
            "content": [],
            "usage": usage,
        },
    )
    call: object = {"type": "tool_use", "id": "c", "name": tool, "input": {}}
    yield event(
        "content_block_start",
        index=0,
        content_block=call if tool else {"type": "text", "text": ""},
    )
    kind, key = ("input_json_delta", "partial_json") if tool else ("text_delta", "text")
    for piece in pieces:
        yield event("content_block_delta", index=0, delta={"type": kind, key: piece})
    yield event("content_block_stop", index=0)
    stop = {"stop_reason": "max_tokens" if is_cut else "end_turn"}
    yield event("message_delta", delta=stop, usage=usage) + event("message_stop")
