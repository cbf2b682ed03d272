"""Check or update an output folder, safely beside other builds into it."""

from pathlib import Path
from typing import NamedTuple

from .. import __version__
from ..compiler import Build
from .compare import Difference, compare
from .lock import locked
from .manifest import read_manifest
from .write import apply


class Drift(NamedTuple):
    differences: list[Difference]
    other_version: str | None = None  # of the generator that built the folder


def check_folder(build: Build, out: Path) -> Drift:
    """Writes nothing. Raises Failure."""
    if not out.exists():
        # There is nothing to lock. The answer holds unless a build has begun meanwhile.
        differences = compare(build, out)
        if not out.exists():
            return Drift(differences)
    with locked(out):
        recorded = read_manifest(out)
        other = (
            recorded.version if recorded and recorded.version != __version__ else None
        )
        return Drift(compare(build, out), other)


def update_folder(build: Build, out: Path) -> list[Difference]:
    """Returns how the folder differed before. Raises Failure."""
    if not out.exists():
        check_folder(build, out)  # A build that is refused must not make the folder.
        out.mkdir(parents=True, exist_ok=True)
    with locked(out):
        differences = compare(build, out)
        apply(differences, out)
    return differences
