"""One side of a comparison: specs on disk, or in a git revision."""

import contextlib
import dataclasses
import os
import tempfile
from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import NamedTuple

from ..diagnostics import Failure, Place
from ..load import survey
from ..load.files import SUFFIXES
from ..output.git import GitError, repository_root, run_git
from ..settings import (
    PROJECT_FILE,
    USUAL_SPECS,
    BadSettings,
    find_project,
    read_settings,
)
from ..spec import ToolSpec

# A version from before a tool was added, or before any was, is no fault.
_TOLERATED = ("no-tools", "unknown-exclude")
_SYMLINK_MODE = "120000"


class BadVersion(Exception):
    pass


class Version(NamedTuple):
    revision: str  # empty for the files on disk
    paths: Sequence[Path]  # none if a revision was named alone
    is_from_settings: bool = False  # today's, so a revision's own come first


def parse_version(text: str) -> Version:
    """A path if there is one, or else `REVISION` or `REVISION:PATH` as git reads them."""
    if os.path.exists(text):
        return Version("", [Path(text)])
    revision, colon, path = text.partition(":")
    try:
        root = repository_root()
        run_git("rev-parse", "--verify", "--end-of-options", f"{revision}^{{tree}}")
        if colon:
            run_git("rev-parse", "--verify", "--end-of-options", text)
    except GitError as error:
        raise BadVersion(
            f"{text} is no file, folder or git revision ({error})."
        ) from None
    if not colon:
        return Version(revision, [])
    is_from_here = path.partition("/")[0] in (".", "..")
    return Version(
        revision, [Path(path if is_from_here else os.path.relpath(root / path))]
    )


def load_version(version: Version, exclude: Collection[str]) -> list[ToolSpec]:
    """Raises Failure for faults in the specs."""
    if not version.revision:
        return _load(version.paths, exclude, lambda place: place)
    root = repository_root()
    inside = [_from_root(path, root) for path in version.paths]
    project = _from_root(find_project() or Path(PROJECT_FILE), root)
    with tempfile.TemporaryDirectory() as scratch:
        tree = Path(scratch, "tree").resolve()
        named = {path.as_posix() for path in (*inside, project)}
        _export(version.revision, root, tree, named)
        if version.is_from_settings:
            inside = _own_specs(tree, project, inside, _from_root(USUAL_SPECS, root))
        if outside := [path for path in inside if ".." in path.parts]:
            raise BadVersion(f"{outside[0]} lies outside the git repository {root}.")

        def in_revision(place: Place) -> Place:
            file = Path(os.path.relpath(place.file, tree)).as_posix()
            return dataclasses.replace(place, file=f"{version.revision}:{file}")

        present = [tree / path for path in inside if (tree / path).exists()]
        specs = _load(present, exclude, in_revision)
        if len(present) < len(inside) or not specs:
            _refuse_if_moved(
                version.revision, tree, [*exclude, *(s.name for s in specs)]
            )
        return specs


def _from_root(path: Path, root: Path) -> Path:
    return Path(os.path.relpath(path.resolve(), root))


def _own_specs(tree: Path, project: Path, today: list[Path], usual: Path) -> list[Path]:
    """Where a build in that revision would have looked."""
    with contextlib.suppress(BadSettings):  # as when it has no project file
        if ".." not in project.parts and (
            own := read_settings(tree / project).get("specs")
        ):
            return [_from_root(path, tree) for path in own]
    return [usual] if (tree / usual).is_dir() else today


def _refuse_if_moved(revision: str, tree: Path, accounted: Collection[str]) -> None:
    """Tools that were elsewhere would pass for new ones, and hide what breaks."""
    if elsewhere := survey([tree], accounted).specs:
        source = elsewhere[0].source
        raise BadVersion(
            f"The specs are not at the same path in {revision}, which has a tool in "
            f"{source}. Name their folder as REV:PATH, such as "
            f"{revision}:{source.rpartition('/')[0] or source}."
        )


def _load(
    paths: Sequence[Path], exclude: Collection[str], shown: Callable[[Place], Place]
) -> list[ToolSpec]:
    specs, faults, _ = survey(paths, exclude)
    if faults := [fault for fault in faults if fault.rule not in _TOLERATED]:
        raise Failure(dataclasses.replace(f, place=shown(f.place)) for f in faults)

    def relocated(spec: ToolSpec) -> ToolSpec:
        return dataclasses.replace(spec, locate=lambda at: shown(spec.locate(at)))

    return list(map(relocated, specs))


def _export(revision: str, root: Path, tree: Path, named: set[str]) -> None:
    """Write out all that a `$ref` may name, through an index of our own."""
    index = {"GIT_INDEX_FILE": str(tree.with_name("index"))}
    git = ("-C", str(root), "-c", "core.splitIndex=false")
    run_git(*git, "read-tree", "--end-of-options", revision, env=index)
    entries = run_git(*git, "ls-files", "--stage", "-z", env=index).split("\0")
    wanted = [
        path
        for details, _, path in (entry.partition("\t") for entry in entries)
        if path.lower().endswith(SUFFIXES)
        or path in named
        or details.startswith(_SYMLINK_MODE)
    ]
    prefix = f"--prefix={tree.as_posix()}/"
    run_git(
        *git,
        "checkout-index",
        prefix,
        "-z",
        "--stdin",
        env=index,
        feed="\0".join(wanted),
    )
