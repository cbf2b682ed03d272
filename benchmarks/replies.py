"""A reply with one call, in each wire format."""

import json
from typing import Any


def reply_with_call(
    provider: str, name: str, arguments: dict[str, Any], id: str = "call_1"
) -> bytes:
    text = json.dumps(arguments)
    counts = {"input_tokens": 900, "output_tokens": 40}
    chat_call = {
        "id": id,
        "type": "function",
        "function": {"name": name, "arguments": text},
    }
    chat = {
        "id": "chat_1",
        "object": "chat.completion",
        "created": 1,
        "model": "m",
        "choices": [
            {
                "index": 0,
                "finish_reason": "tool_calls",
                "message": {
                    "role": "assistant",
                    "content": None,
                    "tool_calls": [chat_call],
                },
            }
        ],
        "usage": {"prompt_tokens": 900, "completion_tokens": 40, "total_tokens": 940},
    }
    others = {
        "openai_responses": {
            "id": "resp_1",
            "status": "completed",
            "output": [
                {
                    "type": "function_call",
                    "id": f"fc_{id}",
                    "call_id": id,
                    "name": name,
                    "arguments": text,
                }
            ],
            "usage": counts,
        },
        "anthropic": {
            "id": "msg_1",
            "type": "message",
            "role": "assistant",
            "model": "m",
            "content": [
                {"type": "tool_use", "id": id, "name": name, "input": arguments}
            ],
            "stop_reason": "tool_use",
            "usage": counts,
        },
        "gemini": {
            "candidates": [
                {
                    "finishReason": "STOP",
                    "content": {
                        "role": "model",
                        "parts": [
                            {
                                "functionCall": {
                                    "id": id,
                                    "name": name,
                                    "args": arguments,
                                }
                            }
                        ],
                    },
                }
            ],
            "usageMetadata": {"promptTokenCount": 900, "candidatesTokenCount": 40},
        },
        "ollama": {
            "message": {
                "role": "assistant",
                "content": "",
                "tool_calls": [
                    {"id": id, "function": {"name": name, "arguments": arguments}}
                ],
            },
            "done": True,
            "done_reason": "stop",
            "prompt_eval_count": 900,
            "eval_count": 40,
        },
        "bedrock": {
            "output": {
                "message": {
                    "role": "assistant",
                    "content": [
                        {
                            "toolUse": {
                                "toolUseId": id,
                                "name": name,
                                "input": arguments,
                            }
                        }
                    ],
                }
            },
            "stopReason": "tool_use",
            "usage": {"inputTokens": 900, "outputTokens": 40},
        },
    }
    return json.dumps(others.get(provider, chat)).encode()
