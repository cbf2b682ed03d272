"""Finds spec files and reads them."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from .document import Document, unreadable
from .json_reader import read_json

MAX_FILE_BYTES = 64 * 2**20
SUFFIXES = (".json", ".yaml", ".yml")


def spec_files(paths: Sequence[Path]) -> list[Path]:
    """The files that are named, and the JSON and YAML files in the folders that are."""
    return list(sources(paths))


def sources(paths: Sequence[Path]) -> dict[Path, str]:
    """Each file once, with its path from the folder that it was found in."""
    found: dict[Path, str] = {}
    seen: set[str] = set()
    for path in paths:
        for file in _walk(path, seen):
            found[file] = "/".join(file.parts[len(path.parts) :]) or file.name
    return found


def _walk(path: Path, seen: set[str]) -> Iterator[Path]:
    real = os.path.realpath(path)
    if real in seen:
        return
    seen.add(real)
    try:
        names = sorted(os.listdir(path))
    except OSError:  # a file, or something that reading will report
        yield path
        return
    for name in names:
        wanted = name.lower().endswith(SUFFIXES) or os.path.isdir(path / name)
        if wanted and not name.startswith("."):
            yield from _walk(path / name, seen)


def read_documents(path: Path) -> list[Document]:
    """Raises `Failure` when the file as a whole cannot be read."""
    if path.suffix == ".py":
        remedy = f"Write specs from it with codegen import --python {path}:NAME."
        raise unreadable(path, 0, "not-a-tool", "this is Python, not a spec", remedy)
    text = _read_text(path)
    if path.suffix.lower() == ".json":
        documents = [read_json(path, text)] if text.strip() else []
    else:
        from .yaml_reader import read_yaml  # slow to import

        documents = read_yaml(path, text)
    if not documents:
        remedy = "Write a tool in it, or remove it."
        raise unreadable(path, 0, "not-a-tool", "the file is empty", remedy)
    return documents


def _read_text(path: Path) -> str:
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            message = f"the file is larger than {MAX_FILE_BYTES // 2**20} MiB"
            raise unreadable(path, 0, "too-large", message, "Split it.")
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        message = f"cannot be read: {error.strerror}"
        remedy = "Check the path and its permissions."
        raise unreadable(path, 0, "unreadable", message, remedy) from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        message = f"not UTF-8 text: it holds the byte {error.object[error.start]:#04x}"
        raise unreadable(path, line, "encoding", message, "Save it as UTF-8.") from None
