"""The steps that compiled checks share: numbers, containers and unions."""

from __future__ import annotations

import math
from collections.abc import Container, Mapping, Sequence
from decimal import MAX_EMAX, MAX_PREC, MIN_EMIN, Context, Decimal
from re import Pattern
from typing import Any, NamedTuple

from ..errors import Problem, list_problems, shorten
from ..json_codec import JsonObject, LongNumber, to_decimal
from .patterns import TimedPattern
from .problems import MISSING, JsonPath, Problems, Reader

MAX_DEPTH = 100
TOO_DEEP = f"must not be nested more than {MAX_DEPTH} levels deep"
_MAX_EXPONENT = 308
_MAX_DIGITS = 1000  # exact arithmetic takes quadratic time
_exact_remainder = Context(MAX_PREC, Emin=MIN_EMIN, Emax=MAX_EMAX).remainder


class Misfit(NamedTuple):
    """The key of a property whose value is allowed, but not of its attribute's type."""

    key: str


def read(reader: Reader, value: Any) -> Any:
    """The typed form of a value that is known to be valid, such as a default."""
    return reader(value, (), Problems())


def is_number(value: Any) -> bool:
    """Whether JSON has this number: booleans, NaN and huge values are not numbers."""
    kind = type(value)
    if kind is float:
        return math.isfinite(value)
    if kind is int or kind is bool:
        return kind is int
    if not isinstance(value, (LongNumber, Decimal)):
        return False
    exact = to_decimal(value)
    is_in_range = exact.is_finite() and abs(exact.adjusted()) < _MAX_EXPONENT
    return is_in_range and len(exact.as_tuple().digits) <= _MAX_DIGITS


def as_int(value: Any) -> Any:
    """1.0 as 1. Anything that is no whole number comes back as it is."""
    if type(value) is int or not is_number(value):
        return value
    exact = to_decimal(value)
    return int(exact) if exact == exact.to_integral_value() else value


def as_float(value: Any) -> Any:
    return float(value) if isinstance(value, Decimal) else value


def is_multiple(value: float | Decimal, step: float | Decimal) -> bool:
    if isinstance(value, float) or isinstance(step, float):
        value, step = to_decimal(value), to_decimal(step)
    return not _exact_remainder(value, step)


def anything(value: Any, at: JsonPath, problems: Problems) -> Any:
    """A copy of any JSON value."""
    if isinstance(value, (str, bool)) or value is None or is_number(value):
        return value
    if isinstance(value, dict):
        return entries(value, at, problems, anything)
    if isinstance(value, list):
        return items(value, at, problems, anything)
    problems.add(at, value, "be a JSON value")
    return None


def nothing(value: Any, at: JsonPath, problems: Problems) -> Any:
    problems.note(at, "is required" if value is MISSING else "is not allowed")


def string(value: Any, at: JsonPath, problems: Problems) -> Any:
    if not isinstance(value, str):
        problems.expected(at, value, "a string")
    return value


def items(value: list[Any], at: JsonPath, problems: Problems, item: Reader) -> Any:
    typed = value.copy()
    for index, each in enumerate(value):
        if item is not string or type(each) is not str:
            typed[index] = item(each, (at, index), problems)
    return typed


def positions(
    value: list[Any],
    at: JsonPath,
    problems: Problems,
    first: Sequence[Reader],
    rest: Reader,
) -> Any:
    return tuple(
        (first[index] if index < len(first) else rest)(each, (at, index), problems)
        for index, each in enumerate(value)
    )


def entries(
    value: dict[Any, Any],
    at: JsonPath,
    problems: Problems,
    entry: Reader,
    declared: Container[str] = (),
) -> Any:
    """Read the properties that the schema does not declare."""
    typed = {}
    for key, each in value.items():
        if not isinstance(key, str):
            if not isinstance(key, Misfit):
                problems.note(at, "must have only strings as keys")
                continue
            key = key.key
        elif key in declared:
            continue
        typed[key] = entry(
            each, (at, key, "entry") if each is None else (at, key), problems
        )
    return typed


def by_key(
    value: Any,
    at: JsonPath,
    problems: Problems,
    patterns: Sequence[tuple[Pattern[str] | TimedPattern, Reader]],
    otherwise: Reader,
) -> Any:
    """Read an entry by each of `patternProperties` that its key matches."""
    matching = [
        reader
        for pattern, reader in patterns
        if (
            pattern.search(at[1], at, problems)
            if isinstance(pattern, TimedPattern)
            else pattern.search(at[1])
        )
    ]
    first, *others = matching or [otherwise]
    for reader in others:
        problems.include(reader, value, at)
    return first(value, at, problems)


def if_it_fits(
    fields: dict[Any, Any], at: JsonPath, problems: Problems, key: str, reader: Reader
) -> None:
    """Read a property that only some of an object's alternatives constrain."""
    if key in fields:
        typed, found = problems.attempt(reader, fields[key], (at, key))
        if found:
            fields[Misfit(key)] = fields.pop(key)
        else:
            fields[key] = typed


def tagged(
    value: JsonObject,
    at: JsonPath,
    problems: Problems,
    key: str,
    readers: Mapping[str, Reader],
) -> Any:
    tag = value.get(key, MISSING)
    if isinstance(tag, str) and tag in readers:
        return readers[tag](value, at, problems)
    problems.not_among((at, key), tag, readers)


def any_of(value: Any, at: JsonPath, problems: Problems, *readers: Reader) -> Any:
    """Of the alternatives that fit, the first that declares the most properties."""
    fitting = []
    for reader in readers:
        typed, found = problems.attempt(reader, value, at)
        if not found:
            if not _count_undeclared(typed):
                return typed
            fitting.append(typed)
    if fitting:
        return min(fitting, key=_count_undeclared)
    _report_no_fit(value, at, problems, readers)


def one_of(value: Any, at: JsonPath, problems: Problems, *readers: Reader) -> Any:
    attempts = [problems.attempt(reader, value, at) for reader in readers]
    fitting = [typed for typed, found in attempts if not found]
    if len(fitting) == 1:
        return fitting[0]
    if fitting:
        problems.note(at, f"must fit just one alternative, but fits {len(fitting)}")
    else:
        _report_no_fit(value, at, problems, readers)


def _count_undeclared(typed: Any) -> int:
    return len(getattr(typed, "additional_properties", ()))


def _report_no_fit(
    value: Any, at: JsonPath, problems: Problems, readers: Sequence[Reader]
) -> None:
    if value is MISSING:
        problems.note(at, "is required")
        return
    failures = [problems.attempt(reader, value, at)[1] for reader in readers]
    reasons = " or ".join(f"({shorten(list_problems(f), 300)})" for f in failures)
    problems.add(at, value, "fit an alternative")
    # Keep that problem's place and repair, but say why each alternative failed.
    plain = problems.pop()
    message = f"must fit an alternative: {reasons}"
    problems.append(Problem(plain.path, message, plain.repair))
    # A repair is safe only if every alternative asks for it, since it then favours none.
    first, *others = failures
    problems.extend(
        problem
        for problem in first
        if problem.repair
        and all(
            any(p.path == problem.path and p.repair == problem.repair for p in other)
            for other in others
        )
    )
