"""CPU time from a fresh interpreter to the first reply, in a package of 117 tools."""

import functools
import os
import subprocess
import sys
from collections.abc import Iterator

from .inputs import SCRATCH, corpus, package, tools_in
from .measure import Row
from .replies import reply_with_call
from .server import always, serving

_COMMENT = {"owner": "octo", "repo": "shop", "issue_number": 1, "body": "Done."}
OURS = """
from github import connect
from github.tools import TOOLS
llm = connect("openai:m", base_url=url, api_key="none")
llm.send([{"role": "user", "content": "Hi"}], TOOLS).tool_calls[0].args
"""
THEIRS = """
from openai import OpenAI
OpenAI(base_url=url, api_key="none").responses.create(model="m", input="Hi").output[0]
"""
BARE = "import httpx2; httpx2.post(url, content=b'{}').json()"
BUILD = """
from github.providers import openai_responses
from github.tools import TOOLS
openai_responses.build_request("m", [{"role": "user", "content": "Hi"}], TOOLS)
"""


def run() -> Iterator[Row]:
    package("github", tools_in(corpus("tools/github.json")))
    reply = reply_with_call("openai_responses", "add_issue_comment", _COMMENT)
    programs = OURS, THEIRS, BARE, BUILD, "import openai"
    with serving(functools.partial(always, reply)) as url:
        rounds = [[_seconds(each, url) for each in programs] for _ in range(6)]
    ours, theirs, bare, build, their_import = map(min, zip(*rounds, strict=True))
    work = "Import, connect and a first request"
    yield Row(work, "OpenAI's SDK", ours, theirs, 5)
    yield Row(work, "bare httpx2 post", ours, bare)
    yield Row("Import and build a request", "import openai", build, their_import, 8)


def _seconds(program: str, url: str) -> float:
    """With bytecode cached, after the first round."""
    lines = (
        f"import time; url = {url!r}; started = time.process_time()",
        program,
        "print(time.process_time() - started)",
    )
    environment = {**os.environ, "PYTHONDONTWRITEBYTECODE": ""}
    command = [sys.executable, "-c", "\n".join(lines)]
    return float(subprocess.check_output(command, cwd=SCRATCH, env=environment))
