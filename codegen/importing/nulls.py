"""Arguments for which null says no more than leaving them out."""

from typing import Any

from ..schema.walk import without


def without_null(schema: Any) -> Any:
    """The schema without null as a choice or as its default, if anything else is left."""
    if not isinstance(schema, dict):
        return schema
    schema = without(schema, "nullable")
    if schema.get("default", ...) is None:
        del schema["default"]
    for keyword, null in (
        ("type", "null"),
        ("enum", None),
        ("anyOf", {"type": "null"}),
        ("oneOf", {"type": "null"}),
    ):
        choices = schema.get(keyword)
        if not isinstance(choices, list) or null not in choices:
            continue
        match [choice for choice in choices if choice != null]:
            case [dict() as only] if keyword in ("anyOf", "oneOf"):
                schema = only | without(schema, keyword)
            case [only] if keyword == "type":
                schema[keyword] = only
            case [_, *_] as others:
                schema[keyword] = others
    return schema
