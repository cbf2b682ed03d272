"""Which JSON types a schema can admit."""

from collections.abc import Hashable
from typing import Any

from ..resources import runtime_module
from .budget import spend
from .walk import Definitions, Schema, target

# "number" stands for fractions here, so a schema of type number has both numeric kinds.
ALL_KINDS = frozenset(
    {"object", "array", "string", "integer", "number", "boolean", "null"}
)
_KIND_OF_TYPE = {dict: "object", list: "array", str: "string", bool: "boolean"}
_MEMBERS_PER_STEP = 4


def kind_of(value: Any) -> str:
    if value is None:
        return "null"
    return _KIND_OF_TYPE.get(type(value)) or ("number" if value % 1 else "integer")


def declared_kinds(schema: dict[str, Any]) -> frozenset[str]:
    """What `type` alone admits."""
    if "type" not in schema:
        return ALL_KINDS
    declared = schema["type"]
    kinds = frozenset([declared] if isinstance(declared, str) else declared)
    return kinds | {"integer"} if "number" in kinds else kinds


def admitted_kinds(
    schema: Schema,
    definitions: Definitions,
    known: dict[str, frozenset[str]] | None = None,
) -> frozenset[str]:
    """An upper bound: `not` and conditionals may refuse more. `known` is a cache."""
    if isinstance(schema, bool):
        return ALL_KINDS if schema else frozenset()
    spend(1 + len(schema.get("enum", ())) // _MEMBERS_PER_STEP)
    known = {} if known is None else known
    kinds = declared_kinds(schema)
    if "const" in schema:
        kinds &= {kind_of(schema["const"])}
    if "enum" in schema:
        kinds &= set(map(kind_of, schema["enum"]))
    if "$ref" in schema:
        name = target(schema)
        if name not in known:
            known[name] = admitted_kinds(definitions[name], definitions, known)
        kinds &= known[name]
    for member in schema.get("allOf", ()):
        kinds &= admitted_kinds(member, definitions, known)
    for keyword in ("anyOf", "oneOf"):
        if keyword in schema:
            each = (admitted_kinds(b, definitions, known) for b in schema[keyword])
            kinds &= frozenset().union(*each)
    return kinds


def members_of(schema: dict[str, Any]) -> list[Any] | None:
    """The values that `const` and `enum` leave, each once; None if it has neither."""
    listed = [[schema["const"]]] if "const" in schema else []
    listed += [schema["enum"]] if "enum" in schema else []
    if not listed:
        return None
    spend(len(listed[-1]) // _MEMBERS_PER_STEP)
    first, last = (
        {identity(v): v for v in values} for values in (listed[0], listed[-1])
    )
    return [value for key, value in first.items() if key in last]


def identity(value: Any) -> Hashable:
    """Equal exactly when JSON says so: 1 is 1.0, but not true."""
    same: Hashable = runtime_module("json_codec").identity(value)
    return same


def type_keyword(kinds: frozenset[str]) -> str | list[str]:
    names = sorted(kinds - {"integer"} if "number" in kinds else kinds)
    return names[0] if len(names) == 1 else names
