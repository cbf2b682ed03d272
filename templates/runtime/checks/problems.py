"""Collect what is wrong with arguments, in words that let a model correct itself."""

from __future__ import annotations

from collections.abc import Callable, Collection
from typing import Any, TypeAlias

from ..errors import Problem, Repair, shorten
from ..json_codec import NotJson, encode

# A place in the arguments, as nested (parent, key) pairs; () is the root. A third
# element says that the key is no declared property, so a null there may not be dropped.
JsonPath: TypeAlias = tuple[Any, ...]
# Checks a value and returns its typed form, which is of no use after a problem.
Reader: TypeAlias = Callable[[Any, JsonPath, "Problems"], Any]

MISSING: Any = object()
_MAX_SHOWN = 80


def pointer(at: JsonPath) -> str:
    steps: list[str] = []
    while at:
        steps.append("/" + str(at[1]).replace("~", "~0").replace("/", "~1"))
        at = at[0]
    return "".join(reversed(steps))


def show(value: Any) -> str:
    if isinstance(value, dict):
        return "an object"
    if isinstance(value, list):
        return f"an array of {len(value)}"
    try:
        return shorten(encode(value), _MAX_SHOWN)
    except NotJson:
        return "a value that JSON cannot hold"


class Problems(list[Problem]):
    _attempts: dict[tuple[Reader, JsonPath], tuple[Any, Problems]] | None = None
    outer: Problems | None = None  # during an attempt, the list that it was made from
    search_seconds = 0.0  # the time that timed patterns have taken

    def note(self, at: JsonPath, message: str) -> None:
        self.append(Problem(pointer(at), message))

    def add(
        self,
        at: JsonPath,
        value: Any,
        rule: str,
        repair: Repair = None,
    ) -> None:
        if value is MISSING:
            self.note(at, "is required")
            return
        if value is None and len(at) == 2 and isinstance(at[1], str):
            repair = "omit"
        self.append(Problem(pointer(at), f"must {rule}, but is {show(value)}", repair))

    def expected(self, at: JsonPath, value: Any, types: str) -> None:
        """The schema admits no value of this one's type."""
        self.add(at, value, f"be {types}", "decode" if isinstance(value, str) else None)

    def not_among(self, at: JsonPath, value: Any, choices: Collection[Any]) -> None:
        shown = shorten(", ".join(map(encode, choices)), 2000)
        allowed = shown if len(choices) == 1 else f"one of {shown}"
        if any(isinstance(choice, str) for choice in choices):
            self.add(at, value, f"be {allowed}")
        else:
            self.expected(at, value, allowed)

    def attempt(self, read: Reader, value: Any, at: JsonPath) -> tuple[Any, Problems]:
        """Read without reporting. Caching keeps nested unions from exponential time."""
        if self._attempts is None:
            self._attempts = {}
        outcome = self._attempts.get((read, at))
        if outcome is None:
            found = Problems()
            found._attempts, found.outer = self._attempts, self
            outcome = self._attempts[read, at] = read(value, at, found), found
            found._attempts = found.outer = None
        return outcome

    def include(self, read: Reader, value: Any, at: JsonPath) -> None:
        """Report what one more reader finds in a value."""
        self.extend(dict.fromkeys(self.attempt(read, value, at)[1]))

    def passes(self, read: Reader, value: Any, at: JsonPath) -> bool:
        return not self.attempt(read, value, at)[1]
