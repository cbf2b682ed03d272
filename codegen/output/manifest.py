"""The list of files that a build wrote, which alone it may later remove."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from .. import __version__
from ..diagnostics import Failure, Place

NAME = ".codegen-manifest.json"
FORMAT = 1
_UNRECORDED_VERSION = "0.1.0"  # the only release that did not record its version


class Manifest(NamedTuple):
    version: str  # of the generator
    files: frozenset[str]


def manifest_text(paths: Iterable[str]) -> str:
    manifest = {"format": FORMAT, "version": __version__, "files": sorted(paths)}
    return json.dumps(manifest, indent=2) + "\n"


def read_manifest(out: Path) -> Manifest | None:
    """None if it is missing or damaged, as by a merge conflict."""
    try:
        manifest = json.loads((out / NAME).read_bytes())
        if manifest["format"] <= FORMAT:
            version = str(manifest.get("version", _UNRECORDED_VERSION))
            return Manifest(version, frozenset(map(str, manifest["files"])))
    except (FileNotFoundError, KeyError, TypeError, ValueError):
        return None
    place, message = Place(str(out / NAME)), "it was written by a newer codegen"
    raise Failure.of(place, "newer-manifest", message, "Upgrade codegen.")
