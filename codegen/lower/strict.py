"""Strict mode: every value typed and every object closed, if the meaning survives."""

import json
from typing import Any

from ..profiles import StrictMode
from ..schema.budget import spend_on_copy
from ..schema.kinds import (
    declared_kinds,
    kind_of,
    members_of,
    type_keyword,
)
from ..schema.objects import UNIONS, shaping_union, whole_branches
from ..schema.validity import is_valid
from ..schema.walk import (
    ANNOTATIONS,
    Schema,
    annotations_of,
    escape,
    without,
    without_annotations,
)
from .keywords import takes_literals
from .lowerer import Lowerer
from .report import Unfit
from .reshape import gather_properties
from .restate import restate
from .site import Site, described
from .spelling import property_names
from .steps import in_place

_CONTAINERS = {
    "object": ("properties", "required", "additionalProperties"),
    "array": ("items", "prefixItems", "minItems", "maxItems"),
}
_OPEN = "strict mode would forbid the undeclared properties that it allows"
# The one rewrite that changes a meaning, so a tool's spec must ask for it.
NULL_AS_LEFT_OUT = "null-as-left-out"


class StrictLowerer(Lowerer):
    kept = "enforced"
    mode: StrictMode

    def cut(self, schema: dict[str, Any], pointer: str) -> dict[str, Any]:
        raise Unfit(pointer, "it is recursive")

    def flat(self, schema: dict[str, Any], pointer: str) -> dict[str, Any]:
        if schema.keys() <= ANNOTATIONS:
            return super().flat(schema, pointer)
        notes = annotations_of(schema)
        members = members_of(schema)
        if members is not None:
            kinds = frozenset(map(kind_of, members)) & declared_kinds(schema)
            if not kinds or kinds & _CONTAINERS.keys():
                raise Unfit(pointer, "its enum is empty or holds objects or arrays")
            possible = [member for member in members if kind_of(member) in kinds]
            if len(possible) < len(members):
                schema = {**schema, "enum": possible}
                change = f"sent as {json.dumps(possible, ensure_ascii=False)}"
                reason = "its type excludes the other members"
                self.ledger.report.rewrite(pointer, "enum-narrowed", change, reason)
            self.check_members_reach_the_model(possible, pointer)
            if "type" not in schema:
                schema = {"type": type_keyword(kinds), **schema}
        elif keyword := shaping_union(schema, self.definitions):
            branches = whole_branches(schema, keyword, self.definitions)
            possible = [b for b in branches if self.kinds(b)]
            schema = {keyword: possible, **notes}
        kinds = declared_kinds(schema)
        if isinstance(schema.get("type"), list) and kinds & _CONTAINERS.keys():
            schema = {"anyOf": self.one_branch_a_type(schema), **notes}
        return super().flat(schema, pointer)

    def check_members_reach_the_model(self, members: list[Any], pointer: str) -> None:
        if not takes_literals(members, self.mode) and not restate(
            {"enum": members}, {}, self.ledger.spelling, with_descriptions=False
        ):
            reason = "its enum holds a refused character, and is too long to restate"
            raise Unfit(pointer, reason)

    def one_branch_a_type(self, schema: dict[str, Any]) -> list[dict[str, Any]]:
        rules = without_annotations(schema)
        return [
            {"type": "null"} if kind == "null" else {**rules, "type": kind}
            for kind in schema["type"]
            if kind != "null" or is_valid(None, schema, self.definitions)
        ]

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

    def fill(self, site: Site) -> None:
        left = site.left
        kinds = declared_kinds(left) if "type" in left else frozenset()
        if kinds:
            if "object" in kinds:
                self.check_object(site)
            for keyword in UNIONS:
                site.say(keyword, reason="strict mode takes no union beside a type")
        for kind, keywords in _CONTAINERS.items():
            if kind not in kinds and (stray := left.keys() & keywords):
                if kind in self.kinds(left):
                    raise Unfit(site.pointer, "it has no type")
                for keyword in stray:  # they have no effect on other types
                    del left[keyword]
        super().fill(site)
        if "array" in kinds and not site.wire["items"]:
            raise Unfit(site.pointer, "its items have no type")
        if "object" in kinds:
            self.close(site)

    def check_object(self, site: Site) -> None:
        left, pointer = site.left, site.pointer
        gather_properties(site)
        declared = left.get("properties", {})
        others = left.get("additionalProperties", left.get("unevaluatedProperties"))
        takes_no_arguments = not pointer and "properties" in site.original
        if "patternProperties" in left or others not in (None, False):
            raise Unfit(pointer, _OPEN)
        if not declared and others is None and not takes_no_arguments:
            raise Unfit(pointer, _OPEN)
        named = {
            key
            for node in in_place([site.original], self.definitions)
            for key in property_names(node)
        }
        if not named <= declared.keys() or left.get("minProperties", 0) > len(declared):
            raise Unfit(pointer, _OPEN)
        if not declared and pointer and self.mode.refuses_empty_objects:
            raise Unfit(pointer, "it has no properties")

    def close(self, site: Site) -> None:
        wire, pointer = site.wire, site.pointer
        properties = wire.setdefault("properties", {})
        if "additionalProperties" not in wire:
            wire["additionalProperties"] = False
            change = "closed to undeclared properties"
            site.rewrite("closed", change, "strict mode requires it")
        if not self.mode.requires_all:
            return
        required = set(wire.get("required", ()))
        for key, child in properties.items():
            if key not in required:
                where = f"{pointer}/properties/{escape(key)}"
                properties[key] = self.null_for_left_out(child, where)
        wire["required"] = list(properties)

    def null_for_left_out(self, wire: dict[str, Any], pointer: str) -> dict[str, Any]:
        rewrite = self.ledger.report.rewrite
        if "null" in self.kinds(wire):
            typed = (each for each in wire.get("anyOf", [wire]) if "type" in each)
            if not any("null" in self.kinds(each) for each in typed):
                wire = _or_null(wire)  # A definition may refuse null after all.
            change = "required, and its null is read as left out"
            rewrite(pointer, NULL_AS_LEFT_OUT, change, "its spec has strict: true")
        else:
            wire = _or_null(wire)
            change = "required, with null for left out"
            reason = "strict mode has no optional properties"
            rewrite(pointer, "optional-as-null", change, reason)
        self.made_nullable[id(wire)] = wire
        return wire


def _spliced(branch: dict[str, Any]) -> list[dict[str, Any]]:
    """The branches of a union within a union, if nothing said beside them is lost."""
    if without(branch, "description").keys() != {"anyOf"}:
        return [branch]
    words = [branch["description"]] if "description" in branch else []
    if words and any("$ref" in inner for inner in branch["anyOf"]):
        return [branch]
    spend_on_copy(len(branch.get("description", "")) * len(branch["anyOf"]))
    return [described(inner, words) for inner in branch["anyOf"]]


def _or_null(wire: dict[str, Any]) -> dict[str, Any]:
    kinds = wire.get("type")
    if "anyOf" in wire:
        return {**wire, "anyOf": [*wire["anyOf"], {"type": "null"}]}
    if isinstance(kinds, str) and kinds not in _CONTAINERS and members_of(wire) is None:
        return {**wire, "type": [kinds, "null"]}
    notes = annotations_of(wire)
    return {"anyOf": [without(wire, *notes), {"type": "null"}], **notes}
