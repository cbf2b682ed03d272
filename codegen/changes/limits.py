"""Whether the keywords that hold no subschema refuse more than they did."""

import math
from collections.abc import Iterator
from fractions import Fraction
from typing import Any

from ..load.keywords import brief
from .rules import Finding

_COUNTED = {"string": "Length", "array": "Items", "object": "Properties"}
_STRING_RULES = {"pattern": "pattern-changed", "format": "constraint-added"}
_COMBINING = ("$ref", "allOf", "anyOf", "oneOf")
# With the sign that makes a tighter bound the greater one.
_BOUNDS = {1: ("minimum", "exclusiveMinimum"), -1: ("maximum", "exclusiveMaximum")}


def tighter_limits(
    old: dict[str, Any], new: dict[str, Any], kinds: frozenset[str]
) -> Iterator[Finding]:
    """For values of `kinds`, the JSON types that both schemas admit."""
    for rule, keyword in _tighter(old, new, kinds):
        was = f"was {brief(old[keyword])}, and " if keyword in old else ""
        yield Finding(
            "", rule, f"{keyword} {was}is now {brief(new[keyword])}", f"/{keyword}"
        )
    if "object" in kinds:
        required = set(old.get("required", ()))
        for key in new.get("required", ()):
            if key not in required:
                yield Finding(
                    "", "required-added", f"{key!r} is now required", "/required"
                )
        for given, keys in new.get("dependentRequired", {}).items():
            known = {given, *old.get("dependentRequired", {}).get(given, ())}
            for key in sorted(set(keys) - known - required):
                message = f"{key!r} is now required along with {given!r}"
                yield Finding("", "required-added", message, "/dependentRequired")


def looser_limits(
    old: dict[str, Any], new: dict[str, Any], kinds: frozenset[str]
) -> Iterator[Finding]:
    tightened = {keyword for _, keyword in _tighter(old, new, kinds)}
    # A limit that is gone from here may have moved into one of these.
    may_have_moved = any(old.get(key) != new.get(key) for key in _COMBINING)
    for rule, keyword in _tighter(new, old, kinds):
        if keyword in tightened or keyword not in old or keyword == "format":
            continue
        family = next((each for each in _BOUNDS.values() if keyword in each), ())
        heir = next((each for each in (keyword, *family) if each in new), None)
        if heir is None and may_have_moved:
            continue
        now = f"is now {brief(new[heir])}" if heir else "is now not set"
        now = now if heir in (keyword, None) else f"{heir} {now}"
        yield Finding(
            "",
            "bound-loosened" if rule == "bound-tightened" else "schema-changed",
            f"{keyword} was {brief(old[keyword])}, and {now}",
            f"/{heir}" if heir else "",
        )


def _tighter(
    old: dict[str, Any], new: dict[str, Any], kinds: frozenset[str]
) -> Iterator[tuple[str, str]]:
    for kind in sorted(kinds & _COUNTED.keys()):
        least, most = f"min{_COUNTED[kind]}", f"max{_COUNTED[kind]}"
        if new.get(least, 0) > old.get(least, 0):
            yield "bound-tightened", least
        if new.get(most, math.inf) < old.get(most, math.inf):
            yield "bound-tightened", most
    if "string" in kinds:
        for keyword, rule in _STRING_RULES.items():
            if keyword in new and new[keyword] != old.get(keyword):
                yield rule, keyword
    if "array" in kinds and new.get("uniqueItems") and not old.get("uniqueItems"):
        yield "constraint-added", "uniqueItems"
    if kinds & {"integer", "number"}:
        for keyword in _tighter_for_numbers(old, new, "number" not in kinds):
            yield "bound-tightened", keyword


def _tighter_for_numbers(
    old: dict[str, Any], new: dict[str, Any], is_whole: bool
) -> Iterator[str]:
    def tightness(
        schema: dict[str, Any], keyword: str, sign: int
    ) -> tuple[Fraction, bool]:
        value, is_open = sign * _exact(schema[keyword]), keyword.startswith("exclusive")
        if is_whole:
            return (
                Fraction(math.floor(value) + 1 if is_open else math.ceil(value)),
                False,
            )
        return value, is_open

    for sign, keywords in _BOUNDS.items():
        before = [tightness(old, k, sign) for k in keywords if k in old]
        for keyword in keywords:
            if keyword in new and all(
                tightness(new, keyword, sign) > b for b in before
            ):
                yield keyword
    if "multipleOf" in new:
        steps = [old["multipleOf"]] if "multipleOf" in old else []
        steps += [1] if is_whole else []
        if all(_exact(step) % _exact(new["multipleOf"]) for step in steps):
            yield "multipleOf"


def _exact(number: float) -> Fraction:
    """As it was written: 0.01 is a hundredth."""
    return Fraction(str(number))
