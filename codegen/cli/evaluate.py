"""`codegen eval`."""

import functools
import re
import sys
from fractions import Fraction
from pathlib import Path
from typing import Any

import click

from ..evaluate.candidates import BadModel, parse_choices
from ..evaluate.evaluation import Evaluation
from ..evaluate.table import render
from .options import project_option, settings_from
from .terminal import count, printable, progress_bar, reporting, say, say_json


def _share(_: click.Context, __: click.Parameter, text: str | None) -> Fraction | None:
    if text is None:
        return None
    found = re.fullmatch(r"(\d{0,9}\.?\d{1,9}) ?(%?)", text.strip())
    if not found or Fraction(found[1]) > 100:
        raise click.BadParameter("write a rate such as 95% or 0.95")
    number = Fraction(found[1])
    return number / 100 if found[2] or number > 1 else number


@click.command("eval")
@click.argument("cases", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option(
    "--model",
    "models",
    metavar="SPEC",
    multiple=True,
    required=True,
    help="PROVIDER:MODEL, with settings as above; may be repeated.",
)
@click.option(
    "--specs",
    metavar="PATH",
    multiple=True,
    type=click.Path(exists=True, path_type=Path),
    help="The tools to offer; may be repeated.  [default: as for build, or specs]",
)
@project_option
@click.option("--system", metavar="TEXT", help="For cases with no system message.")
@click.option(
    "--max-tokens", metavar="N", type=click.IntRange(1), help="Cap each first try."
)
@click.option(
    "--concurrency",
    metavar="N",
    type=click.IntRange(1),
    default=4,
    help="Turns under way at once, over all models.  [default: 4]",
)
@click.option(
    "--results",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Where answers are kept.  [default: NAME.results.jsonl beside CASES]",
)
@click.option(
    "--fail-under",
    metavar="RATE",
    callback=_share,
    help="Exit 1 if a model passes fewer of the cases, as in 95% or 0.95.",
)
@click.option(
    "--format",
    "style",
    type=click.Choice(["text", "json"]),
    default="text",
    help="How to print: for people, or as JSON.",
)
def command(
    cases: Path,
    models: tuple[str, ...],
    specs: tuple[Path, ...],
    project: Path | None,
    results: Path | None,
    style: str,
    **options: Any,
) -> None:
    """Compare how well models call your tools, and at what cost.

    \b
    CASES is JSON Lines: a "prompt" or "messages", and optionally what to expect.
      {"prompt": "Any kettles?", "tool": "search", "arguments": {"query": "kettle"}}
      {"messages": [{"role": "user", "content": "Thanks!"}], "tool": null}
      {"prompt": "Help", "tools": ["search"], "any_of": ["search", null], "tags": ["vague"]}
    "tools" are those to offer, "any_of" lists right answers, and "tags" are reported by.

    \b
    A model may have settings of its own, after commas:
      base_url=URL      its server
      key_env=VARIABLE  the environment variable that holds its key
      price=IN/OUT      US dollars per million tokens
      name=TEXT         its heading in the report
      temperature=0     or any other request option, such as reasoning_effort=low

    Answers are saved as they arrive, and the same command again asks only what is
    missing, failed or changed. Exit status 1 also means that a case has no answer.
    """
    settings = settings_from(specs=specs, project=project)
    results = results or cases.with_suffix(".results.jsonl")
    warn = functools.partial(say, err=True)
    try:
        job = Evaluation(settings, cases, parse_choices(models), results, **options)
        with reporting(style), progress_bar("Asking") as progress:
            report = job.run(progress, warn)
    except BadModel as error:
        raise click.UsageError(printable(f"--model {error}")) from None
    if style == "json":
        say_json(report)
    else:
        say(render(report["models"]))
        reused = count(report["reused"], "turn")
        say(f"Answers are in {results}; {reused} came from an earlier run.")
        for shortfall in report["shortfalls"]:
            warn(shortfall)
    sys.exit(0 if report["ok"] else 1)
