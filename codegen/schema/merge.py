"""Fold `allOf` and `$ref` into one schema that admits exactly the same values."""

import json
from collections.abc import Iterable
from typing import Any

from .kinds import declared_kinds, type_keyword
from .walk import ANNOTATIONS, Definitions, Schema, target

_LOWER_BOUNDS = {
    "minimum",
    "exclusiveMinimum",
    "minLength",
    "minItems",
    "minProperties",
}
_UPPER_BOUNDS = {
    "maximum",
    "exclusiveMaximum",
    "maxLength",
    "maxItems",
    "maxProperties",
}
_PROPERTIES = ("properties", "additionalProperties", "patternProperties")
_ITEMS = ("prefixItems", "items")
# Keywords that read each other, and so move together or not at all.
_FAMILIES = (
    _PROPERTIES,
    _ITEMS,
    ("if", "then", "else"),
    ("contains", "minContains", "maxContains"),
)
_FAMILY_OF = {keyword: family for family in _FAMILIES for keyword in family}
# These see their neighbours, so a member that has one keeps its own scope.
UNEVALUATED = frozenset({"unevaluatedProperties", "unevaluatedItems"})


def conjoin(*schemas: Schema) -> Schema:
    """All of `schemas`, flat and without repeats, so that recursion reaches an end."""
    members: dict[str, Schema] = {}
    for schema in schemas:
        is_bare = isinstance(schema, dict) and schema.keys() == {"allOf"}
        for member in (
            schema["allOf"] if isinstance(schema, dict) and is_bare else [schema]
        ):
            if member is False:
                return False
            if member is not True and member:
                members[json.dumps(member)] = member
    if len(members) > 1:
        return {"allOf": list(members.values())}
    return next(iter(members.values()), True)


def joined_description(schemas: Iterable[Schema]) -> dict[str, str]:
    """A `description` with each of theirs once, or nothing if they have none."""
    texts = (each.get("description") for each in schemas if isinstance(each, dict))
    joined = "\n".join(dict.fromkeys(filter(None, texts)))
    return {"description": joined} if joined else {}


def flatten(
    schema: Schema, definitions: Definitions, joins_descriptions: bool = False
) -> Schema:
    """Merge a schema's own `$ref` and `allOf` into it, one level deep.

    The result has no `$ref`. What cannot share one object (two patterns, two unions)
    stays under `allOf`. The outermost annotation wins, unless descriptions are joined.
    """
    if isinstance(schema, bool) or ("$ref" not in schema and "allOf" not in schema):
        return schema
    merged: dict[str, Any] = {}
    apart: list[Schema] = []
    followed: set[str] = set()
    members: list[Schema] = [schema]
    for member in members:
        if member is False:
            return False
        if member is True:
            continue
        if member is not schema and not UNEVALUATED.isdisjoint(member):
            apart.append(member)
            member = _outline(member)
        if "$ref" in member and target(member) not in followed:
            followed.add(target(member))
            members.append(definitions[target(member)])
        members.extend(member.get("allOf", ()))
        if left_over := _absorb(merged, member):
            apart.append(left_over)
    if merged.get("type") == []:
        return False
    if joins_descriptions:
        merged |= joined_description(members)
    return {**merged, "allOf": apart} if apart else merged


def _outline(member: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in member.items() if key not in UNEVALUATED}


def _absorb(merged: dict[str, Any], member: dict[str, Any]) -> dict[str, Any]:
    """Move what fits from `member` into `merged`, and return the rest."""
    left_over: dict[str, Any] = {}
    handled = {"$ref", "allOf"}
    for keyword in member:
        if keyword in handled:
            continue
        family = _FAMILY_OF.get(keyword, (keyword,))
        handled.update(family)
        ours = {key: merged[key] for key in family if key in merged}
        theirs = {key: member[key] for key in family if key in member}
        both = _combine(family, ours, theirs) if ours else theirs
        if both is None:
            left_over.update(theirs)
        else:
            merged.update(both)
    return left_over


def _combine(
    family: tuple[str, ...], ours: dict[str, Any], theirs: dict[str, Any]
) -> dict[str, Any] | None:
    keyword = family[0]
    # Compared as text, because Python takes true for 1.
    if keyword in ANNOTATIONS or json.dumps(ours) == json.dumps(theirs):
        return ours
    if family is _PROPERTIES:
        return _combine_properties(ours, theirs)
    if family is _ITEMS:
        return _combine_items(ours, theirs)
    if keyword in _LOWER_BOUNDS:
        return {keyword: max(ours[keyword], theirs[keyword])}
    if keyword in _UPPER_BOUNDS:
        return {keyword: min(ours[keyword], theirs[keyword])}
    if keyword == "required":
        return {keyword: list(dict.fromkeys(ours[keyword] + theirs[keyword]))}
    if keyword == "type":
        return {keyword: type_keyword(declared_kinds(ours) & declared_kinds(theirs))}
    return None


def _combine_properties(*sides: dict[str, Any]) -> dict[str, Any] | None:
    if any("patternProperties" in side for side in sides):
        return None
    others = [side.get("additionalProperties", True) for side in sides]
    declared = [side.get("properties", {}) for side in sides]
    combined: dict[str, Any] = {}
    if any("properties" in side for side in sides):
        combined["properties"] = {
            name: conjoin(
                *(p.get(name, o) for p, o in zip(declared, others, strict=True))
            )
            for properties in declared
            for name in properties
        }
    if any("additionalProperties" in side for side in sides):
        combined["additionalProperties"] = conjoin(*others)
    return combined


def _combine_items(*sides: dict[str, Any]) -> dict[str, Any]:
    rests = [side.get("items", True) for side in sides]
    prefixes = [side.get("prefixItems", []) for side in sides]
    combined: dict[str, Any] = {}
    if length := max(map(len, prefixes)):
        padded = (
            prefix + [rest] * (length - len(prefix))
            for prefix, rest in zip(prefixes, rests, strict=True)
        )
        combined["prefixItems"] = [conjoin(*at) for at in zip(*padded, strict=True)]
    if any("items" in side for side in sides):
        combined["items"] = conjoin(*rests)
    return combined
