"""Patterns that might backtrack badly, run by the `regex` library under a time limit."""

from __future__ import annotations

import contextlib
import importlib
import time
from typing import Any

from ..errors import InvalidArguments, Problem
from .problems import JsonPath, Problems, pointer

TIME_LIMIT = 0.5  # seconds, for all the timed searches in one call's arguments


class TimedPattern:
    def __init__(self, source: str, is_too_large: bool = False) -> None:
        try:
            # It is imported by name so that type-checking the package needs no stubs.
            regex: Any = importlib.import_module("regex")
        except ImportError as error:
            message = "a pattern of this tool needs a library: pip install regex"
            raise ImportError(message, name="regex") from error
        self.source = source
        self._compiled = None if is_too_large else regex.compile(source, regex.VERSION0)

    def search(self, text: str, at: JsonPath, problems: Problems) -> bool:
        """Whether `text` matches. When time runs out, raises InvalidArguments.

        A mere problem would count as a mismatch, and so as a pass under `not`.
        """
        while problems.outer is not None:
            problems = problems.outer
        left, start = TIME_LIMIT - problems.search_seconds, time.thread_time()
        if self._compiled and left > 0:
            with contextlib.suppress(TimeoutError, MemoryError):
                found = self._compiled.search(text, timeout=left)
                # One long pause of the garbage collector must not use up the limit.
                spent = min(time.thread_time() - start, TIME_LIMIT / 2)
                problems.search_seconds += spent
                return found is not None
        message = (
            "took too long to check against a pattern; send shorter text that fits"
        )
        raise InvalidArguments([Problem(pointer(at), message)])
