"""`python -m benchmarks [PART]...` prints the table, in Markdown."""

import importlib
import os
from pathlib import Path

import click

from .chart import chart
from .measure import HEADING

PARTS = (
    "turn",
    "many_turns",
    "streams",
    "whole_run",
    "wire",
    "arguments",
    "startup",
    "building",
    "features",
)


@click.command()
@click.argument("parts", nargs=-1, type=click.Choice(PARTS))
@click.option(
    "--chart", "svg", type=click.Path(path_type=Path), help="Draw the first work here."
)
def main(parts: tuple[str, ...], svg: Path | None) -> None:
    """Time codegen against its peers. Needs the `bench` extra and $CODEGEN_CORPUS."""
    if not os.environ.get("CODEGEN_CORPUS"):
        raise click.UsageError(
            "Set CODEGEN_CORPUS to the folder of real tools and calls."
        )
    click.echo(HEADING)
    rows = []
    for part in parts or PARTS:
        for row in importlib.import_module(f".{part}", __package__).run():
            click.echo(row)
            rows.append(row)
    if svg:
        svg.write_text(
            chart([row for row in rows if row.work == rows[0].work]), "utf-8"
        )


if __name__ == "__main__":
    main()
