"""Builds that run side by side, and builds that are killed."""

import contextlib
import errno
import os
import signal
import subprocess
import sys

import pytest

from codegen.output import folder, lock
from codegen.output.manifest import NAME, read_manifest

from .project import contents, environment, stamps

# A build that stops after its first file is in place, until it reads a line.
PAUSED_BUILD = """
import os
from codegen.cli import main

def replace_and_pause(*paths, replace=os.replace):
    replace(*paths)
    os.replace = replace
    print("paused", flush=True)
    input()

os.replace = replace_and_pause
main(["build"])
"""
BUSY_WORKERS = """
import os, sys, threading, time
from codegen.jobs import Context
from codegen.workers import run_jobs

class Endless:
    def run(self, context):
        os.write(1, b"working\\n")
        time.sleep(600)

if __name__ == "__main__":
    os.cpu_count = lambda: 3
    if sys.argv[1] == "spawn":
        threading.Thread(target=threading.Event().wait, daemon=True).start()
    list(run_jobs([Endless()] * 200, Context((), None)))
"""


@contextlib.contextmanager
def started(*words, **variables):
    with subprocess.Popen(
        [sys.executable, *words],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        env=environment(**variables),
        start_new_session=True,
    ) as process:
        try:
            yield process
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


@pytest.fixture
def paused(project, tmp_path):
    """A build that is half done. It shares no cache or temporary folder with the test."""
    unwritable = str(project / "pyproject.toml")
    with started(
        "-c", PAUSED_BUILD, XDG_CACHE_HOME=unwritable, TMPDIR=str(tmp_path)
    ) as process:
        assert process.stdout.readline() == "paused\n"
        yield process


def resume_at_first_wait(monkeypatch, process):
    def resume(seconds):
        monkeypatch.setattr(lock, "sleep", lambda seconds: None)
        process.communicate("\n", timeout=120)

    monkeypatch.setattr(lock, "sleep", resume)


def test_a_check_waits_for_a_running_build(project, paused, monkeypatch):
    resume_at_first_wait(monkeypatch, paused)
    assert "up to date" in project.run("build", "--check")


def test_a_second_build_waits_and_then_compares(project, paused, monkeypatch):
    resume_at_first_wait(monkeypatch, paused)
    (project / "alias").symlink_to("generated")
    project.run("build", "--provider", "gemini", "--out", "alias")
    assert paused.returncode == 0
    project.run("build", "--provider", "gemini", "--out", "fresh")
    assert contents(project / "generated") == contents(project / "fresh")
    recorded = read_manifest(project / "fresh")
    assert contents(project / "fresh").keys() == {*recorded.files, NAME}


def test_the_wait_has_an_end(project, paused, monkeypatch):
    monkeypatch.setattr(lock, "WAIT_SECONDS", 0)
    before = stamps(project / "generated")
    assert project.rules("build") == project.rules("build", "--check") == {"locked"}
    assert stamps(project / "generated") == before


def test_a_killed_build_holds_no_lock_and_the_next_one_mends_it(project, paused):
    paused.kill()
    project.run("build")
    project.run("build", "--out", "fresh")
    assert contents(project / "generated") == contents(project / "fresh")


def test_a_check_looks_again_if_a_first_build_begins_meanwhile(built, monkeypatch):
    whole, compare = (built / "generated").rename(built / "whole"), folder.compare

    def compare_during_a_build(build, out):
        differences = compare(build, out)
        if whole.exists():
            whole.rename(out)
        return differences

    monkeypatch.setattr(folder, "compare", compare_during_a_build)
    built.run("build", "--check")


def test_a_folder_that_cannot_be_opened_is_locked_too(built, tmp_path, monkeypatch):
    def open_as_on_windows(path, *others, open=os.open):
        if os.path.isdir(path):
            raise OSError(errno.EACCES, "Permission denied")
        return open(path, *others)

    monkeypatch.setattr(os, "open", open_as_on_windows)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    monkeypatch.setattr(lock, "WAIT_SECONDS", 0)
    with lock.locked(built / "generated"):
        assert built.rules("build", "--check") == {"locked"}
    built.run("build", "--check")


@pytest.mark.parametrize("start", ["fork", "spawn"])
@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_workers_end_with_the_build(empty, start, number):
    with started(empty.write("busy.py", BUSY_WORKERS), start) as process:
        assert [process.stdout.readline() for _ in range(3)] == ["working\n"] * 3
        process.send_signal(number)
        # The output ends only when every process that holds it has ended.
        process.communicate(timeout=30)
        assert process.returncode == -number
