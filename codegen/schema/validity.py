"""Judge a value at build time, just as the generated checks will."""

from collections import Counter
from collections.abc import Hashable
from typing import Any

from ..resources import runtime_module
from .budget import spend, spend_on_copy
from .kinds import admitted_kinds, declared_kinds, identity, kind_of, members_of
from .merge import UNEVALUATED, flatten
from .objects import UNIONS
from .patterns import translate
from .walk import (
    ANNOTATIONS,
    Definitions,
    Schema,
    is_leaf,
    map_children,
    own_size,
    reachable,
    without,
    without_annotations,
)

_FEW_VALUES = 20


def is_valid(value: Any, schema: Schema, definitions: Definitions) -> bool:
    if isinstance(schema, bool):
        return schema
    if kind_of(value) not in declared_kinds(schema):
        return False
    if schema.keys() - ANNOTATIONS <= {"type"}:
        return True
    # The usual defaults are judged without copying every definition that they reach.
    if schema.keys() - ANNOTATIONS == {"anyOf"}:
        leaves_first = sorted(schema["anyOf"], key=is_leaf, reverse=True)
        return any(is_valid(value, branch, definitions) for branch in leaves_first)
    if kind_of(value) not in admitted_kinds(schema, definitions):
        return False
    standalone = for_validator(schema, definitions)
    return bool(runtime_module("checks.validator").is_valid(value, standalone))


def valid_among(
    values: list[Any], schema: Schema, definitions: Definitions
) -> list[Any]:
    """The values that fit. Long enums are compared as sets, and not value by value."""
    if len(values) <= _FEW_VALUES:
        return [value for value in values if is_valid(value, schema, definitions)]
    by_identity = {identity(value): value for value in values}
    fitting = set(_fitting(by_identity, schema, definitions))
    return [value for key, value in by_identity.items() if key in fitting]


def _fitting(
    values: dict[Hashable, Any], schema: Schema, definitions: Definitions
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
                for key in _fitting(values, each, definitions)
            )
            values = {
                key: values[key]
                for key, count in counts.items()
                if count == 1 or keyword == "anyOf"
            }
        flat = without(flat, "enum", "const", *UNIONS)
    spend(len(values))
    return [key for key, value in values.items() if is_valid(value, flat, definitions)]


def for_validator(schema: dict[str, Any], definitions: Definitions) -> Schema:
    """A schema that stands alone, with patterns for Python's `re`."""
    needed = {name: definitions[name] for name in reachable(schema, definitions)}
    return _for_python("", {**schema, "$defs": needed} if needed else schema)


def _for_python(_: str, schema: Schema) -> Schema:
    if isinstance(schema, bool):
        return schema
    result = map_children(without_annotations(schema), _for_python)
    spend_on_copy(own_size(result))
    if "pattern" in result:
        result["pattern"] = translate(result["pattern"])
    if "patternProperties" in result:
        by_pattern: dict[str, Schema] = {}
        for pattern, child in result["patternProperties"].items():
            twin = by_pattern.get(translated := translate(pattern))
            by_pattern[translated] = child if twin is None else {"allOf": [twin, child]}
        result["patternProperties"] = by_pattern
    return result
