"""Checks a tool's schema and all that it refers to, and rewrites them as 2020-12."""

import re
from collections import Counter
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias

from ..diagnostics import Diagnostic, Failure, Oddity
from ..schema.objects import UNIONS
from ..schema.patterns import PatternError, timed_form
from ..schema.walk import (
    ANNOTATIONS,
    HOLDS_LIST,
    HOLDS_MAP,
    HOLDS_ONE,
    REF_PREFIX,
    Schema,
    escape,
    without,
)
from . import keywords
from .document import BadValue, escape_surrogates, steps, within
from .drafts import Draft, admit_null, declared_draft, modernise, unknown_draft
from .empties import mend_empties, swapped
from .library import Library, in_nested_document
from .naming import definition_name
from .oddities import oddities_in
from .origins import Origins
from .resources import RECURSIVE_ANCHOR, Location, Resource, Tree

MAX_DEFINITIONS = 2_000
MAX_SCHEMAS = 100_000
MAX_DYNAMIC_ANCHORS = 100  # Each reference carries all those that are in scope.
# Generators write null for these when they have nothing to say.
_NULL_IS_ABSENT = (ANNOTATIONS - {"default"}) | {"format", "required"}
_NOTES = ANNOTATIONS | {"example"}
_NEVER: tuple[Schema, ...] = (False, {"not": {}})

# The outermost schema with each dynamic anchor, on the way to some place.
Scope: TypeAlias = frozenset[tuple[str, Location]]


class Definition(NamedTuple):
    """A schema is one definition for each dynamic scope that it is reached in."""

    location: Location
    scope: Scope = frozenset()


@dataclass
class Normaliser:
    library: Library
    current: Definition  # the one being rewritten; at first, the root
    definitions: dict[str, Schema] = field(default_factory=dict)
    names: dict[Definition, str] = field(default_factory=dict)
    origins: Origins = field(default_factory=Origins)
    faults: list[Diagnostic] = field(default_factory=list)
    oddities: list[Oddity] = field(default_factory=list)
    _pending: list[Definition] = field(default_factory=list)
    _clashes: Counter[str] = field(default_factory=Counter)  # by wanted name

    def run(self) -> Schema:
        """The root, with `definitions` and `faults` filled in."""
        start = self.current.location
        root = self._rewrite(start, start.tree.draft)
        for definition in self._pending:
            if len(self.names) > MAX_DEFINITIONS:
                raise _too_large(start, f"{MAX_DEFINITIONS:,} definitions")
            self.current, location = definition, definition.location
            self.library.count_copy(location)
            schema = self._rewrite(location, location.resources()[0].draft)
            self.definitions[self.names[definition]] = schema
        return root

    def _rewrite(self, location: Location, draft: Draft) -> Schema:
        schema = self._schema(location.value(), location.pointer, draft)
        self.faults += location.tree.document.faults_in(location.pointer)
        return schema

    def _warn(self, oddity: BadValue, pointer: str) -> None:
        locate = self.current.location.tree.document.place
        self.oddities.append(
            Oddity(locate, pointer, *map(escape_surrogates, oddity.args))
        )

    def _report(self, fault: BadValue, pointer: str) -> None:
        self.faults.append(fault.at(self.current.location.tree.document.place(pointer)))

    def _schema(self, value: Any, pointer: str, draft: Draft) -> Schema:
        if isinstance(value, bool):
            return value
        if value == [] and not pointer.endswith("/properties/required"):
            self._warn(swapped(value), pointer)
            value = {}
        if not isinstance(value, dict):
            self._report(_not_a_schema(value, pointer), pointer)
            return True
        if "$schema" in value:
            if not declared_draft(value):
                self._report(unknown_draft(value), f"{pointer}/$schema")
            draft = declared_draft(value) or draft
        value = mend_empties(self._sound_entries(value, pointer), pointer, self._warn)
        try:
            value, written = modernise(value, draft)
        except BadValue as fault:
            self._report(fault, pointer)
            return True
        result: dict[str, Any] = {}
        references = []
        for keyword, inner in value.items():
            at = f"{pointer}/{written.get(keyword, keyword)}"
            try:
                if keyword not in keywords.RULES:
                    at = f"{pointer}/{escape(keyword)}"
                    keywords.check_unknown(keyword, inner)
                elif inner is not None or keyword not in _NULL_IS_ABSENT:
                    keywords.check(keyword, inner)
                    if keyword in keywords.REFERENCES:
                        references.append(self._reference(keyword, inner, pointer))
                        result["$ref"] = references[0]
                    else:
                        result[keyword] = self._keyword(keyword, inner, at, draft)
            except BadValue as fault:
                if keyword in ANNOTATIONS:
                    self._warn(_left_out(*fault.args[1:]), at)
                else:
                    self._report(fault, at)
        if len(references) > 1:
            result["allOf"] = result.get("allOf", []) + [
                {"$ref": r} for r in references[1:]
            ]
        if result.get("type", "") is None:
            del result["type"]
        if result.pop("nullable", False):
            result = admit_null(result)
        if not self.faults:
            for keyword, oddity in oddities_in(result):
                self._warn(oddity, f"{pointer}/{written.get(keyword, keyword)}")
        self.origins.note(result, self.current.location.tree.document, pointer)
        if len(self.origins) > MAX_SCHEMAS:
            raise _too_large(self.current.location, f"{MAX_SCHEMAS:,} schemas")
        return result

    def _sound_entries(self, value: dict[str, Any], pointer: str) -> dict[str, Any]:
        """Without those that reading the file has spoilt."""
        document = self.current.location.tree.document
        if not document.faults and value.keys() <= keywords.RULES.keys():
            return value
        broken = dict(keywords.broken_entries(value, keywords.RULES, document))
        for key, fault in broken.items():
            self._report(fault, f"{pointer}/{escape(key)}")
        value = {key: inner for key, inner in value.items() if key not in broken}
        for key in sorted(_NOTES.intersection(value)) if document.faults else ():
            if document.excuse_numbers(f"{pointer}/{key}"):
                message = f"{key!r} holds a number that a float cannot"
                self._warn(_left_out(message, "Quote it."), f"{pointer}/{key}")
                value = without(value, key)
        return value

    def _keyword(self, keyword: str, value: Any, pointer: str, draft: Draft) -> Any:
        if keyword == "type":
            return keywords.standard_type(value)
        if keyword in HOLDS_MAP:
            self._check_names(keyword, value, pointer)
            return {
                name: self._schema(child, f"{pointer}/{escape(name)}", draft)
                for name, child in value.items()
            }
        if keyword in HOLDS_ONE:
            return self._schema(value, pointer, draft)
        if keyword in HOLDS_LIST:
            members = [
                self._schema(child, f"{pointer}/{index}", draft)
                for index, child in enumerate(value)
            ]
            if keyword in UNIONS:  # zod writes a branch that nothing fits for undefined
                return [each for each in members if each not in _NEVER] or members
            return members
        if keyword == "format" and re.fullmatch("uuid[1-8]", value):
            return "uuid"
        if keyword == "required":
            return list(dict.fromkeys(value))
        if keyword == "dependentRequired":
            return {name: list(dict.fromkeys(needs)) for name, needs in value.items()}
        if keyword == "pattern":
            self._check_pattern(value, pointer)
        return value

    def _check_names(self, keyword: str, members: dict[str, Any], pointer: str) -> None:
        if keyword == "patternProperties":
            for pattern in members:
                self._check_pattern(pattern, f"{pointer}/{escape(pattern)}")
        elif members.get("additionalProperties") is False:
            # Valid, but it forbids one odd name where the author meant all others.
            fault = _misplaced("additionalProperties")
            self._report(fault, f"{pointer}/additionalProperties")

    def _check_pattern(self, pattern: str, pointer: str) -> None:
        try:
            timed = timed_form(pattern)
        except PatternError as error:
            message = f"the pattern {keywords.brief(pattern)} cannot be used: {error}"
            remedy = "Do without that part. Patterns are ECMA-262, as in JavaScript, with no flags."
            self._report(BadValue("invalid-pattern", message, remedy), pointer)
            return
        if timed and timed.is_too_large:
            message = (
                f"the pattern {keywords.brief(pattern)} may backtrack badly and is too"
                " large to run under a time limit, so a call that needs it is rejected"
            )
            remedy = "Use smaller counts, or fewer repeats within repeats."
            self._warn(BadValue("oversized-pattern", message, remedy), pointer)

    def _reference(self, keyword: str, reference: str, pointer: str) -> str:
        start = self.current.location
        here = Location(start.tree, pointer)
        entered = [r for r in here.resources() if within(r.pointer, start.pointer)]
        scope = _enter(self.current.scope, here.tree, entered[::-1])
        if len(scope) > MAX_DYNAMIC_ANCHORS:
            raise _too_large(start, f"{MAX_DYNAMIC_ANCHORS} dynamic anchors in scope")
        try:
            target = self._resolve(here, reference)
        except Failure as failure:
            self.faults += failure.diagnostics
            raise BadValue(
                "dangling-ref",
                f"the reference {reference!r} names a file that cannot be read",
                "Correct the fault reported for that file.",
            ) from None
        if keyword != "$ref":
            anchor = (
                reference.partition("#")[2]
                if keyword == "$dynamicRef"
                else RECURSIVE_ANCHOR
            )
            if target.resources()[0].dynamic_anchors.get(anchor) == target.pointer:
                target = dict(scope).get(anchor, target)
        definition = Definition(
            target, _enter(scope, target.tree, target.resources()[:1])
        )
        if definition not in self.names:
            self.names[definition] = self._unused(definition_name(target))
            self._pending.append(definition)
        return REF_PREFIX + self.names[definition]

    def _resolve(self, here: Location, reference: str) -> Location:
        try:
            return self.library.resolve(here, reference)
        except BadValue:
            if not (target := in_nested_document(here, reference)):
                raise
        meant = target.pointer.removeprefix(here.resources()[0].pointer)
        message = f"the reference {reference!r} leads nowhere from the root, so it is read as '#{meant}'"
        remedy = "If the spec is yours, write that, or give the nested schema an $id."
        self._warn(BadValue("nested-ref", message, remedy), here.pointer)
        return target

    def _unused(self, wanted: str) -> str:
        name = wanted
        while name in self.definitions:
            self._clashes[wanted] += 1
            name = f"{wanted}_{self._clashes[wanted] + 1}"
        self.definitions[name] = True  # held until its turn comes
        return name


def _enter(scope: Scope, tree: Tree, resources: list[Resource]) -> Scope:
    anchors = dict(scope)
    for resource in resources:
        for name, pointer in resource.dynamic_anchors.items():
            anchors.setdefault(name, Location(tree, pointer))
    return frozenset(anchors.items())


def _not_a_schema(value: Any, pointer: str) -> BadValue:
    match steps(pointer):
        case [*_, "properties", name] if (
            name in keywords.CONSTRAINTS and name != "type"
        ):
            return _misplaced(name)
    message = f"a schema must be a mapping, true or false, not {keywords.brief(value)}"
    return BadValue("invalid-schema", message, "Write one such as {type: string}.")


def _left_out(message: str, remedy: str) -> BadValue:
    return BadValue("invalid-annotation", f"{message}, so it is left out", remedy)


def _misplaced(keyword: str) -> BadValue:
    message = f"{keyword!r} stands among the properties, so it would name one"
    return BadValue("misplaced-keyword", message, "Move it out, beside 'properties'.")


def _too_large(location: Location, limit: str) -> Failure:
    message = f"the tool has more than {limit}"
    return Failure.of(location.place(), "too-large", message, "Split the tool.")
