"""What the last release documented and wrote still works with today's generator."""

import shutil
import subprocess
import sys

import pytest

from .commands.project import COMMAND, contents, environment
from .support import ROOT, build_package
from .test_docs import EXAMPLE, run_examples
from .wire import test_documents, test_own_provider
from .wire.desk import SPECS, Desk

RELEASE = "87b9499"


def run(*command, folder):
    done = subprocess.run(command, cwd=folder, env=environment(), capture_output=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def upgraded(tmp_path_factory):
    """The release's files, with today's build made over its `generated/`."""
    folder = tmp_path_factory.mktemp("release")
    parts = ["README.md", "docs", "examples", "specs", "generated"]
    archive = ["git", "archive", "-o", folder / "all.tar", RELEASE, *parts]
    if not shutil.which("git") or subprocess.run(archive, cwd=ROOT).returncode:
        pytest.skip("the last release is not in this clone's history")
    run("tar", "xf", "all.tar", folder=folder)
    run(sys.executable, "-m", "compileall", "-q", "generated", folder=folder)
    run(*COMMAND, "build", "specs", folder=folder)
    run(*COMMAND, "build", "specs", "--out", "fresh/generated", folder=folder)
    return folder


def test_a_build_over_its_package_leaves_nothing_stale(upgraded):
    files, fresh = contents(upgraded / "generated"), upgraded / "fresh/generated"
    sources = {path: text for path, text in files.items() if "__pycache__" not in path}
    assert sources == contents(fresh)
    for cached in (upgraded / "generated").rglob("*.pyc"):
        assert (cached.parent.parent / f"{cached.name.split('.')[0]}.py").exists()


def test_its_examples_run_unchanged(upgraded):
    pages = [upgraded / "README.md", *upgraded.glob("docs/*.md")]
    pages = [page for page in pages if EXAMPLE.search(page.read_text("utf-8"))]
    assert len(pages) >= 5
    for page in pages:
        run_examples(page, upgraded)
    said = run(sys.executable, "examples/support_agent.py", folder=upgraded)
    assert b"I have refunded 19.99" in said


def test_its_example_provider_works_unchanged(upgraded, tmp_path):
    templates = upgraded / "examples/cohere"
    package = build_package(tmp_path, SPECS, providers=("cohere",), templates=templates)
    desk = Desk(package, "cohere")
    test_own_provider.test_cohere_holds_a_conversation(desk)
    with pytest.raises(package.RequestError, match="cohere cannot take seed or stop"):
        desk.request(seed=1, stop="END")
    test_documents.check_knows_no_documents(desk)
