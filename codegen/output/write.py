"""Bring an output folder up to date, all at once or not at all."""

import contextlib
import errno
import os
import shutil
import signal
import tempfile
import threading
from collections.abc import Iterator, Sequence
from pathlib import Path

from .compare import Difference
from .shadowing import source_of

_STAGING_PREFIX = ".codegen-staging-"
_RECORD_PREFIX = ".codegen-"  # of the manifest, and of the record of imports


def apply(differences: Sequence[Difference], out: Path) -> None:
    """Hold the folder's lock for this, if another process may use the folder."""
    for abandoned in out.glob(f"{_STAGING_PREFIX}*"):
        shutil.rmtree(abandoned, ignore_errors=True)
    steps = sorted((d for d in differences if d.is_fixed_by_build), key=_order)
    if not steps:
        return
    out.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=_STAGING_PREFIX, dir=out) as folder:
        # What is slow or likely to fail happens before the first file is replaced.
        staged = {step: Path(folder, str(n)) for n, step in enumerate(steps)}
        for step, path in staged.items():
            path.write_bytes(step.new.encode())
        with _uninterrupted():
            try:
                _swap(staged, out)
            finally:
                _forget_bytecode(steps, out)
                _remove_empty_folders(steps, out)


def _order(step: Difference) -> tuple[bool, int]:
    """New files go first, so that the files which import them find them after a kill.

    The manifest goes last, so that it lists each leftover until that is gone.
    """
    is_record = step.path.startswith(_RECORD_PREFIX)
    return is_record, ["missing", "changed", "leftover"].index(step.kind)


def _swap(staged: dict[Difference, Path], out: Path) -> None:
    with contextlib.ExitStack() as undo:
        for step, path in staged.items():
            target = out / step.path
            if step.kind == "leftover":
                target.unlink()
            else:
                _move(path, target)
            if step.kind == "missing":
                undo.callback(target.unlink)
            else:
                undo.callback(target.write_bytes, step.old.encode())
        undo.pop_all()


def _move(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        os.replace(source, target)
    except OSError as error:
        if error.errno != errno.EXDEV:
            raise
        # A linked folder may be on another file system, which no rename can reach.
        shutil.copyfile(source, target)


def _forget_bytecode(steps: Sequence[Difference], out: Path) -> None:
    """Python would miss a change that keeps a file's size and second."""
    replaced = {out / step.path for step in steps}
    for folder in {path.parent for path in replaced}:
        for cached in folder.glob("__pycache__/*.pyc"):
            if source_of(cached) in replaced:
                with contextlib.suppress(OSError):
                    cached.unlink()


def _remove_empty_folders(steps: Sequence[Difference], out: Path) -> None:
    """Python would import an empty folder as a package. A link is the user's, and stays."""
    folders = {out / folder for step in steps for folder in Path(step.path).parents}
    for folder in sorted(folders - {out}, reverse=True):
        with contextlib.suppress(OSError):
            if os.listdir(folder) == ["__pycache__"]:
                shutil.rmtree(folder / "__pycache__")
            folder.rmdir()


@contextlib.contextmanager
def _uninterrupted() -> Iterator[None]:
    """Put off Ctrl-C and termination until the end."""
    is_main = threading.current_thread() is threading.main_thread()
    received: list[int] = []
    handlers = {
        number: signal.signal(number, lambda number, _: received.append(number))
        for number in ((signal.SIGINT, signal.SIGTERM) if is_main else ())
    }
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        if received:
            signal.raise_signal(received[0])
