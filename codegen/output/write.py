"""Bring an output folder up to date, all at once or not at all."""

import contextlib
import os
import shutil
import signal
import tempfile
import threading
from collections.abc import Iterator, Sequence
from pathlib import Path

from .compare import Difference

_STAGING_PREFIX = ".codegen-staging-"


def apply(differences: Sequence[Difference], out: Path) -> None:
    """Everything slow or likely to fail happens before the first file is replaced."""
    steps = sorted(
        (d for d in differences if d.kind not in ("stray", "kept")), key=_order
    )
    if not steps:
        return
    out.mkdir(parents=True, exist_ok=True)
    for abandoned in out.glob(f"{_STAGING_PREFIX}*"):
        shutil.rmtree(abandoned, ignore_errors=True)
    with tempfile.TemporaryDirectory(prefix=_STAGING_PREFIX, dir=out) as folder:
        staged = {step: Path(folder, str(n)) for n, step in enumerate(steps)}
        for step, path in staged.items():
            path.write_bytes(step.new.encode())
            (out / step.path).parent.mkdir(parents=True, exist_ok=True)
        with _uninterrupted():
            _swap(staged, out)
            _forget_bytecode(steps, out)


def _order(step: Difference) -> tuple[bool, int]:
    """Even after a kill, whatever a file in place imports is there."""
    is_manifest = step.path.startswith(".")
    return is_manifest, ["missing", "changed", "leftover"].index(step.kind)


def _swap(staged: dict[Difference, Path], out: Path) -> None:
    with contextlib.ExitStack() as undo:
        for step, path in staged.items():
            target = out / step.path
            if step.kind == "leftover":
                target.unlink()
            else:
                os.replace(path, target)
            if step.kind == "missing":
                undo.callback(target.unlink)
            else:
                undo.callback(target.write_bytes, step.old.encode())
        undo.pop_all()


def _forget_bytecode(steps: Sequence[Difference], out: Path) -> None:
    """Python would miss a change that keeps a file's size and second."""
    replaced = {out / step.path for step in steps}
    for folder in {path.parent for path in replaced}:
        for cached in folder.glob("__pycache__/*.pyc"):
            if folder / f"{cached.name.partition('.')[0]}.py" in replaced:
                with contextlib.suppress(OSError):
                    cached.unlink()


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
