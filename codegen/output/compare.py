"""How an output folder differs from a build."""

import difflib
import os
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from ..compiler import HEADER, Build
from ..diagnostics import Diagnostic, Failure, Place
from . import manifest
from .shadowing import files_hidden_by, files_hiding

_HEADER_LINES = 50  # a hook may put a licence above it


@dataclass(frozen=True)
class Difference:
    path: str
    # A stray file says that it is generated, but no build here wrote it.
    # A kept one is no longer needed, but no longer says so.
    # A linked one is no longer needed, but lies in another package that a link leads to.
    kind: Literal["changed", "missing", "leftover", "stray", "kept", "linked"]
    old: str = ""
    new: str = ""

    @property
    def is_fixed_by_build(self) -> bool:
        return self.kind in ("changed", "missing", "leftover")

    def diff(self) -> str:
        old, new = self.old.splitlines(), self.new.splitlines()
        lines = difflib.unified_diff(
            old, new, f"a/{self.path}", f"b/{self.path}", lineterm=""
        )
        return "\n".join(lines)


def compare(build: Build, out: Path) -> list[Difference]:
    """Raises Failure if somebody else's file is in the way of the build."""
    recorded = manifest.read_manifest(out)
    listed = recorded.files if recorded else None
    wanted = {**build.files, manifest.NAME: manifest.manifest_text(build.files)}
    differences, foreign = [], []
    for path, new in wanted.items():
        old = read_written(out / path)
        if old is None:
            differences.append(Difference(path, "missing", new=new))
        elif old != new:
            differences.append(Difference(path, "changed", old, new))
            if not (
                path == manifest.NAME or path in (listed or ()) or _has_header(old)
            ):
                foreign.append(
                    _foreign(out / path, "the build would replace this file")
                )
    differences += _unwanted(out, wanted, listed)
    foreign += _name_clashes(out, wanted, differences)
    if foreign:
        raise Failure(foreign)
    return differences


def _foreign(path: Path, harm: str) -> Diagnostic:
    message = f"{harm}, which codegen did not write"
    remedy = "Move it away, or choose another --out."
    return Diagnostic(Place(str(path)), "foreign-file", message, remedy)


def _name_clashes(
    out: Path, wanted: Iterable[str], differences: Iterable[Difference]
) -> Iterator[Diagnostic]:
    """A leftover is no clash, so a module may become a package, and the reverse."""
    modules = {out / path for path in wanted if path.endswith(".py")}
    kinds = {out / difference.path: difference.kind for difference in differences}
    for file in files_hidden_by(modules):
        if kinds.get(file) not in ("leftover", "stray"):
            yield _foreign(file, "the build would hide this file")
    for file, module in files_hiding(modules):
        if kinds.get(file) != "leftover":
            hidden = module.relative_to(out).as_posix()
            yield _foreign(file, f"in place of {hidden}, Python would import this file")


def _unwanted(
    out: Path, wanted: Collection[str], listed: Collection[str] | None
) -> Iterator[Difference]:
    """The files that look generated or are listed, and that this build does not give."""
    written_to = _folders_of(wanted)
    for folder in _folders_in(out, written_to, _folders_of(listed or ())):
        is_linked = _is_in_other_package(out / folder, out)
        for name in sorted(os.listdir(out / folder)):
            path = (folder / name).as_posix()
            is_listed = path in (listed or ())
            # A backup, such as tool.py.orig, has the header too, but is the user's.
            is_candidate = path not in wanted and (is_listed or name.endswith(".py"))
            if not (is_candidate and (out / path).is_file()):
                continue
            old = read_written(out / path) or ""
            if not _has_header(old):
                if is_listed:
                    yield Difference(path, "kept", old)
            elif is_linked:
                yield Difference(path, "linked", old)
            elif is_listed or (listed is None and folder in written_to):
                yield Difference(path, "leftover", old)
            else:
                yield Difference(path, "stray", old)


def _folders_of(paths: Iterable[str]) -> set[Path]:
    return {folder for path in paths for folder in Path(path).parents}


def _folders_in(out: Path, written_to: set[Path], listed: set[Path]) -> list[Path]:
    """The folders that may hold generated files, relative to `out`.

    They are found by looking, so that no `..` in a manifest can lead out of `out`. A
    folder that links give several names is taken once, by the name that is written to.
    """
    seen = {(out / folder).resolve() for folder in written_to}
    found = []
    for parent, inner, _ in os.walk(out, followlinks=True):
        here = Path(parent).relative_to(out)
        found.append(here)
        names, inner[:] = sorted(inner), []
        for name in names:
            folder, real = here / name, Path(parent, name).resolve()
            is_other = real not in seen and (folder in listed or _is_subpackage(real))
            if folder in written_to or is_other:
                seen.add(real)
                inner.append(name)
    return found


def _is_subpackage(folder: Path) -> bool:
    """Whether a folder is generated, and is not a package with a manifest of its own."""
    init = folder / "__init__.py"
    if not os.path.isfile(init) or (folder / manifest.NAME).exists():
        return False
    return _has_header(read_written(init) or "")


def _is_in_other_package(folder: Path, out: Path) -> bool:
    real, own = folder.resolve(), out.resolve()
    return not real.is_relative_to(own) and any(
        (parent / manifest.NAME).exists() for parent in (real, *real.parents)
    )


def _has_header(text: str) -> bool:
    return HEADER.rstrip() in text.split("\n", _HEADER_LINES)[:_HEADER_LINES]


def read_written(path: Path) -> str | None:
    """With line ends as generated, whatever a checkout made of them."""
    try:
        return path.read_text(encoding="utf-8-sig", errors="replace")
    except FileNotFoundError:
        return None
