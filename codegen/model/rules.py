"""The keywords that limit a value without shaping its type."""

import json
from collections.abc import Callable, Iterator
from typing import Any

from ..schema.budget import spend_on_copy
from ..schema.kinds import members_of
from ..schema.merge import UNEVALUATED
from ..schema.objects import properties_of
from ..schema.patterns import matches, timed_form
from ..schema.validity import for_validator
from ..schema.walk import Definitions, Schema
from .shapes import ANYTHING, ByKey, Rule, Scalar, Shape

_SHOWN_SCHEMA_LENGTH = 200
_UNION_FUNCTIONS = {"anyOf": "check.any_of", "oneOf": "check.one_of"}

Shaper = Callable[[Schema], Shape]


def rules_of(
    schema: dict[str, Any], shape: Shaper, definitions: Definitions
) -> Iterator[Rule]:
    if (members := members_of(schema)) is not None:
        yield Rule("rules.among", (members,))
    if "$ref" in schema:
        yield Rule("rules.also", (shape({"$ref": schema["$ref"]}),))
    for member in schema.get("allOf", ()):
        yield Rule("rules.also", (shape(member),))
    for keyword, function in _UNION_FUNCTIONS.items():
        if keyword in schema:
            yield Rule(function, tuple(map(shape, schema[keyword])))
    if "not" in schema:
        yield Rule("rules.never", (shape(schema["not"]), _show(schema["not"])))
    if "if" in schema and ("then" in schema or "else" in schema):
        parts = (schema.get(keyword, True) for keyword in ("if", "then", "else"))
        yield Rule("rules.conditional", tuple(map(shape, parts)))
    if schema.get("uniqueItems"):
        yield Rule("rules.unique")
    if "contains" in schema:
        item = schema["contains"]
        counts = schema.get("minContains", 1), schema.get("maxContains")
        yield Rule("rules.contains", (shape(item), _show(item), *_whole(counts)))
    yield from _object_rules(schema, shape)
    yield from _undecided_patterns(schema, shape, definitions)
    if not UNEVALUATED.isdisjoint(schema):
        standalone, timed = for_validator(schema, definitions)
        text = json.dumps(standalone, ensure_ascii=False)
        spend_on_copy(len(text))
        yield Rule("validator.unevaluated", (text, *timed))


def _undecided_patterns(
    schema: dict[str, Any], shape: Shaper, definitions: Definitions
) -> Iterator[Rule]:
    """Leave to the checks a pattern that runs out of time on a declared name."""
    patterns = schema.get("patternProperties", {})
    timed = {each: child for each, child in patterns.items() if timed_form(each)}
    keys = properties_of(schema, definitions) if timed else {}
    for pattern, child in timed.items():
        if any(matches(pattern, key) is None for key in keys):
            yield Rule("rules.others", (ByKey({pattern: shape(child)}, ANYTHING), []))


def _object_rules(schema: dict[str, Any], shape: Shaper) -> Iterator[Rule]:
    counts = schema.get("minProperties", 0), schema.get("maxProperties")
    if counts != (0, None):
        yield Rule("rules.size", _whole(counts))
    names = shape(schema.get("propertyNames", True))
    if names not in (ANYTHING, Scalar("string")):
        yield Rule("rules.names", (names,))
    for key, keys in schema.get("dependentRequired", {}).items():
        yield Rule("rules.when_given", (key, shape({"required": keys})))
    for key, dependent in schema.get("dependentSchemas", {}).items():
        yield Rule("rules.when_given", (key, shape(dependent)))


def property_rules(
    schema: dict[str, Any], properties: dict[str, Schema], shape: Shaper
) -> Iterator[Rule]:
    """The checks on an object that gets no class of its own."""
    if schema.get("required"):
        yield Rule("rules.required", (schema["required"],))
    if properties:
        readers = {key: shape(child) for key, child in properties.items()}
        yield Rule("rules.properties", (readers,))
    if (others := others_of(schema, shape)) != ANYTHING:
        yield Rule("rules.others", (others, list(properties)))


def others_of(schema: dict[str, Any], shape: Shaper) -> Shape:
    """The shape of the properties that an object does not declare."""
    otherwise = shape(schema.get("additionalProperties", True))
    patterns = {p: shape(s) for p, s in schema.get("patternProperties", {}).items()}
    return ByKey(patterns, otherwise) if patterns else otherwise


def _whole(counts: tuple[Any, Any]) -> tuple[int | None, ...]:
    return tuple(count if count is None else int(count) for count in counts)


def _show(schema: Schema) -> str:
    return json.dumps(schema, ensure_ascii=False)[:_SHOWN_SCHEMA_LENGTH]
