"""`codegen diff`."""

import functools
import os
import sys
import textwrap
from collections.abc import Sequence
from typing import Any

import click

from ..changes import compare_specs
from ..changes.rules import GROUP_OF, Change
from ..changes.versions import (
    BadVersion,
    Version,
    has_no_commit,
    load_version,
    parse_version,
)
from ..load.typos import suggest
from ..output.git import GitError
from ..profiles import described_profiles, load_profiles
from ..settings import Settings
from ..workers import allow_deep_schemas
from .options import format_option, no_specs, settings_from, settings_options
from .projects import Report, choose_projects, run_projects
from .terminal import annotate, as_json, count, say

_NEEDS_OLD = (
    "diff needs an earlier version: commit the specs to git before you edit them, or "
    "copy their folder and name the copy as OLD."
)
_HEADINGS = {
    "handlers": "Breaks handler code",
    "stored-calls": "Breaks stored calls",
    "providers": "Breaks providers",
    "warnings": "Warnings",
    "compatible": "Not breaking",
}


@click.command("diff")
@click.argument("old", required=False)
@click.argument("new", required=False)
@settings_options
@click.option(
    "--ignore",
    metavar="RULE",
    multiple=True,
    help="Leave out this rule's findings; may be repeated.  [setting: ignore]",
)
@format_option
def command(old: str | None, new: str | None, style: str, **options: Any) -> None:
    """Say what a change of specs breaks.

    OLD and NEW are folders, files or git revisions. OLD defaults to HEAD, and NEW to
    the specs as they are on disk:

    \b
      codegen diff                  your edits since the last commit
      codegen diff main             since a branch, a tag or HEAD~1
      codegen diff main:specs       the same, naming the folder
      codegen diff v1 v2            between two revisions
      codegen diff old/ new/        between two folders

    Findings are grouped by who breaks: handler code, stored calls or providers. What
    cannot be classified counts as breaking. Exits 1 if anything breaks, but not for a
    warning, such as that of a new optional property.

    At a workspace's root, this compares every member, unless a path is named.
    """
    _check_rules(options["ignore"])
    allow_deep_schemas()
    names_a_path = any(":" in v or os.path.exists(v) for v in (old, new) if v)
    projects = (
        settings_from(needs_specs=False, **options)
        if names_a_path
        else choose_projects(options, needs_specs=False)
    )
    action = functools.partial(
        _compare,
        old=old,
        new=new,
        include=options["include"],
        style=style,
    )
    sys.exit(run_projects(projects, action, style))


def _check_rules(rules: Sequence[str]) -> None:
    for rule in sorted(set(rules) - GROUP_OF.keys()):
        hint = suggest(rule, GROUP_OF, "Each finding ends with its rule in brackets.")
        raise click.UsageError(f"There is no rule {rule!r} to ignore. {hint}")


def _compare(
    settings: Settings,
    old: str | None,
    new: str | None,
    include: Sequence[str],
    style: str,
) -> Report:
    _check_rules(settings.ignore)
    if old is None and settings.specs and has_no_commit(settings.folder):
        if style != "json":
            say("The repository has no commit yet, so nothing can break.")
        return {"ok": True, "findings": []}
    try:
        versions = _versions(old or "HEAD", new, settings)
        before, after = (load_version(each, settings, include) for each in versions)
    except (BadVersion, GitError) as error:
        raise click.UsageError(str(error)) from None
    if not before and not after:
        raise click.UsageError("Neither version has any tools.")
    profiles = described_profiles(settings, load_profiles(settings))
    found = compare_specs(before, after, profiles)
    changes = [
        change for change in found if change.diagnostic.rule not in settings.ignore
    ]
    return _show(changes, len(found) - len(changes), style)


def _versions(old: str, new: str | None, settings: Settings) -> list[Version]:
    """A revision that is named alone takes its paths from the other side."""
    try:
        first = parse_version(old, settings.folder)
    except BadVersion as error:
        raise BadVersion(f"{error} {_NEEDS_OLD}") from None
    second = (
        parse_version(new, settings.folder)
        if new
        else Version("", first.paths if first.revision else [])
    )
    named = second.paths or (first.paths if second.revision else [])
    if not (named or settings.specs):
        raise no_specs(settings)
    return [
        (
            each
            if each.paths
            else Version(each.revision, named or settings.specs, not named)
        )
        for each in (first, second)
    ]


def _level(change: Change) -> str:
    return (
        "error" if change.is_breaking else "warning" if change.is_warning else "notice"
    )


def _section(change: Change) -> str:
    return "warnings" if change.is_warning else change.group


def _show(changes: Sequence[Change], ignored: int, style: str) -> Report:
    breaking = sum(change.is_breaking for change in changes)
    if style == "json":
        findings = [
            {
                **as_json(c.diagnostic),
                "tool": c.tools[0],
                "tools": c.tools,
                "group": c.group,
                "breaking": c.is_breaking,
                "level": _level(c),
            }
            for c in changes
        ]
        return {"ok": not breaking, "findings": findings}
    for group, heading in _HEADINGS.items():
        members = [change for change in changes if _section(change) == group]
        if members:
            say(f"{heading}:")
        for change in members:
            if style == "github":
                annotate(change.diagnostic, _level(change))
            else:
                say(textwrap.indent(str(change.diagnostic), "  "))
    warnings = sum(change.is_warning for change in changes)
    summary = count(breaking, "breaking change")
    if warnings:
        summary += f", {count(warnings, 'warning')}"
    summary += f", {len(changes) - breaking - warnings:,} compatible"
    if ignored:
        summary += f", {ignored:,} ignored"
    say(f"{summary}." if changes or ignored else "No changes.")
    return {"ok": not breaking}
