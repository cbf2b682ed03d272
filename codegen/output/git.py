"""Run git, always from the working directory.

In a hook, git's variables such as GIT_DIR and GIT_INDEX_FILE are only right from there.
"""

import os
import subprocess
from pathlib import Path


class GitError(Exception):
    pass


def repository_root() -> Path:
    return Path(run_git("rev-parse", "--show-toplevel").removesuffix("\n"))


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
