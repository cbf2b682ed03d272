"""Rewrites one schema object from an older draft or another dialect as 2020-12."""

import enum
import re
from typing import Any

from ..schema.walk import ANNOTATIONS, without
from .document import BadValue, read_number
from .keywords import COUNTS, RULES, brief


class Draft(enum.Enum):
    """Only the differences that the keywords themselves do not show."""

    FOUR = enum.auto()  # as SEVEN, with `id` for `$id`
    SEVEN = enum.auto()  # `$ref` hides its siblings
    MODERN = enum.auto()
    PROTOBUF = enum.auto()  # protobuf's JSON: snake_case, and numbers as text


_DECLARED = {
    "json-schema.org/draft-04/schema": Draft.FOUR,
    "json-schema.org/draft-06/schema": Draft.SEVEN,
    "json-schema.org/draft-07/schema": Draft.SEVEN,
    "json-schema.org/draft/2019-09/schema": Draft.MODERN,
    "json-schema.org/draft/2020-12/schema": Draft.MODERN,
    "json-schema.org/schema": Draft.MODERN,
    "spec.openapis.org/oas/3.1/dialect/base": Draft.MODERN,
}
_EXCLUSIVE = {"exclusiveMinimum": "minimum", "exclusiveMaximum": "maximum"}
_DATED = frozenset({"items", "additionalItems", "dependencies", *_EXCLUSIVE, *COUNTS})
_KEPT_BESIDE_REF = ANNOTATIONS | {"$ref", "nullable"}
_PROTOBUF_NAMES = {"ref": "$ref"} | {
    re.sub("[A-Z]", lambda capital: "_" + capital[0].lower(), keyword): keyword
    for keyword in RULES
}


def declared_draft(schema: dict[str, Any]) -> Draft | None:
    address = str(schema.get("$schema")).partition("://")[2]
    return _DECLARED.get(address.rstrip("#"))


def unknown_draft(schema: dict[str, Any]) -> BadValue:
    return BadValue(
        "unknown-draft",
        f"{brief(schema['$schema'])} is not draft 4, 6, 7, 2019-09 or 2020-12",
        "Name one of those, or remove '$schema' for 2020-12.",
    )


def hides_siblings(schema: dict[str, Any], draft: Draft) -> bool:
    return "$ref" in schema and draft in (Draft.FOUR, Draft.SEVEN)


def modernise(
    schema: dict[str, Any], draft: Draft
) -> tuple[dict[str, Any], dict[str, str]]:
    """The schema, and the author's name for each keyword that was renamed.

    What is malformed is left as it is, for the keyword rules to report.
    """
    written: dict[str, str] = {}
    if "example" in schema or "examples" in schema:
        schema = _with_listed_examples(schema)
    if hides_siblings(schema, draft):
        return {k: v for k, v in schema.items() if k in _KEPT_BESIDE_REF}, written
    if draft is Draft.PROTOBUF:
        written = {_PROTOBUF_NAMES.get(key, key): key for key in schema}
        schema = _from_protobuf({new: schema[old] for new, old in written.items()})
    if schema.get("properties", {}) is None and schema.keys() <= RULES.keys():
        # Go's empty map. Beside unknown keys, it is properties indented too little.
        schema = schema | {"properties": {}}
    if _DATED.isdisjoint(schema):
        return schema, written
    result: dict[str, Any] = {}
    for keyword, value in schema.items():
        for new, new_value in _rewrite(keyword, value, schema).items():
            if new in result:
                both = f"{written.get(new, new)!r} and {keyword!r}"
                message = f"{both} are two drafts' ways to say one thing"
                raise BadValue("mixed-drafts", message, f"Use only {new!r}.")
            result[new] = new_value
            if new != keyword:
                written[new] = keyword
    return result, written


def _with_listed_examples(schema: dict[str, Any]) -> dict[str, Any]:
    """OpenAPI gives one `example`, or `examples` as a map of names to `{value}`."""
    given = schema.get("examples")
    if not isinstance(given, list):
        named = list(given.values()) if isinstance(given, dict) else []
        if named and all(isinstance(each, dict) and "value" in each for each in named):
            given = [each["value"] for each in named]
        else:
            given = [] if given is None else [given]
    if schema.get("example") is not None:
        given = [*given, schema["example"]]
    return without(schema, "example") | {"examples": given or None}


def _rewrite(keyword: str, value: Any, schema: dict[str, Any]) -> dict[str, Any]:
    if keyword in COUNTS:
        count = _number(value) if isinstance(value, str) else value
        whole = isinstance(count, float) and count.is_integer()
        return {keyword: int(count) if whole else count}
    if keyword == "items" and isinstance(value, list):
        return {"prefixItems": value} if value else {}
    if keyword == "additionalItems":
        is_tuple = isinstance(schema.get("items", schema.get("prefixItems")), list)
        return {"items": value} if is_tuple else {}
    if keyword == "dependencies" and isinstance(value, dict):
        split: dict[str, Any] = {}
        for name, needs in value.items():
            kind = (
                "dependentRequired" if isinstance(needs, list) else "dependentSchemas"
            )
            split.setdefault(kind, {})[name] = needs
        return split
    for exclusive, inclusive in _EXCLUSIVE.items():
        flag = schema.get(exclusive)
        if keyword == inclusive and flag is True:
            return {exclusive: value}
        if keyword == exclusive and (
            flag is False or (flag is True and inclusive in schema)
        ):
            return {}
    return {keyword: value}


def _from_protobuf(schema: dict[str, Any]) -> dict[str, Any]:
    """Its SDKs write null for what is unset, and its enums hold only text."""
    schema = {key: value for key, value in schema.items() if value is not None}
    members = schema.get("enum")
    if str(schema.get("type")).lower() in ("integer", "number") and isinstance(
        members, list
    ):
        schema["enum"] = [_number(m) if isinstance(m, str) else m for m in members]
    return schema


def _number(text: str) -> Any:
    return read_number(text) if re.fullmatch(r"-?[0-9]+(\.[0-9]+)?", text) else text


def admit_null(schema: dict[str, Any]) -> dict[str, Any]:
    """What `nullable: true` means, for a schema that is otherwise normalised."""
    null = {"type": "null"}
    checks = {key: value for key, value in schema.items() if key not in ANNOTATIONS}
    if checks.keys() == {"anyOf"}:
        choices = checks["anyOf"]
        return schema if null in choices else schema | {"anyOf": [*choices, null]}
    if checks.keys() & {"$ref", "allOf", "anyOf", "oneOf", "not", "if", "const"}:
        notes = {key: value for key, value in schema.items() if key in ANNOTATIONS}
        return {"anyOf": [checks, null]} | notes
    if "type" in schema:
        names = [schema["type"]] if isinstance(schema["type"], str) else schema["type"]
        schema = schema if "null" in names else schema | {"type": [*names, "null"]}
    if "enum" in schema and None not in schema["enum"]:
        schema = schema | {"enum": [*schema["enum"], None]}
    return schema
