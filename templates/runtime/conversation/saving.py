"""Save a transcript as versioned JSON, and load it again."""

from __future__ import annotations

import binascii
import itertools
import math
from collections.abc import Callable, Mapping, Sequence
from decimal import Decimal
from typing import Any, get_args

from ..errors import SHAPE_ERRORS, Error, Problem
from ..json_codec import NotJson, decode, encode, simplify, to_bytes
from .messages import CallStatus, Image, Message, RejectedCall, ToolCall
from .transcript import unanswered_calls

# Format 2 adds the status of a call that has no result. It is written only if there is
# one, so that an older release can read all other transcripts, and refuses just those.
FORMATS = (1, 2)
# Marks a value that JSON has no type for. A user's own dict with this key is wrapped.
_TAG = "$type"


class TranscriptError(Error, ValueError):
    """A transcript cannot be saved, or text is not a saved transcript."""


def dump_messages(messages: Sequence[Message]) -> str:
    try:
        statuses = {
            id(call): call.status
            for call in unanswered_calls(messages)
            if isinstance(call, ToolCall) and call.status
        }
        saved = [_dump_message(message, statuses) for message in messages]
        text = encode({"format": 2 if statuses else 1, "messages": saved})
    except (Error, NotJson, RecursionError) as error:
        raise TranscriptError(f"the transcript cannot be saved: {error}") from None
    return to_bytes(text).decode()


def load_messages(text: str | bytes) -> list[Message]:
    """Needs none of the tools that the transcript names to exist still."""
    where = "the text"
    try:
        data = text if isinstance(text, bytes) else to_bytes(text)
        saved = decode(data.decode("utf-8-sig"))
        if saved["format"] not in FORMATS:
            raise ValueError(
                f"it has format {saved['format']!r}, and this package reads 1 and 2"
            )
        messages: list[Message] = []
        for message in saved["messages"]:
            where = f"message {len(messages)}"
            messages.append(_load_message(message))
        where = "the transcript"
        _mark_ended(messages)
    except KeyError as error:
        raise TranscriptError(
            f"cannot load {where}: {error} is missing or unknown"
        ) from None
    except (*SHAPE_ERRORS, Error) as error:
        raise TranscriptError(f"cannot load {where}: {error}") from None
    return messages


def _dump_message(message: Any, statuses: Mapping[int, str]) -> dict[str, Any]:
    saved = {key: _pack(each) for key, each in message.items() if key != "tool_calls"}
    if "tool_calls" in message:
        calls = message["tool_calls"] or ()
        saved["tool_calls"] = [
            _dump_call(call, message.get("state"), statuses.get(id(call)))
            for call in calls
        ]
        # They stand beside the calls, where format 1 allows further keys.
        if any(keys := [getattr(call, "key", "") for call in calls]):
            saved["call_keys"] = keys
    return saved


def _dump_call(
    call: ToolCall | RejectedCall, turn_state: Any, status: str | None
) -> dict[str, Any]:
    saved: dict[str, Any] = {"id": call.id, "name": call.name}
    if isinstance(call, ToolCall):
        saved["arguments"] = _pack(call.arguments)
    else:
        saved["raw_arguments"], saved["kind"] = call.raw_arguments, call.kind
        saved["problems"] = [[each.path, each.message] for each in call.problems]
    if status:
        saved["status"] = status
    if call.state != turn_state:  # the calls of one turn share its state
        saved["state"] = _pack(call.state)
    return saved


def _load_message(saved: dict[str, Any]) -> Any:
    message = {key: _unpack(each) for key, each in saved.items()}
    if message["role"] not in ("system", "user", "assistant", "tool_results"):
        raise ValueError(f"{message['role']!r} is no role")
    if "tool_calls" in message:
        keys = itertools.chain(message.pop("call_keys", ()), itertools.repeat(""))
        message["tool_calls"] = [
            _load_call(call, message.get("state"), key)
            for call, key in zip(message["tool_calls"], keys, strict=False)
        ]
    return message


def _load_call(saved: dict[str, Any], state: Any, key: str) -> ToolCall | RejectedCall:
    fields = {"state": state, **saved}
    if "arguments" in saved:
        if saved.get("status") not in (None, *get_args(CallStatus)):
            raise ValueError(f"{saved['status']!r} is no status of a call")
        return ToolCall(**fields, key=key)
    fields["problems"] = [Problem(*pair) for pair in saved["problems"]]
    return RejectedCall(**fields)


def _mark_ended(messages: list[Any]) -> None:
    """A call that the tool loop gave a key, and that has a result, has ended."""
    calls = (call for message in messages for call in message.get("tool_calls", ()))
    if keyed := [call for call in calls if getattr(call, "key", "")]:
        unanswered = set(map(id, unanswered_calls(messages)))
        for call in keyed:
            if id(call) not in unanswered:
                call.status = "ended"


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
            try:
                data = binascii.a2b_base64(value[0], strict_mode=True)
            except ValueError as error:
                raise ValueError(f"an image's base64 is damaged ({error})") from None
            return Image(data, *value[1:])
        if tag != "object":
            return _types()[tag][1](value)
    return {key: _unpack(each) for key, each in value.items()}
