"""Keep a fork from copying a lock that another thread holds.

That thread does not exist in the child, which would wait for the lock for ever.
"""

from __future__ import annotations

# Fork hooks run newest first. Ours must run before logging's, whose lock imports need.
import logging  # noqa: F401
import os
import sys
import threading
import time
from collections.abc import Callable
from types import FrameType

# Guards what the client's threads share. A fork waits until it is free. It is reentrant
# because the garbage collector can close a stream in a thread that holds it.
LOCK = threading.RLock()
_PACKAGE = __name__.rpartition(".runtime.")[0]
_LONGEST_WAIT = 10.0  # seconds, in case an import is itself waiting for the fork


def _holds_a_lock_for_us(frame: FrameType | None) -> bool:
    """Whether our code has led this stack into one of Python's own locks.

    An import holds one, and so does a `cached_property` before Python 3.12.
    """
    is_locked = False
    while frame:
        code, module = frame.f_code, frame.f_globals.get("__name__")
        if is_locked and f"{module}.".startswith(f"{_PACKAGE}."):
            return True
        is_locked |= code.co_filename.startswith("<frozen importlib")
        is_locked |= code.co_qualname == "cached_property.__get__"
        frame = frame.f_back
    return False


def _before_fork() -> None:
    """Wait until no other thread holds a lock that a request needs.

    Tool classes, httpx2 and anyio all import on first use, in the middle of a request.
    Those imports cannot all be put under LOCK, so the threads' stacks are looked at.
    """
    LOCK.acquire()
    give_up_at = time.monotonic() + _LONGEST_WAIT
    while len(sys._current_frames()) > 1 and time.monotonic() < give_up_at:
        # Sleeping first leaves this thread a whole time slice to look and then fork.
        time.sleep(0.001)
        stacks = sys._current_frames()
        del stacks[threading.get_ident()]
        if not any(map(_holds_a_lock_for_us, stacks.values())):
            return


def in_child(function: Callable[[], object]) -> None:
    """Have a forked process call this before it goes on."""
    if sys.platform != "win32":
        os.register_at_fork(after_in_child=function)


if sys.platform != "win32":
    os.register_at_fork(
        before=_before_fork, after_in_parent=LOCK.release, after_in_child=LOCK.release
    )
