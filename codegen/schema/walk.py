"""The one walker: it tells keywords from property names and literal values."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, TypeAlias, TypeVar

from .budget import spend

T = TypeVar("T")
Schema: TypeAlias = dict[str, Any] | bool
Definitions: TypeAlias = Mapping[str, Schema]

HOLDS_ONE = frozenset(
    {
        "additionalProperties",
        "contains",
        "else",
        "if",
        "items",
        "not",
        "propertyNames",
        "then",
        "unevaluatedItems",
        "unevaluatedProperties",
    }
)
HOLDS_LIST = frozenset({"allOf", "anyOf", "oneOf", "prefixItems"})
HOLDS_MAP = frozenset({"$defs", "dependentSchemas", "patternProperties", "properties"})
HOLDS_SCHEMAS = HOLDS_ONE | HOLDS_LIST | HOLDS_MAP
# The keywords that never change a verdict.
ANNOTATIONS = frozenset(
    {
        "contentEncoding",
        "contentMediaType",
        "default",
        "deprecated",
        "description",
        "examples",
        "readOnly",
        "title",
        "writeOnly",
    }
)
REF_PREFIX = "#/$defs/"


def escape(key: str) -> str:
    """A key as one step of a JSON pointer."""
    return key.replace("~", "~0").replace("/", "~1")


def unescape(step: str) -> str:
    return step.replace("~1", "/").replace("~0", "~")


def children(schema: Schema) -> Iterator[tuple[str, Schema]]:
    """Each direct subschema, with its pointer from `schema`."""
    if isinstance(schema, bool):
        return
    spend()
    for keyword, value in schema.items():
        if keyword in HOLDS_MAP:
            for name, child in value.items():
                yield f"/{keyword}/{escape(name)}", child
        elif keyword in HOLDS_ONE:
            yield f"/{keyword}", value
        elif keyword in HOLDS_LIST:
            for index, child in enumerate(value):
                yield f"/{keyword}/{index}", child


def walk(schema: Schema, pointer: str = "") -> Iterator[tuple[str, dict[str, Any]]]:
    """`schema` and every object schema in it, without following references."""
    if not isinstance(schema, bool):
        yield pointer, schema
        for step, child in children(schema):
            yield from walk(child, pointer + step)


def map_children(
    schema: dict[str, Any], change: Callable[[str, Schema], Schema]
) -> dict[str, Any]:
    """A copy with each direct subschema replaced by `change(pointer, subschema)`."""
    spend()
    result = dict(schema)
    for keyword, value in schema.items():
        if keyword in HOLDS_MAP:
            result[keyword] = {
                name: change(f"/{keyword}/{escape(name)}", child)
                for name, child in value.items()
            }
        elif keyword in HOLDS_ONE:
            result[keyword] = change(f"/{keyword}", value)
        elif keyword in HOLDS_LIST:
            result[keyword] = [
                change(f"/{keyword}/{index}", child)
                for index, child in enumerate(value)
            ]
    return result


def target(schema: dict[str, Any]) -> str:
    """The name of the definition that a schema's `$ref` points to."""
    reference: str = schema["$ref"]
    return reference.removeprefix(REF_PREFIX)


def references(schema: Schema) -> list[str]:
    """The definitions that a schema names directly, in order of first use."""
    named = (target(node) for _, node in walk(schema) if "$ref" in node)
    return list(dict.fromkeys(named))


def reachable(schema: Schema, definitions: Definitions) -> list[str]:
    """The definitions that a schema needs, directly or through others."""
    return closure(references(schema), lambda name: references(definitions[name]))


def closure(names: list[T], needs: Callable[[T], list[T]]) -> list[T]:
    """`names`, and then all that they need, directly or through others."""
    found, seen = list(names), set(names)
    for name in found:
        fresh = [other for other in needs(name) if other not in seen]
        seen.update(fresh)
        found.extend(fresh)
    return found


def annotations_of(schema: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in schema.items() if key in ANNOTATIONS}


def without_annotations(schema: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in schema.items() if key not in ANNOTATIONS}


def without(schema: dict[str, Any], *keywords: str) -> dict[str, Any]:
    return {key: value for key, value in schema.items() if key not in keywords}


def own_size(schema: dict[str, Any]) -> int:
    """Roughly the characters that a schema takes to write, less its subschemas."""
    size = 0
    for keyword, value in schema.items():
        size += len(keyword)
        if keyword in HOLDS_MAP:
            size += sum(map(len, value))
        elif keyword not in HOLDS_SCHEMAS:
            size += len(str(value))
    return size


def is_leaf(schema: Schema) -> bool:
    """Whether a schema has neither subschemas nor a reference."""
    return isinstance(schema, bool) or not ("$ref" in schema or any(children(schema)))


def plain_reference(schema: dict[str, Any]) -> str | None:
    """The definition that a schema stands for, if it adds only annotations."""
    if "$ref" not in schema and "allOf" not in schema:
        return None
    match without_annotations(schema):
        case {"$ref": _, **rest} if not rest:
            return target(schema)
        case {"allOf": [dict() as only], **rest} if not rest:
            return plain_reference(only)
    return None
