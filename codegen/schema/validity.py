"""Judge a value at build time, just as the generated checks will."""

from typing import Any

from ..resources import runtime_module
from .kinds import declared_kinds, kind_of
from .patterns import translate
from .walk import (
    ANNOTATIONS,
    Definitions,
    Schema,
    map_children,
    reachable,
    without_annotations,
)


def is_valid(value: Any, schema: Schema, definitions: Definitions) -> bool:
    if isinstance(schema, bool):
        return schema
    if kind_of(value) not in declared_kinds(schema):
        return False
    if schema.keys() - ANNOTATIONS <= {"type"}:
        return True
    standalone = for_validator(schema, definitions)
    return bool(runtime_module("validator").is_valid(value, standalone))


def for_validator(schema: dict[str, Any], definitions: Definitions) -> Schema:
    """A schema that stands alone, with patterns for Python's `re`."""
    needed = {name: definitions[name] for name in reachable(schema, definitions)}
    return _for_python("", {**schema, "$defs": needed} if needed else schema)


def _for_python(_: str, schema: Schema) -> Schema:
    if isinstance(schema, bool):
        return schema
    result = map_children(without_annotations(schema), _for_python)
    if "pattern" in result:
        result["pattern"] = translate(result["pattern"])
    if "patternProperties" in result:
        by_pattern: dict[str, Schema] = {}
        for pattern, child in result["patternProperties"].items():
            twin = by_pattern.get(translated := translate(pattern))
            by_pattern[translated] = child if twin is None else {"allOf": [twin, child]}
        result["patternProperties"] = by_pattern
    return result
