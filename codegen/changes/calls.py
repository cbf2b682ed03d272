"""Proves that arguments which were valid still are, or says why it cannot.

No finding means a proof. So the old schema may be read as admitting more than it does,
never less, and every keyword of the new one must be accounted for.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

from ..diagnostics import TooComplex
from ..load.keywords import brief, brief_items
from ..schema.budget import budget_for, spend, text_of
from ..schema.kinds import (
    admitted_kinds,
    declared_kinds,
    identity,
    members_of,
    type_keyword,
)
from ..schema.merge import CONDITIONAL, CONTAINS, UNEVALUATED, conjoin, flatten
from ..schema.objects import UNIONS
from ..schema.validity import valid_among
from ..schema.walk import Definitions, Schema, escape, target, without
from .limits import tighter_limits
from .overlap import are_disjoint, every_value
from .pairing import OLD, pair_up
from .parts import array_parts, object_parts
from .rules import WARNINGS, Finding

MAX_STEPS = 50_000
_CHARACTERS_PER_STEP = 2_000
_BUDGETS = 4  # Comparing two unions takes more work than building either.
_STEPS_PER_PART = 3


def refused_calls(old: dict[str, Any], new: dict[str, Any]) -> list[Finding]:
    old_root, new_root, definitions = pair_up(old, new)
    try:
        with budget_for(old, new, times=_BUDGETS):
            return _Prover(definitions).compare(old_root, new_root)
    except (TooComplex, RecursionError):
        return [Finding("", "unclassified", "the change is too complex to compare")]


def _under(step: str, findings: Iterable[Finding]) -> list[Finding]:
    """A pointer that has reached a definition is complete."""
    return [
        (
            each
            if each.pointer.startswith("/$defs/")
            else each._replace(pointer=step + each.pointer)
        )
        for each in findings
    ]


def _breaks(findings: Iterable[Finding]) -> int:
    return sum(finding.rule not in WARNINGS for finding in findings)


def _unclassified(what: str) -> Finding:
    return Finding("", "unclassified", f"{what} may refuse more than before")


def _text(value: Any) -> str:
    return text_of(value, sort_keys=True)


class _Prover:
    def __init__(self, definitions: Definitions) -> None:
        self.definitions = definitions
        self.kinds: dict[str, frozenset[str]] = {}
        self.steps = 0
        self.depth = 0  # in the value
        self.refuted: dict[tuple[str, str], list[Finding]] = {}
        self.proven: dict[tuple[str, str], None] = {}  # in order
        self.open: dict[tuple[str, str], int] = {}  # with the depth where each began
        self.assumed: set[tuple[str, str]] = set()

    def count_step(self, characters: int = 0) -> None:
        self.steps += 1 + characters // _CHARACTERS_PER_STEP
        if self.steps > MAX_STEPS:
            raise TooComplex

    def compare(self, old: Schema, new: Schema) -> list[Finding]:
        """Why a value may fit `old` and not `new`, with pointers from `new`."""
        if old is False or new is True:
            return []
        pair = _text(old), _text(new)
        if pair[0] == pair[1] or pair in self.proven:
            return []
        if pair in self.refuted:
            return self.refuted[pair]
        if pair in self.open:
            # Values are finite, so a claim may rest on itself for a part of the value.
            self.assumed.add(pair)
            return [] if self.open[pair] < self.depth else [_unclassified("it")]
        self.count_step(len(pair[0]) + len(pair[1]))
        self.open[pair], proofs_before = self.depth, len(self.proven)
        findings = list(dict.fromkeys(self.decide(old, new)))
        del self.open[pair]
        if not findings:
            self.proven[pair] = None
            return []
        self.refuted[pair] = findings
        while pair in self.assumed and len(self.proven) > proofs_before:
            self.proven.popitem()
        return findings

    def are_equivalent(self, one: Schema, other: Schema) -> bool:
        return not (self.compare(one, other) or self.compare(other, one))

    def are_disjoint(self, one: Schema, other: Schema) -> bool:
        self.count_step()
        return are_disjoint(one, other, self.definitions)

    def decide(self, old: Schema, new: Schema) -> list[Finding]:
        flat = flatten(old, self.definitions)
        if flat is False or not admitted_kinds(flat, self.definitions, self.kinds):
            return []
        if isinstance(new, bool):
            return [Finding("", "type-narrowed", "no value is allowed any more")]
        # Without the keywords beside it, `unevaluated...` would admit less.
        was = {} if flat is True else without(flat, *UNEVALUATED)
        if _text(new) in map(_text, was.get("allOf", ())):
            return []
        if "allOf" in was:  # flattening has merged in the rest of such a member
            was["allOf"] = [
                each for each in was["allOf"] if UNEVALUATED.isdisjoint(each)
            ]
        if (values := every_value(was, self.definitions)) is not None:
            return self.refused_values(values, was, new)
        findings = list(self.keywords(was, _without_kept_members(old, new)))
        keyword = next((keyword for keyword in UNIONS if keyword in was), None)
        if not findings or keyword is None:
            return findings
        common = without(was, keyword)
        by_branch = [
            finding
            for branch in was[keyword]
            for finding in self.compare(conjoin(common, branch), new)
        ]
        return findings if _breaks(by_branch) and "properties" in was else by_branch

    def refused_values(
        self, values: list[Any], old: dict[str, Any], new: dict[str, Any]
    ) -> list[Finding]:
        kept = set(map(identity, valid_among(values, new, self.definitions)))
        refused = [value for value in values if identity(value) not in kept]
        rule = "type-narrowed" if members_of(old) is None else "enum-value-removed"
        shown = brief_items(refused)
        return [Finding("", rule, f"it can no longer be {shown}")] if refused else []

    def keywords(self, old: dict[str, Any], new: dict[str, Any]) -> Iterator[Finding]:
        kinds = admitted_kinds(old, self.definitions, self.kinds)
        if lost := kinds - declared_kinds(new):
            shown = (
                "a fraction"
                if lost == {"number"}
                else f"of type {brief(type_keyword(lost))}"
            )
            yield Finding("", "type-narrowed", f"it can no longer be {shown}")
        kinds -= lost
        if kinds and (members := members_of(new)) is not None:
            yield Finding(
                "", "constraint-added", f"it must now be one of {brief(members)}"
            )
        if "$ref" in new:
            name = target(new)
            found = self.compare(old, self.definitions[name])
            yield from _under(f"/$defs/{name.removeprefix(OLD)}", found)
        for index, member in enumerate(new.get("allOf", ())):
            yield from _under(f"/allOf/{index}", self.compare(old, member))
        # What could not be merged into the old schema holds just as well.
        attempts = (list(self.by_kind(each, new, kinds)) for each in _conjuncts(old))
        first = next(attempts)
        yield from first if first and all(attempts) else ()
        yield from self.logic(old, new, kinds)

    def by_kind(
        self, old: dict[str, Any], new: dict[str, Any], kinds: frozenset[str]
    ) -> Iterator[Finding]:
        yield from tighter_limits(old, new, kinds)
        parts = list(object_parts(old, new)) if "object" in kinds else []
        parts += array_parts(old, new) if "array" in kinds else []
        spend(_STEPS_PER_PART * len(parts))
        for step, was, now, summary in parts:
            self.depth += 1
            findings = self.compare(was, now)
            self.depth -= 1
            yield from [summary] if findings and summary else _under(step, findings)

    def logic(
        self, old: dict[str, Any], new: dict[str, Any], kinds: frozenset[str]
    ) -> Iterator[Finding]:
        def has_changed(*family: str) -> bool:
            now = _text([new.get(keyword) for keyword in family])
            before = ([each.get(k) for k in family] for each in _conjuncts(old))
            return family[0] in new and now not in map(_text, before)

        for keyword in filter(has_changed, UNIONS):
            yield from self.union(old, new[keyword], keyword, kinds)
        if (
            has_changed("not")
            and self.compare(new["not"], old.get("not", False))
            and not self.are_disjoint(old, new["not"])
        ):
            yield _unclassified("'not'")
        if has_changed(*CONDITIONAL):
            is_same_test = "if" in old and self.are_equivalent(old["if"], new["if"])
            for keyword in ("then", "else"):
                known = old.get(keyword, True) if is_same_test else True
                findings = self.compare(
                    conjoin(without(old, *CONDITIONAL), known), new.get(keyword, True)
                )
                yield from _under(f"/{keyword}", findings)
        if "object" in kinds and has_changed("dependentSchemas"):
            for key, now in new["dependentSchemas"].items():
                known = old.get("dependentSchemas", {}).get(key, True)
                findings = self.compare(conjoin({"type": "object"}, known), now)
                yield from _under(f"/dependentSchemas/{escape(key)}", findings)
        if "array" in kinds and has_changed(*CONTAINS):
            yield _unclassified("'contains'")
        for keyword in sorted(UNEVALUATED & new.keys()):
            if new[keyword] is not True:
                yield _unclassified(f"{keyword!r}, with what has changed around it,")

    def union(
        self,
        old: dict[str, Any],
        branches: list[Schema],
        keyword: str,
        kinds: frozenset[str],
    ) -> Iterator[Finding]:
        before = old.get(keyword, ())
        if len(before) == len(branches) and all(
            map(self.are_equivalent, before, branches)
        ):
            return
        if keyword == "anyOf" and before:
            kept = set(map(_text, branches))
            if all(
                _text(was) in kept
                or any(not self.compare(was, now) for now in branches)
                for was in before
            ):
                return
        if keyword == "oneOf" and before and self.still_fits_one(before, branches):
            return
        for kind in sorted(kinds - {"integer"} if "number" in kinds else kinds):
            one_kind = {**old, "type": kind}
            candidates = [
                _under(f"/{keyword}/{index}", self.compare(one_kind, branch))
                for index, branch in enumerate(branches)
                if not self.are_disjoint(one_kind, branch)
            ]
            if not candidates:
                message = f"no alternative takes the {kind} values that one did"
                yield Finding("", "alternative-removed", message)
                continue
            findings = min(candidates, key=lambda each: (_breaks(each), len(each)))
            yield from findings
            if keyword == "oneOf" and len(candidates) > 1 and not _breaks(findings):
                yield _unclassified("'oneOf', whose alternatives can overlap,")

    def still_fits_one(self, before: list[Schema], after: list[Schema]) -> bool:
        """A quick proof for `oneOf`, which compares no two branches that are unchanged."""
        by_text = {_text(branch): branch for branch in (*before, *after)}
        old, new = Counter(map(_text, before)), Counter(map(_text, after))
        kept, gone, added = (
            [by_text[text] for text in texts.elements()]
            for texts in (old & new, old - new, new - old)
        )
        for was in gone:
            heirs = [now for now in added if not self.are_disjoint(was, now)]
            if len(heirs) != 1 or self.compare(was, heirs[0]):
                return False
        return all(self.are_disjoint(was, now) for was in kept for now in added)


def _without_kept_members(old: Schema, new: dict[str, Any]) -> dict[str, Any]:
    """`new`, with true for each member of its `allOf` that `old` has too."""
    if isinstance(old, bool) or "allOf" not in new:
        return new
    kept = set(map(_text, old.get("allOf", ())))
    return new | {"allOf": [_text(each) in kept or each for each in new["allOf"]]}


def _conjuncts(flat: dict[str, Any]) -> list[dict[str, Any]]:
    return [flat, *flat.get("allOf", ())]
