"""What to build: the command line's options laid over `[tool.codegen]`."""

import dataclasses
import keyword
import os
import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

PROJECT_FILE = "pyproject.toml"
USUAL_SPECS = Path("specs")
USUAL_OUT = Path("generated")


@dataclass(frozen=True)
class Settings:
    specs: tuple[Path, ...] = ()
    out: Path = USUAL_OUT
    providers: tuple[str, ...] = ()  # none means all
    templates: Path | None = None
    include: tuple[str, ...] = ()  # globs for the names of tools; none means all
    exclude: tuple[str, ...] = ()
    strict: tuple[str, ...] = ()  # providers whose optional strict mode is wanted
    runtime: str | None = None  # the package whose runtime and providers this one uses
    client: bool = True
    ignore: tuple[str, ...] = ()  # the rules that `diff` leaves out
    members: tuple[str, ...] = ()  # globs for the folders of a workspace's projects
    folder: Path = Path()  # the working directory, or what --project names
    workspace: tuple[Path, ...] = ()  # the folders of the projects in the same command


class BadSettings(Exception):
    pass


_PATHS = ("specs", "out", "templates")
_SINGLE = ("out", "templates", "runtime")
_NOT_STORED = ("folder", "workspace")
_OPTION_SPELLINGS = {"provider": "providers"}


def find_project(folder: Path) -> Path | None:
    """The nearest pyproject.toml, from this folder up."""
    here = folder.resolve()
    found = (each / PROJECT_FILE for each in (here, *here.parents))
    return next((Path(os.path.relpath(path)) for path in found if path.is_file()), None)


def load_settings(project: Path | None = None, **options: Any) -> Settings:
    """The settings of a command that is run in the folder `project`.

    An option that is given replaces the project's setting.
    """
    folder = project or Path()
    file = find_project(folder)
    usual: dict[str, Any] = {"folder": folder, "out": folder / USUAL_OUT}
    stored = read_settings(file) if file else {}
    given = {key: value for key, value in options.items() if value not in (None, ())}
    settings = Settings(**{**usual, **stored, **given})
    if not settings.specs and (folder / USUAL_SPECS).is_dir():
        settings = dataclasses.replace(settings, specs=(folder / USUAL_SPECS,))
    if settings.runtime is not None and not _is_import_name(settings.runtime):
        raise BadSettings(
            f"the runtime must be a package's name as it is imported, such as "
            f"shop.generated, but is {settings.runtime!r}"
        )
    return settings


def _is_import_name(name: str) -> bool:
    parts = name.split(".")
    return all(part.isidentifier() and not keyword.iskeyword(part) for part in parts)


def read_table(project: Path, *keys: str) -> dict[str, Any] | None:
    """A table of a project file, or None if the file does not have it."""
    try:
        table = tomllib.loads(project.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise BadSettings(f"{project} cannot be read: {error}") from None
    for key in keys:
        if key not in table:
            return None
        table = table[key]
        if not isinstance(table, dict):
            raise BadSettings(f"{project} cannot be read: {key} must be a table")
    return table


def read_settings(project: Path) -> dict[str, Any]:
    """The fields of `Settings` that a project file sets."""
    table = read_table(project, "tool", "codegen") or {}
    fields = dataclasses.fields(Settings)
    known = [field.name for field in fields if field.name not in _NOT_STORED]
    settings: dict[str, Any] = {}
    for written, value in table.items():
        key = _OPTION_SPELLINGS.get(written, written)
        where = f"{project}: [tool.codegen] {written}"
        if key not in known:
            raise BadSettings(f"{where} is no setting; there are {', '.join(known)}")
        if key == "client":
            if not isinstance(value, bool):
                raise BadSettings(f"{where} must be true or false")
            settings[key] = value
            continue
        values = value if isinstance(value, list) and key not in _SINGLE else [value]
        if not all(isinstance(each, str) for each in values):
            wanted = "text" if key in _SINGLE else "a list of text"
            raise BadSettings(f"{where} must be {wanted}")
        if key in (*_PATHS, "members") and not all(v and "\0" not in v for v in values):
            raise BadSettings(f"{where} must name a path")
        if key in _PATHS:
            values = [_shortened(project.parent / each) for each in values]
        settings[key] = values[0] if key in _SINGLE else tuple(values)
    return settings


def _shortened(path: Path) -> Path:
    """Turn `agents/shop/../../specs` into `specs`, unless a link makes the two differ."""
    short = os.path.normpath(path)
    return Path(short) if os.path.realpath(short) == os.path.realpath(path) else path
