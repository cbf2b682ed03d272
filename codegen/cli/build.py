"""`codegen build`."""

import functools
import keyword
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from .. import __version__
from ..compiler import Build, compile_package
from ..diagnostics import Diagnostic, Place, some_of
from ..load import spec_files
from ..output import manifest
from ..output.cache import Cache
from ..output.compare import Difference
from ..output.folder import Drift, check_folder, update_folder
from ..output.shared_runtime import runtime_mismatches
from ..output.unstaged import unstaged_files
from ..settings import Settings
from .options import format_option, settings_options, specs_argument
from .projects import Report, choose_projects, run_projects
from .terminal import (
    annotate,
    as_json,
    count,
    progress_bar,
    report_errors,
    report_warnings,
    say,
)
from .watch import keep_running

_LONG_BUILD = 60  # jobs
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


_HOOK = """\b
To build before each commit, put this in .pre-commit-config.yaml:
  repos:
    - repo: local
      hooks:
        - id: codegen-build
          name: codegen build
          entry: codegen build --staged
          language: system
          pass_filenames: false
          always_run: true
"""


@click.command("build", epilog=_HOOK)
@specs_argument
@click.option(
    "--out",
    metavar="DIR",
    type=click.Path(file_okay=False, path_type=Path),
    help="The package's folder.  [default: generated]",
)
@settings_options
@click.option(
    "--runtime",
    metavar="PACKAGE",
    help="Write only tools and declarations, and use this package's runtime and providers.",
)
@click.option(
    "--client/--no-client",
    default=None,
    help="Whether to write connect(), the tool loop and the router.  [default: client]",
)
@click.option(
    "--check", is_flag=True, help="Write nothing; show drift and exit 1 on any."
)
@click.option(
    "--staged",
    is_flag=True,
    help="Also exit 1 unless the package and its specs are staged in git; for a commit hook.",
)
@click.option(
    "--watch", is_flag=True, help="Do it again whenever an input changes, until Ctrl-C."
)
@format_option
def command(check: bool, staged: bool, watch: bool, style: str, **options: Any) -> None:
    """Compile SPECS into a Python package.

    SPECS are JSON or YAML files, or folders of them. Each holds one tool or several, as
    {"name", "description", "parameters"} or in a provider's or MCP's own form. Defaults
    for SPECS and the options may stand under [tool.codegen] in pyproject.toml; failing
    that, SPECS is the folder specs.

    At a workspace's root, this builds every member; codegen init --help shows how to set
    one up. With SPECS, --out, --runtime, --include or --exclude, it builds one package.
    """
    action = functools.partial(run, check=check, style=style, staged=staged)
    if watch:
        keep_running(action, options, style)
    else:
        sys.exit(run_projects(choose_projects(options), action, style))


def run(settings: Settings, check: bool, style: str, staged: bool) -> Report:
    """Build or check, and say how it went. Raises Failure."""
    cache = Cache(settings)
    with progress_bar("Building", _LONG_BUILD) as progress:
        build = compile_package(settings, cache.products, progress)
    warnings = [*build.warnings, *_unimportable(settings.out)]
    if settings.runtime:
        near = (settings.folder, *settings.workspace)
        warnings += runtime_mismatches(build, settings.out, settings.runtime, near)
    build = replace(build, warnings=tuple(warnings))
    if style != "json":
        report_warnings(build.warnings, style)
    out = settings.out
    if check:
        drift = check_folder(build, out)
        unstaged = (
            _unstaged(build, settings) if staged and not drift.differences else []
        )
        return _show_drift(drift, unstaged, build, out, style)
    differences = update_folder(build, out)
    cache.save()
    errors = []
    if staged:
        # These would be committed, and then fail --check.
        errors = [
            _finding(d, out) for d in differences if d.kind in ("stray", "linked")
        ]
        errors += _unstaged(build, settings)
    return _show_build(differences, errors, build, out, style)


def _unstaged(build: Build, settings: Settings) -> list[Diagnostic]:
    return unstaged_files(
        build, settings.out, spec_files(settings.specs), settings.folder
    )


def _unimportable(out: Path) -> list[Diagnostic]:
    name = out.resolve().name
    if name.isidentifier() and not keyword.iskeyword(name):
        return []
    message = f"no import statement can name a package {name!r}"
    remedy = "Name the folder as you would a Python variable."
    return [Diagnostic(Place(out.as_posix()), "package-name", message, remedy)]


def _finding(difference: Difference, out: Path) -> Diagnostic:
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


def _show_drift(
    drift: Drift, errors: Sequence[Diagnostic], build: Build, out: Path, style: str
) -> Report:
    differences = drift.differences
    causes = [_other_version(drift.other_version, out)] if drift.other_version else []
    if style == "json":
        findings = [
            {**as_json(_finding(d, out)), "diff": d.diff()} for d in differences
        ]
        findings += [{**as_json(each), "diff": ""} for each in (*causes, *errors)]
        return _report(build, ok=not findings, findings=findings)
    for difference in differences:
        if style == "github":
            annotate(_finding(difference, out))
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


def _show_build(
    differences: Sequence[Difference],
    errors: Sequence[Diagnostic],
    build: Build,
    out: Path,
    style: str,
) -> Report:
    modules = [d for d in differences if d.path != manifest.NAME]
    written = [d.path for d in modules if d.kind in ("changed", "missing")]
    removed = [d.path for d in modules if d.kind == "leftover"]
    unfixed = (_finding(d, out) for d in modules if not d.is_fixed_by_build)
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
