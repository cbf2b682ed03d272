"""Let one process at a time read or write an output folder.

The lock is on the folder itself. So it needs no file and no right to write, it is the same
for every user and every path to the folder, and it ends with the process that holds it.
"""

import contextlib
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path
from time import monotonic, sleep

import filelock

from ..diagnostics import Failure, Place

WAIT_SECONDS = 120
_POLL_SECONDS = 0.02


@contextlib.contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Hold the lock of a folder that exists. Raises Failure if the wait is too long."""
    try:
        descriptor = _acquire(folder, os.O_RDONLY, folder)
    except OSError:
        # Windows and some network drives cannot lock a folder, so a file stands in.
        status = folder.stat()
        name = f"toolcall-codegen-{status.st_dev}-{status.st_ino}.lock"
        stand_in = Path(tempfile.gettempdir(), name)
        descriptor = _acquire(stand_in, os.O_RDONLY | os.O_CREAT, folder)
    try:
        yield
    finally:
        filelock.unlock_descriptor(descriptor)
        os.close(descriptor)


def _acquire(path: Path, flags: int, folder: Path) -> int:
    deadline = monotonic() + WAIT_SECONDS
    with contextlib.ExitStack() as on_failure:
        descriptor = os.open(path, flags, 0o644)
        on_failure.callback(os.close, descriptor)
        while not filelock.lock_descriptor(descriptor, blocking=False):
            if monotonic() > deadline:
                message = f"another process has kept it locked for {WAIT_SECONDS} s"
                remedy = "Let the other codegen finish, or stop it."
                raise Failure.of(Place(str(folder)), "locked", message, remedy)
            sleep(_POLL_SECONDS)
        on_failure.pop_all()
    return descriptor
