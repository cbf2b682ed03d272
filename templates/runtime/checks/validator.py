"""`jsonschema`, made to agree with the compiled checks, for the `unevaluated*` keywords.

Schemas come with their patterns already translated for `re`.
"""

from __future__ import annotations

import functools
import importlib
import json
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from typing import Any

from ..errors import shorten
from . import check, formats
from .problems import JsonPath, Problems, Reader

# It is imported by name so that type-checking the package needs no stubs.
_jsonschema: Any = importlib.import_module("jsonschema")
_FORMATS: dict[str, Callable[[str], object]] = {
    "date": formats.date,
    "date-time": formats.date_time,
    "time": formats.time,
    "uuid": formats.uuid,
    "email": formats.is_email,
    "ipv4": formats.is_ipv4,
    "ipv6": formats.is_ipv6,
}


def _format(_: Any, name: str, value: Any, __: Any) -> Iterator[Exception]:
    if name in _FORMATS and isinstance(value, str) and not _FORMATS[name](value):
        yield _jsonschema.ValidationError(f"is no {name}")


def _multiple_of(_: Any, step: float, value: Any, __: Any) -> Iterator[Exception]:
    if check.is_number(value) and not check.is_multiple(value, step):
        yield _jsonschema.ValidationError(f"is no multiple of {step}")


def _reference(validator: Any, name: str, value: Any, _: Any) -> Iterator[Exception]:
    """Follow a `$ref`. Caching keeps unions of references from exponential time."""
    verdicts, key = _verdicts.get(), (name, id(value))
    if key not in verdicts:
        verdicts[key] = not list(_follow(validator, name, value, None))
    if not verdicts[key]:
        yield _jsonschema.ValidationError(f"does not fit {name}")


_follow = _jsonschema.Draft202012Validator.VALIDATORS["$ref"]
_verdicts: ContextVar[dict[tuple[str, int], bool]] = ContextVar("verdicts")
_Validator: Any = _jsonschema.validators.extend(
    _jsonschema.Draft202012Validator,
    {"$ref": _reference, "format": _format, "multipleOf": _multiple_of},
)


def _errors(found: Iterator[Any]) -> list[Any]:
    token = _verdicts.set({})
    try:
        return list(found)
    finally:
        _verdicts.reset(token)


def is_valid(value: Any, schema: Any) -> bool:
    return not _errors(_Validator(schema).iter_errors(value))


@functools.cache
def _reader(text: str) -> Reader:
    schema = json.loads(text)
    validator = _Validator(schema)

    def read(value: Any, at: JsonPath, problems: Problems) -> None:
        keyword = (
            "unevaluatedItems" if isinstance(value, list) else "unevaluatedProperties"
        )
        # What is not JSON is reported by the reader of the value.
        if keyword in schema and problems.passes(check.anything, value, at):
            find = validator.VALIDATORS[keyword]
            for error in _errors(find(validator, schema[keyword], value, schema)):
                problems.note(
                    at, f"must have nothing else: {shorten(error.message, 300)}"
                )

    return read


def unevaluated(value: Any, at: JsonPath, problems: Problems, schema: str) -> None:
    """Check these keywords alone. The compiled checks report everything else."""
    if isinstance(value, dict | list):
        problems.include(_reader(schema), value, at)
