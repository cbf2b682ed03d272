"""Reading a streamed reply to its end, from a transport in memory."""

import json
from collections.abc import Iterator
from importlib import import_module
from typing import Any

import httpx2

from .inputs import Json, workloads
from .measure import Row, Work, race, repeated, rows

SDK = "vendor's SDK"
TOOL = "add_issue_comment"


def run() -> Iterator[Row]:
    for provider in ("openai_chat", "anthropic"):
        times = race(_works(provider, ["word "] * 2000, is_call=False), 5)
        yield from rows(f"Stream of 2,000 text events, {provider}", times, {SDK: 3})
        whole, quarter = (
            _works(provider, _arguments(size), is_call=True) for size in (2**20, 2**18)
        )
        times = race({**whole, "4 x 256 KB": repeated(quarter["ours"], 4)}, 3)
        yield from rows(f"Stream of 1 MB of arguments, {provider}", times, {SDK: 3})


def _arguments(size: int) -> list[str]:
    text = json.dumps(
        {
            "owner": "octo",
            "repo": "shop",
            "issue_number": 1,
            "body": "word " * (size // 5),
        }
    )
    return [text[start : start + 512] for start in range(0, len(text), 512)]


def _chat_events(pieces: list[str], is_call: bool) -> Iterator[str]:
    def chunk(delta: Json, stop: str | None = None) -> str:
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
        "function": {"name": TOOL, "arguments": ""},
    }
    yield chunk({"role": "assistant", **({"tool_calls": [call]} if is_call else {})})
    for piece in pieces:
        fragment = {"index": 0, "function": {"arguments": piece}}
        yield chunk({"tool_calls": [fragment]} if is_call else {"content": piece})
    yield chunk({}, "stop") + "data: [DONE]\n\n"


def _anthropic_events(pieces: list[str], is_call: bool) -> Iterator[str]:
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
    call = {"type": "tool_use", "id": "c", "name": TOOL, "input": {}}
    yield event(
        "content_block_start",
        index=0,
        content_block=call if is_call else {"type": "text", "text": ""},
    )
    kind, key = (
        ("input_json_delta", "partial_json") if is_call else ("text_delta", "text")
    )
    for piece in pieces:
        yield event("content_block_delta", index=0, delta={"type": kind, key: piece})
    yield event("content_block_stop", index=0)
    yield event(
        "message_delta", delta={"stop_reason": "end_turn"}, usage=usage
    ) + event("message_stop")


def _works(provider: str, pieces: list[str], is_call: bool) -> dict[str, Work]:
    write = _anthropic_events if provider == "anthropic" else _chat_events
    chunks = [event.encode() for event in write(pieces, is_call)]
    headers = {"content-type": "text/event-stream"}
    client = httpx2.Client(
        transport=httpx2.MockTransport(
            lambda _: httpx2.Response(200, headers=headers, content=iter(chunks))
        )
    )
    settings = {
        "base_url": "http://127.0.0.1",
        "api_key": "none",
        "http_client": client,
    }
    package = workloads()[1].package
    llm, tools = package.connect(f"{provider}:m", **settings), [
        package.tools.by_name(TOOL)
    ]
    messages = [{"role": "user", "content": "Go on."}]
    if provider == "anthropic":
        api, final = (
            import_module("anthropic").Anthropic(**settings).messages,
            "get_final_message",
        )
    else:
        api, final = (
            import_module("openai").OpenAI(**settings).chat.completions,
            "get_final_completion",
        )

    def ours() -> object:
        with llm.stream(messages, tools) as stream:
            return list(stream), stream.finish()

    def theirs() -> object:
        with api.stream(model="m", messages=messages, max_tokens=100) as stream:
            return sum(1 for _ in stream), getattr(stream, final)()

    return {"ours": ours, SDK: theirs}
