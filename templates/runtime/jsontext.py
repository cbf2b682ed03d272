"""JSON text in and out, with no digit lost on the way."""

from __future__ import annotations

import json
import math
import re
from collections.abc import Callable, Hashable, Mapping
from decimal import Decimal
from typing import Any

_SPACE = " \t\n\r"
_FLOAT_DIGITS = 15  # a float holds any number written with this many


class LongNumber(float):
    """A number with more digits than a float holds. `text` has them all."""

    text: str

    def __init__(self, text: str) -> None:
        self.text = text


class _Verbatim(str):
    """JSON text to be written as it is."""


class _NeedsAllDigits(Exception):
    pass


def parse_number(text: str) -> float:
    number = float(text)
    if len(text) <= _FLOAT_DIGITS and 1e-300 < abs(number) < 1e300:
        return number
    try:
        is_exact = Decimal(text) == Decimal(repr(number))
    except ArithmeticError:  # an exponent beyond even Decimal
        return math.nan
    return number if is_exact else LongNumber(text)


def to_decimal(number: float | Decimal) -> Decimal:
    """The number as it was written, not its nearest binary fraction."""
    if isinstance(number, float):
        return Decimal(number.text if isinstance(number, LongNumber) else repr(number))
    return Decimal(number)


def identity(value: Any) -> Hashable:
    """Equal exactly when JSON says so: 1 is 1.0, but not true."""
    if isinstance(value, str):
        return value
    if isinstance(value, dict):
        return frozenset((key, identity(each)) for key, each in value.items())
    if isinstance(value, list):
        return tuple(map(identity, value))
    is_number = isinstance(value, (int, float, Decimal)) and not isinstance(value, bool)
    return to_decimal(value) if is_number else (None, repr(value))


def simplify(value: Any) -> Any:
    """The JSON value for a typed one, one level deep."""
    if isinstance(value, Decimal):
        text = str(value)
        return int(text) if text.lstrip("-").isdigit() else parse_number(text)
    if hasattr(value, "to_dict"):
        return value.to_dict()
    if isinstance(value, Mapping):
        return dict(value)
    # Imported late, since most packages never meet one.
    from datetime import date, time
    from uuid import UUID

    if isinstance(value, (date, time)):
        return value.isoformat().replace("+00:00", "Z")
    if isinstance(value, UUID):
        return str(value)
    raise TypeError(f"a {type(value).__name__} is not a JSON value")


def _simplify_unless_long(value: Any) -> Any:
    simple = simplify(value)
    if isinstance(simple, LongNumber):
        raise _NeedsAllDigits
    return simple


def _encoder(
    default: Callable[[Any], Any], write_string: Callable[[str], str]
) -> Callable[[Any, int], list[str]]:
    # json.dumps makes one of these for every call, which costs more than a small value.
    make: Any = vars(json.encoder)["c_make_encoder"]
    encoder: Callable[[Any, int], list[str]] = make(
        None, default, write_string, None, ":", ",", False, False, False
    )
    return encoder


_quote: Callable[[str], str] = json.encoder.encode_basestring
_quick = _encoder(_simplify_unless_long, _quote)
_exact = _encoder(simplify, lambda s: s if isinstance(s, _Verbatim) else _quote(s))


def encode(value: Any) -> str:
    """Compact JSON. Takes Decimal, dates, UUID and argument classes too."""
    try:
        return "".join(_quick(value, 0))
    except _NeedsAllDigits:
        return encode_exactly(value)


def encode_exactly(value: Any) -> str:
    """Like `encode`, but slower, and keeps the digits of each `LongNumber` as well."""
    return "".join(_exact(_with_all_digits(value), 0))


def _with_all_digits(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _with_all_digits(member) for key, member in value.items()}
    if isinstance(value, (list, tuple)):
        return [_with_all_digits(item) for item in value]
    if isinstance(value, (Decimal, LongNumber)) and to_decimal(value).is_finite():
        return _Verbatim(to_decimal(value))
    return value


def to_bytes(text: str) -> bytes:
    """UTF-8 for JSON text. Half a surrogate pair becomes its JSON escape."""
    return text.encode("utf-8", "backslashreplace")


_decoder = json.JSONDecoder(parse_float=parse_number)


def decode(text: str, decoder: json.JSONDecoder = _decoder) -> Any:
    """Raises ValueError for anything that is not JSON."""
    try:
        # JSONDecoder.decode finds the whitespace with two patterns, which is slower.
        value, end = decoder.raw_decode(text, len(text) - len(text.lstrip(_SPACE)))
    except RecursionError:
        raise ValueError("it is nested too deeply") from None
    if end < len(text) and text[end:].strip(_SPACE):
        raise json.JSONDecodeError("Extra data", text, end)
    return value


class Ambiguous(dict[str, Any]):
    """An object that gave some key twice."""


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members = dict(pairs)
    return members if len(members) == len(pairs) else Ambiguous(members)


_marking_decoder = json.JSONDecoder(parse_float=parse_number, object_pairs_hook=_object)
_OBJECT_ARGUMENTS = re.compile(r'"(?:input|args|arguments)"\s*:\s*\{')


def decode_reply(text: str) -> Any:
    """Looks for repeated keys only where a call may have them, since that is slow."""
    return decode(
        text, _marking_decoder if _OBJECT_ARGUMENTS.search(text) else _decoder
    )
