"""Rewrites a pattern for one of pydantic's two engines as ECMA-262, with the same verdicts.

In both, `\\w`, `\\d` and `\\s` cover all of Unicode, `.` stops only at a newline, and there
are flags. Each of those is spelled out. Whatever has no exact spelling is an error.
"""

import re
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from ..schema.patterns import PatternError, translate
from ..schema.patterns.characters import CONTROLS, complement, spell
from ..schema.patterns.scanner import Scanner


@dataclass(frozen=True, eq=False)
class Engine:
    sets: dict[str, str]  # what \w, \d and \s hold
    # From a pattern to its test of a text. Raises PatternError.
    compile: Callable[[str], Callable[[str], object]]


def _compile_rust(pattern: str) -> Callable[[str], object]:
    try:
        from pydantic_core import SchemaError, SchemaValidator, core_schema
    except ImportError:
        raise PatternError("reading it takes pydantic") from None
    try:
        return SchemaValidator(
            core_schema.str_schema(pattern=pattern)
        ).isinstance_python
    except SchemaError:
        raise PatternError("pydantic's engine does not take it") from None


def _compile_python(pattern: str) -> Callable[[str], object]:
    try:
        return re.compile(pattern).search
    except re.error as error:
        raise PatternError(str(error)) from None


_SPACES = r"\t-\r \x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000"
# Unicode counts these enclosed letters as alphabetic, though they are symbols.
_ENCLOSED = r"\u24b6-\u24e9\u{1f130}-\u{1f149}\u{1f150}-\u{1f169}\u{1f170}-\u{1f189}"
_RUST_WORD = r"\p{L}\p{M}\p{Nd}\p{Nl}\p{Pc}\u200c\u200d" + _ENCLOSED
_ASCII_SETS = {"w": "A-Za-z0-9_", "d": "0-9", "s": r"\t-\r "}
RUST = Engine({"w": _RUST_WORD, "d": r"\p{Nd}", "s": _SPACES}, _compile_rust)
PYTHON = Engine(
    {"w": r"\p{L}\p{N}_", "d": r"\p{Nd}", "s": _SPACES + r"\x1c-\x1f"}, _compile_python
)


@cache
def to_ecma(pattern: str, engine: Engine) -> str:
    """Raises PatternError."""
    engine.compile(pattern)
    rewritten = _Rewriter(pattern, engine).run()
    translate(rewritten)
    return rewritten


class _Rewriter(Scanner):
    """Reads only patterns that their engine takes."""

    def __init__(self, pattern: str, engine: Engine) -> None:
        super().__init__(pattern)
        self.engine = engine
        self.scopes: list[set[str]] = [set()]  # the flags of each open group

    @property
    def flags(self) -> set[str]:
        return self.scopes[-1]

    def run(self) -> str:
        pieces = []
        while self.position < len(self.pattern):
            if not ("x" in self.flags and self.take(r"[ \t-\r]+|#[^\n]*")):
                pieces.append(self._piece())
        return "".join(pieces)

    def _piece(self) -> str:
        start = self.position
        if self.take(r"\(\?#[^)]*\)"):
            return ""
        if match := self.take(r"\(\?([a-zA-Z]*)(?:-([a-zA-Z]+))?([:)])"):
            return self._set_flags(match[1], match[2] or "", match[3] == ":")
        if match := self.take(r"\(\?P?<\w+>|(\(\?<?[=!]|\((?!\?))"):
            self.scopes.append(set(self.flags))
            return match[1] or "("
        if self.take(r"\)"):
            self.scopes.pop()
            return ")"
        if match := self.take(r"(?:[*+?]|\{(?:[0-9]+|[0-9]*,[0-9]*)\})\??(\+?)|\|"):
            if match[1]:
                raise _inexpressible(match[0])
            return match[0].replace("{,", "{0,")
        if self.engine is RUST and (match := self.take(r"\\b\{[^}]*\}|\\[<>]|\{")):
            raise _inexpressible(match[0])
        if match := self.take(r"\(\?..|\\[1-9]"):
            raise _inexpressible(match[0])
        if match := self.take(r"[$^]|\\[AZzbB]"):
            return self._assertion(match[0])
        if self.take(r"\."):
            return r"[\s\S]" if "s" in self.flags else r"[^\n]"
        if self.take(r"\["):
            return self._class()
        member = self._member()
        others = self._other_cases(self.pattern[start : self.position])
        if isinstance(member, int) and not others:
            return _spell(member, r"\.^$*+?{}[]|()")
        if isinstance(member, _Outside):
            return f"[^{member.inside}]"
        return f"[{_in_class(member)}{others}]"

    def _set_flags(self, on: str, off: str, opens_group: bool) -> str:
        if unknown := set(on) - set("aimsux") or set(off) - set("imsx"):
            raise _inexpressible(f"the flag {min(unknown)}")
        flags = (self.flags - set(off) - {"a" if "u" in on else ""}) | set(on)
        self.scopes[-1:] = [self.flags, flags] if opens_group else [flags]
        return "(?:" if opens_group else ""

    def _assertion(self, written: str) -> str:
        if written in (r"\b", r"\B"):
            word = f"[{self._shorthand('w')}]"
            after, elsewhere = ("!", "=") if written == r"\b" else ("=", "!")
            return f"(?:(?<={word})(?{after}{word})|(?<!{word})(?{elsewhere}{word}))"
        if written in "^$" and "m" in self.flags:
            return r"(?<![^\n])" if written == "^" else r"(?![^\n])"
        if written == "$" and self.engine is PYTHON:  # It allows a last newline.
            return r"\n?$" if self.position == len(self.pattern) else r"(?=\n?$)"
        return "^" if written in ("^", r"\A") else "$"

    def _class(self) -> str:
        is_negated = self.take(r"\^") is not None
        start = self.position
        members: list[int | str | _Outside] = []
        while not (members and self.take(r"\]")):
            self._refuse_set_operation()
            member = self._member()
            self._refuse_set_operation()
            if isinstance(member, int) and self.take(r"-(?!\])"):
                member = f"{_in_class(member)}-{_in_class(self._member())}"
            members.append(member)
        body = self.pattern[start : self.position - 1]
        listed = "".join(_in_class(m) for m in members if not isinstance(m, _Outside))
        listed += self._other_cases(
            "[\\" + body + "]" if body[0] == "^" else f"[{body}]"
        )
        outside = [m.inside for m in members if isinstance(m, _Outside)]
        if not outside:
            return f"[{'^' * is_negated}{listed}]"
        if is_negated:
            conditions = [f"(?![{listed}])"] * bool(listed)
            conditions += [f"(?=[{inside}])" for inside in outside[1:]]
            return f"(?:{''.join(conditions)}[{outside[0]}])"
        choices = [f"[{listed}]"] * bool(listed) + [f"[^{each}]" for each in outside]
        return f"(?:{'|'.join(choices)})"

    def _refuse_set_operation(self) -> None:
        spaces = r"|[\s#]" if "x" in self.flags else ""
        if self.engine is RUST and (match := self.take(rf"\[:?|&&|--|~~{spaces}")):
            raise _inexpressible(f"{match[0]!r} in a class")

    def _member(self) -> "int | str | _Outside":
        """One code point, the inside of a class, or all that a class does not hold."""
        if match := self.take(r"\\([dswDSW])"):
            inside = self._shorthand(match[1].lower())
            return _Outside(inside) if match[1].isupper() else inside
        if match := self.take(r"\\([pP])(?:\{([^}]*)\}|(.))"):
            return f"\\{match[1]}{{{match[2] or match[3]}}}"
        if match := self.take(r"\\(?:[xuU]\{(\w+)\}|x(\w{2})|u(\w{4})|U(\w{8}))"):
            return int(next(filter(None, match.groups())), 16)
        if match := self.take(r"\\([0-7]{1,3})"):
            return int(match[1], 8)
        if match := self.take(r"\\([A-Za-z])"):
            if (point := (CONTROLS | {"a": 7, "b": 8}).get(match[1])) is None:
                raise _inexpressible(match[0])
            return point
        self.take(r"\\")
        return ord(self.character("it ends too early"))

    def _shorthand(self, letter: str) -> str:
        return (_ASCII_SETS if "a" in self.flags else self.engine.sets)[letter]

    def _other_cases(self, written: str) -> str:
        """What ignoring case adds to one character or class. The engine itself is asked."""
        if "i" not in self.flags:
            return ""
        mode = "(?a)" if "a" in self.flags else ""
        exact = self.engine.compile(mode + written)
        folded = self.engine.compile(f"{mode}(?i){written}")
        added = [c for c in _cased() if bool(folded(c)) != bool(exact(c))]
        if any(map(exact, added)):
            raise _inexpressible(f"{written} under (?i)")
        return _as_ranges(list(map(ord, added)))


class _Outside(NamedTuple):
    inside: str


@cache
def _cased() -> list[str]:
    return [c for c in map(chr, range(sys.maxunicode + 1)) if c.lower() != c.upper()]


def _as_ranges(points: list[int]) -> str:
    return "".join(
        _in_class(low) + (f"-{_in_class(high)}" if high > low else "")
        for low, high in complement(complement((p, p) for p in points))
    )


def _in_class(member: int | str | _Outside) -> str:
    return _spell(member, r"\[]^-") if isinstance(member, int) else str(member)


def _spell(point: int, special: str) -> str:
    if point > 0xFFFF:
        return f"\\u{{{point:x}}}"
    return spell(point, special)


def _inexpressible(what: str) -> PatternError:
    return PatternError(f"JSON Schema's patterns have nothing like {what}")
