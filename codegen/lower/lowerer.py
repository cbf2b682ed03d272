"""Rewrite a schema in the keywords that a provider takes.

The result admits every value that the original does, short of undeclared properties.
What it cannot say goes into a description, so the model is still told.
"""

import functools
from typing import Any

from ..profiles import Mode
from ..schema.budget import spend, spend_on_copy, text_of
from ..schema.kinds import admitted_kinds, type_keyword
from ..schema.merge import UNEVALUATED, flatten, joined_description
from ..schema.objects import UNIONS
from ..schema.walk import (
    HOLDS_SCHEMAS,
    REF_PREFIX,
    Definitions,
    Schema,
    annotations_of,
    escape,
    map_children,
    own_size,
    plain_reference,
    references,
    walk,
    without,
    without_annotations,
)
from .keywords import REFUSED, accepted_value, refused_beside_others
from .report import Constraint, Report, Status
from .reshape import TOGETHER, gather_properties, reshape, spell_out_defaults
from .site import NOT_TAKEN, Ledger, Site, described
from .spelling import Spelling

MAX_INLINED_SCHEMAS = 2000
MAX_INLINED_CHARACTERS = 500_000
_STEPS_PER_SCHEMA = 5
# Most providers refuse a root that has any of these.
_NOT_AT_ROOT = ("anyOf", "oneOf", "allOf", "enum", "const", "not")
_PLAIN_KEYWORDS = {"type", "description"}
_SCALARS = ("string", "integer", "number", "boolean", "null")


class TooLarge(Exception):
    """Inlining references has produced too much."""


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
        self.inline_depth = inline_depth
        self.ledger = Ledger(definitions, spelling, self.kept)
        self.made_nullable: dict[int, Schema] = {}
        self.was_cut = False
        self._expanding: list[str] = []
        self._inlined_schemas = self._inlined_characters = 0
        self._known_kinds: dict[str, frozenset[str]] = {}

    def lower_root(self, schema: dict[str, Any]) -> tuple[dict[str, Any], list[str]]:
        """The wire schema, and the sentences for the tool's description."""
        flat = flatten(
            without(schema, "$defs"), self.definitions, joins_descriptions=True
        )
        root = flat if isinstance(flat, dict) else {"not": {}}
        site = Site({**root, "type": "object"}, "", self.ledger)
        site.left.setdefault("properties", {})
        if not (self.mode.takes("if") and root.keys().isdisjoint(UNIONS)):
            gather_properties(site)
        for keyword in _NOT_AT_ROOT:
            site.say(keyword, reason="the root must be a plain object")
        if self.mode.drops_root_description and "description" in root:
            site.words.append(site.left.pop("description"))
        self.fill(site)
        wire = site.wire
        needed = references(wire) if self.definitions else []
        lowered: dict[str, Schema] = {}
        for name in needed:
            if name not in lowered:
                lowered[name] = self.lower(self.definitions[name], f"/$defs/{name}")
                needed += references(lowered[name])
        if lowered:
            wire["$defs"] = lowered
        return wire, site.words

    def lower(self, schema: Schema, pointer: str) -> dict[str, Any]:
        if isinstance(schema, bool):
            schema = {} if schema else {"not": {}}
        self.count(schemas=1)
        if "$ref" in schema or "allOf" in schema:
            return self.combined(schema, pointer)
        return self.flat(schema, pointer)

    def count(self, schemas: int = 0, characters: int = 0) -> None:
        """Note what is written. Raises `TooLarge` if inlining has added too much."""
        # At depth 0 no reference is inlined, so there is no smaller form to try.
        if self._expanding and self.inline_depth != 0:
            self._inlined_schemas += schemas
            self._inlined_characters += characters
            if (
                self._inlined_schemas > MAX_INLINED_SCHEMAS
                or self._inlined_characters > MAX_INLINED_CHARACTERS
            ):
                raise TooLarge
        spend(schemas * _STEPS_PER_SCHEMA)
        spend_on_copy(characters)

    def kinds(self, schema: Schema) -> frozenset[str]:
        return admitted_kinds(schema, self.definitions, self._known_kinds)

    def flat(self, schema: dict[str, Any], pointer: str) -> dict[str, Any]:
        if self.is_plain(schema):
            self.count(characters=own_size(schema))
            kept = Constraint(pointer, "type", self.kept)
            self.ledger.report.constraints.append(kept)
            return dict(schema)
        site = Site(schema, pointer, self.ledger)
        self.fill(site)
        return described(site.wire, site.words)

    def is_plain(self, schema: dict[str, Any]) -> bool:
        """Whether it is only a scalar type and a description, as most schemas are."""
        return (
            schema.keys() <= _PLAIN_KEYWORDS
            and schema.get("type") in _SCALARS
            and self.mode.takes("type")
        )

    def combined(self, schema: dict[str, Any], pointer: str) -> dict[str, Any]:
        """A schema with `$ref` or `allOf`."""
        name, depth = plain_reference(schema), self.inline_depth
        if depth is None and self.mode.takes("allOf") and not self.mode.bare_references:
            return self.flat(schema, pointer)
        if depth is None and name:
            said = joined_description(node for _, node in walk(schema))
            notes = self.flat(annotations_of(schema) | said, pointer)
            reference = {"$ref": REF_PREFIX + name}
            return {"anyOf": [reference], **notes} if notes else reference
        key = text_of(without_annotations(schema))
        is_too_deep = depth is not None and len(self._expanding) >= depth
        if key in self._expanding or (is_too_deep and references(schema)):
            return self.cut(schema, pointer)
        flat = flatten(schema, self.definitions, joins_descriptions=True)
        if isinstance(flat, bool):
            return self.lower(flat, pointer)
        reason = "the provider does not follow $ref or allOf well"
        self.ledger.report.rewrite(pointer, "inlined", "written out in place", reason)
        self._expanding.append(key)
        wire = self.flat(flat, f"/$defs/{name}" if name else pointer)
        self._expanding.pop()
        return wire

    def cut(self, schema: dict[str, Any], pointer: str) -> dict[str, Any]:
        self.was_cut = True
        self.ledger.lose(pointer, "$ref", "local")
        change = "sent with its type alone"
        reason = "it is recursive or too large to inline"
        self.ledger.report.rewrite(pointer, "expansion-capped", change, reason)
        wire = {key: schema[key] for key in schema.keys() & {"description"}}
        if kinds := type_keyword(self.kinds(schema)):
            wire["type"] = kinds
        name = plain_reference(schema)
        words = (
            f"Another {name}, with the same structure." if name else "Nested further."
        )
        return described(self.flat(wire, pointer), [words])

    def fill(self, site: Site) -> None:
        self.count(characters=own_size(site.left))
        order = list(site.left)
        reshape(site, self.mode)
        for keyword in list(site.left):
            if keyword in site.left:
                self.keyword(site, keyword)
        spell_out_defaults(site, self.mode)
        if len(wire := site.wire) > 1:
            site.wire = {key: wire[key] for key in [*order, *wire] if key in wire}

    def keyword(self, site: Site, keyword: str) -> None:
        value, pointer = site.left[keyword], site.pointer
        if keyword == "properties":
            wire_value = {
                key: self.lower(child, f"{pointer}/properties/{escape(key)}")
                for key, child in value.items()
            }
        elif keyword in UNIONS:
            self.union(site, keyword)
            return
        elif keyword in HOLDS_SCHEMAS:
            wire_value = self.subschemas(site, keyword)
        else:
            wire_value = accepted_value(keyword, value, self.mode)
        if wire_value is REFUSED:
            site.say(*next((f for f in TOGETHER if keyword in f), [keyword]))
        else:
            site.keep(keyword, wire_value)

    def subschemas(self, site: Site, keyword: str) -> Any:
        ledger = self.ledger
        value, losses = site.left[keyword], ledger.losses
        if not self.mode.takes(keyword):
            return REFUSED
        if isinstance(value, bool) and keyword != "items":
            return value
        outer, ledger.report = ledger.report, Report()
        lowered = map_children(
            {keyword: value},
            lambda step, child: self.lower(child, site.pointer + step),
        )
        inner, ledger.report = ledger.report, outer
        # Where a looser subschema makes the whole tighter, it must be exact.
        if keyword in ("not", "if", "contains") and self.is_inexact(value, losses):
            return REFUSED
        outer.constraints += inner.constraints
        outer.rewrites += inner.rewrites
        return lowered[keyword]

    def is_inexact(self, schema: Schema, losses: int) -> bool:
        """Whether lowering it lost anything, or may in a definition that it names."""
        if self.ledger.spelling.trims:  # A trimmed member may fit other branches too.
            return True
        return self.ledger.losses > losses or (
            self.definitions_may_lose and bool(references(schema))
        )

    @functools.cached_property
    def definitions_may_lose(self) -> bool:
        if self.inline_depth is not None:
            return False
        if self.ledger.spelling.keys or self.mode.bare_references:
            return True
        nodes = [node for each in self.definitions.values() for _, node in walk(each)]
        return any(
            any(refused_beside_others(node, self.mode)) for node in nodes
        ) or any(
            keyword in UNEVALUATED
            or accepted_value(keyword, value, self.mode) is REFUSED
            for node in nodes
            for keyword, value in node.items()
        )

    def union(self, site: Site, keyword: str) -> None:
        value, losses = site.left[keyword], self.ledger.losses
        is_taken = self.mode.takes(keyword)
        can_loosen = self.mode.takes("anyOf") and "anyOf" not in site.left | site.wire
        if not (is_taken or can_loosen):
            site.say(keyword)
            return
        branches = [
            self.lower(branch, f"{site.pointer}/{keyword}/{number}")
            for number, branch in enumerate(value)
        ]
        reason = "its branches cannot be sent exactly" if is_taken else NOT_TAKEN
        if keyword == "anyOf" or (
            is_taken and not self.is_inexact({keyword: value}, losses)
        ):
            site.keep(keyword, branches)
        elif can_loosen:
            del site.left[keyword]
            site.wire["anyOf"] = branches
            site.words.append("Must fit exactly one of the alternatives.")
            self.ledger.lose(site.pointer, keyword, "told")
            site.rewrite("one-of-as-any-of", "sent as anyOf", reason, keyword)
        else:
            site.say(keyword, reason=reason)
