"""What is legal in a schema, but can hardly be what its author meant."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from ..diagnostics import TooComplex
from ..schema.budget import budget_for
from ..schema.effect import CHECKED_FORMATS, KIND_LIMITED_BY, applies
from ..schema.kinds import declared_kinds, kind_of
from ..schema.objects import schema_for_key
from .document import BadValue
from .keywords import brief, brief_items
from .typos import fold, suggest

_MAX_SUGGESTIONS = 3  # They are slow to find, and later warnings are only counted.
_FORMAT_BY_FOLD = {fold(name): name for name in CHECKED_FORMATS}


def oddities_in(schema: dict[str, Any]) -> Iterator[tuple[str, BadValue]]:
    """Each with its keyword. `schema` is normalised; its subschemas are not looked at."""
    for keyword, value in schema.items():
        if keyword == "format" and value not in CHECKED_FORMATS:
            if meant := _FORMAT_BY_FOLD.get(fold(value)):
                message = f"the format {value!r} is not checked"
                yield keyword, BadValue("misspelt-format", message, f"Write {meant!r}.")
        elif keyword in KIND_LIMITED_BY and not applies(keyword, schema):
            message = f"{keyword!r} checks nothing of type {brief(schema['type'])}"
            remedy = "Correct the keyword or the type."
            yield keyword, BadValue("inapplicable-keyword", message, remedy)
        elif keyword in ("enum", "const"):
            kinds = declared_kinds(schema)
            members = value if keyword == "enum" else [value]
            if excluded := [each for each in members if kind_of(each) not in kinds]:
                listed = brief_items(excluded)
                message = f"the type {brief(schema['type'])} excludes {listed}"
                remedy = "Correct the type, or put quotes around what is text."
                yield keyword, BadValue("excluded-member", message, remedy)
        elif keyword == "required" and schema.get("additionalProperties") is False:
            declared = schema.get("properties", {})
            undeclared = [key for key in value if key not in declared]
            for number, key in enumerate(_never_allowed(schema, undeclared)):
                message = f"{key!r} is required but not allowed, so no object fits"
                choices = declared if number < _MAX_SUGGESTIONS else ()
                remedy = suggest(key, choices, "Declare it under 'properties'.")
                yield keyword, BadValue("undeclared-required", message, remedy)


def _never_allowed(schema: dict[str, Any], keys: list[str]) -> list[str]:
    # With too many keys and patterns to compare, a later stage refuses the tool.
    with suppress(TooComplex), budget_for(keys):
        return [key for key in keys if schema_for_key(schema, key) is False]
    return []
