"""The wall time of `codegen build`, as a whole command."""

import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from .inputs import SCRATCH, corpus, many_tools, tools_in, write_tools
from .measure import Row

PEER = "datamodel-code-generator"
OUT, CACHE = SCRATCH / "built", SCRATCH / "cache"
ONE_PROVIDER = "--provider", "openai_responses"


def run() -> Iterator[Row]:
    theirs = 0.0
    for tools, target in (tools_in(corpus("tools/github.json")), 1), (
        many_tools(1000),
        2,
    ):
        specs = write_tools("specs", tools)
        work = f"Cold build, {len(tools):,} tools, one provider"
        ours = min(_cold(specs, *ONE_PROVIDER)[0] for _ in range(3))
        theirs = min(_peer(specs) for _ in range(2))
        yield Row(work, PEER, ours, theirs, target)
        yield Row(
            work,
            f"{PEER}, no black",
            ours,
            min(_peer(specs, "--formatters", "builtin") for _ in range(2)),
        )
    seconds, memory = _cold(specs)
    yield Row(
        f"Cold build, 1,000 tools, all providers ({memory} MB)", PEER, seconds, theirs
    )
    edits = []
    for number in range(3):
        write_tools(
            "specs", [{**tools[0], "description": f"Edit {number}"}, *tools[1:]]
        )
        edits.append(_build(specs)[0])
    yield Row("Rebuild after one edit, all providers", PEER, min(edits), theirs, 10)
    yield Row(
        "--check, unchanged, all providers",
        PEER,
        min(_build(specs, "--check")[0] for _ in range(3)),
        theirs,
        10,
    )
    large, memory = _cold(write_tools("specs", many_tools(10_000)))
    yield Row(
        f"Cold build, 10,000 tools, all providers ({memory} MB)",
        "10 x 1,000 tools",
        large,
        10 * seconds,
    )


def _cold(specs: Path, *options: str) -> tuple[float, int]:
    for folder in (OUT, CACHE):
        shutil.rmtree(folder, ignore_errors=True)
    return _build(specs, *options)


def _build(specs: Path, *options: str) -> tuple[float, int]:
    return _command("codegen", "build", str(specs), "--out", str(OUT), *options)


def _peer(specs: Path, *options: str) -> float:
    files = "--input", str(specs), "--output", str(SCRATCH / "models.py")
    return _command(
        "datamodel_code_generator", "--input-file-type", "mcp-tools", *files, *options
    )[0]


# A small process starts each command, since a child's peak counts from its parent's.
_LAUNCHER = """
import resource, subprocess, sys, time
started = time.perf_counter()
subprocess.run([sys.executable, "-m", *sys.argv[1:]], check=True, capture_output=True)
print(time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss // 1024)
"""


def _command(*arguments: str) -> tuple[float, int]:
    """Seconds, and the peak memory of its largest process in MB."""
    environment = {
        **os.environ,
        "XDG_CACHE_HOME": str(CACHE),
        "PYTHONDONTWRITEBYTECODE": "",
    }
    command = [sys.executable, "-c", _LAUNCHER, *arguments]
    seconds, memory = subprocess.check_output(
        command, cwd=SCRATCH, env=environment
    ).split()
    return float(seconds), int(memory)
