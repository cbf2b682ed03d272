"""The list of files that a build wrote, which alone it may later remove."""

import json
from collections.abc import Iterable
from pathlib import Path

from ..diagnostics import Diagnostic, Failure, Place

NAME = ".codegen-manifest.json"
FORMAT = 1


def manifest_text(paths: Iterable[str]) -> str:
    return json.dumps({"format": FORMAT, "files": sorted(paths)}, indent=2) + "\n"


def read_manifest(out: Path) -> set[str] | None:
    """None if it is missing or damaged, as by a merge conflict."""
    try:
        manifest = json.loads((out / NAME).read_bytes())
        if manifest["format"] <= FORMAT:
            return set(map(str, manifest["files"]))
    except (FileNotFoundError, KeyError, TypeError, ValueError):
        return None
    message = "it was written by a newer codegen"
    raise Failure(
        [
            Diagnostic(
                Place(str(out / NAME)), "newer-manifest", message, "Upgrade codegen."
            )
        ]
    )
