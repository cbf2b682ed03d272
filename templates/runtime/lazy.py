"""What is imported or computed on first use, in ways that are safe beside a fork.

Python holds a lock while it imports a module. A process that is forked meanwhile by
another thread would wait for that lock for ever.
"""

from __future__ import annotations

import importlib
import threading
from collections.abc import Callable
from typing import Any, Generic, TypeVar

T = TypeVar("T")
# The client makes a fork wait for this. Never take it at the top level of a module,
# since another thread may hold it while it waits for that module.
IMPORT_LOCK = threading.RLock()


def import_late(name: str, package: str | None = None) -> Any:
    with IMPORT_LOCK:
        return importlib.import_module(name, package)


class cached_property(Generic[T]):
    """Python 3.11's own takes a lock, which a fork could copy while it is held."""

    def __init__(self, compute: Callable[[Any], T]) -> None:
        self._compute = compute

    def __get__(self, instance: object, owner: object = None) -> T:
        if instance is None:  # `help` and `inspect` ask the class
            raise AttributeError(self._compute.__name__)
        value = vars(instance)[self._compute.__name__] = self._compute(instance)
        return value
