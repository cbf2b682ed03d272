"""The loop of `codegen build --watch`.

File events only wake it. It builds when an input's stamp has changed, so its own output
never starts a build, and an edit that is made during one is not lost.
"""

import contextlib
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any, TypeAlias

import click

from ..load import spec_files, survey
from ..resources import TEMPLATES, files_under
from ..settings import PROJECT_FILE, Settings, find_project
from .options import require_extra
from .projects import Action, Projects, choose_projects, run_projects
from .terminal import say

# A folder that is new, or on a network drive, may give no events.
_LOOK_AGAIN_MS = 1000

_Stamps: TypeAlias = dict[Path, tuple[int, ...] | None]


def keep_running(build: Action, options: dict[str, Any], style: str) -> None:
    require_extra("watch", "watchfiles")
    start = options["project"] or Path()
    projects = choose_projects(options)
    with contextlib.suppress(KeyboardInterrupt):
        while True:
            seen = _stamps(_inputs(projects, start))
            referred: set[Path] = set()
            try:
                projects = choose_projects(options)
                _add_new(seen, _inputs(projects, start))
                for each in _all_settings(projects):
                    referred |= survey(each.specs, each.exclude, each.include).referred
                _add_new(seen, referred)
                run_projects(projects, build, style)
            except click.UsageError as error:
                say(error.message, err=True)
            say("Watching for changes. Ctrl-C stops.", err=True)
            _wait_for_change(seen, projects, start, referred)


def _all_settings(projects: Projects) -> list[Settings]:
    if isinstance(projects, Settings):
        return [projects]
    return [each for _, each in projects if isinstance(each, Settings)]


def _inputs(projects: Projects, start: Path) -> list[Path]:
    found = [find_project(start) or start / PROJECT_FILE]
    if not isinstance(projects, Settings):
        found += [member.folder / PROJECT_FILE for member in projects]
    for settings in _all_settings(projects):
        found += spec_files(settings.specs)
        out = settings.out.resolve()
        for folder in filter(None, (TEMPLATES, settings.templates)):
            files = files_under(folder.resolve())
            found += [p for p in files if not p.is_relative_to(out)]
    return found


def _add_new(seen: _Stamps, paths: Iterable[Path]) -> None:
    """An earlier stamp stays, so that an edit since then still counts as a change."""
    seen.update(_stamps(path for path in paths if path not in seen))


def _stamps(paths: Iterable[Path]) -> _Stamps:
    stamps: _Stamps = dict.fromkeys(paths)
    for path in stamps:
        with contextlib.suppress(OSError, ValueError):
            status = path.stat()
            stamps[path] = status.st_ctime_ns, status.st_mtime_ns, status.st_size
    return stamps


def _wait_for_change(
    seen: _Stamps, projects: Projects, start: Path, referred: set[Path]
) -> None:
    import watchfiles

    events = watchfiles.watch(
        *filter(os.path.isdir, {path.parent for path in seen}),
        watch_filter=None,
        recursive=False,
        rust_timeout=_LOOK_AGAIN_MS,
        yield_on_timeout=True,
        ignore_permission_denied=True,
    )
    # A folder that is gone before it can be watched is a change too.
    with contextlib.closing(events), contextlib.suppress(FileNotFoundError):
        for _ in events:
            if _stamps([*_inputs(projects, start), *referred]) != seen:
                return
