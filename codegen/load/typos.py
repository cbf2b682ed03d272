"""Tells a slip of the hand from another word."""

import bisect
import difflib
from collections.abc import Iterable

_MAX_CHOICES = 200
_NEIGHBOURS = 5


def fold(word: str) -> str:
    """A word without its case and separators. A leading `_` marks a private key."""
    return word[:1].lower() + "".join(c for c in word[1:].lower() if c not in "_- ")


def is_slip(written: str, meant: str) -> bool:
    """Whether folded words are one edit apart, or two if they are long."""
    return _within(written, meant, 0 if len(meant) < 4 else 1 if len(meant) < 9 else 2)


def _within(left: str, right: str, edits: int) -> bool:
    if abs(len(left) - len(right)) > edits:
        return False
    while left and left[:1] == right[:1]:
        left, right = left[1:], right[1:]
    if not edits or left == right:
        return left == right
    rests = [(left[1:], right), (left, right[1:]), (left[1:], right[1:])]
    if left[:2] == right[:2][::-1]:
        rests.append((left[2:], right[2:]))
    return any(_within(*rest, edits - 1) for rest in rests)


def suggest(written: str, choices: Iterable[str], otherwise: str) -> str:
    """A remedy that names the closest choice."""
    ordered = sorted(choices)
    if len(ordered) > _MAX_CHOICES:  # Comparing is slow, so try those that sort nearby.
        place = bisect.bisect(ordered, written)
        ordered = ordered[max(place - _NEIGHBOURS, 0) : place + _NEIGHBOURS]
    close = difflib.get_close_matches(written, ordered, n=1)
    return f"Did you mean {close[0]!r}?" if close else otherwise
