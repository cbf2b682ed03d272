"""The time of `codegen build`, as a whole command."""

import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from .inputs import SCRATCH, corpus, many_tools, tools_in, write_tools
from .measure import Row

PEER = "datamodel-code-generator"
OUT, CACHE = SCRATCH / "built", SCRATCH / "cache"
ONE_PROVIDER = "--provider", "openai_responses"


class Cost(NamedTuple):
    wall: float
    cpu: float  # with that of its child processes
    memory: int  # the peak of its largest process, in MB


def run() -> Iterator[Row]:
    specs = write_tools("specs", tools_in(corpus("tools/github.json")))
    ours = min(_cold(specs, *ONE_PROVIDER) for _ in range(3))
    theirs = min(_peer(specs) for _ in range(2))
    yield Row("Cold build, 117 tools, one provider", PEER, ours.wall, theirs.wall, 1)

    tools = many_tools(1000)
    specs = write_tools("specs", tools)
    theirs = min(_peer(specs) for _ in range(2))
    ours = min(_cold(specs, *ONE_PROVIDER) for _ in range(2))
    yield Row("Cold build, 1,000 tools, one provider", PEER, ours.wall, theirs.wall, 2)
    built = min(_cold(specs) for _ in range(3))
    checked = min(_cold_check(specs) for _ in range(3))
    for command, ours in ("build", built), ("--check", checked):
        work = f"Cold {command}, 1,000 tools, all providers ({ours.memory} MB)"
        yield Row(work, PEER, ours.wall, theirs.wall, 6)
        yield Row(work, f"{PEER}, in CPU time", ours.cpu, theirs.cpu)
    fastest = _peer(specs, "--formatters", "builtin")
    work = "Cold build, 1,000 tools, all providers"
    yield Row(work, f"{PEER}, no black", built.wall, fastest.wall)

    _build(specs)  # fills the cache
    edits = []
    for number in range(3):
        edited = {**tools[0], "description": f"Edit {number}"}
        edits.append(_build(write_tools("specs", [edited, *tools[1:]])).wall)
    yield Row(
        "Rebuild after one edit, all providers", PEER, min(edits), theirs.wall, 10
    )
    ours = min(_build(specs, "--check") for _ in range(3))
    yield Row("--check, unchanged, all providers", PEER, ours.wall, theirs.wall, 10)

    ours = _cold(write_tools("specs", many_tools(10_000)))
    work = f"Cold build, 10,000 tools, all providers ({ours.memory} MB)"
    yield Row(work, "10 x 1,000 tools", ours.wall, 10 * built.wall)


def _cold(specs: Path, *options: str) -> Cost:
    for folder in (OUT, CACHE):
        shutil.rmtree(folder, ignore_errors=True)
    return _build(specs, *options)


def _cold_check(specs: Path) -> Cost:
    """As on a fresh CI machine, which has the package but no cache."""
    shutil.rmtree(CACHE, ignore_errors=True)
    return _build(specs, "--check")


def _build(specs: Path, *options: str) -> Cost:
    return _command("codegen", "build", str(specs), "--out", str(OUT), *options)


def _peer(specs: Path, *options: str) -> Cost:
    files = "--input", str(specs), "--output", str(SCRATCH / "models.py")
    return _command(
        "datamodel_code_generator", "--input-file-type", "mcp-tools", *files, *options
    )


# A small process starts each command, since a child's peak counts from its parent's.
_LAUNCHER = """
import resource, subprocess, sys, time
started = time.perf_counter()
subprocess.run([sys.executable, "-m", *sys.argv[1:]], check=True, capture_output=True)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(time.perf_counter() - started, used.ru_utime + used.ru_stime, used.ru_maxrss // 1024)
"""


def _command(*arguments: str) -> Cost:
    environment = {
        **os.environ,
        "XDG_CACHE_HOME": str(CACHE),
        "PYTHONDONTWRITEBYTECODE": "",
    }
    command = [sys.executable, "-c", _LAUNCHER, *arguments]
    wall, cpu, memory = subprocess.check_output(
        command, cwd=SCRATCH, env=environment
    ).split()
    return Cost(float(wall), float(cpu), int(memory))
