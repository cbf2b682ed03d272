"""Whether a provider takes one keyword with one value, and in what spelling."""

import re
from typing import Any

from ..profiles import Mode
from ..schema.patterns import features, translate

REFUSED: Any = object()
# Literals, classes, groups and repeats between ^ and $, with no letter escaped.
_PLAIN_PATTERN = re.compile(r"\^(?:[^\\(]|\\[^a-zA-Z0-9]|\((?!\?)|\(\?:)*\$")
_INNERMOST = re.compile(r"\\.|\[(?:[^\]\\]|\\.)*\]|\([^()\[\\]*\)")


def accepted_value(keyword: str, value: Any, mode: Mode) -> Any:
    """The value to send for a keyword that holds no subschemas, or REFUSED."""
    if not mode.takes(keyword):
        return REFUSED
    if keyword == "format" and mode.formats is not None and value not in mode.formats:
        return REFUSED
    if keyword == "minItems" and mode.largest_min_items is not None:
        return value if value <= mode.largest_min_items else REFUSED
    if keyword == "enum" and not value:
        return REFUSED
    if keyword == "pattern":
        if not features(value).isdisjoint(mode.refused_in_patterns):
            return REFUSED
        if mode.plain_patterns_only:
            spellings = value, re.sub(r"\\Z$", "$", translate(value))
            return next(filter(_is_plain, spellings), REFUSED)
    return value


def _is_plain(pattern: str) -> bool:
    """Whether searching for it is the same as matching the whole string."""
    outside, count = pattern, 1
    while count:
        outside, count = _INNERMOST.subn("", outside)
    return bool(_PLAIN_PATTERN.fullmatch(pattern)) and "|" not in outside
