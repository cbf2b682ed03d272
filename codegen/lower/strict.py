"""Strict mode: every value typed and every object closed, if the meaning survives."""

from collections.abc import Iterator
from typing import Any

from ..profiles import StrictMode
from ..schema.kinds import (
    admitted_kinds,
    declared_kinds,
    kind_of,
    members_of,
    type_keyword,
)
from ..schema.objects import UNIONS, shaping_union, whole_branches
from ..schema.walk import ANNOTATIONS, Schema, children, escape, walk, without
from .lowerer import Lowerer, Place, described
from .report import Unfit
from .spelling import property_names
from .steps import in_place

_CONTAINERS = {
    "object": ("properties", "required", "additionalProperties"),
    "array": ("items", "prefixItems", "minItems", "maxItems"),
}
_LARGE_ENUM = 250
_OPEN = "strict mode would forbid the undeclared properties that it allows"


class StrictLowerer(Lowerer):
    kept = "enforced"
    mode: StrictMode

    def cut(self, schema: dict[str, Any], pointer: str) -> dict[str, Any]:
        raise Unfit(pointer, "it is recursive")

    def flat(self, schema: dict[str, Any], pointer: str) -> dict[str, Any]:
        if schema.keys() <= ANNOTATIONS:
            return super().flat(schema, pointer)
        notes = {key: value for key, value in schema.items() if key in ANNOTATIONS}
        members = members_of(schema)
        if members is not None:
            kinds = frozenset(map(kind_of, members)) & declared_kinds(schema)
            if not kinds or kinds & _CONTAINERS.keys():
                raise Unfit(pointer, "its enum is empty or holds objects or arrays")
            if "type" not in schema:
                schema = {"type": type_keyword(kinds), **schema}
        elif keyword := shaping_union(schema, self.definitions):
            branches = whole_branches(schema, keyword, self.definitions)
            possible = [
                b
                for b in branches
                if admitted_kinds(b, self.definitions) and b != {"not": {}}
            ]
            schema = {keyword: possible, **notes}
        kinds = declared_kinds(schema)
        if isinstance(schema.get("type"), list) and kinds & _CONTAINERS.keys():
            schema = {
                "anyOf": [_as_one_kind(schema, kind) for kind in schema["type"]],
                **notes,
            }
        return super().flat(schema, pointer)

    def lower(self, schema: Schema, pointer: str) -> dict[str, Any]:
        wire = super().lower(schema, pointer)
        if not (wire.get("type") or wire.get("anyOf") or "$ref" in wire):
            raise Unfit(pointer, "it has no type")
        if "anyOf" in wire:
            # Some providers want a type on every branch.
            wire["anyOf"] = [
                inner for branch in wire["anyOf"] for inner in _spliced(branch)
            ]
        return wire

    def fill(self, place: Place) -> None:
        left = place.left
        kinds = declared_kinds(left) if "type" in left else frozenset()
        if kinds:
            if "object" in kinds:
                self.check_object(place)
            for keyword in UNIONS:
                self.say(
                    place, keyword, reason="strict mode takes no union beside a type"
                )
        for kind, keywords in _CONTAINERS.items():
            if kind not in kinds:  # where they have no effect
                for keyword in keywords:
                    left.pop(keyword, None)
        super().fill(place)
        if "array" in kinds and not place.wire["items"]:
            raise Unfit(place.pointer, "its items have no type")
        if "object" in kinds:
            self.close(place)

    def check_object(self, place: Place) -> None:
        left, pointer = place.left, place.pointer
        self.gather_properties(place)
        declared = left.get("properties", {})
        others = left.get("additionalProperties", left.get("unevaluatedProperties"))
        takes_no_arguments = not pointer and "properties" in place.original
        if "patternProperties" in left or others not in (None, False):
            raise Unfit(pointer, _OPEN)
        if not declared and others is None and not takes_no_arguments:
            raise Unfit(pointer, _OPEN)
        named = {
            key
            for node in in_place([place.original], self.definitions)
            for key in property_names(node)
        }
        if not named <= declared.keys() or left.get("minProperties", 0) > len(declared):
            raise Unfit(pointer, _OPEN)
        if not declared and pointer and self.mode.refuses_empty_objects:
            raise Unfit(pointer, "it has no properties")

    def close(self, place: Place) -> None:
        wire, pointer = place.wire, place.pointer
        properties = wire.setdefault("properties", {})
        if "additionalProperties" not in wire:
            wire["additionalProperties"] = False
            self.report.rewrite(
                pointer,
                "closed",
                "undeclared properties are forbidden",
                "strict mode requires it",
            )
        if not self.mode.requires_all:
            return
        required = set(wire.get("required", ()))
        for key, child in properties.items():
            if key not in required:
                where = f"{pointer}/properties/{escape(key)}"
                if "null" in admitted_kinds(child, self.definitions):
                    raise Unfit(
                        where,
                        "it may be null or left out, and strict mode would lose the difference",
                    )
                properties[key] = nullable = _or_null(child)
                self.made_nullable[id(nullable)] = nullable
                self.report.rewrite(
                    where,
                    "optional-as-null",
                    "required, with null for left out",
                    "strict mode has no optional properties",
                )
        wire["required"] = list(properties)


def _as_one_kind(schema: dict[str, Any], kind: str) -> dict[str, Any]:
    if kind == "null":
        return {"type": "null"}
    return {**without(schema, *ANNOTATIONS), "type": kind}


def _spliced(branch: dict[str, Any]) -> list[dict[str, Any]]:
    if "anyOf" not in branch:
        return [branch]
    words = [branch["description"]] if "description" in branch else []
    return [
        inner if "$ref" in inner else described(inner, words)
        for inner in branch["anyOf"]
    ]


def _or_null(wire: dict[str, Any]) -> dict[str, Any]:
    kinds = wire.get("type")
    if "anyOf" in wire:
        return {**wire, "anyOf": [*wire["anyOf"], {"type": "null"}]}
    if isinstance(kinds, str) and kinds not in _CONTAINERS and members_of(wire) is None:
        return {**wire, "type": [kinds, "null"]}
    notes = {key: value for key, value in wire.items() if key in ANNOTATIONS}
    return {"anyOf": [without(wire, *notes), {"type": "null"}], **notes}


def cost_of(wire: dict[str, Any], mode: StrictMode) -> tuple[int, ...]:
    """What a schema takes from a request's budget. Raises Unfit past any limit."""
    nodes = [node for _, node in walk(wire)]
    names = [key for node in nodes for key in node.get("properties", ())]
    enums = [members_of(node) or [] for node in nodes]
    large = [
        sum(len(str(m)) for m in members)
        for members in enums
        if len(members) > _LARGE_ENUM
    ]
    texts = [*names, *wire.get("$defs", ()), *(m for members in enums for m in members)]
    measures = {
        "properties": len(names),
        "depth": max(_depths(wire, 0)),
        "enum_values": sum(map(len, enums)),
        "characters": sum(len(str(text)) for text in texts),
        "large_enum_characters": max(large, default=0),
    }
    limits = dict(vars(mode.limits))
    cost: tuple[int, ...] = ()
    if mode.budget:
        optional = len(names) - sum(len(node.get("required", ())) for node in nodes)
        unions = sum(
            "anyOf" in node or isinstance(node.get("type"), list) for node in nodes
        )
        cost = 1, optional, unions
        measures.update(optional=optional, unions=unions)
        limits.update(vars(mode.budget))
    for name, measure in measures.items():
        if 0 < limits[name] < measure:
            raise Unfit(
                "", f"it is over the limit for {name}: {measure} against {limits[name]}"
            )
    return cost


def _depths(schema: Schema, above: int) -> Iterator[int]:
    if isinstance(schema, dict):
        depth = above + ("properties" in schema or "items" in schema)
        yield depth
        for step, child in children(schema):
            yield from _depths(child, 0 if step.startswith("/$defs/") else depth)
