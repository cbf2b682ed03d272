"""Stop a run at every point and take it up again: no side effect happens twice."""

import asyncio
import contextlib
import gc
import itertools
import shutil
import signal
import subprocess
import sys
import threading

import pytest

import generated

from ..support import ROOT
from .disturbed import Conversation, at_step

# The low three bits of a seed choose async, streamed and concurrent.
SEEDS = range(16)


def every_point(package, folder, seed, disturb, least=10):
    """`disturb(conversation, point)` says whether the run got as far as that point."""
    unknown = 0
    for point in itertools.count():
        (folder / str(point)).mkdir()
        conversation = Conversation(package, folder / str(point), seed)
        was_reached = disturb(conversation, point)
        conversation.step = lambda: None
        assert conversation.finish() == "Done"
        unknown += conversation.check()
        if not was_reached:
            assert point >= least
            return unknown


@pytest.mark.parametrize("seed", SEEDS)
def test_a_crash(shop, tmp_path, seed):
    def crash(conversation, point):
        """The dying run works on a copy, whose files are taken as they are at the crash."""
        dying = Conversation(shop, conversation.folder / "dying", seed)
        dying.folder.mkdir()
        log, lock, is_dead = dying.log, threading.Lock(), threading.Event()

        def locked_log(*arguments):
            with lock:
                return log(*arguments)

        def die():
            with lock:
                shutil.copytree(dying.folder, conversation.folder, dirs_exist_ok=True)
            is_dead.set()

        dying.log, dying.step = locked_log, at_step(point, die)
        dying.finish()
        return is_dead.is_set()

    assert every_point(shop, tmp_path, seed, crash) > 0


@pytest.mark.parametrize("seed", SEEDS)
def test_an_interrupt_in_the_callers_code(shop, tmp_path, seed):
    def interrupt(conversation, point):
        def stop():
            reached.append(point)
            raise KeyboardInterrupt

        reached, conversation.step = [], at_step(point, stop)
        with contextlib.suppress(KeyboardInterrupt):
            conversation.finish()
        return reached

    assert every_point(shop, tmp_path, seed, interrupt) > 0


@pytest.mark.parametrize("seed", [seed for seed in SEEDS if seed & 1])
def test_a_cancel_leaves_nothing_unknown(shop, tmp_path, seed):
    def cancel(conversation, point):
        def stop():
            reached.append(point)
            task = conversation.task
            task.get_loop().call_soon_threadsafe(task.cancel)

        reached, conversation.step = [], at_step(point, stop)
        with contextlib.suppress(asyncio.CancelledError):
            conversation.finish()
        return reached

    assert every_point(shop, tmp_path, seed, cancel) == 0


@pytest.mark.filterwarnings("ignore::RuntimeWarning")  # a coroutine is never awaited
@pytest.mark.parametrize("seed", [0, 2, 4, 6])
def test_an_interrupt_at_any_line_of_the_loop(shop, tmp_path, seed):
    files = ("client/loop.py", "client/running.py", "client/jobs.py")
    stopped_at = set()

    def interrupt(conversation, point):
        """Runs are stopped at the first and at the second visit to each line."""
        seen = []

        def trace(frame, event, _):
            if not frame.f_code.co_filename.endswith(files):
                return None
            if event == "line":
                place = frame.f_code.co_filename, frame.f_lineno
                seen.append(place)
                visit = place, min(seen.count(place), 2)
                if visit not in stopped_at:
                    stopped_at.add(visit)
                    raise KeyboardInterrupt
            return trace

        earlier = sys.gettrace()
        sys.settrace(trace)
        try:
            conversation.finish()
        except KeyboardInterrupt:
            return True
        finally:
            sys.settrace(earlier)
            gc.collect(0)

    every_point(shop, tmp_path, seed, interrupt)
    assert len(stopped_at) > 200


@pytest.mark.parametrize("seed", range(8))
def test_a_killed_process(tmp_path, seed):
    """Each seed takes every fourth point, since a process is slow to start."""

    def kill(conversation, point):
        step = 4 * point + seed % 4
        command = ["-m", "tests.client.disturbed", conversation.folder, seed, step]
        done = subprocess.run([sys.executable, *map(str, command)], cwd=ROOT)
        assert done.returncode in (0, -signal.SIGKILL)
        return done.returncode

    every_point(generated, tmp_path, seed, kill, least=3)
