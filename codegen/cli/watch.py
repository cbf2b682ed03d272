"""The loop of `codegen build --watch`.

File events only wake it. It builds when an input's stamp has changed, so its own output
never starts a build, and an edit that is made during one is not lost.
"""

import contextlib
import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, TypeAlias

import click

from ..diagnostics import Failure
from ..load import spec_files, survey
from ..resources import TEMPLATES, files_under
from ..settings import PROJECT_FILE, Settings, find_project
from .options import require_extra, settings_from
from .terminal import as_failure, report_errors, say

# With no event, as for a folder that is new or on a network drive.
_LOOK_AGAIN_MS = 1000

_Stamps: TypeAlias = dict[Path, tuple[int, ...] | None]


def keep_running(
    build: Callable[[Settings], object], options: dict[str, Any], style: str
) -> None:
    require_extra("watch", "watchfiles")
    settings = settings_from(**options)
    with contextlib.suppress(KeyboardInterrupt):
        while True:
            seen = _stamps(_inputs(settings))
            referred: set[Path] = set()
            try:
                settings = settings_from(**options)
                _add_new(seen, _inputs(settings))
                referred = survey(settings.specs, settings.exclude).referred
                _add_new(seen, referred)
                with as_failure():
                    build(settings)
            except click.UsageError as error:
                say(error.message, err=True)
            except Failure as failure:
                report_errors(failure.diagnostics, style)
            say("Watching for changes. Ctrl-C stops.", err=True)
            _wait_for_change(seen, settings, referred)


def _inputs(settings: Settings) -> list[Path]:
    found = [find_project() or Path(PROJECT_FILE), *spec_files(settings.specs)]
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


def _wait_for_change(seen: _Stamps, settings: Settings, referred: set[Path]) -> None:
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
            if _stamps([*_inputs(settings), *referred]) != seen:
                return
