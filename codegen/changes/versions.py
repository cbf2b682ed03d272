"""One side of a comparison: specs on disk, or in a git revision."""

import contextlib
import dataclasses
import os
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from ..diagnostics import Failure, Place
from ..load import survey
from ..load.files import SUFFIXES
from ..output.git import GitError, repository_root, run_git
from ..settings import (
    PROJECT_FILE,
    USUAL_SPECS,
    BadSettings,
    Settings,
    find_project,
    read_settings,
)
from ..spec import ToolSpec

# A version from before a tool was added, or before any was, is no fault.
_TOLERATED = ("no-tools", "unknown-exclude", "unknown-include")
_SYMLINK_MODE = "120000"


class BadVersion(Exception):
    pass


class Version(NamedTuple):
    revision: str  # empty for the files on disk
    paths: Sequence[Path]  # none if a revision was named alone
    is_from_settings: bool = False  # if so, a revision's own settings replace `paths`


def has_no_commit(folder: Path) -> bool:
    """Whether the folder is in a git repository that has no commit at all."""
    try:
        root = repository_root(folder)
        return not run_git("-C", str(root), "rev-list", "--all", "--max-count=1")
    except GitError:
        return False


def parse_version(text: str, folder: Path) -> Version:
    """A path if there is one, or else `REVISION` or `REVISION:PATH` as git reads them."""
    if os.path.exists(text):
        return Version("", [Path(text)])
    revision, colon, path = text.partition(":")
    try:
        root = repository_root(folder)
        start = "." if Path.cwd().is_relative_to(root) else str(root)
        verify = ("-C", start, "rev-parse", "--verify", "--end-of-options")
        run_git(*verify, f"{revision}^{{tree}}")
        if colon:
            run_git(*verify, text)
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


def load_version(
    version: Version, settings: Settings, include: Sequence[str] = ()
) -> list[ToolSpec]:
    """`include` is the option, which holds for both versions. Raises Failure."""
    if not version.revision:
        return _load(version.paths, settings, lambda place: place)
    folder = settings.folder
    root = repository_root(folder)
    inside = [_from_root(path, root) for path in version.paths]
    project = _from_root(find_project(folder) or folder / PROJECT_FILE, root)
    with tempfile.TemporaryDirectory() as scratch:
        tree = Path(scratch, "tree").resolve()
        _export(version.revision, root, tree, {path.as_posix() for path in inside})
        own = _own_settings(tree, project) if version.is_from_settings else {}
        usual = _from_root(folder / USUAL_SPECS, root)
        if own.get("specs"):
            inside = [_from_root(path, tree) for path in own["specs"]]
        elif version.is_from_settings and (tree / usual).is_dir():
            inside = [usual]
        # A tool that `include` no longer takes has left the package.
        globs = (include or own.get("include", ())) if own else settings.include
        if outside := [path for path in inside if ".." in path.parts]:
            raise BadVersion(f"{outside[0]} lies outside the git repository {root}.")

        def in_revision(place: Place) -> Place:
            file = Path(os.path.relpath(place.file, tree)).as_posix()
            return dataclasses.replace(place, file=f"{version.revision}:{file}")

        present = [tree / path for path in inside if (tree / path).exists()]
        specs = _load(
            present, dataclasses.replace(settings, include=tuple(globs)), in_revision
        )
        if len(present) < len(inside) or not specs:
            _refuse_if_moved(version, settings, root, tree, project, present)
        return specs


def _from_root(path: Path, root: Path) -> Path:
    return Path(os.path.relpath(path.resolve(), root))


def _own_settings(tree: Path, project: Path) -> dict[str, Any]:
    """What a build in that revision would have read."""
    with contextlib.suppress(BadSettings):  # as when it has no project file
        if ".." not in project.parts:
            return read_settings(tree / project)
    return {}


def _refuse_if_moved(
    version: Version,
    settings: Settings,
    root: Path,
    tree: Path,
    project: Path,
    present: Sequence[Path],
) -> None:
    """Tools that were elsewhere would pass for new ones, and hide what breaks."""
    accounted = [*settings.exclude, *(spec.name for spec in survey(present).specs)]
    today = {spec.name for spec in survey(version.paths).specs}
    for spec in survey([tree], accounted, settings.include).specs:
        source = spec.source
        files = (folder / PROJECT_FILE for folder in Path(source).parents)
        is_ours = next((f for f in files if (tree / f).is_file()), project) == project
        # Another project's tools are its own business, unless they have moved here.
        if is_ours or (spec.name in today and not (root / source).exists()):
            raise BadVersion(
                f"The specs are not at the same path in {version.revision}, which has a "
                f"tool in {source}. Name their folder as REV:PATH, such as "
                f"{version.revision}:{source.rpartition('/')[0] or source}."
            )


def _load(
    paths: Sequence[Path], settings: Settings, shown: Callable[[Place], Place]
) -> list[ToolSpec]:
    specs, faults, _ = survey(paths, settings.exclude, settings.include)
    if faults := [fault for fault in faults if fault.rule not in _TOLERATED]:
        raise Failure(dataclasses.replace(f, place=shown(f.place)) for f in faults)

    def relocated(spec: ToolSpec) -> ToolSpec:
        result = spec.result and relocated(spec.result)
        return dataclasses.replace(
            spec, locate=lambda at: shown(spec.locate(at)), result=result
        )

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
        or Path(path).name == PROJECT_FILE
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
