"""How an output folder differs from a build."""

import difflib
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from ..compiler import HEADER, Build
from ..diagnostics import Diagnostic, Failure, Place
from . import manifest

_HEADER_LINES = 50  # a hook may put a licence above it


@dataclass(frozen=True)
class Difference:
    path: str
    # A stray file says that it is generated, but no build here wrote it.
    # A kept one is no longer needed, but no longer says so.
    kind: Literal["changed", "missing", "leftover", "stray", "kept"]
    old: str = ""
    new: str = ""

    def diff(self) -> str:
        old, new = self.old.splitlines(), self.new.splitlines()
        lines = difflib.unified_diff(
            old, new, f"a/{self.path}", f"b/{self.path}", lineterm=""
        )
        return "\n".join(lines)


def compare(build: Build, out: Path) -> list[Difference]:
    """Raises Failure if the build would replace or hide somebody else's file."""
    listed = manifest.read_manifest(out)
    wanted = {**build.files, manifest.NAME: manifest.manifest_text(build.files)}
    differences, foreign = [], list(_shadowed(out, wanted))
    for path, new in wanted.items():
        old = read_written(out / path)
        if old is None:
            differences.append(Difference(path, "missing", new=new))
        elif old != new:
            differences.append(Difference(path, "changed", old, new))
            if not (
                path == manifest.NAME or path in (listed or ()) or _has_header(old)
            ):
                foreign.append(out / path)
    if foreign:
        message = (
            "the build would replace or hide this file, which codegen did not write"
        )
        remedy = "Move it away, or choose another --out."
        raise Failure(
            Diagnostic(Place(str(p)), "foreign-file", message, remedy) for p in foreign
        )
    for path in sorted(_modules_in(out, [*wanted, *(listed or ())]) - wanted.keys()):
        old = read_written(out / path) or ""
        if _has_header(old):
            is_ours = listed is None or path in listed
            differences.append(
                Difference(path, "leftover" if is_ours else "stray", old)
            )
        elif path in (listed or ()):
            differences.append(Difference(path, "kept", old))
    return differences


def _has_header(text: str) -> bool:
    return HEADER.rstrip() in text.split("\n", _HEADER_LINES)[:_HEADER_LINES]


def _shadowed(out: Path, paths: Iterable[str]) -> Iterator[Path]:
    """The modules that have the name of one of our folders, which Python prefers."""
    for folder in {path.rpartition("/")[0] for path in paths}:
        module = Path(f"{out / folder}.py")
        if module.is_file():
            yield module


def _modules_in(out: Path, paths: Iterable[str]) -> set[str]:
    """Those beside `paths`. Found by looking, so no manifest can lead out of `out`."""
    folders = {path.rpartition("/")[0] for path in paths}
    found: set[str] = set()
    for parent, inner, names in os.walk(out):
        here = Path(parent).relative_to(out)
        inner[:] = [name for name in inner if (here / name).as_posix() in folders]
        found.update((here / name).as_posix() for name in names if name.endswith(".py"))
    return found


def read_written(path: Path) -> str | None:
    """With line ends as generated, whatever a checkout made of them."""
    try:
        return path.read_text(encoding="utf-8-sig", errors="replace")
    except FileNotFoundError:
        return None
