"""Keep the work on one tool in proportion to the tool's size.

References, `allOf` and unions can multiply a small schema many times over. So the code
that visits or copies schemas counts its steps here, and is stopped when they run out.
"""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from ..diagnostics import TooComplex

BASE_STEPS = 500_000
STEPS_PER_CHARACTER = 2  # of the tool's own schema
_COPIED_PER_STEP = 4  # characters that go into the output
_READ_PER_STEP = 100


@dataclass
class _Budget:
    schemas: object
    times: int
    spent: int = 0

    @cached_property
    def limit(self) -> int:
        size = len(json.dumps(self.schemas))
        return self.times * (BASE_STEPS + STEPS_PER_CHARACTER * size)


_current: ContextVar[_Budget | None] = ContextVar("budget", default=None)


@contextmanager
def budget_for(*schemas: Any, times: int = 1) -> Iterator[None]:
    """Within this block, work out of proportion to `schemas` raises `TooComplex`."""
    token = _current.set(_Budget(schemas, times))
    try:
        yield
    finally:
        _current.reset(token)


def spend(steps: int = 1) -> None:
    """A step is about the work of visiting one schema."""
    if budget := _current.get():
        budget.spent += steps
        # Most tools stay under the base, and are never measured.
        if budget.spent > BASE_STEPS and budget.spent > budget.limit:
            raise TooComplex


def spend_on_copy(characters: int) -> None:
    spend(characters // _COPIED_PER_STEP)


def spend_on_reading(characters: int) -> None:
    spend(1 + characters // _READ_PER_STEP)


def text_of(value: Any, sort_keys: bool = False) -> str:
    """JSON text by which to compare values, because Python takes true for 1."""
    text = json.dumps(value, sort_keys=sort_keys)
    spend_on_reading(len(text))
    return text
