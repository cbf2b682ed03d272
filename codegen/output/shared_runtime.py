"""For `--runtime`: see early whether the package that has the runtime fits this build.

These are warnings, since that package may be rebuilt next or be installed elsewhere.
The generated code makes the same checks, and raises.
"""

from collections.abc import Iterator, Sequence
from pathlib import Path

from .. import __version__
from ..compiler import Build
from ..diagnostics import Diagnostic, Failure, Place
from .manifest import Manifest, read_manifest


def runtime_mismatches(
    build: Build, out: Path, package: str, projects: Sequence[Path]
) -> Iterator[Diagnostic]:
    """Looks above `out`, then in `projects`. Raises Failure if `package` is `out` itself."""
    roots = (
        *out.absolute().parents,
        *(p / sub for p in projects for sub in ("", "src")),
    )
    for folder in (root.joinpath(*package.split(".")) for root in roots):
        place = Place(out.as_posix())
        if folder.resolve() == out.resolve():
            message = f"{package} is this package, so it would have no runtime at all"
            remedy = "Give --runtime another package, or leave it out."
            raise Failure.of(place, "runtime-mismatch", message, remedy)
        if manifest := read_manifest(folder):
            for message, remedy in _mismatches(build, manifest, package):
                yield Diagnostic(place, "runtime-mismatch", message, remedy)
            return


def _mismatches(
    build: Build, manifest: Manifest, package: str
) -> Iterator[tuple[str, str]]:
    if "runtime/__init__.py" not in manifest.files:
        message = f"{package} has no runtime of its own"
        yield message, "Give --runtime the package that it uses."
    if manifest.version != __version__:
        message = f"{package} was built by codegen {manifest.version}, and this package by {__version__}"
        yield message, f"Build {package} again; until then this one cannot be imported."
    paths = map(Path, manifest.files)
    theirs = {path.stem for path in paths if path.parent.name == "providers"}
    if missing := ", ".join(sorted(theirs - {"__init__", *build.providers})):
        message = (
            f"{package} has providers that this package is not built for: {missing}"
        )
        yield message, "Build for them too, or they will refuse these tools."
