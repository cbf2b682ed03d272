"""A parsed file, and the rules that hold for its values in JSON and YAML alike."""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from functools import cached_property
from pathlib import Path
from typing import Any

from ..diagnostics import Diagnostic, Failure, Place
from ..schema.walk import unescape

MAX_NESTING = 128
MAX_KEY_LENGTH = 10_000  # A key is repeated in the pointer to everything below it.
MISSING: Any = object()
_FLOAT_DIGITS = 17  # enough to tell any two floats apart
_SURROGATE = re.compile("[\ud800-\udfff]")


@dataclass(eq=False)
class Document:
    """One JSON value: a whole file, or one document of a YAML stream."""

    path: Path  # as the user would type it
    data: Any
    lines: Callable[[], Mapping[str, int]] = dict  # by pointer
    # What is wrong with single values. Each counts only for the tools that it touches.
    faults: list[Diagnostic] = field(default_factory=list)
    # Those that only spoil an annotation, which is then left out.
    excused: set[Diagnostic] = field(default_factory=set)
    # The keys that stand without a value in one of YAML's `{...}`.
    valueless: set[str] = field(default_factory=set)

    def place(self, pointer: str) -> Place:
        lines = self.lines()
        line = next((lines[at] for at in ancestors(pointer) if at in lines), 0)
        return place(self.path, line, pointer)

    @cached_property
    def _faults_at(self) -> dict[str, list[Diagnostic]]:
        found = defaultdict(list)
        for fault in self.faults:
            found[fault.place.pointer].append(fault)
        return dict(found)

    @cached_property
    def _faults_within(self) -> dict[str, list[Diagnostic]]:
        found = defaultdict(list)
        for fault in self.faults:
            for pointer in ancestors(fault.place.pointer):
                found[pointer].append(fault)
        return dict(found)

    def faults_in(self, pointer: str) -> list[Diagnostic]:
        """Those in a value, and those on the way to it, such as a key given twice."""
        found = [f for at in ancestors(pointer) for f in self._faults_at.get(at, ())]
        found += self._faults_within.get(pointer, ())
        return [fault for fault in dict.fromkeys(found) if fault not in self.excused]

    def excuse_numbers(self, pointer: str) -> bool:
        """Whether a value holds invalid numbers, which then count as faults no more."""
        faults = self._faults_within.get(pointer, ())
        found = [fault for fault in faults if fault.rule == "invalid-number"]
        self.excused.update(found)
        return bool(found)


class BadValue(Exception):
    """A fault whose place the caller knows. Its arguments: rule, message, remedy."""

    def at(self, place: Place) -> Diagnostic:
        return Diagnostic(place, *map(escape_surrogates, self.args))


def place(path: Path, line: int, pointer: str) -> Place:
    return Place(str(path), line, escape_surrogates(pointer))


def escape_surrogates(text: str) -> str:
    """Text with any lone surrogate escaped, since printing one would fail."""
    return text.encode(errors="backslashreplace").decode()


def ancestors(pointer: str) -> Iterator[str]:
    """A pointer, then each one above it."""
    while pointer:
        yield pointer
        pointer = pointer.rpartition("/")[0]
    yield ""


def within(pointer: str, outer: str) -> bool:
    return f"{pointer}/".startswith(f"{outer}/")


def steps(pointer: str) -> list[str]:
    return list(map(unescape, pointer.split("/")[1:]))


def follow(value: Any, pointer: str) -> Any:
    """What a JSON pointer leads to, or `MISSING`."""
    for step in steps(pointer):
        if isinstance(value, dict):
            value = value.get(step, MISSING)
        elif isinstance(value, list) and re.fullmatch("0|[1-9][0-9]{0,8}", step):
            value = value[int(step)] if int(step) < len(value) else MISSING
        else:
            return MISSING
    return value


def read_number(text: str) -> int | float:
    """The number that decimal text spells, unless holding it would change it."""
    number = float(text)
    digits = text.lower().partition("e")[0].replace(".", "").lstrip("+-").strip("0")
    if not math.isfinite(number) or (digits and not number):
        raise number_out_of_range(text)
    if text.lstrip("+-").isdigit():
        return int(Decimal(text))
    if not digits or (exact := Decimal(text)) == Decimal(repr(number)):
        return number
    if exact == int(exact):
        return int(exact)
    if len(digits) > _FLOAT_DIGITS:
        message = f"{text[:40]} has more digits than a float holds"
        raise BadValue("invalid-number", message, f"Write {number!r}.")
    return number


def number_out_of_range(text: str) -> BadValue:
    return BadValue(
        "invalid-number",
        f"{text[:40]} is not a number within the range of a float",
        "Write a finite number, quote it if it is text, or leave the keyword out.",
    )


def check_text(text: str) -> None:
    if match := _SURROGATE.search(text):
        raise BadValue(
            "invalid-text",
            f"{ascii(match[0])} is half of a surrogate pair, which UTF-8 cannot carry",
            "Write the whole character, or remove the escape.",
        )


def duplicate_key(key: str, first_line: int) -> BadValue:
    message = f"the key {key!r} is given twice, first on line {first_line}"
    return BadValue("duplicate-key", message, "Merge the two entries, or remove one.")


def unreadable(path: Path, line: int, rule: str, message: str, remedy: str) -> Failure:
    return Failure.of(Place(str(path), line), rule, message, remedy)


def too_deep(path: Path, line: int = 0) -> Failure:
    message = f"values nest more than {MAX_NESTING} deep"
    return unreadable(path, line, "too-deep", message, "Move inner schemas to $defs.")


def key_too_long(path: Path, key: str, line: int = 0) -> Failure:
    message = f"the key {key[:40]!r}... has more than {MAX_KEY_LENGTH:,} characters"
    return unreadable(path, line, "too-large", message, "Shorten it.")


def check_nesting(path: Path, data: Any) -> None:
    level: list[Any] = [[data]]
    for _ in range(MAX_NESTING + 1):
        level = [
            inner
            for outer in level
            for inner in (outer.values() if isinstance(outer, dict) else outer)
            if isinstance(inner, (dict, list))
        ]
        if not level:
            return
    raise too_deep(path)
