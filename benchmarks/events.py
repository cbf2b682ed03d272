"""A streamed reply, as the server-sent events of Chat, Messages or Responses."""

import json
from collections.abc import Iterator
from typing import Any


def reply_events(
    provider: str, pieces: list[str], tool: str | None, is_cut: bool = False
) -> list[bytes]:
    """`pieces` make up the arguments of a call of `tool`, or else the answer."""
    others = {"anthropic": _anthropic_events, "openai_responses": _responses_events}
    write = others.get(provider, _chat_events)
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


def _event(kind: str, **members: Any) -> str:
    return f"event: {kind}\ndata: {json.dumps({'type': kind, **members})}\n\n"


def _responses_events(
    pieces: list[str], tool: str | None, is_cut: bool
) -> Iterator[str]:
    whole = "".join(pieces)
    response = {"id": "r", "object": "response", "created_at": 1, "model": "m"}
    item: dict[str, Any] = {
        "id": "i",
        "type": "message",
        "role": "assistant",
        "content": [],
    }
    done = {
        **item,
        "content": [{"type": "output_text", "text": whole, "annotations": []}],
    }
    kind, more = "output_text", {"content_index": 0, "logprobs": []}
    if tool:
        item = {
            "id": "i",
            "type": "function_call",
            "call_id": "c",
            "name": tool,
            "arguments": "",
        }
        done, kind, more = {**item, "arguments": whole}, "function_call_arguments", {}
    yield _event(
        "response.created", response={**response, "status": "in_progress", "output": []}
    )
    yield _event("response.output_item.added", output_index=0, item=item)
    for number, piece in enumerate(pieces, start=2):
        yield _event(
            f"response.{kind}.delta",
            sequence_number=number,
            item_id="i",
            output_index=0,
            delta=piece,
            **more,
        )
    yield _event("response.output_item.done", output_index=0, item=done)
    status = "incomplete" if is_cut else "completed"
    details = {"reason": "max_output_tokens"} if is_cut else None
    response |= {"status": status, "incomplete_details": details, "output": [done]}
    yield _event(f"response.{status}", response=response)


def _anthropic_events(
    pieces: list[str], tool: str | None, is_cut: bool
) -> Iterator[str]:
    usage = {"input_tokens": 1, "output_tokens": 1}
    yield _event(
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
    yield _event(
        "content_block_start",
        index=0,
        content_block=call if tool else {"type": "text", "text": ""},
    )
    kind, key = ("input_json_delta", "partial_json") if tool else ("text_delta", "text")
    for piece in pieces:
        yield _event("content_block_delta", index=0, delta={"type": kind, key: piece})
    yield _event("content_block_stop", index=0)
    stop = {"stop_reason": "max_tokens" if is_cut else "end_turn"}
    yield _event("message_delta", delta=stop, usage=usage) + _event("message_stop")
