"""Keywords that limit a value without shaping its type.

Each takes the value as it was sent, and passes one of a type that it does not concern.
"""

from __future__ import annotations

from collections.abc import Container, Hashable, Mapping, Sequence
from typing import Any

from ..errors import Problem, list_problems
from ..json_codec import identity
from . import check
from .problems import JsonPath, Problems, Reader


def also(value: Any, at: JsonPath, problems: Problems, reader: Reader) -> None:
    problems.include(reader, value, at)


def never(
    value: Any, at: JsonPath, problems: Problems, reader: Reader, schema: str
) -> None:
    if problems.passes(reader, value, at):
        problems.note(at, f"must not fit the schema {schema}")


def conditional(
    value: Any,
    at: JsonPath,
    problems: Problems,
    condition: Reader,
    then: Reader,
    otherwise: Reader,
) -> None:
    holds = problems.passes(condition, value, at)
    _in_this_case(value, at, problems, then if holds else otherwise)


def among(value: Any, at: JsonPath, problems: Problems, choices: Sequence[Any]) -> None:
    if identity(value) not in map(identity, choices):
        problems.not_among(at, value, choices)


def unique(value: Any, at: JsonPath, problems: Problems) -> None:
    if isinstance(value, list):
        first_seen: dict[Hashable, int] = {}
        for index, item in enumerate(value):
            first = first_seen.setdefault(identity(item), index)
            if first != index:
                problems.note((at, index), f"must not repeat item {first}")


def contains(
    value: Any,
    at: JsonPath,
    problems: Problems,
    reader: Reader,
    schema: str,
    least: int,
    most: int | None,
) -> None:
    if isinstance(value, list):
        fits = (problems.passes(reader, item, (at, i)) for i, item in enumerate(value))
        _count(at, problems, sum(fits), least, most, f"items that fit {schema}")


def size(
    value: Any, at: JsonPath, problems: Problems, least: int, most: int | None
) -> None:
    if isinstance(value, dict):
        _count(at, problems, len(value), least, most, "properties")


def names(value: Any, at: JsonPath, problems: Problems, reader: Reader) -> None:
    if isinstance(value, dict):
        for key in value:
            if found := problems.attempt(reader, key, (at, key, "name"))[1]:
                problems.note(at, f"must not have this key: {list_problems(found)}")


def required(value: Any, at: JsonPath, problems: Problems, keys: Sequence[str]) -> None:
    if isinstance(value, dict):
        for key in keys:
            if key not in value:
                problems.note((at, key), "is required")


def when_given(
    value: Any, at: JsonPath, problems: Problems, key: str, reader: Reader
) -> None:
    if isinstance(value, dict) and key in value:
        _in_this_case(value, at, problems, reader)


def properties(
    value: Any, at: JsonPath, problems: Problems, readers: Mapping[str, Reader]
) -> None:
    if isinstance(value, dict):
        for key, reader in readers.items():
            if key in value:
                also(value[key], (at, key), problems, reader)


def others(
    value: Any,
    at: JsonPath,
    problems: Problems,
    reader: Reader,
    declared: Container[str],
) -> None:
    if isinstance(value, dict):
        check.entries(value, at, problems, reader, declared)


def _in_this_case(value: Any, at: JsonPath, problems: Problems, reader: Reader) -> None:
    """Report without repairs: a value that is legal in other cases may be meant."""
    found = dict.fromkeys(problems.attempt(reader, value, at)[1])
    problems.extend(Problem(problem.path, problem.message) for problem in found)


def _count(
    at: JsonPath, problems: Problems, count: int, least: int, most: int | None, of: str
) -> None:
    if count < least:
        problems.note(at, f"must have at least {least} {of}, but has {count}")
    if most is not None and count > most:
        problems.note(at, f"must have at most {most} {of}, but has {count}")
