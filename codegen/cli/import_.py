"""`codegen import`."""

import os
from pathlib import Path

import click

from ..diagnostics import Failure
from ..importing.folder import RECORD, Origin, Plan, plan_import
from ..importing.server import BadServer, Server, parse_server
from ..load import survey
from ..output.lock import locked
from ..output.write import apply
from ..settings import USUAL_SPECS
from .options import require_extra, settings_from
from .terminal import count, reporting, say


@click.command("import")
@click.argument("words", metavar="SERVER", nargs=-1, required=True)
@click.option(
    "--out",
    metavar="DIR",
    type=click.Path(file_okay=False, path_type=Path),
    help="Where the specs go.  [default: the project's specs folder]",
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
    help="Tells this server's files from others' in DIR.  [default: its own name]",
)
@click.option(
    "--timeout",
    metavar="SECONDS",
    type=click.FloatRange(0, min_open=True),
    default=60,
    help="For the whole listing.  [default: 60]",
)
def command(
    words: tuple[str, ...],
    out: Path | None,
    headers: tuple[str, ...],
    env: tuple[str, ...],
    name: str | None,
    timeout: float,
) -> None:
    """Write a spec for each tool of an MCP server.

    SERVER is a URL, or a command that serves over stdio:

    \b
      codegen import http://localhost:8000/mcp
      codegen import "python server.py --stdio"
      codegen import --out specs/time -- python -m mcp_server_time

    Importing again updates the files, and removes those of tools that are gone. Files
    that you wrote or edited, or that came from another server, are left alone.
    """
    try:
        server = parse_server(words, headers, env)
    except BadServer as error:
        raise click.UsageError(str(error)) from None
    require_extra("mcp", "mcp")
    from ..importing.listing import list_tools

    if out is None:
        named = settings_from(needs_specs=False).specs
        out = next((path for path in named if not path.is_file()), USUAL_SPECS)
    with reporting():
        own_name, tools = list_tools(server, timeout)
        origin = Origin(
            name or server.redact(own_name) or "server", server.address, bool(name)
        )
        out.mkdir(parents=True, exist_ok=True)
        with locked(out):
            plan = plan_import(tools, origin, out)
            apply(plan.steps, out)
        _show(plan, origin, out)
        _warn(server, [out / file for file in plan.files])


def _show(plan: Plan, origin: Origin, out: Path) -> None:
    steps = [step for step in plan.steps if step.path != RECORD]
    removed = [step.path for step in steps if step.kind == "leftover"]
    for file in removed:
        say(f"removed {(out / file).as_posix()}")
    for file in plan.edited:
        say(
            f"kept {(out / file).as_posix()}, which was edited. Delete it to follow the server."
        )
    written = len(steps) - len(removed)
    say(
        f"Imported {count(len(plan.files), 'tool')} from {origin.name} into {out}: "
        f"{written} written, {len(plan.files) - written} unchanged, {len(removed)} removed. "
        "Next, run codegen build."
    )


def _warn(server: Server, files: list[Path]) -> None:
    if not files:
        return
    _, faults, referred = survey(files)
    for path in sorted(filter(os.path.isfile, referred)):
        say(f"A $ref from the server names {path}, which a build would read.", err=True)
    if faults:
        say(server.redact(str(Failure(faults))), err=True)
        say("To build, correct these specs or --exclude their tools.", err=True)
