"""`codegen explain`."""

import json
import shutil
from collections.abc import Sequence
from itertools import chain
from typing import Any

import click

from ..compiler import load_inputs
from ..diagnostics import Diagnostic
from ..explanation import Explanation, explain
from ..profiles import described_profiles
from .options import format_option, settings_from, settings_options, specs_argument
from .terminal import annotate, reporting, say, say_json

_MAX_WIDTH = 120
_FEW_SPECS = 10  # With more, the details would push the first table off the screen.
_NOTEWORTHY = (
    "not-strict",
    "answer-as-tool",
    "null-as-left-out",
    "expansion-capped",
    "left-out",
    "tool-renamed",
    "property-renamed",
    "enum-trimmed",
    "enum-narrowed",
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
@click.option(
    "--all",
    "shows_all",
    is_flag=True,
    help="Show the details of every tool, however many.",
)
@settings_options
@click.option(
    "--wire", is_flag=True, help="Show each declaration exactly as it is sent."
)
@format_option
def command(
    only: tuple[str, ...], shows_all: bool, wire: bool, style: str, **options: Any
) -> None:
    """Show what each provider is told, and who enforces what.

    It opens with a table of the tools in SPECS that lose something, by provider. The
    details follow for up to ten tools, or as --tool or --all asks: the status of every
    constraint, every rewrite with its reason, and the size of the declaration.
    """
    settings = settings_from(**options)
    with reporting(style):
        specs, profiles = load_inputs(settings)
        if unknown := set(only) - {spec.name for spec in specs}:
            raise click.UsageError(f"No tool is named {min(unknown)!r}.")
        rows = explain(specs, described_profiles(settings, profiles), only)
        if style == "json":
            say_json({"ok": True, "tools": [_as_json(row) for row in rows]})
        elif style == "github":
            for each in chain.from_iterable(rows):
                _annotate(each)
        elif wire:
            for each in chain.from_iterable(rows):
                say(f"{each.spec.name} for {each.provider}:\n{each.declaration}")
        else:
            _print_tables(list(rows), shows_all or bool(only))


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
        "kind": "answer" if row[0].spec.is_answer else "tool",
        "source": row[0].spec.source,
        "providers": providers,
    }


def _print_tables(rows: Sequence[Sequence[Explanation]], has_details: bool) -> None:
    # These are imported late, since rich is slow to import.
    from .explain_losses import losses_as_text
    from .explain_table import LEGEND, as_text

    width = min(shutil.get_terminal_size((_MAX_WIDTH, 0)).columns, _MAX_WIDTH)
    say(losses_as_text(rows, width))
    if not has_details and len(rows) > _FEW_SPECS:
        say("For every constraint and rewrite, add --tool NAME or --all.")
        return
    for row in rows:
        say(as_text(row, width))
    say(LEGEND)


def _annotate(each: Explanation) -> None:
    for pointer, rule, change, reason, subject in each.rewrites:
        if rule in _NOTEWORTHY and subject != "title":
            what = f"{subject} {change}".lstrip()
            message = f"{each.spec.name} for {each.provider}: {what}, as {reason}"
            annotate(Diagnostic(each.spec.locate(pointer), rule, message), "notice")
