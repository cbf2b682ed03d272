"""Write JSON that holds large files piece by piece, to keep its memory small.

As one string, it would be copied whole several times. A single emoji anywhere would also
make Python store each of its characters in four bytes.
"""

from __future__ import annotations

import json
import math
import re
from collections.abc import Iterator
from typing import Any

from ..json_codec import encode

# Pieces are worth their cost from this size of files, or this length of text.
LARGE = 2**18
_NOT_ASCII = re.compile(r"[^\x00-\x7f]+")


def json_pieces(value: Any) -> Iterator[str]:
    """The text that `encode` gives. An iterator stands for the string that it yields."""
    if isinstance(value, str) and len(value) > LARGE:
        yield from json_pieces(
            value[n : n + LARGE] for n in range(0, len(value), LARGE)
        )
    elif isinstance(value, Iterator):
        yield '"'
        yield from (encode(piece)[1:-1] for piece in value)
        yield '"'
    elif isinstance(value, dict) and value:
        for position, (key, each) in enumerate(value.items()):
            # `encode` knows which keys are legal, and how to spell them.
            yield ("," if position else "{") + encode({key: 0})[1:-2]
            yield from json_pieces(each)
        yield "}"
    elif isinstance(value, (list, tuple)) and value:
        for position, item in enumerate(value):
            yield "," if position else "["
            is_large = _text_length(item) > LARGE
            yield from json_pieces(item) if is_large else [encode(item)]
        yield "]"
    else:
        yield encode(value)


def _text_length(value: Any) -> float:
    if isinstance(value, str):
        return len(value)
    if isinstance(value, dict):
        return sum(map(_text_length, value.values()))
    if isinstance(value, (list, tuple)):
        return sum(map(_text_length, value))
    return math.inf if isinstance(value, Iterator) else 0


def as_ascii(piece: str) -> str:
    """A piece of JSON text, with escapes for the characters beyond ASCII."""
    if piece.isascii():
        return piece
    return _NOT_ASCII.sub(lambda found: json.dumps(found[0])[1:-1], piece)
