"""Follows the tutorial as a reader does: writes its files, and types its commands."""

import os
import re
import shlex
import socket
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import httpx2

from .support import ROOT

# A block, and the `text` block straight after it that shows its output.
STEP = re.compile(
    r'^```(\w+)(?: title="(.+?)")?\n(.*?)^```\n(?:\n```text\n(.*?)^```\n)?', re.M | re.S
)


def start_service(command, folder, environment, stack):
    """Starts uvicorn on a socket that is already listening, and returns its port."""
    listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
    words = shlex.split(command.replace("--port 8000 &", f"--fd {listener.fileno()}"))
    service = subprocess.Popen(
        words, cwd=folder, env=environment, pass_fds=[listener.fileno()]
    )
    stack.callback(service.wait)
    stack.callback(service.terminate)
    return listener.getsockname()[1]


def test_the_tutorial_works_as_it_is_written(tmp_path):
    steps = STEP.findall((ROOT / "docs" / "tutorial.md").read_text("utf-8"))
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    environment = {**os.environ, "PATH": path, "MODEL": "", "NO_PROXY": "*"}
    port, key, outputs = None, "THE_KEY", 0
    with ExitStack() as stack:
        for language, title, text, shown in steps[1:]:  # the first one installs
            if title:
                (tmp_path / title).write_text(text, "utf-8")
            if language != "sh":
                continue
            printed = ""
            for command in text.replace("THE_KEY", key).splitlines():
                if command.startswith("uvicorn"):
                    port = start_service(command, tmp_path, environment, stack)
                    continue
                done = subprocess.run(
                    shlex.split(command.replace("localhost:8000", f"127.0.0.1:{port}")),
                    cwd=tmp_path,
                    env=environment,
                    capture_output=True,
                    text=True,
                )
                assert done.returncode == 0, done.stdout + done.stderr
                printed += done.stdout
            if found := re.search(r'"key": "(.+?)"', printed):
                key = found[1]
            if shown:
                assert printed.strip() == shown.replace("THE_KEY", key).strip()
                outputs += 1
        assert outputs == 4
        with httpx2.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False) as web:
            assert web.get("/chats/new/ticket").status_code == 404
            assert "event: refused" in web.post("/chats/1", json={}).text
            # The script has no turn left, so the model fails.
            assert "event: failed" in web.post("/chats/1", json={"text": "Hi"}).text
