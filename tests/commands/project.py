"""A user's folder, and the command run in it."""

import json
import os
import subprocess
import sys
from pathlib import Path

from click.testing import CliRunner

from codegen.cli import main

from ..support import ROOT, tool

COMMAND = [sys.executable, "-m", "codegen"]


def closed(required=(), **properties):
    return {
        "type": "object",
        "properties": properties,
        "required": list(required),
        "additionalProperties": False,
    }


def environment(**variables):
    return {**os.environ, "PYTHONPATH": str(ROOT), **variables}


def contents(folder):
    files = (path for path in Path(folder).rglob("*") if path.is_file())
    return {p.relative_to(folder).as_posix(): p.read_bytes() for p in files}


def stamps(folder):
    """Changes whenever anything in the folder is written, even with the same bytes."""
    found = {path: path.stat() for path in Path(folder).rglob("*")}
    return {path: (each.st_ino, each.st_mtime_ns) for path, each in found.items()}


class Project:
    def __init__(self, folder):
        self.folder = folder

    def __truediv__(self, name):
        return self.folder / name

    def write(self, name, content):
        """In one step, as editors do."""
        path, draft = self / name, self.folder.parent / "draft"
        path.parent.mkdir(parents=True, exist_ok=True)
        text = content if isinstance(content, str) else json.dumps(content, indent=2)
        draft.write_bytes(text.encode())
        return draft.replace(path)

    def spec(self, name, /, **properties):
        return self.write(f"specs/{name}.json", tool(name, closed(**properties)))

    def run(self, *words, status=0):
        result = CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result.output

    def findings(self, *words, status=1):
        report = json.loads(self.run(*words, "--format", "json", status=status))
        assert report["ok"] == (status == 0)
        return report["findings"]

    def rules(self, *words, status=1):
        return {finding["rule"] for finding in self.findings(*words, status=status)}

    def git(self, *words):
        user = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
        env = environment(GIT_CONFIG_GLOBAL=os.devnull)
        subprocess.run(["git", *user, *words], cwd=self.folder, env=env, check=True)

    def commit(self):
        self.git("init", "-q", "-b", "main")
        self.git("add", ".")
        self.git("commit", "-q", "-m", "Change")
