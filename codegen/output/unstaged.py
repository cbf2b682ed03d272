"""The files of a build that the next git commit would leave out."""

import os
from collections.abc import Collection, Iterable
from pathlib import Path

from ..compiler import Build
from ..diagnostics import Diagnostic, Failure, Place
from . import manifest
from .git import GitError, repository_root, run_git

_PROBLEMS = {
    "untracked": ("git does not track this file", "Stage it with git add."),
    "ignored": (
        "git ignores this file, but not the rest of the package",
        "Stop ignoring it, or stage it with git add --force.",
    ),
    "unstaged": ("its change or removal is not staged", "Stage it with git add."),
}


def unstaged_files(
    build: Build, out: Path, specs: Iterable[Path], project: Path
) -> list[Diagnostic]:
    """Those of the package and its spec files. Raises Failure if git cannot tell."""
    package = {_real(out / path) for path in (*build.files, manifest.NAME)}
    try:
        root = repository_root(project).resolve()
        rules = _rules_by_file(root, package, set(map(_real, specs)))
    except GitError as error:
        remedy = "Use --staged only inside a git repository."
        raise Failure.of(Place("."), "git-error", str(error), remedy) from None
    return sorted(
        Diagnostic(
            Place(Path(os.path.relpath(file)).as_posix()), rule, *_PROBLEMS[rule]
        )
        for file, rule in rules.items()
    )


def _rules_by_file(root: Path, package: set[Path], specs: set[Path]) -> dict[Path, str]:
    package = {file for file in package if file.is_relative_to(root)}
    files = package | {file for file in specs if file.is_relative_to(root)}
    if not package:
        return {}
    untracked = _list_files(root, files, "--others", "--exclude-standard") & files
    ignored = (_list_files(root, package, "--others") & package) - untracked
    if ignored == set(filter(os.path.exists, package)):
        return {}  # The project has chosen not to commit its package.
    changed = _list_files(root, files, "--modified") & files
    return {
        **dict.fromkeys(untracked, "untracked"),
        **dict.fromkeys(ignored, "ignored"),
        **dict.fromkeys(changed | _list_files(root, package, "--deleted"), "unstaged"),
    }


def _list_files(root: Path, near: Collection[Path], *options: str) -> set[Path]:
    """What `git ls-files` finds under the folders of these files."""
    folders = {file.parent for file in near}
    outermost = sorted(str(f) for f in folders if folders.isdisjoint(f.parents))
    git = ("-C", str(root), "--literal-pathspecs")
    names = run_git(*git, "ls-files", "-z", *options, "--", *outermost)
    return {root / name for name in names.split("\0") if name}


def _real(path: Path) -> Path:
    """Git knows a file by its real folder, and not by a link to that folder."""
    return path.parent.resolve() / path.name
