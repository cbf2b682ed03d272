"""Reads the parts of a pattern that stand for one character: escapes and classes."""

import re
import sys

from .characters import CONTROLS, SHORTHANDS, Ranges, complement, unicode_property

_HEX = "[0-9A-Fa-f]"
# Python's `re` or Rust's `regex` refuses the syntax, or reads it in another way.
UNPORTABLE = "unportable_syntax"
_UNPORTABLE_ESCAPE = re.compile(r"[c0<>]|u\{|u[dD][89a-fA-F]|[^\x00-\x7f]")
# An empty class, and what Rust takes for a nested class or an operation on sets.
_UNPORTABLE_CLASS = re.compile(r"^\]|\[|&&|--|~~")


class PatternError(ValueError):
    """A pattern is not ECMA-262, or Python's `re` cannot say the same."""


class Scanner:
    def __init__(self, pattern: str) -> None:
        self.pattern = pattern
        self.position = 0
        self.features: set[str] = set()

    def take(self, expected: str) -> re.Match[str] | None:
        """Moves past `expected`, a Python pattern, if it comes next."""
        match = re.compile(expected, re.DOTALL).match(self.pattern, self.position)
        if match:
            self.position = match.end()
        return match

    def character(self, if_missing: str) -> str:
        match = self.take(".")
        if not match:
            raise PatternError(if_missing)
        return match[0]

    def escape(self) -> int | Ranges:
        """What follows a backslash: one code point or a set of them."""
        if _UNPORTABLE_ESCAPE.match(self.pattern, self.position):
            self.features.add(UNPORTABLE)
        if match := self.take("[dDsSwW]"):
            ranges = SHORTHANDS[match[0].lower()]
            return complement(ranges) if match[0].isupper() else ranges
        if match := self.take(r"([pP])\{([^}]*)\}"):
            ranges = self._property(match[2])
            return complement(ranges) if match[1] == "P" else ranges
        if match := self.take(
            rf"u([dD][89abAB]{_HEX}{{2}})\\u([dD][c-fC-F]{_HEX}{{2}})"
        ):
            return ord(bytes.fromhex(match[1] + match[2]).decode("utf-16-be"))
        if match := self.take(rf"x{_HEX}{{2}}|u{_HEX}{{4}}|u\{{{_HEX}+\}}"):
            point = int(match[0].strip("xu{}"), 16)
            if point > sys.maxunicode:
                raise PatternError(f"\\{match[0]} is beyond the last code point")
            return point
        if match := self.take("c([A-Za-z])"):
            return ord(match[1]) % 32
        if self.take("0(?![0-9])"):
            return 0
        letter = self.character("it ends in a backslash")
        if letter in CONTROLS:
            return CONTROLS[letter]
        if letter.isascii() and letter.isalnum():
            hint = "; use ^ and $" if letter in "AZz" else ""
            raise PatternError(f"\\{letter} is not a valid escape here{hint}")
        return ord(letter)

    def character_class(self) -> tuple[Ranges, bool]:
        """What follows a `[`: the ranges, and whether the class is negated."""
        negated = self.take(r"\^") is not None
        start = self.position
        ranges: Ranges = []
        while not self.take(r"\]"):
            members = [self._class_member()]
            if self.take(r"-(?!\])"):
                members += [ord("-"), self._class_member()]
            match members:
                case [int(low), _, int(high)]:
                    if low > high:
                        span = f"{chr(low)}-{chr(high)}"
                        raise PatternError(f"the range {span!r} runs backwards")
                    ranges.append((low, high))
                case _:  # beside a set, as in [\w-.], a dash is itself
                    if len(members) > 1:
                        self.features.add(UNPORTABLE)
                    for one in members:
                        ranges += [(one, one)] if isinstance(one, int) else one
        unescaped = re.sub(r"(?s)\\.", "x", self.pattern[start : self.position])
        if _UNPORTABLE_CLASS.search(unescaped):
            self.features.add(UNPORTABLE)
        return ranges, negated

    def _class_member(self) -> int | Ranges:
        character = self.character("a [ is never closed")
        if character != "\\":
            return ord(character)
        if self.take("b"):
            self.features.add(UNPORTABLE)
            return ord("\b")
        return self.escape()

    def _property(self, name: str) -> Ranges:
        self.features.add("unicode_property")
        ranges = unicode_property(name)
        if ranges is None:
            raise PatternError(
                f"\\p{{{name}}} is not a general category such as L or Nd;"
                " list the characters in a class"
            )
        return ranges
