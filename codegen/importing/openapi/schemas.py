"""Copies of a document's schemas, as they hold for a request or for a response.

Each component becomes a definition of the same name and content in every tool that uses
it, so a build makes one class of it. Loading reads `nullable` and OpenAPI's other
spellings, so they stay as they are.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from typing import Any, NamedTuple

from ...load.document import steps
from ...model.names import Namespace
from ...schema.patterns import PatternError, translate
from ...schema.walk import (
    ANNOTATIONS,
    HOLDS_LIST,
    HOLDS_MAP,
    HOLDS_ONE,
    REF_PREFIX,
    closure,
    references,
)
from ..pattern_engines import RUST, to_ecma
from .parts import Part

# The flag of the properties that a request, or a response, does not have.
REQUEST, RESPONSE = "readOnly", "writeOnly"
# These say nothing about JSON values, or serve references that are rewritten here.
_DROPPED = frozenset(
    ["xml", "externalDocs", "discriminator", "$id", "$anchor", "$defs", "definitions"]
)
_TUPLE_KEYWORDS = {"items": "prefixItems", "additionalItems": "items"}
_BESIDE_REF_IN_3_0 = ANNOTATIONS | {"$ref", "nullable", "example"}


class Copy(NamedTuple):
    schema: Any
    needs: list[str]  # the definitions that it refers to


class Schemas:
    def __init__(self, root: Part) -> None:
        self._is_3_0 = root["openapi"].text().startswith("3.0")
        self._namespace = Namespace(())
        self._targets: dict[str, tuple[Part, str]] = {}  # with the direction
        self._names: dict[tuple[Part, str], str] = {}
        self._definitions: dict[str, Copy] = {}
        self._has_one_way = cache(self._has_one_way_property)
        self._referred = cache(self._referred_by)
        # The components come first, so that their names do not depend on the choice.
        for _, component in root["components"]["schemas"].entries():
            self._name(component, RESPONSE)

    def copy(self, part: Part, direction: str) -> Any:
        """The schema at `part`, whose references `complete` will satisfy."""
        part.check_values()
        try:
            return self._copy(part, direction, frozenset())
        except RecursionError:
            message = "its references would check one value for ever"
            remedy = "Let the cycle pass through a property or an item."
            raise part.failure("ref-cycle", message, remedy) from None

    def complete(self, schema: Any) -> Any:
        """A schema made of copies, with the definitions that it needs."""
        names = closure(references(schema), lambda name: self._definition(name).needs)
        definitions = {name: self._definition(name).schema for name in sorted(names)}
        return schema | {"$defs": definitions} if definitions else schema

    def _definition(self, name: str) -> Copy:
        if name not in self._definitions:
            schema = self.copy(*self._targets[name])
            self._definitions[name] = Copy(schema, references(schema))
        return self._definitions[name]

    def _copy(self, part: Part, direction: str, hidden: frozenset[str]) -> Any:
        """`hidden` are the properties that a schema around this one has left out."""
        if isinstance(part.value, bool):
            return part.value
        hidden |= self._hidden(part, direction)
        schema: dict[str, Any] = {}
        for keyword, inner in self._keywords(part):
            if keyword == "$ref":
                continue
            if keyword in HOLDS_MAP:
                schema[keyword] = {
                    name: self._copy(child, direction, frozenset())
                    for name, child in inner.entries()
                    if keyword != "properties" or name not in hidden
                }
            elif keyword in HOLDS_LIST:
                around = frozenset() if keyword == "prefixItems" else hidden
                schema[keyword] = [
                    self._copy(child, direction, around) for child in inner.members()
                ]
            elif keyword in HOLDS_ONE:
                schema[keyword] = self._copy(inner, direction, frozenset())
            elif keyword == "required" and isinstance(inner.value, list):
                names = (name.text() for name in inner.members())
                schema[keyword] = [name for name in names if name not in hidden]
            elif keyword == "pattern" and isinstance(inner.value, str):
                schema[keyword] = _pattern(inner.value)
            else:
                schema[keyword] = inner.value
        if "$ref" not in part.mapping():
            return schema
        target = part.target()
        if hidden and self._mentions(target, hidden - self._hidden(target, direction)):
            # The shared definition has a property that is left out here.
            own = self._copy(target, direction, hidden)
            return schema | {"allOf": [own, *schema.get("allOf", ())]}
        return {"$ref": REF_PREFIX + self._name(target, direction)} | schema

    def _keywords(self, part: Part) -> list[tuple[str, Part]]:
        if isinstance(part.value, bool):
            return []
        is_only_ref = self._is_3_0 and "$ref" in part.mapping()
        is_tuple = isinstance(part["items"].value, list)
        return [
            (_TUPLE_KEYWORDS.get(keyword, keyword) if is_tuple else keyword, inner)
            for keyword, inner in part.entries()
            if keyword not in _DROPPED
            and not keyword.startswith("x-")
            and (not is_only_ref or keyword in _BESIDE_REF_IN_3_0)
        ]

    def _applying(self, part: Part) -> list[Part]:
        """A schema, and those that hold for the same value by `$ref` or `allOf`."""

        def direct(part: Part) -> list[Part]:
            if isinstance(part.value, bool):
                return []
            referred = [part.target()] if "$ref" in part.mapping() else []
            return referred + part["allOf"].members()

        return [
            each for each in closure([part], direct) if isinstance(each.value, dict)
        ]

    def _hidden(self, part: Part, direction: str) -> frozenset[str]:
        return frozenset(
            name
            for outer in self._applying(part)
            for name, child in outer["properties"].entries()
            if any(each.value.get(direction) is True for each in self._applying(child))
        )

    def _mentions(self, part: Part, names: frozenset[str]) -> bool:
        return any(
            name in each["properties"].mapping()
            or (
                isinstance(each.value.get("required"), list)
                and name in each.value["required"]
            )
            for each in self._applying(part)
            for name in names
        )

    def _name(self, target: Part, direction: str) -> str:
        if (target, direction) not in self._names:
            reached = closure([target], self._referred) if direction == REQUEST else []
            if direction == RESPONSE:
                name = self._claim(target, RESPONSE, "")
            elif any(map(self._has_one_way, reached)):
                name = self._claim(target, REQUEST, "Input")
            else:  # It reads the same both ways.
                name = self._name(target, RESPONSE)
            self._names[target, direction] = name
        return self._names[target, direction]

    def _claim(self, target: Part, direction: str, suffix: str) -> str:
        label = ([target.document.path.stem] + steps(target.pointer))[-1]
        name = self._namespace.claim(re.sub("[^A-Za-z0-9_]", "_", label) + suffix)
        self._targets[name] = target, direction
        return name

    def _within(self, part: Part) -> Iterator[Part]:
        """A schema and all in it, without following references."""
        if not isinstance(part.value, bool):
            yield part
        for keyword, inner in self._keywords(part):
            if keyword in HOLDS_MAP:
                children = [child for _, child in inner.entries()]
            elif keyword in HOLDS_LIST:
                children = inner.members()
            else:
                children = [inner] if keyword in HOLDS_ONE else []
            for child in children:
                yield from self._within(child)

    def _referred_by(self, part: Part) -> list[Part]:
        referrers = (each for each in self._within(part) if "$ref" in each.mapping())
        return list(dict.fromkeys(each.target() for each in referrers))

    def _has_one_way_property(self, part: Part) -> bool:
        return any(
            self._hidden(each, direction)
            for each in self._within(part)
            for direction in (REQUEST, RESPONSE)
        )


def _pattern(pattern: str) -> str:
    """Documents that Python servers write hold patterns such as `(?i)`, as they are."""
    try:
        translate(pattern)
    except PatternError:
        with suppress(PatternError):  # Loading the spec reports it.
            return to_ecma(pattern, RUST)
    return pattern
