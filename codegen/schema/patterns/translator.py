"""Translates the structure of a pattern: alternatives, groups and repeats.

The two engines differ on what a group holds after it was skipped or repeated, which
shows only through a backreference. So the translator tracks what is known of each
group, and refuses a backreference that could tell the engines apart.
"""

import math
import re
from typing import NamedTuple

from . import tree
from .characters import LINE_ENDS, Ranges, complement, spell, spell_set
from .scanner import UNPORTABLE, PatternError, Scanner

MAX_GROUP_DEPTH = 50
LARGE_REPEAT = 100
_QUANTIFIER = r"(?:([*+?])|\{([0-9]+)(,([0-9]*))?\})\??"
_BOUNDS = {"*": (0, math.inf), "+": (1, math.inf), "?": (0, 1)}
# Before Python 3.14, \B does not match the empty string.
_ASSERTIONS = {"^": "^", "$": r"\Z", r"\b": r"(?a:\b)", r"\B": r"(?!(?a:\b))"}
_UNEVEN_LOOKBEHIND = "Python needs each choice of a lookbehind to have a fixed length"


class Translation(NamedTuple):
    text: str
    features: frozenset[str]
    node: tree.Node


class Piece(NamedTuple):
    """Python text, with the least and the most characters that it can match."""

    text: str
    node: tree.Node
    shortest: float = 1
    longest: float = 1


class Translator(Scanner):
    def __init__(self, pattern: str, is_timed: bool = False) -> None:
        super().__init__(pattern)
        self.is_timed = is_timed
        self.depth = 0
        self.lookbehinds = 0
        self.group_count = 0
        self.names: dict[str, int] = {}
        self.longest: dict[int, float] = {}  # by group, the most that it can hold
        self.usable: set[int] = set()  # closed, and the same in both engines
        self.certain: set[int] = set()  # matched on every way to this point
        self.tested: set[int] = set()  # referred to while possibly unmatched

    def run(self) -> Translation:
        text, node, _, _ = _either(self._alternatives())
        if self.position < len(self.pattern):
            raise PatternError("a ) closes nothing")
        try:
            re.compile(text)
        except (re.error, OverflowError) as error:
            raise PatternError(f"Python cannot run it: {error}") from None
        return Translation(text, frozenset(self.features), node)

    def _alternatives(self) -> list[Piece]:
        before = set(self.certain)
        choices = [self._sequence()]
        while self.take(r"\|"):
            self.certain &= before
            choices.append(self._sequence())
            self.certain &= before
        return choices

    def _sequence(self) -> Piece:
        terms = []
        while not self.take(r"(?=[|)]|\Z)"):
            terms.append(self._assertion() or self._repeat())
        return _in_order(terms)

    def _assertion(self) -> Piece | None:
        if match := self.take(r"[$^]|\\([bB])"):
            if match[1]:
                self.features.add("word_boundary")
            return Piece(_ASSERTIONS[match[0]], tree.Assertion(match[0] == "^"), 0, 0)
        if match := self.take(r"\(\?(<?)[=!]"):
            return self._lookaround(match[0], behind=bool(match[1]))
        return None

    def _lookaround(self, opening: str, behind: bool) -> Piece:
        self.features.add("lookaround")
        usable = set(self.usable)
        self.lookbehinds += behind
        choices = self._enclosed()
        self.lookbehinds -= behind
        self.usable &= usable
        if behind and any(choice.shortest != choice.longest for choice in choices):
            raise PatternError(_UNEVEN_LOOKBEHIND)
        if not behind or len({choice.longest for choice in choices}) == 1:
            choices = [_either(choices)]
        else:
            self.features.add(UNPORTABLE)
        each = [
            Piece(
                f"{opening}{choice.text})", tree.Lookaround(choice.node, behind), 0, 0
            )
            for choice in choices
        ]
        if opening == "(?<!" or len(each) == 1:
            return _in_order(each)
        return _grouped("(?:", _either(each))

    def _repeat(self) -> Piece:
        first_group = self.group_count + 1
        atom = self._atom()
        quantifier = self.take(_QUANTIFIER)
        if not quantifier:
            return atom
        least, most = self._bounds(quantifier)
        inside = set(range(first_group, self.group_count + 1))
        if most > 1:
            if inside & self.tested:
                raise PatternError("a repeat refers back to a group that it may skip")
            settled = self.certain if least and atom.shortest else set()
            self.usable -= inside - settled
        if not least:
            self.certain -= inside
        longest = atom.longest * most if atom.longest and most else 0
        if self.is_timed and most > LARGE_REPEAT and atom.shortest == atom.longest == 1:
            # `regex` does not look at its clock while it repeats one character.
            atom = _grouped("(?>", atom)
        node = tree.Repeat(atom.node, least, most)
        return Piece(atom.text + quantifier[0], node, atom.shortest * least, longest)

    def _bounds(self, quantifier: re.Match[str]) -> tuple[float, float]:
        symbol, low, comma, high = quantifier.groups()
        if symbol:
            return _BOUNDS[symbol]
        least = float(low)
        most = float(high or "inf") if comma else least
        if least > most:
            raise PatternError(f"the repeat {quantifier[0]} runs backwards")
        if max(len(low), len(high or "")) > 9:
            raise PatternError("a repeat has a bound of more than nine digits")
        if float(high or low) > LARGE_REPEAT:
            self.features.add("large_repeat")
        return least, most

    def _atom(self) -> Piece:
        if match := self.take(_QUANTIFIER):
            raise PatternError(f"{match[0]} has nothing to repeat")
        if match := self.take(r"\{,[0-9]*\}"):
            raise PatternError(f"{match[0]} is no repeat; write {{0{match[0][1:]}")
        if match := self.take(r"\\(?:([1-9][0-9]{0,8})|k<([^>]*)>)"):
            number = int(match[1]) if match[1] else self.names.get(match[2], 0)
            return self._backreference(match[0], number)
        match character := self.character("it ends too early"):
            case "(":
                return self._group()
            case "[":
                return self._set(*self.character_class())
            case ".":
                return self._set(LINE_ENDS, negated=True)
            case "\\":
                return self._escaped()
            case "]" if re.search(r"\[\^?\]|\[:", self.pattern[: self.position]):
                raise PatternError(
                    "a ] closes nothing; []] and [[:name:]] do not exist"
                )
            case "{" | "}" | "]":
                self.features.add(UNPORTABLE)
        return _literal(ord(character))

    def _escaped(self) -> Piece:
        meant = self.escape()
        if isinstance(meant, int):
            return _literal(meant)
        if meant and meant[0][0] == 0:  # [^0-9] reads better than its two ranges
            return self._set(complement(meant), negated=True)
        return self._set(meant)

    def _set(self, ranges: Ranges, negated: bool = False) -> Piece:
        others = complement(ranges)
        node = tree.Character(tuple(others if negated else complement(others)))
        return Piece(spell_set(ranges, negated), node)

    def _group(self) -> Piece:
        if self.take(r"\?:"):
            return _grouped("(?:", _either(self._enclosed()))
        self.group_count += 1
        number = self.group_count
        if match := self.take(r"\?<((?![0-9])[\w$]+)>"):
            self.features.add(UNPORTABLE)
            if self.names.setdefault(match[1], number) != number:
                raise PatternError(f"two groups are named {match[1]}")
        elif match := self.take(r"\?.?"):
            raise PatternError(
                f"({match[0]} is not supported: there are no flags, and a named group"
                " is written (?<name>...)"
            )
        body = _either(self._enclosed())
        self.usable.add(number)
        self.certain.add(number)
        self.longest[number] = body.longest
        return _grouped("(", body)

    def _enclosed(self) -> list[Piece]:
        self.depth += 1
        if self.depth > MAX_GROUP_DEPTH:
            raise PatternError(f"groups nest more than {MAX_GROUP_DEPTH} deep")
        choices = self._alternatives()
        self.depth -= 1
        if not self.take(r"\)"):
            raise PatternError("a ( is never closed")
        return choices

    def _backreference(self, written: str, number: int) -> Piece:
        self.features.add("backreference")
        if number not in self.usable or self.lookbehinds or number > 99:
            raise PatternError(
                f"{written} must stand outside lookbehinds and after its group, which"
                " must be among the first 99 and not in a lookaround or a repeat that"
                " may skip it"
            )
        # It reads up to as many characters as the group holds, and then may fail.
        reading = tree.Repeat(tree.ANY_CHARACTER, 0, self.longest[number])
        node = tree.Sequence((reading, tree.Assertion()))
        if number in self.certain:
            # Enclosed, so that a digit after it is no part of the number.
            return Piece(f"(?:\\{number})", node, 0, math.inf)
        # A group that took no part matches the empty string.
        self.tested.add(number)
        return Piece(f"(?({number})\\{number})", node, 0, math.inf)


def _literal(point: int) -> Piece:
    return Piece(spell(point), tree.Character(((point, point),)))


def _grouped(opening: str, body: Piece) -> Piece:
    return body._replace(text=f"{opening}{body.text})")


def _in_order(terms: list[Piece]) -> Piece:
    return Piece(
        "".join(term.text for term in terms),
        tree.Sequence(tuple(term.node for term in terms)),
        sum(term.shortest for term in terms),
        sum(term.longest for term in terms),
    )


def _either(choices: list[Piece]) -> Piece:
    if len(choices) == 1:
        return choices[0]
    return Piece(
        "|".join(choice.text for choice in choices),
        tree.Choice(tuple(choice.node for choice in choices)),
        min(choice.shortest for choice in choices),
        max(choice.longest for choice in choices),
    )
