import functools
import json
import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner

from codegen.cli import main
from codegen.compiler import compile_package

from ..support import ROOT
from .server import Server

ORDER = {"order_id": "CN123456789", "carrier": "ems"}
BAD_ORDER = {**ORDER, "order_id": "123"}


def counts(figures, *names):
    return [(figures[name]["count"], figures[name]["of"]) for name in names]


class Project:
    """The working directory, with the example specs, and a server to ask."""

    def __init__(self, server):
        self.server = server
        self.model = f"compatible:m,base_url={server.url}"
        self.results = Path("cases.results.jsonl")

    def write(self, *cases):
        """A case is a dict, or a line as it stands."""
        lines = [each if isinstance(each, str) else json.dumps(each) for each in cases]
        Path("cases.jsonl").write_text("\n".join(lines) + "\n", encoding="utf-8")

    def arguments(self, *options, model=None):
        return ["eval", "cases.jsonl", "--model", model or self.model, *options]

    def run(self, *options, model=None):
        arguments = self.arguments(*options, model=model)
        return CliRunner().invoke(main, arguments, catch_exceptions=False)

    def report(self, *options, model=None):
        return json.loads(self.run("--format", "json", *options, model=model).stdout)

    def figures(self, *options, model=None):
        return self.report(*options, model=model)["models"][0]


@pytest.fixture(scope="session")
def compile_once():
    """Most tests compile the same specs, which would take most of their time."""

    @functools.cache
    def cached(settings, _texts):
        return compile_package(settings)

    def compile(settings):
        files = sorted(f for folder in settings.specs for f in folder.rglob("*.*"))
        return cached(settings, tuple(file.read_bytes() for file in files))

    return compile


@pytest.fixture
def project(tmp_path, monkeypatch, compile_once):
    shutil.copytree(ROOT / "specs", tmp_path / "specs")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("codegen.evaluate.package.compile_package", compile_once)
    with Server() as server:
        yield Project(server)
