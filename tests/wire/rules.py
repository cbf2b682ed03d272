"""Each provider's documented rules for a request, independent of the builders.

A checker takes a request's body and raises AssertionError for a broken rule.
"""

import itertools
import json
import re


def _matches(pattern, text):
    assert re.fullmatch(pattern, text), f"{text!r} is not {pattern}"


def _unique(values):
    assert len(set(values)) == len(values), f"repeats in {values}"


def _blocks(message):
    content = message["content"]
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def _chat(body, ids, assistant_keys=(), own_ids=()):
    messages, waiting, seen = body["messages"], [], []
    assert messages
    for message in messages:
        role = message["role"]
        if role == "tool":
            assert message["tool_call_id"] in waiting, "an orphan result"
            assert isinstance(message["content"], str)
            waiting.remove(message["tool_call_id"])
            continue
        assert not waiting, "a message between a call and its result"
        assert role in ("system", "user", "assistant")
        if role == "assistant":
            assert message.keys() <= {"role", "content", "tool_calls", *assistant_keys}
            assert message["content"] or message.get("tool_calls"), "an empty turn"
            assert message.get("tool_calls") != []
        for call in message.get("tool_calls", ()):
            assert call["id"] not in waiting
            if call["id"] not in own_ids:
                _matches(ids, call["id"])
                seen.append(call["id"])
            _matches("[a-zA-Z0-9_-]{1,64}", call["function"]["name"])
            assert isinstance(json.loads(call["function"]["arguments"]), dict)
            waiting.append(call["id"])
    assert not waiting, "a call with no result"
    _unique(seen)
    assert body.get("tools") or not body.keys() & {
        "tools",
        "tool_choice",
        "parallel_tool_calls",
    }
    for tool in body.get("tools", ()):
        _matches("[a-zA-Z0-9_-]{1,64}", tool["function"]["name"])
    return [message["role"] for message in messages]


def openai_chat(body):
    _chat(body, ".{1,40}")
    assert "max_tokens" not in body


def deepseek(body):
    _chat(body, ".+", ["reasoning_content"])
    assert "max_completion_tokens" not in body
    turns = [message for message in body["messages"] if message["role"] == "assistant"]
    assert all("reasoning_content" in turn for turn in turns)


def mistral(body):
    roles = _chat(body, "[a-zA-Z0-9]{9}")
    assert not body.keys() & {"max_completion_tokens", "store", "stream_options"}
    assert roles[-1] in ("user", "tool") and "system" not in roles[1:]
    assert ("tool", "user") not in itertools.pairwise(roles)


def compatible(body, own_ids=()):
    """`own_ids` are those that the model itself made, which it takes as they are."""
    roles = _chat(
        body,
        ".{1,40}",
        ["reasoning_content", "reasoning", "reasoning_details", "extra_content"],
        own_ids,
    )
    assert not {("tool", "user"), ("user", "user")} & {*itertools.pairwise(roles)}
    assert "system" not in roles[1:] and "store" not in body


def openai_responses(body):
    items = body["input"]
    assert items and body["store"] is False
    calls, answered, has_reasoning = [], [], False
    for item, following in itertools.pairwise([*items, {}]):
        kind = item.get("type", "message")
        if kind == "reasoning":
            assert item["encrypted_content"] and following.get("id"), "lone reasoning"
            has_reasoning = True
        elif kind == "function_call":
            _matches(".{1,64}", item["call_id"])
            _matches("[a-zA-Z0-9_-]{1,64}", item["name"])
            assert isinstance(json.loads(item["arguments"]), dict)
            calls.append(item["call_id"])
        elif kind == "function_call_output":
            assert item["call_id"] in calls, "an orphan result"
            answered.append(item["call_id"])
    _unique(calls)
    assert sorted(calls) == sorted(answered), "a call with no result"
    assert not has_reasoning or "reasoning.encrypted_content" in body["include"]
    assert all(type(tool["strict"]) is bool for tool in body.get("tools", ()))


def anthropic(body):
    assert body["max_tokens"] and "temperature" not in body
    assert body["messages"][-1]["role"] == "user", "a prefill"
    waiting, seen = [], []
    # The server joins neighbours of one role.
    for role, messages in itertools.groupby(body["messages"], lambda m: m["role"]):
        contents = [_blocks(message) for message in messages]
        assert role in ("user", "assistant") and all(contents)
        blocks = [block for content in contents for block in content]
        results = [b["tool_use_id"] for b in blocks if b["type"] == "tool_result"]
        assert sorted(results) == sorted(waiting), "calls and results do not pair"
        assert all(block["type"] == "tool_result" for block in blocks[: len(results)])
        waiting = [block["id"] for block in blocks if block["type"] == "tool_use"]
        seen += waiting
        for block in blocks:
            if block["type"] == "text":
                assert block["text"].strip(), "blank text"
            elif block["type"] == "thinking":
                assert block["signature"]
            elif block["type"] == "tool_use":
                _matches("[a-zA-Z0-9_-]+", block["id"])
                _matches("[a-zA-Z0-9_-]{1,128}", block["name"])
                assert isinstance(block["input"], dict)
            elif block.get("is_error"):
                assert all(b["type"] == "text" and b["text"] for b in _blocks(block))
    _unique(seen)


def gemini(body):
    contents = body["contents"]
    assert contents and contents[-1]["role"] == "user" and "model" not in body
    waiting, previous = [], None
    for content in contents:
        parts = content["parts"]
        assert content["role"] in ("user", "model") and parts
        results = [p["functionResponse"] for p in parts if "functionResponse" in p]
        assert [(r["name"], r.get("id")) for r in results] == waiting, "no pairing"
        assert len(results) in (0, len(parts)), "text beside results"
        for result in results:
            assert isinstance(result["response"], dict)
            assert '"$ref":' not in json.dumps(result["response"])
        calls = [part for part in parts if "functionCall" in part]
        if calls:
            assert previous == "user", "calls must follow a user's turn"
            assert calls[0].get("thoughtSignature"), "an unsigned first call"
        for part in calls:
            _matches("[a-zA-Z_][a-zA-Z0-9_.:-]{0,127}", part["functionCall"]["name"])
            assert isinstance(part["functionCall"]["args"], dict)
        waiting = [
            (p["functionCall"]["name"], p["functionCall"].get("id")) for p in calls
        ]
        previous = content["role"]
    assert "tools" in body or "toolConfig" not in body


def ollama(body):
    assert type(body["stream"]) is bool and body["messages"]
    assert not body.keys() & {"tool_choice", "max_tokens", "temperature"}
    waiting = []
    for message in body["messages"]:
        assert isinstance(message["content"], str)
        if message["role"] == "tool":
            assert waiting[:1] == [(message["tool_call_id"], message["tool_name"])]
            del waiting[0]
            continue
        assert not waiting
        assert not any(
            image.startswith(("data:", "http")) for image in message.get("images", ())
        )
        for call in message.get("tool_calls", ()):
            assert isinstance(call["function"]["arguments"], dict)
            waiting.append((call["id"], call["function"]["name"]))
    assert not waiting


def bedrock(body):
    roles = [message["role"] for message in body["messages"]]
    assert roles == ["user", "assistant"] * (len(roles) // 2) + ["user"]
    assert all(block["text"] for block in body.get("system", ()))
    waiting = []
    for message in body["messages"]:
        blocks = [block for block in message["content"] if "cachePoint" not in block]
        assert blocks and all(len(block) == 1 for block in blocks)
        assert all(block["text"].strip() for block in blocks if "text" in block)
        results = [block["toolResult"] for block in blocks if "toolResult" in block]
        assert sorted(result["toolUseId"] for result in results) == sorted(waiting)
        assert len(results) in (0, len(blocks)), "text beside results"
        assert all(
            r["content"] and all(b["text"].strip() for b in r["content"])
            for r in results
        )
        calls = [block["toolUse"] for block in blocks if "toolUse" in block]
        for call in calls:
            _matches("[a-zA-Z0-9_.:-]{1,64}", call["toolUseId"])
            _matches("[a-zA-Z0-9_-]{1,64}", call["name"])
            assert isinstance(call["input"], dict) and body.get("toolConfig", {}).get(
                "tools"
            )
        waiting = [call["toolUseId"] for call in calls]
        _unique(waiting)
    native = body.get("additionalModelRequestFields", {})
    assert not ("tool_choice" in native and "toolChoice" in body["toolConfig"])


CHECKERS = {
    checker.__name__: checker
    for checker in (
        openai_chat,
        deepseek,
        mistral,
        compatible,
        openai_responses,
        anthropic,
        gemini,
        ollama,
        bedrock,
    )
}
