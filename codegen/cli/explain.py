"""`codegen explain`."""

import json
import shutil
import textwrap
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import click

from ..compiler import load_inputs
from ..diagnostics import Diagnostic
from ..explanation import Explanation, explain, field_path
from .options import format_option, settings_from, settings_options, specs_argument
from .terminal import annotate, reporting, say, say_json

_LEGEND = """enforced: the provider holds the model to it. told: the model sees it, in the schema
or in a description. local: it does not reach the model. -: it is sent in another form.
Our own checks enforce them all."""
_NOTEWORTHY = (
    "not-strict",
    "expansion-capped",
    "left-out",
    "tool-renamed",
    "property-renamed",
    "enum-trimmed",
)


@click.command("explain")
@specs_argument
@click.option(
    "--tool",
    "only",
    metavar="NAME",
    multiple=True,
    help="Only this tool; may be repeated.",
)
@settings_options
@click.option(
    "--wire", is_flag=True, help="Show each declaration exactly as it is sent."
)
@format_option
def command(only: tuple[str, ...], wire: bool, style: str, **options: Any) -> None:
    """Show what each provider is told, and who enforces what.

    For each tool in SPECS and each provider: the status of every constraint, every
    rewrite with its reason, and the size of the declaration.
    """
    settings = settings_from(**options)
    with reporting(style):
        specs, profiles = load_inputs(settings)
        if unknown := set(only) - {spec.name for spec in specs}:
            raise click.UsageError(f"No tool is named {min(unknown)!r}.")
        rows = explain(specs, profiles, only)
        if style == "json":
            say_json({"ok": True, "tools": [_as_json(row) for row in rows]})
            return
        for row in rows:
            if style == "github":
                _annotate(row)
            elif wire:
                for each in row:
                    say(f"{each.spec.name} for {each.provider}:\n{each.declaration}")
            else:
                say("\n".join([*_table(row), *_rewrites(row), ""]))
        if style == "text" and not wire:
            say(_LEGEND)


def _as_json(row: Sequence[Explanation]) -> dict[str, Any]:
    providers = {
        each.provider: {
            "name": each.wire_name,
            "strict": each.lowered.is_strict,
            "bytes": each.size,
            "constraints": [
                c._asdict() for c in dict.fromkeys(each.lowered.report.constraints)
            ],
            "rewrites": [rewrite._asdict() for rewrite in each.rewrites],
            "declaration": json.loads(each.declaration),
        }
        for each in row
    }
    return {
        "name": row[0].spec.name,
        "source": row[0].spec.source,
        "providers": providers,
    }


def _table(row: Sequence[Explanation]) -> list[str]:
    """Providers that treat every constraint alike share a column."""
    columns: dict[Any, list[Explanation]] = defaultdict(list)
    for each in row:
        statuses = frozenset(each.lowered.report.constraints)
        columns[each.lowered.is_strict, statuses].append(each)
    groups = list(columns.values())
    by_column = [
        {c[:2]: c.status for c in g[0].lowered.report.constraints} for g in groups
    ]
    cells = [
        [
            row[0].spec.name if n == 0 else "",
            "",
            *(f"{g[n].provider} ({g[n].size} B)" if g[n:] else "" for g in groups),
        ]
        for n in range(max(map(len, groups)))
    ]
    cells.append(
        [
            "  strict mode",
            "",
            *("yes" if g[0].lowered.is_strict else "no" for g in groups),
        ]
    )
    places = dict.fromkeys(place for column in by_column for place in column)
    for place in sorted(places, key=lambda place: place[0]):
        statuses_here = (column.get(place, "-") for column in by_column)
        cells.append([f"  {field_path(place[0])}", place[1], *statuses_here])
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return ["  ".join(map(str.ljust, line, widths)).rstrip() for line in cells]


def _rewrites(row: Sequence[Explanation]) -> list[str]:
    affected: dict[str, list[str]] = defaultdict(list)
    for each in row:
        for rewrite in each.rewrites:
            text = (
                f"{field_path(rewrite.pointer)}: {rewrite.change}, as {rewrite.reason}"
            )
            affected[text].append(each.provider)
    width = shutil.get_terminal_size((120, 0)).columns
    return [
        textwrap.fill(
            f"{text} [{', '.join(providers)}]",
            width,
            initial_indent="  * ",
            subsequent_indent="    ",
        )
        for text, providers in affected.items()
    ]


def _annotate(row: Sequence[Explanation]) -> None:
    for each in row:
        for rewrite in each.rewrites:
            if rewrite.rule in _NOTEWORTHY:
                message = f"{each.spec.name} for {each.provider}: {rewrite.change}, as {rewrite.reason}"
                annotate(
                    Diagnostic(
                        each.spec.locate(rewrite.pointer), rewrite.rule, message
                    ),
                    "notice",
                )
