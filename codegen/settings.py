"""What to build: the command line's options laid over `[tool.codegen]`."""

import dataclasses
import os
import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Settings:
    specs: tuple[Path, ...] = ()
    out: Path = Path("generated")
    providers: tuple[str, ...] = ()  # none means all
    templates: Path | None = None
    exclude: tuple[str, ...] = ()
    strict: tuple[str, ...] = ()  # providers whose optional strict mode is wanted


class BadSettings(Exception):
    pass


_PATHS = ("specs", "out", "templates")
_SINGLE = ("out", "templates")


def find_project() -> Path | None:
    """The nearest pyproject.toml, from the working directory up."""
    here = Path.cwd()
    found = (folder / "pyproject.toml" for folder in (here, *here.parents))
    return next((Path(os.path.relpath(path)) for path in found if path.is_file()), None)


def load_settings(**options: Any) -> Settings:
    """An option that is given replaces the project's setting."""
    project = find_project()
    stored = _read(project) if project else {}
    return Settings(**{**stored, **{k: v for k, v in options.items() if v}})


def _read(project: Path) -> dict[str, Any]:
    try:
        document = tomllib.loads(project.read_text(encoding="utf-8-sig"))
        table = dict(document.get("tool", {}).get("codegen", {}))
    except (AttributeError, OSError, TypeError, ValueError) as error:
        raise BadSettings(f"{project} cannot be read: {error}") from None
    known = [field.name for field in dataclasses.fields(Settings)]
    settings: dict[str, Any] = {}
    for written, value in table.items():
        key = (
            "providers" if written == "provider" else written
        )  # as the option is spelt
        where = f"{project}: [tool.codegen] {written}"
        if key not in known:
            raise BadSettings(f"{where} is no setting; there are {', '.join(known)}")
        values = value if isinstance(value, list) and key not in _SINGLE else [value]
        if not all(isinstance(each, str) for each in values):
            wanted = "text" if key in _SINGLE else "a list of text"
            raise BadSettings(f"{where} must be {wanted}")
        if key in _PATHS:
            values = [project.parent / each for each in values]
        settings[key] = values[0] if key in _SINGLE else tuple(values)
    return settings
