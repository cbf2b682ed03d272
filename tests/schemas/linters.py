"""The tools that users run on their own code. Each returns its complaints."""

import difflib
import shutil
import subprocess
import sys
from pathlib import Path

import black

from ..support import ROOT


def _folders(packages):
    return sorted({Path(package.__file__).absolute().parent for package in packages})


def _run(module, *arguments, folder):
    command = [sys.executable, "-m", module, *map(str, arguments)]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    return f"{module} failed:\n{done.stdout}{done.stderr}" if done.returncode else ""


def with_mypy(packages, scratch):
    """To save time, the `tools` of all packages stand on one runtime."""
    first, *others = _folders(packages)
    shutil.copytree(first, scratch / "joined")
    for folder in others:
        shutil.copytree(
            folder / "runtime", scratch / "joined/runtime", dirs_exist_ok=True
        )
        shutil.copytree(folder / "tools", scratch / "joined" / folder.name)
    cache = scratch.parent / "mypy-cache"
    return _run("mypy", "--strict", "--cache-dir", cache, "joined", folder=scratch)


def with_pyright(packages, scratch):
    parts = [folder / "tools" for folder in _folders(packages)]
    return _run("pyright", "--pythonpath", sys.executable, *parts, folder=scratch)


def with_ruff(packages, scratch, rules=("--config", ROOT / "pyproject.toml")):
    parts = [f / part for f in _folders(packages) for part in ("tools", "declarations")]
    settings = ["--no-cache", *rules, "--output-format=concise"]
    return _run("ruff", "check", *settings, *parts, folder=scratch)


def with_ruffs_defaults(packages, scratch):
    return with_ruff(packages, scratch, ["--isolated"])


def with_black(packages, scratch):
    mode = black.Mode({black.TargetVersion.PY311})
    changes = []
    for folder in _folders(packages):
        for path in (*folder.glob("tools/*.py"), folder / "declarations/anthropic.py"):
            text = path.read_text("utf-8")
            versions = text, black.format_str(text, mode=mode)
            lines = (version.splitlines(keepends=True) for version in versions)
            changes += difflib.unified_diff(*lines, str(path), n=1)
    return "".join(changes)


LINTERS = [with_mypy, with_ruff, with_ruffs_defaults, with_black]
