"""Write a request's body as UTF-8 that every provider can read."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Mapping, Sequence
from typing import Any

from ..checks.argument_text import decode_arguments
from ..conversation.messages import Image, Message, RejectedCall
from ..json_codec import JsonObject, encode, simplify

_SURROGATE = re.compile(r"[\ud800-\udfff]")
_REPLACED = "replaced half of a surrogate pair, which is no character"


def encode_body(
    body: JsonObject, messages: Sequence[Message], notes: list[str]
) -> bytes:
    """Members that are bytes are JSON already, and are spliced in at the end."""
    plain: JsonObject = {}
    ready: list[bytes] = []
    for key, value in body.items():
        if type(value) is bytes:
            ready += b',"', key.encode(), b'":', value
        else:
            plain[key] = value
    text = encode(plain, may_be_long=False)[:-1]
    try:
        data = text.encode()
    except UnicodeEncodeError:
        data = _mended(text).encode()
        found = [n for n, message in enumerate(messages) if _has_surrogate(message)]
        notes += [f"message {n}: {_REPLACED}" for n in found] or [_REPLACED]
    return b"".join([data, *ready, b"}"])


def _mended(text: str) -> str:
    """Two halves that belong together become their character, and others U+FFFD."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _has_surrogate(value: Any) -> bool:
    if isinstance(value, str):
        return bool(_SURROGATE.search(value))
    if isinstance(value, Mapping):
        return any(map(_has_surrogate, value.items()))
    if isinstance(value, (list, tuple)):
        return any(map(_has_surrogate, value))
    with contextlib.suppress(ValueError):  # what is no JSON holds no text that is sent
        if isinstance(value, RejectedCall):
            return _has_surrogate(decode_arguments(value.raw_arguments, []))
        if not isinstance(value, (int, float, Image)):
            return _has_surrogate(simplify(value))
    return False
