"""All that commands print. Text from users' files reaches the terminal as text."""

import contextlib
import functools
import json
import os
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import click

from ..diagnostics import Diagnostic, Failure, Place
from ..output.git import GitError, repository_root

# Escape sequences, direction overrides, and lines that a CI runner would obey.
_UNSAFE = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]"
)
_RUNNER_COMMAND = re.compile(r"(?m)^(\s*):(?=:)")
_USAGE_RULES = frozenset({"unknown-provider", "no-strict-mode", "bad-project"})


def printable(text: str) -> str:
    text = _UNSAFE.sub(lambda found: ascii(found[0])[1:-1], text)
    return _RUNNER_COMMAND.sub(r"\1\\:", text).replace("##[", "#\\#[")


def say(text: str, *, err: bool = False) -> None:
    encoding = (sys.stderr if err else sys.stdout).encoding or "utf-8"
    click.echo(
        printable(text).encode(encoding, "backslashreplace").decode(encoding), err=err
    )


def say_json(value: Any) -> None:
    click.echo(json.dumps(value, indent=2))


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def as_json(finding: Diagnostic) -> dict[str, Any]:
    return {
        **vars(finding.place),
        "rule": finding.rule,
        "message": finding.message,
        "remedy": finding.remedy,
    }


def annotate(finding: Diagnostic, level: str = "error") -> None:
    """Print a GitHub Actions annotation: an error, a warning or a notice."""

    def escaped(text: str, special: str) -> str:
        return re.sub(
            f"[{special}]", lambda found: f"%{ord(found[0]):02X}", printable(text)
        )

    place = finding.place
    file = _from_repository_root(place.file)
    properties = {"file": file, "line": place.line or 1, "title": finding.rule}
    where = ",".join(f"{k}=" + escaped(str(v), "%,:\n") for k, v in properties.items())
    message = (
        f"{place.pointer}: {finding.message}" if place.pointer else finding.message
    )
    body = escaped(f"{message}\n{finding.remedy}".strip(), "%\n")
    click.echo(f"::{level} {where}::{body}".encode())


def _from_repository_root(file: str) -> str:
    """GitHub places an annotation by this path, wherever the command was run."""
    path = Path(file)
    if ":" in file and not path.is_absolute() and not os.path.exists(path.parts[0]):
        return file.partition(":")[2]  # REVISION:PATH, whose path starts at the root
    path = Path(os.path.realpath(path.parent), path.name)
    root = _checkout_of(next(filter(os.path.isdir, path.parents), path))
    is_inside = root and path.is_relative_to(root)
    return Path(os.path.relpath(path, root)).as_posix() if is_inside else file


@functools.cache
def _checkout_of(folder: Path) -> Path | None:
    try:
        return repository_root(folder).resolve()
    except GitError:  # as in a container with no git, where the checkout is a download
        named = os.environ.get("GITHUB_WORKSPACE")
        return Path(named).resolve() if named else None


def error_report(errors: Sequence[Diagnostic]) -> dict[str, Any]:
    return {"ok": False, "findings": [as_json(error) for error in errors]}


def exit_status(failure: Failure) -> int:
    return 2 if any(each.rule in _USAGE_RULES for each in failure.diagnostics) else 1


def report_errors(errors: Sequence[Diagnostic], style: str = "text") -> None:
    if style == "json":
        say_json(error_report(errors))
        return
    for error in errors:
        if style == "github":
            annotate(error)
        else:
            say(str(error), err=True)
    say(f"Found {count(len(errors), 'error')}.", err=True)


def report_warnings(warnings: Sequence[Diagnostic], style: str) -> None:
    for warning in warnings:
        if style == "github":
            annotate(warning, "warning")
        else:
            say(f"warning: {warning}", err=True)


@contextlib.contextmanager
def as_failure() -> Iterator[None]:
    """Make a file that cannot be read or written a finding like any other."""
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        place = Place(str(error.filename2 or error.filename or "."))
        raise Failure.of(place, "file-error", error.strerror or str(error)) from None


@contextlib.contextmanager
def reporting(style: str = "text") -> Iterator[None]:
    """End the command on a Failure, with all that it found."""
    try:
        with as_failure():
            yield
    except Failure as failure:
        report_errors(failure.diagnostics, style)
        sys.exit(exit_status(failure))


@contextlib.contextmanager
def progress_bar(label: str, least: int = 0) -> Iterator[Callable[[int, int], None]]:
    """Yields `show(done, total)`, which draws only in a terminal, from `least` steps."""
    with contextlib.ExitStack() as stack:
        bars: list[Any] = []

        def show(done: int, total: int) -> None:
            if not bars and total >= least and sys.stderr.isatty():
                from rich.console import Console
                from rich.progress import Progress

                bars.append(
                    stack.enter_context(
                        Progress(console=Console(stderr=True), transient=True)
                    )
                )
                bars[0].add_task(label)
            for bar in bars:
                bar.update(bar.task_ids[0], completed=done, total=total)

        yield show
