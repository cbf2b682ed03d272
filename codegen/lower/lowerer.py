"""Rewrite a schema in the keywords that a provider takes.

The result admits every value that the original does. What it cannot say goes into a
description, so the model is still told.
"""

import json
from typing import Any

from ..profiles import Mode
from ..schema.kinds import admitted_kinds, members_of, type_keyword
from ..schema.merge import UNEVALUATED, flatten
from ..schema.objects import UNIONS, properties_of, schema_for_key
from ..schema.walk import (
    ANNOTATIONS,
    HOLDS_LIST,
    HOLDS_MAP,
    HOLDS_ONE,
    REF_PREFIX,
    Definitions,
    Schema,
    escape,
    map_children,
    plain_reference,
    references,
    without,
    without_annotations,
)
from .keywords import REFUSED, accepted_value
from .report import Constraint, Report, Status
from .restate import restate
from .spelling import Spelling

MAX_INLINED_SCHEMAS = 2000
# Most providers refuse a root that has any of these.
_NOT_AT_ROOT = ("anyOf", "oneOf", "allOf", "enum", "const", "not")
# Leaving out one of these would change the meaning of the others.
_TOGETHER = (("if", "then", "else"), ("contains", "minContains", "maxContains"))
_HOLDS_SCHEMAS = HOLDS_ONE | HOLDS_LIST | HOLDS_MAP
_RARE = frozenset({*_HOLDS_SCHEMAS, "const", "minContains", "maxContains"})
_NOT_TAKEN = "the provider does not take it"


class TooLarge(Exception):
    """Inlining references has produced too much."""


class Place:
    """One schema on its way to the wire."""

    def __init__(self, schema: dict[str, Any], pointer: str) -> None:
        self.original = schema
        self.left = dict(schema)  # the keywords not yet dealt with
        self.pointer = pointer
        self.wire: dict[str, Any] = {}
        self.words: list[str] = []


class Lowerer:
    kept: Status = "told"

    def __init__(
        self,
        definitions: Definitions,
        mode: Mode,
        spelling: Spelling,
        inline_depth: int | None,
    ) -> None:
        """References stay if `inline_depth` is None."""
        self.definitions = definitions
        self.mode = mode
        self.spelling = spelling
        self.inline_depth = inline_depth
        self.report = Report()
        self.made_nullable: dict[int, Schema] = {}
        self.was_cut = False
        self.losses = 0  # how often the wire has become looser than the original
        self._expanding: list[str] = []
        self._inlined = 0

    def lower_root(self, schema: dict[str, Any]) -> tuple[dict[str, Any], list[str]]:
        """The wire schema, and the sentences for the tool's description."""
        flat = flatten(without(schema, "$defs"), self.definitions)
        root = flat if isinstance(flat, dict) else {"not": {}}
        place = Place({**root, "type": "object"}, "")
        place.left.setdefault("properties", {})
        self.gather_properties(place)
        for keyword in _NOT_AT_ROOT:
            self.say(place, keyword, reason="the root must be a plain object")
        if self.mode.drops_root_description and "description" in root:
            place.words.append(place.left.pop("description"))
        self.fill(place)
        wire = place.wire
        needed = references(wire) if self.definitions else []
        lowered: dict[str, Schema] = {}
        for name in needed:
            if name not in lowered:
                lowered[name] = self.lower(self.definitions[name], f"/$defs/{name}")
                needed += references(lowered[name])
        if lowered:
            wire["$defs"] = lowered
        return wire, place.words

    def gather_properties(self, place: Place) -> None:
        """Declare the properties that only the object's alternatives name."""
        if place.left.keys().isdisjoint({*UNIONS, "if"}):
            return
        own = place.left.get("properties", {})
        found = properties_of(place.left, self.definitions)
        gathered = {
            key: each.schema
            for key, each in found.items()
            if each.schema != own.get(key)
        }
        if gathered:
            place.left["properties"] = {**own, **gathered}
            if required := [key for key, each in found.items() if each.is_required]:
                place.left["required"] = required
            change = f"declared {', '.join(gathered)} here"
            self.report.rewrite(
                place.pointer,
                "properties-gathered",
                change,
                "the alternatives that name them cannot be sent",
            )

    def lower(self, schema: Schema, pointer: str) -> dict[str, Any]:
        if isinstance(schema, bool):
            schema = {} if schema else {"not": {}}
        if self._expanding:
            self._inlined += 1
            if self._inlined > MAX_INLINED_SCHEMAS:
                raise TooLarge
        if "$ref" in schema or "allOf" in schema:
            return self.combined(schema, pointer)
        return self.flat(schema, pointer)

    def flat(self, schema: dict[str, Any], pointer: str) -> dict[str, Any]:
        place = Place(schema, pointer)
        self.fill(place)
        return described(place.wire, place.words)

    def combined(self, schema: dict[str, Any], pointer: str) -> dict[str, Any]:
        """A schema with `$ref` or `allOf`."""
        if self.inline_depth is None:
            if self.mode.takes("allOf") and not self.mode.bare_references:
                return self.flat(schema, pointer)
            if name := plain_reference(schema):
                notes = self.flat(
                    {k: v for k, v in schema.items() if k in ANNOTATIONS}, pointer
                )
                reference = {"$ref": REF_PREFIX + name}
                return {"anyOf": [reference], **notes} if notes else reference
        key = json.dumps(without_annotations(schema))
        too_deep = (
            self.inline_depth is not None and len(self._expanding) >= self.inline_depth
        )
        if key in self._expanding or (too_deep and references(schema)):
            return self.cut(schema, pointer)
        flat = flatten(schema, self.definitions)
        if isinstance(flat, bool):
            return self.lower(flat, pointer)
        self.report.rewrite(
            pointer,
            "inlined",
            "merged in its $ref or allOf",
            "the provider does not follow them well",
        )
        self._expanding.append(key)
        name = plain_reference(schema)
        wire = self.flat(flat, f"/$defs/{name}" if name else pointer)
        self._expanding.pop()
        return wire

    def cut(self, schema: dict[str, Any], pointer: str) -> dict[str, Any]:
        self.was_cut = True
        self.losses += 1
        self.report.constraints.append(Constraint(pointer, "$ref", "local"))
        self.report.rewrite(
            pointer,
            "expansion-capped",
            "sent with its type alone",
            "it is recursive or too large to inline",
        )
        wire = {key: schema[key] for key in schema.keys() & {"description"}}
        if kinds := type_keyword(admitted_kinds(schema, self.definitions)):
            wire["type"] = kinds
        name = plain_reference(schema)
        return described(
            wire,
            [
                (
                    f"Another {name}, with the same structure."
                    if name
                    else "Nested further."
                )
            ],
        )

    def fill(self, place: Place) -> None:
        left, mode = place.left, self.mode
        losses = self.losses
        order = list(left)
        if mode.declares_required and "required" in left:
            keys = [*left.get("properties", ()), *left["required"]]
            declared = left.get("properties", {})
            left["properties"] = {
                k: declared[k] if k in declared else schema_for_key(left, k)
                for k in keys
            }
        if not _RARE.isdisjoint(left):
            self.reshape(place)
        for keyword in list(left):
            if keyword in left and keyword not in UNEVALUATED:
                self.keyword(place, keyword)
        for keyword in sorted(UNEVALUATED.intersection(left)):
            # These depend on all that stands beside them, and through references.
            if self.losses > losses or not place.pointer or references(place.wire):
                self.say(place, keyword, reason="keywords beside it were rewritten")
            else:
                self.keyword(place, keyword)
        wire = place.wire
        if "type" in wire and "array" in wire["type"] and "items" not in wire:
            wire["items"] = {}  # several providers refuse an array without
        if (
            mode.marks_open_objects
            and place.pointer
            and "object" in wire.get("type", ())
            and not wire.get("properties")
        ):
            wire.setdefault("additionalProperties", True)
        if len(wire) > 1:
            place.wire = {key: wire[key] for key in [*order, *wire] if key in wire}

    def reshape(self, place: Place) -> None:
        """Put refused keywords in other terms, where there are any."""
        left, takes = place.left, self.mode.takes
        if "const" in left and not takes("const"):
            left["enum"] = members_of(left)
            del left["const"]
            self.report.rewrite(
                place.pointer, "const-as-enum", "const sent as enum", _NOT_TAKEN
            )
        if left.get("items") is False:
            count = len(left.get("prefixItems", ()))
            left["maxItems"] = min(count, left.get("maxItems", count))
            del left["items"]
        if "prefixItems" in left and not takes("prefixItems"):
            is_closed = left.get("maxItems", -1) == len(left["prefixItems"])
            each = left["prefixItems"] + (
                [] if is_closed else [left.get("items", True)]
            )
            distinct = list({json.dumps(item): item for item in each}.values())
            self.say(place, "prefixItems")
            left["items"] = (
                True
                if True in distinct
                else {"anyOf": distinct} if distinct[1:] else distinct[0]
            )
        if "patternProperties" in left and (
            not takes("patternProperties") or self.spelling.keys
        ):
            self.say(place, "patternProperties", "additionalProperties")
        if "propertyNames" in left and self.spelling.keys:
            self.say(place, "propertyNames", reason="properties were renamed")
        for family in _TOGETHER:
            if not all(takes(keyword) for keyword in family if keyword in left):
                self.say(place, *family)

    def keyword(self, place: Place, keyword: str) -> None:
        value, pointer = place.left[keyword], place.pointer
        if keyword == "properties":
            wire_value = {
                k: self.lower(v, f"{pointer}/properties/{escape(k)}")
                for k, v in value.items()
            }
        elif keyword in UNIONS:
            self.union(place, keyword)
            return
        elif keyword in _HOLDS_SCHEMAS:
            wire_value = self.subschemas(place, keyword)
        else:
            wire_value = accepted_value(keyword, value, self.mode)
        if wire_value is REFUSED:
            self.say(place, *next((f for f in _TOGETHER if keyword in f), [keyword]))
        else:
            self.keep(place, keyword, wire_value)

    def subschemas(self, place: Place, keyword: str) -> Any:
        value, losses = place.left[keyword], self.losses
        if not self.mode.takes(keyword):
            return REFUSED
        if isinstance(value, bool) and keyword != "items":
            return value
        report, self.report = self.report, Report()
        lowered = map_children(
            {keyword: value},
            lambda step, child: self.lower(child, place.pointer + step),
        )
        report, self.report = self.report, report
        # Where a looser subschema makes the whole tighter, it must be exact.
        if keyword in ("not", "if", "contains") and self.is_inexact(value, losses):
            return REFUSED
        self.report.constraints += report.constraints
        self.report.rewrites += report.rewrites
        return lowered[keyword]

    def is_inexact(self, schema: Schema, losses: int) -> bool:
        """Whether lowering it lost anything, or will in a definition that it names."""
        is_choosy = (
            self.mode.accepts or self.mode.refuses or self.mode.plain_patterns_only
        )
        return self.losses > losses or bool(
            is_choosy and self.inline_depth is None and references(schema)
        )

    def union(self, place: Place, keyword: str) -> None:
        value, losses = place.left[keyword], self.losses
        if not self.mode.takes("anyOf") or (
            keyword == "oneOf" and "anyOf" in {*place.left, *place.wire}
        ):
            self.say(place, keyword)
            return
        branches = [
            self.lower(b, f"{place.pointer}/{keyword}/{n}") for n, b in enumerate(value)
        ]
        if keyword == "anyOf" or (
            self.mode.takes("oneOf") and not self.is_inexact({keyword: value}, losses)
        ):
            self.keep(place, keyword, branches)
            return
        del place.left[keyword]
        self.losses += 1
        place.wire["anyOf"] = branches
        place.words.append("Must fit exactly one of the alternatives.")
        self.report.constraints.append(Constraint(place.pointer, keyword, "told"))
        self.report.rewrite(
            place.pointer, "one-of-as-any-of", "oneOf sent as anyOf", _NOT_TAKEN
        )

    def keep(self, place: Place, keyword: str, wire_value: Any) -> None:
        value = place.left.pop(keyword)
        place.wire[keyword] = wire_value
        if keyword == "pattern" and wire_value != value:
            self.report.rewrite(
                place.pointer,
                "pattern-respelled",
                f"sent as {wire_value}",
                "some servers refuse class escapes",
            )
        if keyword not in ANNOTATIONS and keyword not in (
            "properties",
            "items",
            "$ref",
        ):
            self.report.constraints.append(
                Constraint(place.pointer, keyword, self.kept)
            )

    def say(self, place: Place, *keywords: str, reason: str = _NOT_TAKEN) -> None:
        """Move keywords from the schema to its description."""
        for keyword in keywords:
            if keyword in place.wire:  # sent before its relatives turned out not to be
                place.left[keyword] = place.original[keyword]
                del place.wire[keyword]
        moved = {
            keyword: place.left.pop(keyword)
            for keyword in keywords
            if keyword in place.left
        }
        if not moved or _says_nothing(moved):
            return
        text = (
            None
            if "title" in moved
            else restate(moved, self.definitions, self.spelling)
        )
        if text:
            place.words.append(text)
        change = "moved to the description" if text else "left out"
        self.report.rewrite(
            place.pointer,
            "restated" if text else "left-out",
            f"{', '.join(moved)} {change}",
            reason,
        )
        for keyword in moved:
            if keyword not in ANNOTATIONS:
                self.losses += 1
                self.report.constraints.append(
                    Constraint(place.pointer, keyword, "told" if text else "local")
                )


def _says_nothing(keywords: dict[str, Any]) -> bool:
    return keywords in (
        {"additionalProperties": True},
        {"additionalProperties": {}},
        {"uniqueItems": False},
        {"propertyNames": {"type": "string"}},
    )


def described(wire: dict[str, Any], words: list[str]) -> dict[str, Any]:
    if words:
        wire["description"] = "\n".join(filter(None, [wire.get("description"), *words]))
    return wire
