"""Which keywords of a schema can refuse a value."""

from typing import Any

from .kinds import declared_kinds

CHECKED_FORMATS = frozenset(
    {"date", "date-time", "time", "uuid", "email", "ipv4", "ipv6"}
)
# Every numeric type admits integers.
_KEYWORDS = {
    "object": """properties required additionalProperties patternProperties
        propertyNames minProperties maxProperties dependentRequired dependentSchemas
        unevaluatedProperties""",
    "array": """items prefixItems minItems maxItems uniqueItems contains minContains
        maxContains unevaluatedItems""",
    "string": "minLength maxLength pattern format",
    "integer": "minimum maximum exclusiveMinimum exclusiveMaximum multipleOf",
}
KIND_LIMITED_BY = {
    keyword: kind for kind, words in _KEYWORDS.items() for keyword in words.split()
}


def applies(keyword: str, schema: dict[str, Any]) -> bool:
    """Whether the declared type admits the kind of value that the keyword limits."""
    kind = KIND_LIMITED_BY.get(keyword)
    return kind is None or kind == schema.get("type") or kind in declared_kinds(schema)


def is_checked(keyword: str, schema: dict[str, Any]) -> bool:
    is_known = keyword != "format" or schema["format"] in CHECKED_FORMATS
    return is_known and applies(keyword, schema)
