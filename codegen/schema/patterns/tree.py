"""The structure of a translated pattern, as far as it decides the time of a search."""

from __future__ import annotations

import math
import sys
from dataclasses import dataclass
from typing import TypeAlias


@dataclass(frozen=True)
class Character:
    """One character out of a set of ranges, each with both ends included."""

    ranges: tuple[tuple[int, int], ...]


@dataclass(frozen=True)
class Assertion:
    """A test that takes no character and may fail."""

    is_start: bool = False


@dataclass(frozen=True)
class Lookaround:
    body: Node
    is_behind: bool


@dataclass(frozen=True)
class Sequence:
    parts: tuple[Node, ...]


@dataclass(frozen=True)
class Choice:
    parts: tuple[Node, ...]


@dataclass(frozen=True)
class Repeat:
    body: Node
    least: float
    most: float


Node: TypeAlias = Character | Assertion | Lookaround | Sequence | Choice | Repeat
ANY_CHARACTER = Character(((0, sys.maxunicode),))


def size(node: Node, *, unrolled: bool = False) -> float:
    """How many parts a pattern has, as written or with required repeats written out."""
    match node:
        case Sequence(parts) | Choice(parts):
            return 1 + sum(size(part, unrolled=unrolled) for part in parts)
        case Lookaround(body):
            return 1 + size(body, unrolled=unrolled)
        case Repeat(body, least, most):
            copies = least + (most > least) if unrolled else 1
            return 1 + max(copies, 1) * size(body, unrolled=unrolled)
    return 1


def repeated_copies(node: Node) -> float:
    """How many copies there are once every bounded repeat is written out in full."""
    match node:
        case Sequence(parts) | Choice(parts):
            return sum(map(repeated_copies, parts))
        case Lookaround(body):
            return repeated_copies(body)
        case Repeat(body, least, most):
            count = least if math.isinf(most) else most
            return max(count, 1) * max(repeated_copies(body), 1)
    return 0
