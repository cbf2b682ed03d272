"""Say in words what a provider's schemas cannot."""

from typing import Any

from ..schema.budget import spend_on_copy, spend_on_reading
from ..schema.json_text import compact
from ..schema.merge import joined_description
from ..schema.walk import (
    Definitions,
    Schema,
    map_children,
    target,
    without,
    without_annotations,
)
from .spelling import Spelling

_MAX_LENGTH = 2000
_MAX_EXPANSIONS = 30
# Each schema but a reference takes three characters or more.
_MAX_SCHEMAS = _MAX_LENGTH // 3 + _MAX_EXPANSIONS + 1
_SENTENCES = {
    "minimum": "At least {}.",
    "maximum": "At most {}.",
    "exclusiveMinimum": "More than {}.",
    "exclusiveMaximum": "Less than {}.",
    "multipleOf": "A multiple of {}.",
    "minLength": "Minimum length: {}.",
    "maxLength": "Maximum length: {}.",
    "minItems": "Minimum items: {}.",
    "maxItems": "Maximum items: {}.",
    "minProperties": "Minimum properties: {}.",
    "maxProperties": "Maximum properties: {}.",
    "enum": "One of: {}.",
    "const": "Must be: {}.",
    "required": "Required: {}.",
    "default": "Default: {}.",
    "examples": "Examples: {}.",
    "anyOf": "Must fit at least one of (anyOf): {}.",
    "oneOf": "Must fit exactly one of (oneOf): {}.",
    "not": "Must not fit: {}.",
}


class _TooLong(Exception):
    pass


def restate(
    keywords: dict[str, Any],
    definitions: Definitions,
    spelling: Spelling,
    with_descriptions: bool,
) -> str | None:
    """Sentences for keywords that belong together; None if they would be too long."""
    expansions = schemas = 0

    def expand(_: str, schema: Schema) -> Schema:
        nonlocal expansions, schemas
        schemas += 1
        expansions += isinstance(schema, dict) and "$ref" in schema
        if expansions > _MAX_EXPANSIONS or schemas > _MAX_SCHEMAS:
            raise _TooLong
        if isinstance(schema, bool):
            return schema
        result = map_children(without_annotations(schema), expand)
        if with_descriptions:
            result |= joined_description([schema])
        if "$ref" in result:
            inner = expand("", definitions[target(result)])
            rest = without(result, "$ref")
            if rest.keys() == {"description"} and isinstance(inner, dict):
                return inner | joined_description([rest, inner])
            return {"allOf": [inner, rest]} if rest else inner
        return result

    try:
        spelled = spelling.apply(map_children(keywords, expand))
    except _TooLong:
        return None
    assert isinstance(spelled, dict)
    match list(spelled.items()):
        case [("pattern", pattern)]:
            text = f"Must match the pattern {pattern}"
        case [("format", name)]:
            text = f"Format: {name}."
        case [("additionalProperties" | "unevaluatedProperties", False)]:
            text = "No other properties."
        case [("uniqueItems", True)]:
            text = "Items must be unique."
        case [(keyword, value)] if keyword in _SENTENCES:
            text = _SENTENCES[keyword].format(compact(value))
        case _:
            text = f"Schema: {compact(spelled)}."
    if len(text) > _MAX_LENGTH:
        spend_on_reading(len(text))
        return None
    spend_on_copy(len(text))
    return text
