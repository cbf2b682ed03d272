"""`codegen init`."""

import json
import os
import tomllib
from collections.abc import Sequence
from pathlib import Path

import click

from ..load import spec_files
from ..resources import TEMPLATES
from ..settings import (
    PROJECT_FILE,
    USUAL_OUT,
    USUAL_SPECS,
    BadSettings,
    read_settings,
    read_table,
)
from .package_folder import package_folder
from .terminal import reporting, say
from .workspace import Workspace, has_specs, read_workspace

_STARTERS = TEMPLATES / "init"
_EXAMPLE = "lookup_order.yaml"
_SCHEMA = "tool.schema.json"
_NEXT = """
Next:
  1. Describe your tools in {folders}, or fetch a server's with codegen import.
  2. codegen build      writes the package, with a class for each tool.
  3. codegen explain    shows what each provider is told.
  4. codegen diff       says what your edits since the last git commit break.
  5. codegen build --check, in CI, fails if the package is out of date."""


_FOLDER = click.Path(file_okay=False, path_type=Path)


@click.command("init")
@click.option(
    "--project",
    metavar="DIR",
    type=_FOLDER,
    help="Start it in this folder, even inside another project.",
)
@click.option(
    "--member",
    "members",
    metavar="DIR",
    type=_FOLDER,
    multiple=True,
    help="Start a workspace, with a project in this folder; may be repeated.",
)
def command(project: Path | None, members: tuple[Path, ...]) -> None:
    """Start a project in this folder.

    Writes an example spec, a JSON Schema with which editors complete and check specs,
    and [tool.codegen] in pyproject.toml. Whatever is there already is kept. In a src
    layout, the generated package is set to go inside your own, so that it ships with it.

    A workspace is several projects that build, diff and the commit hooks cover from one
    root. Its members are the folders with a [tool.codegen] among those that the root
    lists as members, under [tool.codegen] or else under [tool.uv.workspace]:

    \b
      codegen init --member catalogue --member agents/shop --member agents/billing

    \b
    Members share tools through their own [tool.codegen], in either of two ways:
      specs = ["specs", "../../catalogue/specs"]   compile another's specs too,
      include = ["order_*", "refund"]              and take only some tools
      runtime = "catalogue.generated"              or mix with another's classes
    """
    folder = project or Path()
    try:
        with reporting():
            if project is None:
                _refuse_to_nest(folder)
                if not members:
                    _refuse_bare_root(folder / PROJECT_FILE)
            if members:
                _start_workspace(folder, members)
            specs = [_start_project(each) for each in members or [folder]]
            if not members and not _workspace_of(folder):
                for outer in filter(read_workspace, _outer_projects(folder)[:1]):
                    say(
                        f"Add this project to the members in {outer}, to build it from there."
                    )
    except BadSettings as error:
        raise click.UsageError(str(error)) from None
    say(_NEXT.format(folders=", ".join(f"{each.as_posix()}/" for each in specs)))


def _outer_projects(folder: Path) -> list[Path]:
    """The project files above a folder, nearest first, within its git repository."""
    found = []
    inner = folder.resolve()
    for outer in inner.parents:
        if (inner / ".git").exists():
            break
        if (outer / PROJECT_FILE).is_file():
            found.append(Path(os.path.relpath(outer / PROJECT_FILE)))
        inner = outer
    return found


def _workspace_of(folder: Path) -> Workspace | None:
    """The workspace that lists this folder as a member."""
    for workspace in filter(None, map(read_workspace, _outer_projects(folder))):
        if any(map(folder.samefile, workspace.matches())):
            return workspace
    return None


def _refuse_to_nest(folder: Path) -> None:
    outer = _outer_projects(folder)
    if outer and not (folder / PROJECT_FILE).exists() and not _workspace_of(folder):
        raise click.UsageError(
            f"This folder is inside the project of {outer[0]}. To set that one up, run "
            f"codegen init --project {outer[0].parent}. To start a separate project "
            "here, run codegen init --project ."
        )


def _refuse_bare_root(project: Path) -> None:
    """A root that only lists members is rarely where the tools are meant to go."""
    is_root = project.exists() and read_workspace(project)
    if is_root and not (read_table(project, "project") or has_specs(project.parent)):
        raise click.UsageError(
            "This folder is a workspace's root. To set up a member, run codegen init "
            "--member DIR. To keep tools in the root too, run codegen init --project ."
        )


def _start_workspace(root: Path, members: Sequence[Path]) -> None:
    project = root / PROJECT_FILE
    for folder in root, *members:
        folder.mkdir(parents=True, exist_ok=True)
    workspace = read_workspace(project) if project.exists() else None
    listed = workspace.matches() if workspace else []
    missing = [each for each in members if not any(map(each.samefile, listed))]
    names = [Path(os.path.relpath(each, root)).as_posix() for each in missing]
    written = json.dumps(names, ensure_ascii=False)
    if not workspace:
        _add_table(project, f"[tool.codegen]\nmembers = {written}\n")
    elif missing:
        say(f"kept {project}. Add {written} to its members, or they are not built.")


def _start_project(folder: Path) -> Path:
    """Returns the folder for its specs."""
    project = folder / PROJECT_FILE
    stored = read_settings(project) if project.exists() else {}
    named = stored.get("specs") or [folder / USUAL_SPECS]
    specs: Path = named[0].parent if named[0].is_file() else named[0]
    specs.mkdir(parents=True, exist_ok=True)
    if spec_files([path for path in named if path.exists()]):
        say(f"kept the specs in {specs.as_posix()}")
    else:
        _create(specs / _EXAMPLE, _EXAMPLE)
    _create(specs / f".{_SCHEMA}", _SCHEMA)  # hidden, so that builds pass it over
    if stored:
        say(f"kept [tool.codegen] in {project}")
        return specs
    # A package that was built with no settings stays where its users import it from.
    out = USUAL_OUT if (folder / USUAL_OUT).is_dir() else package_folder(folder)
    table = (_STARTERS / "settings.toml").read_text("utf-8")
    table = table.format(out=json.dumps(out.as_posix(), ensure_ascii=False))
    workspace = None if project.exists() else _workspace_of(folder)
    if workspace and workspace.is_uv:  # uv refuses a member with no [project].
        name = json.dumps(folder.resolve().name, ensure_ascii=False)
        table = f'[project]\nname = {name}\nversion = "0.1.0"\n\n{table}'
    _add_table(project, table)
    if out != USUAL_OUT:
        say(f"The package will be {'.'.join(out.parts[1:])}, in {folder / out}.")
    return specs


def _create(path: Path, starter: str) -> None:
    try:
        with path.open("xb") as file:
            file.write((_STARTERS / starter).read_bytes())
    except FileExistsError:
        say(f"kept {path.as_posix()}")
    else:
        say(f"wrote {path.as_posix()}")


def _add_table(project: Path, table: str) -> None:
    old = project.read_bytes() if project.exists() else b""
    gap = "" if not old else "\n" if old.endswith(b"\n") else "\n\n"
    try:
        tomllib.loads(old.decode("utf-8-sig") + gap + table)
    except tomllib.TOMLDecodeError:
        say(f"kept {project}, which cannot take a further table. Merge in:\n{table}")
        return
    line_end = "\r\n" if b"\r\n" in old else "\n"
    with project.open("a", encoding="utf-8", newline=line_end) as file:
        file.write(gap + table)
    say(f"added [tool.codegen] to {project}" if old else f"wrote {project}")
