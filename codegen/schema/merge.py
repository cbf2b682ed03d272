"""Fold `allOf` and `$ref` into one schema that admits exactly the same values."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any, TypeVar

from .budget import spend, text_of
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
CONDITIONAL = ("if", "then", "else")
CONTAINS = ("contains", "minContains", "maxContains")
# Keywords that read each other, and so move together or not at all.
_FAMILIES = (_PROPERTIES, _ITEMS, CONDITIONAL, CONTAINS)
_FAMILY_OF = {keyword: family for family in _FAMILIES for keyword in family}
_COMBINABLE = (
    _LOWER_BOUNDS | _UPPER_BOUNDS | {*_PROPERTIES, *_ITEMS, "required", "type"}
)
# These see their neighbours, so a member that has one keeps its own scope.
UNEVALUATED = frozenset({"unevaluatedProperties", "unevaluatedItems"})

_Key = TypeVar("_Key", str, int)


def conjoin(*schemas: Schema) -> Schema:
    """All of `schemas`, flat and without repeats, so that recursion reaches an end."""
    members: dict[str, Schema] = {}
    for schema in schemas:
        parts = [schema]
        if isinstance(schema, dict) and schema.keys() == {"allOf"}:
            parts = schema["allOf"]
        for member in parts:
            if member is False:
                return False
            if member is not True and member:
                members[text_of(member)] = member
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
    merger = _Merger()
    apart: list[Schema] = []
    followed: set[str] = set()
    members: list[Schema] = [schema]
    for member in members:
        spend()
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
        if left_over := merger.absorb(member):
            apart.append(left_over)
    merged = merger.merged()
    if merged.get("type") == []:
        return False
    if joins_descriptions:
        merged |= joined_description(members)
    return {**merged, "allOf": apart} if apart else merged


def _outline(member: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in member.items() if key not in UNEVALUATED}


class _Merger:
    """Collects all members first, since merging them in pairs takes quadratic time."""

    def __init__(self) -> None:
        self._keywords: dict[str, Any] = {}  # in the order of their first use
        # For each family of keywords, what the members say of it, by its text.
        self._sides: dict[tuple[str, ...], dict[str, dict[str, Any]]] = {}
        self._first: dict[tuple[str, ...], dict[str, Any]] = {}

    def absorb(self, member: dict[str, Any]) -> dict[str, Any]:
        """Take what fits from `member`, and return the rest."""
        left_over: dict[str, Any] = {}
        keywords = (key for key in member if key not in ("$ref", "allOf"))
        for family in dict.fromkeys(_FAMILY_OF.get(key, (key,)) for key in keywords):
            side = {key: member[key] for key in family if key in member}
            if self._takes(family, side):
                for key, value in side.items():
                    self._keywords.setdefault(key, value)
            else:
                left_over.update(side)
        return left_over

    def _takes(self, family: tuple[str, ...], side: dict[str, Any]) -> bool:
        first = self._first.setdefault(family, side)
        if first is side or family[0] in ANNOTATIONS:
            return True
        if family not in self._sides:
            self._sides[family] = {text_of(first): first}
        sides, text = self._sides[family], text_of(side)
        has_patterns = "patternProperties" in first or "patternProperties" in side
        if family[0] in _COMBINABLE and not has_patterns:
            sides.setdefault(text, side)
        return text in sides

    def merged(self) -> dict[str, Any]:
        merged = dict(self._keywords)
        for family, sides in self._sides.items():
            if len(sides) > 1:
                merged.update(_combine(family, list(sides.values())))
        return merged


def _combine(family: tuple[str, ...], sides: list[dict[str, Any]]) -> dict[str, Any]:
    if family is _PROPERTIES:
        declared = [side.get("properties", {}) for side in sides]
        others = [side.get("additionalProperties", True) for side in sides]
        return _given(
            sides, _PROPERTIES, _conjoin_by_key(declared, others), conjoin(*others)
        )
    if family is _ITEMS:
        prefixes = [dict(enumerate(side.get("prefixItems", ()))) for side in sides]
        rests = [side.get("items", True) for side in sides]
        prefix = list(_conjoin_by_key(prefixes, rests).values())
        return _given(sides, _ITEMS, prefix, conjoin(*rests))
    [keyword] = family
    values = [side[keyword] for side in sides]
    if keyword == "required":
        return {keyword: list(dict.fromkeys(key for keys in values for key in keys))}
    if keyword == "type":
        kinds = frozenset.intersection(*map(declared_kinds, sides))
        return {keyword: type_keyword(kinds)}
    return {keyword: max(values) if keyword in _LOWER_BOUNDS else min(values)}


def _given(
    sides: list[dict[str, Any]], family: tuple[str, ...], *values: Any
) -> dict[str, Any]:
    """The family's keywords with their values, less those that no side has."""
    pairs = zip(family, values, strict=False)
    return {key: value for key, value in pairs if any(key in side for side in sides)}


def _conjoin_by_key(
    declared: Sequence[Mapping[_Key, Schema]], others: Sequence[Schema]
) -> dict[_Key, Schema]:
    return {
        key: conjoin(*(declared[side].get(key, others[side]) for side in sides))
        for key, sides in sides_by_key(declared, others)
    }


def sides_by_key(
    declared: Sequence[Mapping[_Key, Schema]], others: Sequence[object]
) -> Iterator[tuple[_Key, list[int]]]:
    """Each declared key, with the positions of the sides that decide its schema.

    `others` is what each side says of the keys that it does not declare. Of the sides
    that say the same, one stands for all, so most keys need only a few of them.
    """
    declaring: dict[_Key, list[int]] = defaultdict(list)
    alike: dict[str, list[int]] = defaultdict(list)
    for side, keys in enumerate(declared):
        alike[text_of(others[side])].append(side)
        for key in keys:
            declaring[key].append(side)
    for key, sides in declaring.items():
        for group in alike.values():
            sides += islice((side for side in group if key not in declared[side]), 1)
        spend(len(sides))
        yield key, sorted(sides)
