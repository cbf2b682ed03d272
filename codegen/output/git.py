"""Run git."""

import os
import subprocess
from pathlib import Path


class GitError(Exception):
    pass


def repository_root(folder: Path) -> Path:
    """The root of the repository that holds this folder. Run git's commands from there."""
    # A hook gets these variables from git, and they are only right where it starts.
    is_in_hook = not os.environ.keys().isdisjoint({"GIT_DIR", "GIT_INDEX_FILE"})
    start = "." if is_in_hook else str(folder)
    return Path(run_git("-C", start, "rev-parse", "--show-toplevel").removesuffix("\n"))


def run_git(*words: str, env: dict[str, str] | None = None, feed: str = "") -> str:
    try:
        done = subprocess.run(
            ["git", *words],
            input=os.fsencode(feed),
            capture_output=True,
            env={**os.environ, **(env or {})},
        )
    except OSError as error:
        raise GitError(f"git cannot be run: {error.strerror}") from None
    if done.returncode:
        reason = os.fsdecode(done.stderr).strip().partition("\n")[0]
        raise GitError(f"git: {reason.removeprefix('fatal: ')}")
    return os.fsdecode(done.stdout)
