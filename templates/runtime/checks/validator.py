"""`jsonschema`, made to agree with the compiled checks, for the `unevaluated*` keywords.

Schemas come with their patterns already translated for Python, and with a
`TimedPattern` for each that might backtrack badly.
"""

from __future__ import annotations

import functools
import importlib
import itertools
import json
import re
from collections.abc import Callable, Iterable, Iterator
from contextvars import ContextVar
from typing import Any

from ..errors import shorten
from ..json_codec import JsonObject
from . import check, formats
from .patterns import TimedPattern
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
    verdicts, key = _current.get().verdicts, (name, id(value))
    if key not in verdicts:
        verdicts[key] = not list(_follow(validator, name, value, None))
    if not verdicts[key]:
        yield _jsonschema.ValidationError(f"does not fit {name}")


def _pattern(_: Any, pattern: str, value: Any, __: Any) -> Iterator[Exception]:
    if isinstance(value, str) and not _current.get().matches(pattern, value):
        yield _jsonschema.ValidationError(f"does not match {pattern}")


def _pattern_properties(
    validator: Any, by_pattern: JsonObject, value: Any, _: Any
) -> Iterator[Exception]:
    if isinstance(value, dict):
        for key, pattern in itertools.product(value, by_pattern):
            if _current.get().matches(pattern, key):
                yield from validator.descend(value[key], by_pattern[pattern])


def _other_properties(
    validator: Any, allowed: Any, value: Any, schemas: list[JsonObject]
) -> Iterator[Exception]:
    """Hold the properties that none of `schemas` declares to the schema `allowed`."""
    patterns = [p for schema in schemas for p in schema.get("patternProperties", ())]
    refused = [
        repr(key)
        for key, each in value.items()
        if not any(key in schema.get("properties", ()) for schema in schemas)
        and not any(_current.get().matches(pattern, key) for pattern in patterns)
        and not _fits(validator, each, allowed)
    ]
    if refused:
        yield _jsonschema.ValidationError(f"leave out or correct {', '.join(refused)}")


def _additional_properties(
    validator: Any, allowed: Any, value: Any, schema: JsonObject
) -> Iterator[Exception]:
    if isinstance(value, dict):
        yield from _other_properties(validator, allowed, value, [schema])


def _unevaluated_properties(
    validator: Any, allowed: Any, value: Any, schema: JsonObject
) -> Iterator[Exception]:
    if not isinstance(value, dict) or "additionalProperties" in schema:
        return
    applying, seen = [schema], set()
    for outer in applying:
        for inner in _applying_in_place(validator, value, outer):
            if isinstance(inner, dict) and id(inner) not in seen:
                if "additionalProperties" in inner or "unevaluatedProperties" in inner:
                    return  # Either one evaluates every property that is left.
                seen.add(id(inner))
                applying.append(inner)
    yield from _other_properties(validator, allowed, value, applying)


def _applying_in_place(validator: Any, value: Any, schema: JsonObject) -> Iterator[Any]:
    """The direct subschemas that apply to the object itself."""
    if "$ref" in schema:
        yield _current.get().definitions[schema["$ref"].removeprefix("#/$defs/")]
    yield from schema.get("allOf", ())
    branches = *schema.get("anyOf", ()), *schema.get("oneOf", ())
    yield from (branch for branch in branches if _fits(validator, value, branch))
    dependents = schema.get("dependentSchemas", {})
    yield from (dependents[key] for key in dependents if key in value)
    if "if" in schema:
        holds = _fits(validator, value, schema["if"])
        yield from map(schema.get, ["if", "then"] if holds else ["else"])


def _fits(validator: Any, value: Any, schema: Any) -> bool:
    return next(validator.descend(value, schema), None) is None


_follow = _jsonschema.Draft202012Validator.VALIDATORS["$ref"]
_current: ContextVar[_Validation] = ContextVar("validation")
_Validator: Any = _jsonschema.validators.extend(
    _jsonschema.Draft202012Validator,
    {
        "$ref": _reference,
        "format": _format,
        "multipleOf": _multiple_of,
        # jsonschema's own forms of these four would run every pattern on `re`.
        "pattern": _pattern,
        "patternProperties": _pattern_properties,
        "additionalProperties": _additional_properties,
        "unevaluatedProperties": _unevaluated_properties,
    },
)


class _Validation:
    """What the keywords above share while one value is checked."""

    def __init__(
        self,
        schema: JsonObject,
        timed: Iterable[TimedPattern],
        at: JsonPath,
        problems: Problems,
    ) -> None:
        self.definitions = schema.get("$defs", {})
        self.timed = {pattern.source: pattern for pattern in timed}
        self.at, self.problems = at, problems
        self.verdicts: dict[tuple[str, int], bool] = {}

    def matches(self, pattern: str, text: str) -> bool:
        if pattern in self.timed:
            return self.timed[pattern].search(text, self.at, self.problems)
        return re.search(pattern, text) is not None

    def collect(self, errors: Iterator[Any]) -> list[Any]:
        token = _current.set(self)
        try:
            return list(errors)
        finally:
            _current.reset(token)


def is_valid(value: Any, schema: JsonObject, timed: Iterable[TimedPattern]) -> bool:
    """Raises InvalidArguments when a timed pattern runs out of time."""
    errors = _Validator(schema).iter_errors(value)
    return not _Validation(schema, timed, (), Problems()).collect(errors)


@functools.lru_cache(maxsize=1024)
def _reader(text: str, timed: tuple[TimedPattern, ...]) -> Reader:
    schema = json.loads(text)
    validator = _Validator(schema)

    def read(value: Any, at: JsonPath, problems: Problems) -> None:
        keyword = (
            "unevaluatedItems" if isinstance(value, list) else "unevaluatedProperties"
        )
        # What is not JSON is reported by the reader of the value.
        if keyword in schema and problems.passes(check.anything, value, at):
            find = validator.VALIDATORS[keyword]
            errors = find(validator, schema[keyword], value, schema)
            for error in _Validation(schema, timed, at, problems).collect(errors):
                problems.note(
                    at, f"must have nothing else: {shorten(error.message, 300)}"
                )

    return read


def unevaluated(
    value: Any, at: JsonPath, problems: Problems, schema: str, *timed: TimedPattern
) -> None:
    """Check these keywords alone. The compiled checks report everything else."""
    if isinstance(value, dict | list):
        problems.include(_reader(schema, timed), value, at)
