"""Run a build's jobs, on all cores when there are enough of them."""

import contextlib
import dataclasses
import gc
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor

from .diagnostics import Failure, TooComplex
from .jobs import Context, Job, Product

# Schemas nest to a stated limit, and each level takes a few frames.
_RECURSION_LIMIT = 10_000
_JOBS_PER_WORKER = 40  # below this, starting a process costs more than it saves
_MAX_WORKERS = 8
_OBJECTS_PER_COLLECTION = 100_000
_context: Context


def allow_deep_schemas() -> None:
    sys.setrecursionlimit(max(sys.getrecursionlimit(), _RECURSION_LIMIT))


@contextlib.contextmanager
def rare_collections() -> Iterator[None]:
    """A build makes many objects and few cycles, so most collections would find nothing."""
    usual = gc.get_threshold()
    gc.set_threshold(_OBJECTS_PER_COLLECTION)
    try:
        yield
    finally:
        gc.set_threshold(*usual)


def run_jobs(
    jobs: Sequence[Job], context: Context
) -> Iterator[Product | Failure | TooComplex]:
    """What each job made, or why it failed, in order."""
    count = min(os.cpu_count() or 1, _MAX_WORKERS, len(jobs) // _JOBS_PER_WORKER)
    if count < 2 or context.is_in_memory:
        yield from (_attempt(job, context) for job in jobs)
        return
    can_fork = sys.platform == "linux" and threading.active_count() == 1
    start = multiprocessing.get_context("fork" if can_fork else "spawn")
    fresh = dataclasses.replace(context)  # without its renderer, which cannot be sent
    pool = ProcessPoolExecutor(count, start, initializer=_begin, initargs=(fresh,))
    try:
        yield from pool.map(_work, jobs, chunksize=8)
    finally:
        pool.shutdown(cancel_futures=True)


def _begin(context: Context) -> None:
    global _context
    _context = context
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent ends the build
    allow_deep_schemas()
    gc.set_threshold(_OBJECTS_PER_COLLECTION)
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    """A parent that is killed cannot stop its workers, which would wait for ever."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _work(job: Job) -> Product | Failure | TooComplex:
    return _attempt(job, _context)


def _attempt(job: Job, context: Context) -> Product | Failure | TooComplex:
    try:
        return job.run(context)
    except (Failure, TooComplex) as fault:
        return fault
