"""Pairs the old and new schemas of each part of an object or an array."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

from ..schema.merge import conjoin
from ..schema.objects import schema_for_key
from ..schema.walk import Schema, escape
from .rules import Finding


class Part(NamedTuple):
    step: str
    old: Schema
    new: Schema
    # Said in place of the details, if the new schema refuses more.
    summary: Finding | None = None


def object_parts(old: dict[str, Any], new: dict[str, Any]) -> Iterator[Part]:
    declared = old.get("properties", {})
    required = set(old.get("required", ()))
    for key in dict.fromkeys([*new.get("properties", ()), *declared]):
        step = f"/properties/{escape(key)}"
        was, now = schema_for_key(old, key), schema_for_key(new, key)
        summary = None
        if now is False:
            summary = Finding(step, "property-removed", "it is no longer allowed")
        elif was is True and key not in declared and key not in required:
            message = "it is now declared, where the key could hold anything"
            summary = Finding(step, "property-declared", message)
        yield Part(step, was, now, summary)

    # Any other key. Two different patterns are taken to share some keys, and not all.
    old_patterns = old.get("patternProperties", {})
    patterns = new.get("patternProperties", {})
    old_rest = old.get("additionalProperties", True)
    for pattern, now in patterns.items():
        is_kept = pattern in old_patterns
        for was in (
            [old_patterns[pattern]] if is_kept else [old_rest, *old_patterns.values()]
        ):
            yield Part(f"/patternProperties/{escape(pattern)}", was, now)
    rest = new.get("additionalProperties", True)
    closed = Finding(
        "", "object-closed", "undeclared keys that were allowed are refused"
    )
    for was in [old_rest, *(s for p, s in old_patterns.items() if p not in patterns)]:
        yield Part(
            "/additionalProperties", was, rest, closed if rest is False else None
        )

    if "propertyNames" in new:
        names = conjoin({"type": "string"}, old.get("propertyNames", True))
        yield Part("/propertyNames", names, new["propertyNames"])


def array_parts(old: dict[str, Any], new: dict[str, Any]) -> Iterator[Part]:
    def at(schema: dict[str, Any], index: int) -> Schema:
        first = schema.get("prefixItems", [])
        found: Schema = (
            first[index] if index < len(first) else schema.get("items", True)
        )
        return found

    old_count, count = (len(each.get("prefixItems", ())) for each in (old, new))
    # The last position stands for all that follow.
    for index in range(max(old_count, count) + 1):
        if index < old.get("maxItems", math.inf):
            step = f"/prefixItems/{index}" if index < count else "/items"
            yield Part(step, at(old, index), at(new, index))
