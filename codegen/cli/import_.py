"""`codegen import`."""

import sys
from collections.abc import Callable
from pathlib import Path

import click

from ..diagnostics import Failure, summarise
from ..importing.folder import Origin, Plan, plan_import
from ..importing.server import BadServer, Server, parse_server
from ..importing.source import Source, choose
from ..load import survey
from ..output.lock import locked
from ..output.write import apply
from ..settings import USUAL_SPECS
from .options import project_option, require_extra, settings_from
from .terminal import count, report_warnings, reporting, say

_DRIFT = {
    "missing": "is missing",
    "changed": "differs from the source",
    "leftover": "is of a tool that is gone",
}


@click.command("import")
@click.argument("words", metavar="[SERVER]", nargs=-1)
@click.option(
    "--python",
    "targets",
    metavar="MODULE:NAME",
    multiple=True,
    help="Import a function, a model, a framework's tool, or a list of them. This runs the module.",
)
@click.option(
    "--openapi",
    "documents",
    metavar="FILE",
    multiple=True,
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Import the operations of an OpenAPI 3.0 or 3.1 document.",
)
@click.option(
    "--out",
    metavar="DIR",
    type=click.Path(file_okay=False, path_type=Path),
    help="Where the specs go.  [default: the project's specs folder]",
)
@click.option(
    "--only",
    metavar="GLOB",
    multiple=True,
    help="Only the tools with such a name; may be repeated.",
)
@click.option(
    "--tag",
    "tags",
    metavar="TAG",
    multiple=True,
    help="Only the OpenAPI operations with this tag; may be repeated.",
)
@click.option(
    "--prefix", metavar="TEXT", default="", help="Put this before each tool's name."
)
@click.option(
    "--check", is_flag=True, help="Write nothing; exit 1 if the source has changed."
)
@click.option(
    "--ref-root",
    metavar="DIR",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="Let the OpenAPI document refer to the files in this folder.  [default: to none]",
)
@click.option(
    "--header",
    "headers",
    metavar="'NAME: VALUE'",
    multiple=True,
    help="Send this header to a URL; may be repeated.",
)
@click.option(
    "--env",
    metavar="NAME[=VALUE]",
    multiple=True,
    help="Pass this variable to a command, which otherwise gets only the likes of PATH and HOME; may be repeated.",
)
@click.option(
    "--name",
    metavar="NAME",
    help="Tells this source's files from others' in DIR.  [default: its own name]",
)
@click.option(
    "--timeout",
    metavar="SECONDS",
    type=click.FloatRange(0, min_open=True),
    default=60,
    help="For the whole listing.  [default: 60]",
)
@project_option
def command(
    words: tuple[str, ...],
    targets: tuple[str, ...],
    documents: tuple[Path, ...],
    out: Path | None,
    project: Path | None,
    only: tuple[str, ...],
    tags: tuple[str, ...],
    prefix: str,
    check: bool,
    ref_root: Path | None,
    headers: tuple[str, ...],
    env: tuple[str, ...],
    name: str | None,
    timeout: float,
) -> None:
    """Write specs from an MCP server, Python code or an OpenAPI document.

    SERVER is a URL, or a command that serves over stdio:

    \b
      codegen import http://localhost:8000/mcp
      codegen import --out specs/time -- python -m mcp_server_time
      codegen import --python shop.tools:TOOLS
      codegen import --openapi openapi.yaml --tag orders

    Importing again updates the files, and removes those of tools that are gone. Files
    that you wrote or edited, or that came from another source, are left alone.
    """
    if bool(words) + len(targets) + len(documents) != 1:
        raise click.UsageError("Name one source: a SERVER, --python or --openapi.")
    if (tags or ref_root) and not documents:
        raise click.UsageError("--tag and --ref-root are for --openapi.")
    if (headers or env) and not words:
        raise click.UsageError("--header and --env are for a SERVER.")
    server = _server(words, headers, env) if words else None
    if out is None:
        settings = settings_from(needs_specs=False, project=project)
        usual = settings.folder / USUAL_SPECS
        out = next((path for path in settings.specs if not path.is_file()), usual)
    redact = server.redact if server else str
    with reporting():
        if server:
            source = _from_server(server, timeout)
        elif targets:
            source = _from_python(targets[0], project or Path())
        else:
            from ..importing.openapi import read_openapi

            source = read_openapi(documents[0], ref_root, out)
        choice = choose(source, only, tags, prefix, redact)
        origin = Origin(name or source.name, source.address, bool(name), prefix)
        if check:
            _check(plan_import(choice, origin, out), origin, out)
            return
        out.mkdir(parents=True, exist_ok=True)
        with locked(out):
            plan = plan_import(choice, origin, out)
            apply(plan.steps + plan.record, out)
        report_warnings(summarise(source.oddities), "text")
        _show(plan, origin, out)
        _warn([out / file for file in plan.files], redact)


def _server(
    words: tuple[str, ...], headers: tuple[str, ...], env: tuple[str, ...]
) -> Server:
    try:
        return parse_server(words, headers, env)
    except BadServer as error:
        raise click.UsageError(str(error)) from None


def _from_server(server: Server, timeout: float) -> Source:
    require_extra("mcp", "mcp")
    from ..importing.listing import list_tools

    return list_tools(server, timeout)


def _from_python(target: str, project: Path) -> Source:
    module, _, attribute = target.rpartition(":")
    if not module or not attribute:
        raise click.UsageError("Write --python as MODULE:NAME, as in shop.tools:TOOLS.")
    require_extra("python", "pydantic")
    require_extra("python", "docstring_parser")
    from ..importing.python import read_python

    return read_python(module, attribute, project)


def _check(plan: Plan, origin: Origin, out: Path) -> None:
    drift = {step.path: _DRIFT[step.kind] for step in plan.steps}
    drift |= dict.fromkeys(plan.outdated, "was edited, and its tool has changed since")
    for file, finding in sorted(drift.items()):
        say(f"{(out / file).as_posix()} {finding}")
    if drift:
        say(
            f"{origin.name} has changed: {count(len(drift), 'spec')} out of date. "
            "Import it again, without --check."
        )
        sys.exit(1)
    say(f"Up to date: {count(len(plan.files), 'tool')} from {origin.name}.")


def _show(plan: Plan, origin: Origin, out: Path) -> None:
    removed = [step.path for step in plan.steps if step.kind == "leftover"]
    for file in removed:
        say(f"removed {(out / file).as_posix()}")
    for file in plan.edited:
        say(
            f"kept {(out / file).as_posix()}, which was edited. Delete it to follow the source."
        )
    if plan.unchosen:
        say(
            f"kept {count(len(plan.unchosen), 'earlier spec')} that you did not choose "
            f"this time, such as {plan.unchosen[0]}. Delete any that you no longer want."
        )
    written = len(plan.steps) - len(removed)
    say(
        f"Imported {count(len(plan.files), 'tool')} from {origin.name} into {out}: "
        f"{written} written, {len(plan.files) - written} unchanged, {len(removed)} removed. "
        "Next, run codegen build."
    )


def _warn(files: list[Path], redact: Callable[[str], str]) -> None:
    if files and (faults := survey(files).faults):
        say(redact(str(Failure(faults))), err=True)
        say("To build, correct these specs or --exclude their tools.", err=True)
