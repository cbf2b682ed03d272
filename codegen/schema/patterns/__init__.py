"""ECMA-262 patterns as Python `re` patterns with the same `search` verdicts.

A pattern that `re` might be slow on is run by the `regex` library, under a time limit.
"""

import re
from functools import lru_cache
from typing import Any, NamedTuple

from ...resources import runtime_module
from .backtracking import is_linear
from .scanner import PatternError
from .translator import Translation, Translator
from .tree import repeated_copies, size

__all__ = [
    "PatternError",
    "Timed",
    "features",
    "matches",
    "repeat_count",
    "respell",
    "timed_form",
    "translate",
]

# `regex` writes out the required copies of a repeat, at some 250 bytes a part.
MAX_UNROLLED_SIZE = 200_000
# It has a limit, since a service may compile tools for as long as it runs.
_cached = lru_cache(maxsize=8192)


class Timed(NamedTuple):
    """The arguments of the runtime's `TimedPattern`."""

    source: str
    is_too_large: bool

    def compile(self) -> Any:
        return runtime_module("checks.patterns").TimedPattern(*self)


def translate(pattern: str) -> str:
    """The Python pattern, which needs no flags. Raises `PatternError`."""
    return _translation(pattern).text


@_cached
def timed_form(pattern: str) -> Timed | None:
    """How to run a pattern under a time limit, or None if `re` takes linear time."""
    node = _translation(pattern).node
    if is_linear(node):
        return None
    source = Translator(pattern, is_timed=True).run().text
    return Timed(source, size(node, unrolled=True) > MAX_UNROLLED_SIZE)


def matches(pattern: str, text: str) -> bool | None:
    """The verdict of a search at build time, or None if it runs out of time."""
    if timed := timed_form(pattern):
        return _timed_search(timed, text)
    return _compiled(pattern).search(text) is not None


def features(pattern: str) -> frozenset[str]:
    """What a pattern uses that some providers refuse.

    Out of `lookaround`, `backreference`, `word_boundary`, `unicode_property`,
    `unportable_syntax` and `large_repeat` (a bound over 100).
    """
    return _translation(pattern).features


@_cached
def repeat_count(pattern: str) -> float:
    """The sum of a pattern's repeats. Those within other repeats are multiplied."""
    return repeated_copies(_translation(pattern).node)


@_cached
def respell(pattern: str) -> str:
    """The same pattern in Python's spelling, if that is ECMA-262 too; else as it is."""
    text = re.sub(r"\\.", lambda m: "$" if m[0] == r"\Z" else m[0], translate(pattern))
    try:
        _translation(text)
    except PatternError:
        return pattern
    return text


@_cached  # Every stage of a build must get the same answer.
def _timed_search(timed: Timed, text: str) -> bool | None:
    problems = runtime_module("checks.problems").Problems()
    try:
        return bool(timed.compile().search(text, (), problems))
    except runtime_module("errors").InvalidArguments:
        return None


@_cached  # The cache in `re` is too small for an object with many patterns.
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(translate(pattern))


@_cached
def _translation(pattern: str) -> Translation:
    return Translator(pattern).run()
