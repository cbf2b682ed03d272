"""Which projects belong to a workspace: uv's members, or those of our `members` setting."""

import glob
import os
from pathlib import Path
from typing import NamedTuple

from ..output import manifest
from ..settings import (
    PROJECT_FILE,
    USUAL_OUT,
    USUAL_SPECS,
    BadSettings,
    find_project,
    read_settings,
    read_table,
)


class Workspace(NamedTuple):
    root: Path
    members: tuple[str, ...]  # globs, from the root
    excluded: tuple[str, ...] = ()
    is_uv: bool = False

    def folders(self, pattern: str) -> list[Path]:
        """The existing folders that a glob names, as paths from the working directory."""
        found = glob.glob(pattern, root_dir=self.root, recursive=True)
        paths = (Path(os.path.relpath((self.root / each).resolve())) for each in found)
        return sorted(filter(Path.is_dir, paths))

    def matches(self) -> list[Path]:
        excluded = {path for each in self.excluded for path in self.folders(each)}
        found = {path for each in self.members for path in self.folders(each)}
        return sorted(found - excluded)


def read_workspace(project: Path) -> Workspace | None:
    """The workspace whose root has this project file. Raises BadSettings."""
    own = read_settings(project).get("members")
    if own is not None:
        return Workspace(project.parent, own)
    table = read_table(project, "tool", "uv", "workspace")
    if table is None:
        return None
    members, excluded = (table.get(key, []) for key in ("members", "exclude"))
    for globs in members, excluded:
        if not isinstance(globs, list) or not all(isinstance(g, str) for g in globs):
            raise BadSettings(
                f"{project}: [tool.uv.workspace] members and exclude must be lists of text"
            )
    return Workspace(project.parent, tuple(members), tuple(excluded), is_uv=True)


def find_members(folder: Path) -> list[Path]:
    """The folders of the projects that a command in `folder` stands for.

    The list is empty if that is just one project, and no workspace. Raises BadSettings.
    """
    project = find_project(folder)
    if project is None:
        return []
    root = project.parent
    if (folder / USUAL_SPECS).is_dir() and not folder.samefile(root):
        return []
    members = _members_under(root, {root})
    if not members:
        return []
    if has_specs(root):
        return [root, *members]
    if idle := read_settings(project).keys() - {"members"}:
        raise BadSettings(
            f"{project}: [tool.codegen] {min(idle)} has no effect, as this workspace's "
            "root has no specs, and members inherit nothing. Set it in each member."
        )
    return members


def has_specs(root: Path) -> bool:
    """Whether a workspace's root is also a project with tools of its own."""
    if "specs" in read_settings(root / PROJECT_FILE):
        return True
    return (root / USUAL_SPECS).is_dir() and _uses_codegen(root)


def _members_under(root: Path, seen: set[Path]) -> list[Path]:
    workspace = read_workspace(root / PROJECT_FILE)
    if workspace is None:
        return []
    for pattern in () if workspace.is_uv else workspace.members:
        if not any(map(_uses_codegen, workspace.folders(pattern))):
            raise BadSettings(
                f"{root / PROJECT_FILE}: [tool.codegen] members has {pattern!r}, which "
                f"matches no folder with [tool.codegen] in its {PROJECT_FILE}. Correct "
                "it, or run codegen init --project DIR for that folder."
            )
    members = []
    for folder in filter(_uses_codegen, workspace.matches()):
        if folder not in seen:
            seen.add(folder)
            members += _with_members(folder, seen)
    return members


def _with_members(folder: Path, seen: set[Path]) -> list[Path]:
    """A member, or the members of one that is a workspace's root itself."""
    try:
        read_settings(folder / PROJECT_FILE)
    except BadSettings:
        return [folder]  # It fails in its turn, and does not stop the others.
    inner = _members_under(folder, seen)
    return inner if inner and not has_specs(folder) else [folder, *inner]


def _uses_codegen(folder: Path) -> bool:
    project = folder / PROJECT_FILE
    if not project.is_file():
        return False
    try:
        has_table = read_table(project, "tool", "codegen") is not None
    except BadSettings:
        return True  # It may well have one, so the fault must be reported.
    return has_table or (folder / USUAL_OUT / manifest.NAME).is_file()
