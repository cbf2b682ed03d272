"""Translates the structure of a pattern: alternatives, groups and repeats.

The two engines differ on what a group holds after it was skipped or repeated, which
shows only through a backreference. So the translator tracks what is known of each
group, and refuses a backreference that could tell the engines apart.
"""

import math
import re
from typing import NamedTuple

from .characters import LINE_ENDS, complement, spell, spell_set
from .scanner import PatternError, Scanner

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


class Piece(NamedTuple):
    """Python text, with the least and the most characters that it can match."""

    text: str
    shortest: float = 1
    longest: float = 1


class Translator(Scanner):
    def __init__(self, pattern: str) -> None:
        super().__init__(pattern)
        self.depth = 0
        self.lookbehinds = 0
        self.group_count = 0
        self.names: dict[str, int] = {}
        self.usable: set[int] = set()  # closed, and the same in both engines
        self.certain: set[int] = set()  # matched on every way to this point
        self.tested: set[int] = set()  # referred to while possibly unmatched

    def run(self) -> Translation:
        text = _either(self._alternatives()).text
        if self.position < len(self.pattern):
            raise PatternError("a ) closes nothing")
        try:
            re.compile(text)
        except (re.error, OverflowError) as error:
            raise PatternError(f"Python cannot run it: {error}") from None
        return Translation(text, frozenset(self.features))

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
        return Piece(
            "".join(term.text for term in terms),
            sum(term.shortest for term in terms),
            sum(term.longest for term in terms),
        )

    def _assertion(self) -> Piece | None:
        if match := self.take(r"[$^]|\\([bB])"):
            if match[1]:
                self.features.add("word_boundary")
            return Piece(_ASSERTIONS[match[0]], 0, 0)
        if match := self.take(r"\(\?(<?)[=!]"):
            return Piece(self._lookaround(match[0], behind=bool(match[1])), 0, 0)
        return None

    def _lookaround(self, opening: str, behind: bool) -> str:
        self.features.add("lookaround")
        usable = set(self.usable)
        self.lookbehinds += behind
        choices = self._enclosed()
        self.lookbehinds -= behind
        self.usable &= usable
        if behind and any(choice.shortest != choice.longest for choice in choices):
            raise PatternError(_UNEVEN_LOOKBEHIND)
        if not behind or len({choice.longest for choice in choices}) == 1:
            return f"{opening}{_either(choices).text})"
        each = [f"{opening}{choice.text})" for choice in choices]
        return "".join(each) if opening == "(?<!" else f"(?:{'|'.join(each)})"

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
        return Piece(atom.text + quantifier[0], atom.shortest * least, longest)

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
                return Piece(self.character_class())
            case ".":
                return Piece(spell_set(LINE_ENDS, negated=True))
            case "\\":
                return Piece(self._escaped())
            case "]" if re.search(r"\[\^?\]|\[:", self.pattern[: self.position]):
                raise PatternError(
                    "a ] closes nothing; []] and [[:name:]] do not exist"
                )
        return Piece(spell(ord(character)))

    def _escaped(self) -> str:
        meant = self.escape()
        if isinstance(meant, int):
            return spell(meant)
        if meant and meant[0][0] == 0:  # [^0-9] reads better than its two ranges
            return spell_set(complement(meant), negated=True)
        return spell_set(meant)

    def _group(self) -> Piece:
        if self.take(r"\?:"):
            body = _either(self._enclosed())
            return body._replace(text=f"(?:{body.text})")
        self.group_count += 1
        number = self.group_count
        if match := self.take(r"\?<((?![0-9])[\w$]+)>"):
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
        return body._replace(text=f"({body.text})")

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
        if number in self.certain:
            # Enclosed, so that a digit after it is no part of the number.
            return Piece(f"(?:\\{number})", 0, math.inf)
        # A group that took no part matches the empty string.
        self.tested.add(number)
        return Piece(f"(?({number})\\{number})", 0, math.inf)


def _either(choices: list[Piece]) -> Piece:
    return Piece(
        "|".join(choice.text for choice in choices),
        min(choice.shortest for choice in choices),
        max(choice.longest for choice in choices),
    )
