"""Judge a value at build time, just as the generated checks will."""

from collections import Counter
from collections.abc import Callable, Hashable
from typing import Any, NamedTuple

from ..resources import runtime_module
from .budget import spend, spend_on_copy
from .kinds import admitted_kinds, declared_kinds, identity, kind_of, members_of
from .merge import UNEVALUATED, flatten
from .objects import UNIONS
from .patterns import Timed, timed_form, translate
from .walk import (
    ANNOTATIONS,
    Definitions,
    Schema,
    is_leaf,
    map_children,
    own_size,
    reachable,
    walk,
    without,
    without_annotations,
)

_FEW_VALUES = 20


Judge = Callable[[Any, Schema, Definitions], bool]


class Undecided(Exception):
    """A pattern ran out of time on a value."""


class ValidatorInput(NamedTuple):
    schema: Schema  # which stands alone, and has its patterns translated for Python
    timed: tuple[Timed, ...]  # those of its patterns that need a time limit


def is_valid(value: Any, schema: Schema, definitions: Definitions) -> bool:
    """As in a call, a value is refused if a pattern runs out of time on it."""
    try:
        return decide(value, schema, definitions)
    except Undecided:
        return False


def decide(value: Any, schema: Schema, definitions: Definitions) -> bool:
    """Whether the value is valid. Raises `Undecided`."""
    if isinstance(schema, bool):
        return schema
    if kind_of(value) not in declared_kinds(schema):
        return False
    if schema.keys() - ANNOTATIONS <= {"type"}:
        return True
    # The usual defaults are judged without copying every definition that they reach.
    if schema.keys() - ANNOTATIONS == {"anyOf"}:
        leaves_first = sorted(schema["anyOf"], key=is_leaf, reverse=True)
        return any(decide(value, branch, definitions) for branch in leaves_first)
    if kind_of(value) not in admitted_kinds(schema, definitions):
        return False
    standalone, timed = for_validator(schema, definitions)
    validator = runtime_module("checks.validator")
    try:
        return bool(validator.is_valid(value, standalone, map(Timed.compile, timed)))
    except runtime_module("errors").InvalidArguments:
        raise Undecided from None


def valid_among(
    values: list[Any], schema: Schema, definitions: Definitions, judge: Judge = is_valid
) -> list[Any]:
    """The values that fit. Long enums are compared as sets, and not value by value."""
    if len(values) <= _FEW_VALUES:
        return [value for value in values if judge(value, schema, definitions)]
    by_identity = {identity(value): value for value in values}
    fitting = set(_fitting(by_identity, schema, definitions, judge))
    return [value for key, value in by_identity.items() if key in fitting]


def _fitting(
    values: dict[Hashable, Any], schema: Schema, definitions: Definitions, judge: Judge
) -> list[Hashable]:
    flat = flatten(schema, definitions)
    if isinstance(flat, dict) and UNEVALUATED.isdisjoint(flat):
        if (members := members_of(flat)) is not None:
            values = {
                key: values[key] for key in map(identity, members) if key in values
            }
        for keyword in filter(flat.__contains__, UNIONS):
            counts = Counter(
                key
                for each in flat[keyword]
                for key in _fitting(values, each, definitions, judge)
            )
            values = {
                key: values[key]
                for key, count in counts.items()
                if count == 1 or keyword == "anyOf"
            }
        flat = without(flat, "enum", "const", *UNIONS)
    spend(len(values))
    return [key for key, value in values.items() if judge(value, flat, definitions)]


def for_validator(schema: dict[str, Any], definitions: Definitions) -> ValidatorInput:
    needed = {name: definitions[name] for name in reachable(schema, definitions)}
    whole = {**schema, "$defs": needed} if needed else schema
    forms = (
        timed_form(pattern)
        for _, part in walk(whole)
        for pattern in (part.get("pattern", ""), *part.get("patternProperties", ()))
    )
    timed = tuple(dict.fromkeys(filter(None, forms)))
    return ValidatorInput(_for_python("", whole), timed)


def _source(pattern: str) -> str:
    timed = timed_form(pattern)
    return timed.source if timed else translate(pattern)


def _for_python(_: str, schema: Schema) -> Schema:
    if isinstance(schema, bool):
        return schema
    result = map_children(without_annotations(schema), _for_python)
    spend_on_copy(own_size(result))
    if "pattern" in result:
        result["pattern"] = _source(result["pattern"])
    if "patternProperties" in result:
        by_pattern: dict[str, Schema] = {}
        for pattern, child in result["patternProperties"].items():
            twin = by_pattern.get(translated := _source(pattern))
            by_pattern[translated] = child if twin is None else {"allOf": [twin, child]}
        result["patternProperties"] = by_pattern
    return result
