"""Run a command for one project, or for each member of a workspace."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import click

from ..diagnostics import Failure, Place
from ..settings import PROJECT_FILE, Settings
from .options import members_from, settings_from
from .terminal import (
    as_failure,
    count,
    error_report,
    exit_status,
    report_errors,
    say,
    say_json,
)

# What `--format json` prints. An action prints the other formats itself.
Report: TypeAlias = dict[str, Any]
Action: TypeAlias = Callable[[Settings], Report]

# These describe one package, so they cannot be meant for every member.
_FOR_ONE_PACKAGE = ("specs", "out", "runtime", "include", "exclude")


class Member(NamedTuple):
    folder: Path
    settings: Settings | str  # or why there are none


Projects: TypeAlias = Settings | list[Member]


def choose_projects(options: dict[str, Any], *, needs_specs: bool = True) -> Projects:
    """One project's settings, or a workspace's members in the order to build them."""
    is_for_one = any(options.get(name) for name in _FOR_ONE_PACKAGE)
    folders = [] if is_for_one else members_from(options["project"])
    if not folders:
        return settings_from(needs_specs=needs_specs, **options)
    owners: dict[Path, Path] = {}
    members = []
    for folder in folders:
        try:
            settings = settings_from(**{**options, "project": folder})
        except click.UsageError as error:
            members.append(Member(folder, error.message))
            continue
        owner = owners.setdefault(settings.out.resolve(), folder)
        clash = (
            f"Its package, {settings.out}, is also that of {owner}. Set another out."
        )
        settings = replace(settings, workspace=tuple(folders))
        members.append(Member(folder, settings if owner == folder else clash))
    # A package with a runtime uses no other, so it is enough that those come first.
    return sorted(members, key=_uses_a_runtime)


def _uses_a_runtime(member: Member) -> bool:
    return isinstance(member.settings, Settings) and bool(member.settings.runtime)


def run_projects(projects: Projects, action: Action, style: str) -> int:
    """Returns the exit status, which for a workspace is the worst of its members'."""
    if isinstance(projects, Settings):
        status, report = _attempt(action, projects, style)
    else:
        status, report = _run_members(projects, action, style)
    if style == "json":
        say_json(report)
    return status


def _run_members(
    members: Sequence[Member], action: Action, style: str
) -> tuple[int, Report]:
    worst, reports = 0, []
    for member in members:
        name = member.folder.as_posix()
        if style != "json":
            say(f"== {name}")
        status, report = _attempt_member(action, member, style)
        worst = max(worst, status)
        reports.append({"project": name, **report})
    if style != "json":
        failed = ", ".join(each["project"] for each in reports if not each["ok"])
        say(f"{count(len(members), 'project')}; failed: {failed or 'none'}.")
    together = {
        key: [
            {**finding, "project": each["project"]}
            for each in reports
            for finding in each.get(key, ())
        ]
        for key in ("findings", "warnings")
    }
    return worst, {"ok": not worst, **together, "projects": reports}


def _attempt_member(action: Action, member: Member, style: str) -> tuple[int, Report]:
    if isinstance(member.settings, str):
        message = member.settings
    else:
        try:
            return _attempt(action, member.settings, style)
        except click.UsageError as error:
            message = error.message
    place = Place((member.folder / PROJECT_FILE).as_posix())
    message = message.removeprefix(str(Path(place.file))).lstrip(": ")
    return _failed(Failure.of(place, "bad-project", message), style)


def _attempt(action: Action, settings: Settings, style: str) -> tuple[int, Report]:
    try:
        with as_failure():
            report = action(settings)
    except Failure as failure:
        return _failed(failure, style)
    return 0 if report["ok"] else 1, report


def _failed(failure: Failure, style: str) -> tuple[int, Report]:
    if style != "json":
        report_errors(failure.diagnostics, style)
    return exit_status(failure), error_report(failure.diagnostics)
