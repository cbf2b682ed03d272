"""Write a request's body as UTF-8 that every provider can read."""

from __future__ import annotations

import contextlib
import io
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from ..checks.argument_text import decode_arguments
from ..conversation.long_json import LARGE, json_pieces
from ..conversation.media import Document, Image
from ..conversation.messages import Message, RejectedCall
from ..json_codec import JsonObject, NotJson, encode, simplify
from .prompt import Prompt

_SURROGATE = re.compile(r"[\ud800-\udfff]")
_REPLACED = "replaced half of a surrogate pair, which is no character"


def encode_body(body: JsonObject, prompt: Prompt, messages: Sequence[Message]) -> bytes:
    """Members that are bytes are JSON already, and are spliced in at the end."""
    plain: JsonObject = {}
    ready: list[bytes] = []
    for key, value in body.items():
        if type(value) is bytes:
            ready += b',"', key.encode(), b'":', value
        else:
            plain[key] = value
    is_large = sum(len(media.data) for _, media in prompt.history.media) > LARGE
    pieces = json_pieces(plain) if is_large else [encode(plain, may_be_long=False)]
    content = io.BytesIO()
    if _write(pieces, content):
        found = [n for n, message in enumerate(messages) if _has_surrogate(message)]
        prompt.notes += [f"message {n}: {_REPLACED}" for n in found] or [_REPLACED]
    content.seek(-1, io.SEEK_END)  # the closing brace is written again, after the rest
    content.writelines([*ready, b"}"])
    return content.getvalue()


def _write(pieces: Iterable[str], content: io.BytesIO) -> bool:
    """Returns whether any piece had to be mended."""
    is_mended = False
    try:
        for piece in pieces:
            try:
                content.write(piece.encode())
            except UnicodeEncodeError:
                content.write(_mended(piece).encode())
                is_mended = True
    except RecursionError:
        raise NotJson("it contains itself, or is nested too deeply") from None
    return is_mended


def _mended(text: str) -> str:
    """Two halves that belong together become their character, and others U+FFFD."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _has_surrogate(value: Any) -> bool:
    if isinstance(value, str):
        return bool(_SURROGATE.search(value))
    if isinstance(value, Document):
        return _has_surrogate(value.name)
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
