"""ECMA-262 patterns as Python `re` patterns with the same `search` verdicts."""

from functools import cache

from .scanner import PatternError
from .translator import Translation, Translator

__all__ = ["PatternError", "features", "translate"]


def translate(pattern: str) -> str:
    """The Python pattern, which needs no flags. Raises `PatternError`."""
    return _translation(pattern).text


def features(pattern: str) -> frozenset[str]:
    """What a pattern uses that some providers' strict modes refuse.

    Out of `lookaround`, `backreference`, `word_boundary`, `unicode_property` and
    `large_repeat` (a bound over 100).
    """
    return _translation(pattern).features


@cache
def _translation(pattern: str) -> Translation:
    return Translator(pattern).run()
