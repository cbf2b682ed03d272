"""Whether a provider takes one keyword with one value, and in what spelling."""

import re
from collections.abc import Iterator
from typing import Any

from ..profiles import Mode
from ..schema.patterns import features, repeat_count, respell

REFUSED: Any = object()
_COUNTS = frozenset({"minLength", "maxLength", "minItems", "maxItems"})
# Literals, classes, groups and repeats between ^ and $. Nothing is escaped needlessly.
_PLAIN_PATTERN = re.compile(
    r"\^(?:[^\\(\[]|\\[\\^$.|?*+()\[\]{}]|\[(?:[^\\\]]|\\[\\\[\]])*\]|\((?!\?)|\(\?:)*\$"
)
_INNERMOST = re.compile(r"\\.|\[(?:[^\]\\]|\\.)*\]|\([^()\[\\]*\)")


def accepted_value(keyword: str, value: Any, mode: Mode) -> Any:
    """The value to send for a keyword that holds no subschemas, or REFUSED."""
    if not mode.takes(keyword):
        return REFUSED
    if keyword == "format" and mode.formats is not None and value not in mode.formats:
        return REFUSED
    if keyword == "minItems" and _exceeds(value, mode.largest_min_items):
        return REFUSED
    if keyword in _COUNTS and _exceeds(value, mode.largest_count):
        return REFUSED
    if keyword == "enum" and not (value and takes_literals(value, mode)):
        return REFUSED
    if keyword == "const" and not takes_literals([value], mode):
        return REFUSED
    if keyword == "pattern":
        return _accepted_pattern(value, mode)
    return value


def takes_literals(members: list[Any], mode: Mode) -> bool:
    """Whether the texts among an enum's members hold only characters that it allows."""
    if not mode.literal_characters:
        return True
    text = "".join(member for member in members if isinstance(member, str))
    return bool(re.fullmatch(f"[{mode.literal_characters}]*", text))


def refused_beside_others(
    schema: dict[str, Any], mode: Mode
) -> Iterator[tuple[str, ...]]:
    """The keywords of an object that are refused for, or along with, their neighbours."""
    if "patternProperties" in schema and not (
        mode.takes("patternProperties")
        and all(_compiles(pattern, mode) for pattern in schema["patternProperties"])
    ):
        yield "patternProperties", "additionalProperties"
    is_alone = "required" in schema and not schema.get("properties")
    if is_alone and mode.required_needs_properties:
        yield ("required",)


def _exceeds(count: float, limit: int | None) -> bool:
    return limit is not None and count > limit


def _accepted_pattern(pattern: str, mode: Mode) -> Any:
    def is_taken(spelling: str) -> bool:
        is_plain_enough = not mode.plain_patterns_only or _is_plain(spelling)
        return is_plain_enough and _compiles(spelling, mode)

    if is_taken(pattern):
        return pattern
    return respell(pattern) if is_taken(respell(pattern)) else REFUSED


def _compiles(pattern: str, mode: Mode) -> bool:
    is_too_large = _exceeds(repeat_count(pattern), mode.largest_repeat)
    return not is_too_large and features(pattern).isdisjoint(mode.refused_in_patterns)


def _is_plain(pattern: str) -> bool:
    """Whether searching for it is the same as matching the whole string."""
    outside, count = pattern, 1
    while count:
        outside, count = _INNERMOST.subn("", outside)
    return bool(_PLAIN_PATTERN.fullmatch(pattern)) and "|" not in outside
