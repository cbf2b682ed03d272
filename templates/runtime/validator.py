"""`jsonschema`, made to agree with the compiled checks, for the `unevaluated*` keywords.

Schemas come with their patterns already translated for `re`.
"""

from __future__ import annotations

import functools
import importlib
import json
from collections.abc import Callable, Iterator
from typing import Any

from . import check, formats
from .problems import JsonPath, Problems

# By name, so that type-checking the package needs no stubs.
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


Validator: Any = _jsonschema.validators.extend(
    _jsonschema.Draft202012Validator, {"format": _format, "multipleOf": _multiple_of}
)


@functools.cache
def _validator(schema: str) -> Any:
    return Validator(json.loads(schema))


def unevaluated(value: Any, at: JsonPath, problems: Problems, schema: str) -> None:
    if not isinstance(value, dict | list):
        return
    if not problems.passes(check.anything, value, at):
        return  # not JSON, which the reader of the value reports
    for error in _validator(schema).iter_errors(value):
        # The compiled checks report everything else.
        if error.schema_path[0] in ("unevaluatedProperties", "unevaluatedItems"):
            problems.note(at, f"must have nothing else: {error.message}")
