"""`codegen build`."""

import functools
import keyword
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from ..compiler import Build, compile_package
from ..diagnostics import Diagnostic, Place
from ..load import spec_files
from ..output.cache import Cache
from ..output.folder import check_folder, update_folder
from ..output.shared_runtime import runtime_mismatches
from ..output.unstaged import unstaged_files
from ..settings import Settings
from .build_report import as_finding, show_build, show_drift
from .options import format_option, settings_options, specs_argument
from .projects import Report, choose_projects, run_projects
from .terminal import progress_bar, report_warnings
from .watch import keep_running

_LONG_BUILD = 60  # jobs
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
        return show_drift(drift, unstaged, build, out, style)
    differences = update_folder(build, out)
    cache.save()
    errors = []
    if staged:
        # These would be committed, and then fail --check.
        errors = [
            as_finding(d, out) for d in differences if d.kind in ("stray", "linked")
        ]
        errors += _unstaged(build, settings)
    return show_build(differences, errors, build, out, style)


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
