"""Worker processes of the example service, and a browser's view of them."""

import contextlib
import json
import os
import socket
import subprocess
import sys

import httpx2
import pytest

from ..support import ROOT

EXAMPLE = "examples.chat_service.app:app"


class Worker:
    """It keeps its port when it is restarted, and requests wait there meanwhile."""

    def __init__(self, app, folder, **settings):
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._command = [sys.executable, "-m", "uvicorn", app, "--log-level", "warning"]
        self._command += ["--fd", str(self._listener.fileno())]
        database = str(folder / "chats.db")
        if settings.get("CHAT_MODEL"):
            pytest.importorskip("aiohttp")
        settings = {"CHAT_DATABASE": database, "CHAT_MODEL": "", **settings}
        self._environment = {**os.environ, **settings}
        self.http = httpx2.Client(
            base_url=f"http://127.0.0.1:{self._listener.getsockname()[1]}",
            headers={"connection": "close"},
            timeout=120,
            trust_env=False,
        )
        self.start()

    def start(self):
        self._process = subprocess.Popen(
            self._command,
            cwd=ROOT,
            env=self._environment,
            pass_fds=[self._listener.fileno()],
        )

    def kill(self):
        self._process.kill()
        self._process.wait()

    def close(self):
        self.kill()
        self.http.close()
        self._listener.close()

    def new_chat(self):
        return f"/chats/{self.http.post('/chats').raise_for_status().text}"

    @contextlib.contextmanager
    def stream(self, chat, **post):
        """The events as they come. Leaving the block drops the connection."""
        with self.http.stream("POST", chat, json=post) as response:
            yield _events(response.raise_for_status())

    def post(self, chat, **post):
        with self.stream(chat, **post) as events:
            return list(events)


def _events(response):
    for line in response.iter_lines():
        field, _, value = line.partition(": ")
        if field == "event":
            name = value
        elif field == "data":
            yield name, json.loads(value)


def names(events):
    return [name for name, _ in events]


def text_of(events):
    return "".join(data for name, data in events if name == "text")
