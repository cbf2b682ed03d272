"""JSON text in and out, with no digit lost on the way."""

from __future__ import annotations

import dataclasses
import enum
import json
import math
import re
from collections import Counter
from collections.abc import Hashable, Mapping, Set
from decimal import Decimal
from typing import Any, TypeAlias

from .errors import refuse_other_runtime

JsonObject: TypeAlias = dict[str, Any]
_FLOAT_DIGITS = 15  # a float holds any number written with this many
_PLAIN_TYPES = frozenset({str, int, float, bool, type(None)})


class LongNumber(float):
    """A number with more digits than a float holds. `text` has them all."""

    text: str

    def __init__(self, text: str) -> None:
        self.text = text


class RepeatedKey(dict[str, Any]):
    """An object whose text gave `key` twice, so that its value is in doubt."""

    key = ""


class NotJson(TypeError, ValueError):
    """A value cannot be written as JSON."""


class _NeedsAllDigits(Exception):
    """`json` would round a number, so the slower writer must take over."""


def parse_number(text: str) -> float:
    number = float(text)
    if len(text) <= _FLOAT_DIGITS and 1e-300 < abs(number) < 1e300:
        return number
    try:
        is_exact = Decimal(text) == Decimal(repr(number))
    except ArithmeticError:  # the exponent is too large even for a Decimal
        return math.nan
    return number if is_exact else LongNumber(text)


def to_decimal(number: float | Decimal) -> Decimal:
    """The number as it was written, not its nearest binary fraction."""
    if isinstance(number, float):
        return Decimal(number.text if isinstance(number, LongNumber) else repr(number))
    return Decimal(number)


def identity(value: Any) -> Hashable:
    """A key that is equal exactly when JSON says so: 1 is 1.0, but is not true."""
    if isinstance(value, str):
        return value
    if isinstance(value, dict):
        return frozenset((key, identity(each)) for key, each in value.items())
    if isinstance(value, list):
        return tuple(map(identity, value))
    is_number = isinstance(value, (int, float, Decimal)) and not isinstance(value, bool)
    return to_decimal(value) if is_number else (None, repr(value))


def simplify(value: Any) -> Any:
    """The JSON value for a typed one. Its members may still be typed."""
    if isinstance(value, Decimal):
        text = str(value)
        return int(text) if text.lstrip("-").isdigit() else parse_number(text)
    if isinstance(value, enum.Enum):
        return value.value
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, Set):  # sorted, so that each process writes the same bytes
        return sorted(value, key=encode)
    if not isinstance(value, type):
        if getattr(type(value), "_result_of", None) and value._wraps_value:
            return value.to_dict()["value"]  # a tool's result that is no object
        if hasattr(value, "to_dict"):
            return value.to_dict()
        if hasattr(value, "model_dump"):  # pydantic's models
            return value.model_dump(mode="json")
        refuse_other_runtime(value)
        if dataclasses.is_dataclass(value):
            return {f.name: getattr(value, f.name) for f in dataclasses.fields(value)}
    # These are imported late, since most packages never meet one.
    from datetime import date, time
    from uuid import UUID

    if isinstance(value, (date, time)):
        return value.isoformat().replace("+00:00", "Z")
    if isinstance(value, UUID):
        return str(value)
    raise NotJson(f"a {type(value).__name__} is not a JSON value")


def with_all_digits(value: Any) -> Any:
    """`value`, or a copy with a Decimal for each LongNumber, which `json` would round."""
    if not _has_long_number(value):
        return value
    if isinstance(value, LongNumber):
        return to_decimal(value)
    if isinstance(value, dict):
        return {key: with_all_digits(each) for key, each in value.items()}
    return [with_all_digits(item) for item in value]


def _has_long_number(value: Any) -> bool:
    if isinstance(value, dict):
        value = value.values()
    elif not isinstance(value, (list, tuple)):
        return isinstance(value, LongNumber)
    # Each request searches the whole transcript, and `any` would take twice as long.
    for each in value:  # noqa: SIM110
        if type(each) not in _PLAIN_TYPES and _has_long_number(each):
            return True
    return False


def _simplify_unless_long(value: Any) -> Any:
    simple = simplify(value)
    if _has_long_number(simple):
        raise _NeedsAllDigits
    return simple


_write = json.JSONEncoder(
    ensure_ascii=False,
    check_circular=False,
    allow_nan=False,
    separators=(",", ":"),
    default=_simplify_unless_long,
).encode


def _write_all_digits(value: Any) -> str:
    if isinstance(value, (Decimal, LongNumber)) and to_decimal(value).is_finite():
        return str(to_decimal(value))
    if isinstance(value, dict):
        # `json` knows which keys are legal, and how to spell them.
        pairs = (_write({k: 0})[1:-2] + _write_all_digits(v) for k, v in value.items())
        return f"{{{','.join(pairs)}}}"
    if isinstance(value, (list, tuple)):
        return f"[{','.join(map(_write_all_digits, value))}]"
    if isinstance(value, (str, int, float)) or value is None:
        return _write(value)
    return _write_all_digits(simplify(value))


def encode(value: Any, may_be_long: bool = True) -> str:
    """Compact JSON, with every digit. It takes all that `simplify` takes.

    Pass `may_be_long=False` to skip the search for a LongNumber, where every part has
    been through `with_all_digits`. Raises NotJson.
    """
    try:
        try:
            if not (may_be_long and _has_long_number(value)):
                return _write(value)
        except _NeedsAllDigits:
            pass
        return _write_all_digits(value)
    except (TypeError, ValueError) as error:
        raise NotJson(str(error)) from None
    except RecursionError:
        raise NotJson("it contains itself, or is nested too deeply") from None


def to_bytes(text: str) -> bytes:
    """UTF-8 for JSON text. Half a surrogate pair becomes its JSON escape."""
    return text.encode("utf-8", "backslashreplace")


def mark_repeats(pairs: list[tuple[str, Any]]) -> JsonObject:
    """An `object_pairs_hook` that gives a RepeatedKey for an object that has one."""
    members = dict(pairs)
    if len(members) == len(pairs):
        return members
    marked = RepeatedKey(members)
    marked.key = Counter(key for key, _ in pairs).most_common(1)[0][0]
    return marked


_decoder = json.JSONDecoder(parse_float=parse_number)
_marking = json.JSONDecoder(parse_float=parse_number, object_pairs_hook=mark_repeats)
_OBJECT_ARGUMENTS = re.compile(r'"(?:input|args|arguments)"\s*:\s*\{')


def decode(text: str, decoder: json.JSONDecoder = _decoder) -> Any:
    """Raises ValueError for anything that is not JSON."""
    try:
        # `decode` searches for spaces around the value, which doubles a small one's cost.
        if text[:1] == "{" and text[-1] == "}":
            value, end = decoder.raw_decode(text)
            if end == len(text):
                return value
        return decoder.decode(text)
    except RecursionError:
        raise ValueError("it is nested too deeply") from None


def decode_reply(text: str) -> Any:
    """Marks repeated keys, but only in text with a call's arguments, as that is slow."""
    return decode(text, _marking if _OBJECT_ARGUMENTS.search(text) else _decoder)
