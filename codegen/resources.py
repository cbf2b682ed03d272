"""Where the built-in templates are, and which files a folder of templates holds."""

import contextlib
import functools
import importlib
import os
import re
from pathlib import Path
from types import ModuleType

PACKAGE = Path(__file__).parent
# A wheel holds them inside the package; a checkout, beside it.
_IS_WHEEL = (PACKAGE / "templates").is_dir()
TEMPLATES = (PACKAGE if _IS_WHEEL else PACKAGE.parent) / "templates"
_RUNTIME = "codegen.templates.runtime" if _IS_WHEEL else "templates.runtime"


def files_under(folder: Path) -> list[Path]:
    """In order. A hidden file or folder, such as .git, counts if a template names it."""
    files: list[Path] = []
    hidden: list[Path] = []
    pending = [folder]
    while pending:
        for start in pending:
            files += [start] if start.is_file() else _visible(start, hidden)
        named = _hidden_names(files) if hidden else set()
        pending = [path for path in hidden if path.name in named]
        hidden = [path for path in hidden if path.name not in named]
    return files


def _visible(folder: Path, hidden: list[Path]) -> list[Path]:
    """Adds to `hidden` what it passes over."""
    found = []
    for parent, folders, names in os.walk(folder, followlinks=True):
        hidden += [Path(parent, n) for n in sorted(folders + names) if n[0] == "."]
        folders[:] = sorted(f for f in folders if f != "__pycache__" and f[0] != ".")
        found += [Path(parent, name) for name in sorted(names) if name[0] != "."]
    return found


def _hidden_names(files: list[Path]) -> set[str]:
    """From the text of their tags, which also finds a path that is put together."""
    names = set()
    for path in files:
        with contextlib.suppress(OSError):
            for tag in re.findall(rb"(?s)\{%.*?%\}", path.read_bytes()):
                names.update(re.findall(rb"""["'/](\.[^"'/]+)""", tag))
    return set(map(os.fsdecode, names))


@functools.cache
def runtime_module(name: str) -> ModuleType:
    """A module of the runtime, for where the generator must agree with it exactly."""
    return importlib.import_module(f"{_RUNTIME}.{name}")
