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


@dataclass(frozen=True)
class Settings:
    specs: tuple[Path, ...] = ()
    out: Path = Path("generated")
    providers: tuple[str, ...] = ()  # none means all
    templates: Path | None = None
    exclude: tuple[str, ...] = ()
    strict: tuple[str, ...] = ()  # providers whose optional strict mode is wanted
    runtime: str | None = None  # the package whose runtime and providers this one uses
    client: bool = True


class BadSettings(Exception):
    pass


_PATHS = ("specs", "out", "templates")
_SINGLE = ("out", "templates", "runtime")
_OPTION_SPELLINGS = {"provider": "providers"}


def find_project() -> Path | None:
    """The nearest pyproject.toml, from the working directory up."""
    here = Path.cwd()
    found = (folder / PROJECT_FILE for folder in (here, *here.parents))
    return next((Path(os.path.relpath(path)) for path in found if path.is_file()), None)


def load_settings(**options: Any) -> Settings:
    """An option that is given replaces the project's setting."""
    project = find_project()
    stored = read_settings(project) if project else {}
    given = {key: value for key, value in options.items() if value not in (None, ())}
    settings = Settings(**{**stored, **given})
    if settings.runtime is not None and not _is_import_name(settings.runtime):
        raise BadSettings(
            f"the runtime must be a package's name as it is imported, such as "
            f"shop.generated, but is {settings.runtime!r}"
        )
    return settings


def _is_import_name(name: str) -> bool:
    parts = name.split(".")
    return all(part.isidentifier() and not keyword.iskeyword(part) for part in parts)


def read_settings(project: Path) -> dict[str, Any]:
    """The fields of `Settings` that a project file sets."""
    try:
        document = tomllib.loads(project.read_text(encoding="utf-8-sig"))
        table = dict(document.get("tool", {}).get("codegen", {}))
    except (AttributeError, OSError, TypeError, ValueError) as error:
        raise BadSettings(f"{project} cannot be read: {error}") from None
    known = [field.name for field in dataclasses.fields(Settings)]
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
        if key in _PATHS:
            if not all(each and "\0" not in each for each in values):
                raise BadSettings(f"{where} must name a path")
            values = [project.parent / each for each in values]
        settings[key] = values[0] if key in _SINGLE else tuple(values)
    return settings
