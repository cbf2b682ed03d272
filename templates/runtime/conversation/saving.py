"""Save a transcript as versioned JSON, and load it again."""

from __future__ import annotations

import codecs
import contextlib
import functools
import itertools
import math
from collections.abc import Callable, Mapping, Sequence
from decimal import Decimal
from typing import Any, get_args

from ..errors import SHAPE_ERRORS, Error, Problem, RequestError
from ..json_codec import NotJson, decode, encode, simplify, to_bytes
from .long_json import LARGE, as_ascii, json_pieces
from .media import PDF, Document, Image, Media, from_base64
from .messages import CallStatus, Message, RejectedCall, ToolCall
from .transcript import unanswered_calls

# Format 2 adds documents, and the status of a call that has no result. It is written only
# for those, so that an older release can read all other transcripts.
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
        media: list[Media] = []
        packed = [_dump_message(message, statuses, media) for message in messages]
        is_new = statuses or any(isinstance(each, Document) for each in media)
        saved = {"format": 2 if is_new else 1, "messages": packed}
        if sum(len(each.data) for each in media) > LARGE:
            return "".join(map(as_ascii, json_pieces(saved)))
        text = "".join(json_pieces(saved)) if media else encode(saved)
    except (Error, NotJson, RecursionError) as error:
        raise TranscriptError(f"the transcript cannot be saved: {error}") from None
    return to_bytes(text).decode()


def load_messages(text: str | bytes) -> list[Message]:
    """Needs none of the tools that the transcript names to exist still."""
    where = "the text"
    try:
        saved = decode(_as_text(text))
        if not isinstance(saved, dict):
            raise ValueError(
                "dump_messages did not write it. For a list in OpenAI's format, use "
                "from_openai"
            )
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


def _as_text(saved: str | bytes) -> str:
    if not isinstance(saved, (str, bytes)):
        raise TypeError(f"it must be text or bytes, not {type(saved).__name__}")
    if isinstance(saved, str):
        return saved.removeprefix("\ufeff")
    if b'"image"' not in saved and b'"document"' not in saved:
        return saved.decode("utf-8-sig")
    chunks = (saved[n : n + LARGE] for n in range(0, len(saved), LARGE))
    return "".join(map(as_ascii, codecs.iterdecode(chunks, "utf-8-sig")))


def _dump_message(
    message: Any, statuses: Mapping[int, str], media: list[Media]
) -> dict[str, Any]:
    if "tool_calls" not in message:
        return _pack_members(message, media)
    others = dict(message)
    calls = others.pop("tool_calls") or ()
    saved = _pack_members(others, media)
    saved["tool_calls"] = [
        _dump_call(call, message.get("state"), statuses.get(id(call)), media)
        for call in calls
    ]
    # They stand beside the calls, where format 1 allows further keys.
    if any(keys := [getattr(call, "key", "") for call in calls]):
        saved["call_keys"] = keys
    return saved


def _dump_call(
    call: ToolCall | RejectedCall,
    turn_state: Any,
    status: str | None,
    media: list[Media],
) -> dict[str, Any]:
    saved: dict[str, Any] = {"id": call.id, "name": call.name}
    if isinstance(call, ToolCall):
        saved["arguments"] = _pack(call.arguments, media)
    else:
        saved["raw_arguments"], saved["kind"] = call.raw_arguments, call.kind
        saved["problems"] = [[each.path, each.message] for each in call.problems]
    if status:
        saved["status"] = status
    if call.state != turn_state:  # the calls of one turn share its state
        saved["state"] = _pack(call.state, media)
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


@functools.cache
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


def _pack(value: Any, media: list[Media]) -> Any:
    """Adds each image and document to `media`. Only `json_pieces` can write those."""
    if isinstance(value, (str, int)) or value is None:
        return value
    if isinstance(value, dict):
        packed = _pack_members(value, media)
        return {_TAG: "object", "value": packed} if _TAG in packed else packed
    if isinstance(value, (list, tuple)):
        return [_pack(item, media) for item in value]
    if isinstance(value, float) and math.isfinite(value):
        return value
    if isinstance(value, Media):
        media.append(value)
        fields = [value.base64_pieces(), value.media_type, value.url]
        if isinstance(value, Document):
            return {_TAG: "document", "value": [*fields, value.name]}
        return {_TAG: "image", "value": fields}
    for tag, (kind, _) in _types().items():
        if isinstance(value, kind):
            return {_TAG: tag, "value": str(value)}
    return _pack(simplify(value), media)


def _pack_members(members: Mapping[str, Any], media: list[Media]) -> dict[str, Any]:
    packed = dict(members)
    for key, each in members.items():
        if type(each) is not str:
            packed[key] = _pack(each, media)
    return packed


def _unpack(value: Any) -> Any:
    if isinstance(value, list):
        return [_unpack(item) for item in value]
    if not isinstance(value, dict):
        return value
    if _TAG in value:
        tag, value = value[_TAG], value["value"]
        if tag == "image":
            return _load_image(from_base64(value[0]), *value[1:])
        if tag == "document":
            return Document(from_base64(value[0]), *value[1:])
        if tag != "object":
            return _types()[tag][1](value)
    return {key: _unpack(each) for key, each in value.items()}


def _load_image(data: bytes, media_type: str = "", url: str = "") -> Media:
    """Format 1 may have any file as an image. One that is none becomes a Document."""
    with contextlib.suppress(RequestError):
        return Image(data, media_type, url)
    with contextlib.suppress(RequestError):
        return Document(data, PDF if data.startswith(b"%PDF-") else media_type, url)
    return Document(data, "application/octet-stream", url)
