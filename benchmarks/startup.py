"""From a fresh interpreter to the first request, in a package of 117 tools."""

import os
import subprocess
import sys
from collections.abc import Iterator

from .inputs import SCRATCH, corpus, package, tools_in
from .measure import Row

BUILD = """
from github.providers import openai_responses
from github.tools import TOOLS
openai_responses.build_request("m", [{{"role": "user", "content": "Hi"}}], {})
"""
CONNECT = "from github import connect; connect('openai:m', base_url='http://127.0.0.1', api_key='none')"
PROGRAMS = {
    "Import and first request, 5 tools": (BUILD.format("TOOLS[:5]"), 20),
    "Import and first request, TOOLS": (BUILD.format("TOOLS"), 8),
    "Import and first request, all 117 classes": (BUILD.format("list(TOOLS)"), 8),
    "Import and connect()": (CONNECT, None),
}


def run() -> Iterator[Row]:
    package("github", tools_in(corpus("tools/github.json")))
    programs = ["import openai", *(program for program, _ in PROGRAMS.values())]
    rounds = [[_seconds(program) for program in programs] for _ in range(9)]
    theirs, *ours = map(min, zip(*rounds, strict=True))
    for (work, (_, target)), seconds in zip(PROGRAMS.items(), ours, strict=True):
        yield Row(work, "import openai", seconds, theirs, target)


def _seconds(program: str) -> float:
    """With bytecode cached, after the first round."""
    timed = f"import time\nstarted = time.perf_counter()\n{program}\nprint(time.perf_counter() - started)"
    environment = {**os.environ, "PYTHONDONTWRITEBYTECODE": ""}
    return float(
        subprocess.check_output(
            [sys.executable, "-c", timed], cwd=SCRATCH, env=environment
        )
    )
