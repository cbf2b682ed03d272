"""Read a call's arguments as strict JSON, within the limits of size and depth."""

from __future__ import annotations

import json
from collections.abc import Hashable
from typing import Any

from ..errors import InvalidArguments, Problem
from ..json_codec import (
    JsonObject,
    NotJson,
    RepeatedKey,
    encode,
    identity,
    mark_repeats,
    parse_number,
)
from .check import MAX_DEPTH, TOO_DEEP

MAX_LENGTH = 8 * 2**20


class MalformedArguments(InvalidArguments):
    """The arguments are no JSON object at all."""

    def __init__(self, message: str) -> None:
        super().__init__([Problem("", message)])


def _refuse_constant(name: str) -> None:
    raise ValueError(f"{name} is not JSON")


_decoder = json.JSONDecoder(
    object_pairs_hook=mark_repeats,
    parse_float=parse_number,
    parse_constant=_refuse_constant,
)


def parse_text(text: str) -> Any:
    """Any JSON value. Raises MalformedArguments."""
    if len(text) > MAX_LENGTH:
        raise MalformedArguments(f"must not be longer than {MAX_LENGTH} characters")
    try:
        value = _decoder.decode(text)
    except ValueError as error:
        raise MalformedArguments(f"must be valid JSON: {error}") from None
    except RecursionError:
        raise MalformedArguments(TOO_DEEP) from None
    return checked_copy(value)


def checked_copy(value: Any, depth: int = MAX_DEPTH) -> Any:
    """Raises MalformedArguments for a value that is too deep or repeats a key."""
    if not isinstance(value, (dict, list)):
        return value
    if not depth:
        raise MalformedArguments(TOO_DEEP)
    if isinstance(value, RepeatedKey):
        raise MalformedArguments(f"must not give the key {value.key!r} twice")
    if isinstance(value, list):
        return [checked_copy(item, depth - 1) for item in value]
    return {key: checked_copy(each, depth - 1) for key, each in value.items()}


def is_empty(sent: Any) -> bool:
    return sent is None or (isinstance(sent, str) and sent.strip() in ("", "null"))


def decode_arguments(sent: Any, notes: list[str]) -> JsonObject:
    """A new dict from argument text, or from the value that a reply holds."""
    if is_empty(sent):
        notes.append("read empty arguments as {}")
        return {}
    value = parse_text(sent) if isinstance(sent, str) else checked_copy(sent)
    if isinstance(value, str) and value.lstrip().startswith("{"):
        notes.append("decoded arguments that were encoded twice")
        value = parse_text(value)
    if not isinstance(value, dict):
        raise MalformedArguments("must be a JSON object")
    return value


def comparable(sent: Any) -> Hashable:
    """A key that is equal for the same arguments, however they are written."""
    try:
        return identity(decode_arguments(sent, []))
    except MalformedArguments:
        return as_text(sent)


def object_or_text(text: str) -> Any:
    """Streamed argument text, in the form that the unstreamed reply would have."""
    try:
        value = parse_text(text) if text.strip() else {}
    except MalformedArguments:
        return text
    return value if isinstance(value, dict) else text


def as_text(sent: Any) -> str:
    """Arguments as text, whether the provider sent text or a value."""
    if isinstance(sent, str) or sent is None:
        return sent or ""
    try:
        return encode(sent)
    except NotJson:
        return "(not JSON)"
