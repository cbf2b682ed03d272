"""Which JSON types a schema can admit."""

from typing import Any

from .walk import Definitions, Schema, target

# "number" stands for fractions here, so a schema of type number has both numeric kinds.
ALL_KINDS = frozenset(
    {"object", "array", "string", "integer", "number", "boolean", "null"}
)
_KIND_OF_TYPE = {dict: "object", list: "array", str: "string", bool: "boolean"}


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
