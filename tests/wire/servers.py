"""What each provider would answer, written from its documented format."""

import json
import struct
import zlib

CHAT = ("openai_chat", "deepseek", "mistral", "compatible")
PROVIDERS = (*CHAT, "openai_responses", "anthropic", "gemini", "ollama", "bedrock")
# These send arguments as a value, so only their streams can hold broken text.
SENDS_TEXT = (*CHAT, "openai_responses")
STREAMS_TEXT = (*SENDS_TEXT, "anthropic", "bedrock")
HAS_STATE = tuple(name for name in PROVIDERS if name != "openai_chat")
# Bedrock has more switches for Claude.
MODEL = "anthropic.m"


def call(id, name, arguments):
    return id, name, arguments if isinstance(arguments, str) else json.dumps(arguments)


def _value(text):
    """Text that would not come back the same from a value stays text."""
    try:
        value = json.loads(text)
    except ValueError:
        return text
    return value if json.dumps(value) == text else text


def reply(provider, text="", calls=(), secret=None, is_cut=False):
    """It reads 11 tokens and writes 7. `secret` is the state that it wants back."""
    if provider in CHAT:
        return _chat(provider, text, calls, secret, is_cut)
    return _REPLIES[provider](text, calls, secret, is_cut)


def _chat(provider, text, calls, secret, is_cut):
    message = {"role": "assistant", "content": text or None}
    if secret and provider == "mistral":
        thinking = {"type": "thinking", "thinking": [{"type": "text", "text": secret}]}
        message["content"] = [thinking, {"type": "text", "text": text}]
    elif secret and provider != "openai_chat":
        message["reasoning_content"] = secret
    if calls:
        message["tool_calls"] = [
            {
                "id": id,
                "type": "function",
                "function": {"name": name, "arguments": sent},
            }
            for id, name, sent in calls
        ]
    stop = "length" if is_cut else "tool_calls" if calls else "stop"
    return {
        "id": "r1", "object": "chat.completion", "created": 1, "model": "m",
        "choices": [{"index": 0, "message": message, "finish_reason": stop}],
        "usage": {"prompt_tokens": 11, "completion_tokens": 7, "total_tokens": 18},
    }  # fmt: skip


def _responses(text, calls, secret, is_cut):
    output = []
    if secret:
        output.append(
            {
                "type": "reasoning",
                "id": "rs_1",
                "summary": [],
                "encrypted_content": secret,
            }
        )
    if text:
        content = [{"type": "output_text", "text": text, "annotations": []}]
        output.append(
            {
                "type": "message",
                "id": "msg_1",
                "role": "assistant",
                "status": "completed",
                "content": content,
            }
        )
    for number, (id, name, sent) in enumerate(calls):
        output.append(
            {
                "type": "function_call",
                "id": f"fc_{number}",
                "call_id": id,
                "name": name,
                "arguments": sent,
            }
        )
    status = "incomplete" if is_cut else "completed"
    return {
        "id": "r1",
        "status": status,
        "output": output,
        "usage": {"input_tokens": 11, "output_tokens": 7},
    }


def _anthropic(text, calls, secret, is_cut):
    blocks = (
        [{"type": "thinking", "thinking": "", "signature": secret}] if secret else []
    )
    blocks += [{"type": "text", "text": text}] if text else []
    blocks += [
        {"type": "tool_use", "id": id, "name": name, "input": _value(sent)}
        for id, name, sent in calls
    ]
    stop = "max_tokens" if is_cut else "tool_use" if calls else "end_turn"
    return {
        "id": "r1",
        "type": "message",
        "content": blocks,
        "stop_reason": stop,
        "usage": {"input_tokens": 11, "output_tokens": 7},
    }


def _gemini(text, calls, secret, is_cut):
    parts = [{"text": text}] if text else []
    for id, name, sent in calls:
        named = {"id": id} if id else {}
        parts.append({"functionCall": {"name": name, "args": _value(sent), **named}})
    if secret and parts:
        parts[-len(calls) or -1]["thoughtSignature"] = secret
    candidate = {
        "content": {"role": "model", "parts": parts},
        "finishReason": "MAX_TOKENS" if is_cut else "STOP",
    }
    return {
        "responseId": "r1",
        "candidates": [candidate],
        "usageMetadata": {"promptTokenCount": 11, "candidatesTokenCount": 7},
    }


def _ollama(text, calls, secret, is_cut):
    message = {"role": "assistant", "content": text, "thinking": secret}
    message["tool_calls"] = [
        {"id": id, "function": {"name": name, "arguments": _value(sent)}}
        for id, name, sent in calls
    ]
    stop = "length" if is_cut else "stop"
    return {
        "message": message,
        "done": True,
        "done_reason": stop,
        "prompt_eval_count": 11,
        "eval_count": 7,
    }


def _bedrock(text, calls, secret, is_cut):
    thought = {"reasoningText": {"text": "", "signature": secret}}
    blocks = [{"reasoningContent": thought}] if secret else []
    blocks += [{"text": text}] if text else []
    blocks += [
        {"toolUse": {"toolUseId": id, "name": name, "input": _value(sent)}}
        for id, name, sent in calls
    ]
    stop = "max_tokens" if is_cut else "tool_use" if calls else "end_turn"
    return {
        "output": {"message": {"role": "assistant", "content": blocks}},
        "stopReason": stop,
        "usage": {"inputTokens": 11, "outputTokens": 7},
    }


_REPLIES = {
    "openai_responses": _responses,
    "anthropic": _anthropic,
    "gemini": _gemini,
    "ollama": _ollama,
    "bedrock": _bedrock,
}


def events(provider, *args, **options):
    """The same turn as `reply`, as the events of a stream."""
    body = reply(provider, *args, **options)
    return list(_EVENTS["chat" if provider in CHAT else provider](body))


def _pieces(value):
    text = value if isinstance(value, str) else json.dumps(value)
    return [text[at : at + 5] for at in range(0, len(text), 5)]


def chat_chunk(finish_reason=None, **delta):
    return {
        "id": "r1",
        "created": 1,
        "choices": [{"index": 0, "delta": delta, "finish_reason": finish_reason}],
    }


def _chat_events(body):
    (choice,) = body["choices"]
    calls = choice["message"].pop("tool_calls", ())
    yield chat_chunk(**choice["message"])
    for index, each in enumerate(calls):
        yield chat_chunk(
            tool_calls=[
                {
                    "index": index,
                    "id": each["id"],
                    "function": {"name": each["function"]["name"]},
                }
            ]
        )
        for piece in _pieces(each["function"]["arguments"]):
            yield chat_chunk(
                tool_calls=[{"index": index, "function": {"arguments": piece}}]
            )
    yield {**chat_chunk(choice["finish_reason"]), "usage": body["usage"]}


def _responses_events(body):
    yield {
        "type": "response.created",
        "response": {"id": "r1", "status": "in_progress", "output": []},
    }
    for index, item in enumerate(body["output"]):
        at = {"output_index": index}
        emptied = {
            key: type(item[key])() for key in item.keys() & {"arguments", "content"}
        }
        yield {"type": "response.output_item.added", **at, "item": {**item, **emptied}}
        for piece in _pieces(item.get("arguments", "")):
            yield {
                "type": "response.function_call_arguments.delta",
                **at,
                "delta": piece,
            }
        for part in item.get("content", ()):
            yield {"type": "response.output_text.delta", **at, "delta": part["text"]}
        yield {"type": "response.output_item.done", **at, "item": item}
    yield {"type": f"response.{body['status']}", "response": body}


def _anthropic_events(body):
    yield {
        "type": "message_start",
        "message": {
            "id": "r1",
            "content": [],
            "usage": {"input_tokens": 11, "output_tokens": 1},
        },
    }
    streamed = {
        "text": ("text", "text_delta", "text"),
        "thinking": ("signature", "signature_delta", "signature"),
        "tool_use": ("input", "input_json_delta", "partial_json"),
    }
    for index, block in enumerate(body["content"]):
        key, kind, piece_key = streamed[block["type"]]
        yield {
            "type": "content_block_start",
            "index": index,
            "content_block": {**block, key: {} if key == "input" else ""},
        }
        for piece in [block[key]] if key == "signature" else _pieces(block[key]):
            yield {
                "type": "content_block_delta",
                "index": index,
                "delta": {"type": kind, piece_key: piece},
            }
        yield {"type": "content_block_stop", "index": index}
    yield {
        "type": "message_delta",
        "delta": {"stop_reason": body["stop_reason"]},
        "usage": {"output_tokens": 7},
    }
    yield {"type": "message_stop"}


def _gemini_events(body):
    (candidate,) = body["candidates"]
    for part in candidate["content"]["parts"]:
        yield {**body, "candidates": [{"content": {"parts": [part]}}]}
    yield {**body, "candidates": [{"finishReason": candidate["finishReason"]}]}


def _ollama_events(body):
    yield {"message": body["message"], "done": False}
    yield {**body, "message": {"role": "assistant", "content": ""}}


def _bedrock_events(body):
    yield {"messageStart": {"role": "assistant"}}
    for index, block in enumerate(body["output"]["message"]["content"]):
        at, deltas = {"contentBlockIndex": index}, [block]
        if use := block.get("toolUse"):
            deltas = [
                {"toolUse": {"input": piece}} for piece in _pieces(use.pop("input"))
            ]
            yield {"contentBlockStart": {**at, "start": block}}
        elif thought := block.get("reasoningContent"):
            deltas = [
                {"reasoningContent": {k: v}}
                for k, v in thought["reasoningText"].items()
            ]
        yield from ({"contentBlockDelta": {**at, "delta": delta}} for delta in deltas)
        yield {"contentBlockStop": at}
    yield {"messageStop": {"stopReason": body["stopReason"]}}
    yield {"metadata": {"usage": body["usage"]}}


_EVENTS = {
    "chat": _chat_events,
    "openai_responses": _responses_events,
    "anthropic": _anthropic_events,
    "gemini": _gemini_events,
    "ollama": _ollama_events,
    "bedrock": _bedrock_events,
}


def framed(provider, events):
    """The bytes of each event."""
    if provider == "bedrock":
        return [
            amazon_frame({":message-type": "event", ":event-type": name}, payload)
            for event in events
            for name, payload in event.items()
        ]
    form = b"%b\n" if provider == "ollama" else b"data: %b\r\n\r\n"
    texts = (json.dumps(event, ensure_ascii=False) for event in events)
    return [form % text.encode(errors="backslashreplace") for text in texts]


def amazon_frame(headers, payload):
    head = b"".join(
        bytes([len(name)])
        + name.encode()
        + struct.pack(">BH", 7, len(value))
        + value.encode()
        for name, value in headers.items()
    )
    body = json.dumps(payload).encode()
    frame = struct.pack(">II", 16 + len(head) + len(body), len(head))
    frame += struct.pack(">I", zlib.crc32(frame)) + head + body
    return frame + struct.pack(">I", zlib.crc32(frame))
