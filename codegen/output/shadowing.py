"""Files that compete with a generated module for its name.

For one name, Python takes a package first, then an extension module, then a source file,
and last a `.pyc` file.
"""

import importlib.util
import os
import re
from collections.abc import Collection, Iterator
from pathlib import Path

# The suffixes of every platform and version count, since the package may run elsewhere.
_MODULE_FILE = re.compile(
    r"(?P<name>[^.]+)\.(?:pyc?|(?P<extension>(?:[^.]+\.)?(?:so|pyd)))"
)
# The flags of bytecode that Python runs without looking at its source (PEP 552).
_UNCHECKED = (1).to_bytes(4, "little")


def files_hiding(modules: Collection[Path]) -> Iterator[tuple[Path, Path]]:
    """Each file that Python would load in place of one of `modules`, with that module."""
    for folder in {module.parent for module in modules}:
        for name, file in _preferred_to_source(folder):
            if (module := folder / f"{name}.py") in modules:
                yield file, module
        for file in folder.glob("__pycache__/*.pyc"):
            module = source_of(file)
            if module in modules and _is_stale_and_unchecked(file, module):
                yield file, module


def files_hidden_by(modules: Collection[Path]) -> Iterator[Path]:
    """The modules that have the name of a package among `modules`."""
    for module in modules:
        if module.name == "__init__.py":
            package = module.parent
            yield from _files_of_module(package.parent, package.name)


def source_of(bytecode: Path) -> Path:
    """The module that a file in `__pycache__` was compiled from."""
    return bytecode.parent.parent / f"{bytecode.name.partition('.')[0]}.py"


def _preferred_to_source(folder: Path) -> Iterator[tuple[str, Path]]:
    """The packages and extension modules in a folder, each with its name."""
    for path in _entries(folder):
        found = _MODULE_FILE.fullmatch(path.name)
        if found and found["extension"] and path.is_file():
            yield found["name"], path
        elif "." not in path.name and path.name != "__init__":
            yield from ((path.name, f) for f in _files_of_module(path, "__init__"))


def _files_of_module(folder: Path, name: str) -> Iterator[Path]:
    for path in _entries(folder):
        found = _MODULE_FILE.fullmatch(path.name)
        if found and found["name"] == name and path.is_file():
            yield path


def _entries(folder: Path) -> list[Path]:
    """Empty if the folder cannot be listed, as Python then imports nothing from it."""
    try:
        return [folder / name for name in os.listdir(folder)]
    except (FileNotFoundError, NotADirectoryError, PermissionError):
        return []


def _is_stale_and_unchecked(bytecode: Path, source: Path) -> bool:
    """Only for this version of Python, since the hash depends on the version."""
    try:
        with bytecode.open("rb") as file:
            if file.read(8) != importlib.util.MAGIC_NUMBER + _UNCHECKED:
                return False
            return file.read(8) != importlib.util.source_hash(source.read_bytes())
    except (FileNotFoundError, PermissionError):
        return False
