"""Keep a fork from copying a lock that another thread holds.

That thread does not exist in the child, which would wait for the lock for ever.
"""

from __future__ import annotations

# Fork hooks run newest first. Ours must run before logging's, whose lock imports need.
import logging  # noqa: F401
import os
import sys
import threading
from collections.abc import Callable

from ..lazy import IMPORT_LOCK

# Guards what the client's threads share. A fork waits until it is free. It is reentrant
# because the garbage collector can close a stream in a thread that holds it.
LOCK = threading.RLock()


def before_fork(function: Callable[[], object]) -> None:
    """Have a fork call this before it takes the locks."""
    if sys.platform != "win32":
        os.register_at_fork(before=function)


def in_child(function: Callable[[], object]) -> None:
    """Have a forked process call this before it goes on."""
    if sys.platform != "win32":
        os.register_at_fork(after_in_child=function)


if sys.platform != "win32":
    for lock in (LOCK, IMPORT_LOCK):
        os.register_at_fork(
            before=lock.acquire,
            after_in_parent=lock.release,
            after_in_child=lock.release,
        )
