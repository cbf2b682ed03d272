"""Save a transcript as versioned JSON, and load it again."""

from __future__ import annotations

import binascii
import math
from collections.abc import Callable, Sequence
from decimal import Decimal
from typing import Any

from ..errors import SHAPE_ERRORS, Error, Problem, is_bug
from ..json_codec import NotJson, decode, encode, simplify, to_bytes
from .messages import Image, Message, RejectedCall, ToolCall
from .transcript import check_transcript

FORMAT = 1
# Marks a value that JSON has no type for. A user's own dict with this key is wrapped.
_TAG = "$type"


class TranscriptError(Error, ValueError):
    """A transcript cannot be saved, or text is not a saved transcript."""


def dump_messages(messages: Sequence[Message]) -> str:
    try:
        check_transcript(messages)
        saved = [_dump_message(message) for message in messages]
        text = encode({"format": FORMAT, "messages": saved})
    except (Error, NotJson, RecursionError) as error:
        raise TranscriptError(f"the transcript cannot be saved: {error}") from None
    return to_bytes(text).decode()


def load_messages(text: str | bytes) -> list[Message]:
    """Needs none of the tools that the transcript names to exist still."""
    where = "the text"
    try:
        data = text if isinstance(text, bytes) else to_bytes(text)
        saved = decode(data.decode("utf-8-sig"))
        if saved["format"] != FORMAT:
            raise ValueError(
                f"it has format {saved['format']!r}, and this package reads {FORMAT}"
            )
        messages: list[Message] = []
        for message in saved["messages"]:
            where = f"message {len(messages)}"
            messages.append(_load_message(message))
    except KeyError as error:
        raise TranscriptError(
            f"cannot load {where}: {error} is missing or unknown"
        ) from None
    except (*SHAPE_ERRORS, Error) as error:
        if isinstance(error, AttributeError) and is_bug(error):
            raise
        raise TranscriptError(f"cannot load {where}: {error}") from None
    return messages


def _dump_message(message: Any) -> dict[str, Any]:
    saved = {key: _pack(each) for key, each in message.items() if key != "tool_calls"}
    if "tool_calls" in message:
        calls = message["tool_calls"] or ()
        # The calls of one turn share its state, which is saved once.
        saved["tool_calls"] = [_dump_call(call, message.get("state")) for call in calls]
    return saved


def _dump_call(call: ToolCall | RejectedCall, turn_state: Any) -> dict[str, Any]:
    saved: dict[str, Any] = {"id": call.id, "name": call.name}
    if isinstance(call, ToolCall):
        saved["arguments"] = _pack(call.arguments)
    else:
        saved["raw_arguments"], saved["kind"] = call.raw_arguments, call.kind
        saved["problems"] = [[each.path, each.message] for each in call.problems]
    if call.state != turn_state:
        saved["state"] = _pack(call.state)
    return saved


def _load_message(saved: dict[str, Any]) -> Any:
    message = {key: _unpack(each) for key, each in saved.items()}
    if message["role"] not in ("system", "user", "assistant", "tool_results"):
        raise ValueError(f"{message['role']!r} is no role")
    if "tool_calls" in message:
        state = message.get("state")
        message["tool_calls"] = [_load_call(c, state) for c in message["tool_calls"]]
    return message


def _load_call(saved: dict[str, Any], turn_state: Any) -> ToolCall | RejectedCall:
    fields = {"state": turn_state, **saved}
    if "arguments" in saved:
        return ToolCall(**fields)
    fields["problems"] = [Problem(*pair) for pair in saved["problems"]]
    return RejectedCall(**fields)


def _types() -> dict[str, tuple[type, Callable[[str], Any]]]:
    import datetime as dt
    from uuid import UUID

    return {
        "float": (float, float),
        "decimal": (Decimal, Decimal),
        "datetime": (dt.datetime, dt.datetime.fromisoformat),
        "date": (dt.date, dt.date.fromisoformat),
        "time": (dt.time, dt.time.fromisoformat),
        "uuid": (UUID, UUID),
    }


def _pack(value: Any) -> Any:
    is_finite = isinstance(value, float) and math.isfinite(value)
    if is_finite or isinstance(value, (str, int)) or value is None:
        return value
    if isinstance(value, (list, tuple)):
        return [_pack(item) for item in value]
    if isinstance(value, dict):
        packed = {key: _pack(each) for key, each in value.items()}
        return {_TAG: "object", "value": packed} if _TAG in packed else packed
    if isinstance(value, Image):
        return {_TAG: "image", "value": [value.base64, value.media_type, value.url]}
    for tag, (kind, _) in _types().items():
        if isinstance(value, kind):
            return {_TAG: tag, "value": str(value)}
    return _pack(simplify(value))


def _unpack(value: Any) -> Any:
    if isinstance(value, list):
        return [_unpack(item) for item in value]
    if not isinstance(value, dict):
        return value
    if _TAG in value:
        tag, value = value[_TAG], value["value"]
        if tag == "image":
            return Image(binascii.a2b_base64(value[0]), *value[1:])
        if tag != "object":
            return _types()[tag][1](value)
    return {key: _unpack(each) for key, each in value.items()}
