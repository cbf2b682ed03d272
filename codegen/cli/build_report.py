"""What `codegen build` prints after a build or a check."""

from collections.abc import Sequence
from pathlib import Path

from .. import __version__
from ..compiler import Build
from ..diagnostics import Diagnostic, Place, some_of
from ..output import manifest
from ..output.compare import Difference
from ..output.folder import Drift
from .projects import Report
from .terminal import annotate, as_json, count, report_errors, say

_MAX_DIFF_LINES = 60
_FINDINGS = {
    "changed": ("differs from what the specs give", "Run codegen build."),
    "missing": ("is missing", "Run codegen build."),
    "leftover": ("is left over from an earlier build", "Run codegen build."),
    "stray": (
        "is a leftover that is marked as generated, but not in the manifest",
        "Delete it, or remove its generated header if it is yours.",
    ),
    "kept": (
        "came from an earlier build, but is kept, as its generated header is gone",
        "Delete it, unless it is yours now.",
    ),
    "linked": (
        "is no longer needed here, but is kept, as a link leads to it in another package",
        "Remove the link.",
    ),
}


def as_finding(difference: Difference, out: Path) -> Diagnostic:
    place = Place((out / difference.path).as_posix())
    return Diagnostic(place, difference.kind, *_FINDINGS[difference.kind])


def _other_version(version: str, out: Path) -> Diagnostic:
    message = (
        f"the package was built by codegen {version}, but this is codegen {__version__}"
    )
    remedy = f"Run codegen build to move to {__version__}, or check with {version}."
    place = Place((out / manifest.NAME).as_posix())
    return Diagnostic(place, "other-version", message, remedy)


def _report(build: Build, **report: object) -> Report:
    warnings = list(map(as_json, build.warnings))
    return {
        **report,
        "warnings": warnings,
        "not_strict": build.not_strict,
        "unsent": build.unsent,
    }


def show_drift(
    drift: Drift, errors: Sequence[Diagnostic], build: Build, out: Path, style: str
) -> Report:
    differences = drift.differences
    causes = [_other_version(drift.other_version, out)] if drift.other_version else []
    if style == "json":
        findings = [
            {**as_json(as_finding(d, out)), "diff": d.diff()} for d in differences
        ]
        findings += [{**as_json(each), "diff": ""} for each in (*causes, *errors)]
        return _report(build, ok=not findings, findings=findings)
    for difference in differences:
        if style == "github":
            annotate(as_finding(difference, out))
        say(f"{difference.kind}: {(out / difference.path).as_posix()}")
        if not difference.is_fixed_by_build:
            say("  It {}. {}".format(*_FINDINGS[difference.kind]))
        elif difference.kind == "changed":
            lines = difference.diff().splitlines()
            say("\n".join(lines[:_MAX_DIFF_LINES]))
            if rest := lines[_MAX_DIFF_LINES:]:
                say(f"... {count(len(rest), 'more line')}")
    for cause in causes:
        if style == "github":
            annotate(cause)
        say(str(cause))
    if differences:
        say(
            f"{out} is out of date: {count(len(differences), 'file')}. Run codegen build."
        )
    else:
        say(f"{out} is up to date: {_scope(build)}.")
    if errors:
        report_errors(errors, style)
    return {"ok": not (differences or errors)}


def show_build(
    differences: Sequence[Difference],
    errors: Sequence[Diagnostic],
    build: Build,
    out: Path,
    style: str,
) -> Report:
    modules = [d for d in differences if d.path != manifest.NAME]
    written = [d.path for d in modules if d.kind in ("changed", "missing")]
    removed = [d.path for d in modules if d.kind == "leftover"]
    unfixed = (as_finding(d, out) for d in modules if not d.is_fixed_by_build)
    notes = [finding for finding in unfixed if finding not in errors]
    if style == "json":
        findings = [as_json(each) for each in (*notes, *errors)]
        return _report(
            build, ok=not errors, findings=findings, written=written, removed=removed
        )
    for note in notes:
        say(str(note), err=True)
    for path in removed:
        say(f"removed {(out / path).as_posix()}")
    unchanged = len(build.files) - len(written)
    say(
        f"Built {_scope(build)} in {out}: {len(written)} written, {unchanged} unchanged, {len(removed)} removed. It needs {_needs(build)}."
    )
    _show_losses(build)
    if errors:
        report_errors(errors, style)
    return {"ok": not errors}


def _show_losses(build: Build) -> None:
    losses = {"Not strict for": build.not_strict, "Not sent in full to": build.unsent}
    for heading, by_tool in losses.items():
        if by_tool:
            providers = sorted({name for names in by_tool.values() for name in names})
            say(f"{heading} {', '.join(providers)}: {some_of(sorted(by_tool))}.")
    if any(losses.values()):
        say("Every call is still checked in full. codegen explain says where and why.")


def _needs(build: Build) -> str:
    needs = [" and ".join(build.libraries)] if build.libraries else []
    if build.runtime:
        needs.append(f"the package {build.runtime}")
    elif build.has_client:
        needs.append("httpx2 for connect()" if needs else "httpx2 for connect() only")
    return ", and ".join(needs) or "only the standard library"


def _scope(build: Build) -> str:
    return f"{_contents(build)} for {count(len(build.providers), 'provider')}"


def _contents(build: Build) -> str:
    sizes = {"tool": len(build.tools), "answer": len(build.answers)}
    return " and ".join(count(size, noun) for noun, size in sizes.items() if size)
