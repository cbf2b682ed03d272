"""`codegen init`."""

import tomllib
from pathlib import Path

import click

from ..load import spec_files
from ..resources import TEMPLATES
from ..settings import PROJECT_FILE, USUAL_SPECS, BadSettings, read_settings
from .terminal import reporting, say

_STARTERS = TEMPLATES / "init"
_EXAMPLE = "lookup_order.yaml"
_SCHEMA = "tool.schema.json"
_NEXT = """
Next:
  1. Describe your tools in {folder}/, or fetch a server's with codegen import.
  2. codegen build      writes the package, with a class for each tool.
  3. codegen explain    shows what each provider is told.
  4. codegen diff       says what your edits since the last git commit break.
  5. codegen build --check, in CI, fails if the package is out of date."""


@click.command("init")
def command() -> None:
    """Start a project in this folder.

    Writes an example spec, a JSON Schema with which editors complete and check specs,
    and [tool.codegen] in pyproject.toml. Whatever is there already is kept.
    """
    project = Path(PROJECT_FILE)
    try:
        stored = read_settings(project) if project.exists() else {}
    except BadSettings as error:
        raise click.UsageError(str(error)) from None
    named = stored.get("specs") or [USUAL_SPECS]
    folder = named[0].parent if named[0].is_file() else named[0]
    with reporting():
        folder.mkdir(parents=True, exist_ok=True)
        if spec_files([path for path in named if path.exists()]):
            say(f"kept the specs in {folder.as_posix()}")
        else:
            _create(folder / _EXAMPLE, _EXAMPLE)
        _create(folder / f".{_SCHEMA}", _SCHEMA)  # hidden, so that builds pass it over
        if stored:
            say(f"kept [tool.codegen] in {project}")
        else:
            _add_settings(project)
    say(_NEXT.format(folder=folder.as_posix()))


def _create(path: Path, starter: str) -> None:
    try:
        with path.open("xb") as file:
            file.write((_STARTERS / starter).read_bytes())
    except FileExistsError:
        say(f"kept {path.as_posix()}")
    else:
        say(f"wrote {path.as_posix()}")


def _add_settings(project: Path) -> None:
    table = (_STARTERS / "settings.toml").read_text("utf-8")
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
