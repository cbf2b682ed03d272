"""Timing, and the rows of the table."""

import asyncio
import gc
import time
from collections.abc import Awaitable, Callable, Mapping
from typing import NamedTuple

Work = Callable[[], object]
AsyncWork = Callable[[], Awaitable[object]]
_ROUND_SECONDS = 0.05


class Row(NamedTuple):
    work: str
    peer: str
    ours: float  # seconds
    theirs: float
    target: float | None = None  # the least ratio that is wanted

    @property
    def ratio(self) -> float:
        return self.theirs / self.ours

    def __str__(self) -> str:
        verdict = ""
        if self.target:
            verdict = (
                f"{self.target:.3g}x {'met' if self.ratio >= self.target else 'MISSED'}"
            )
        cells = self.work, self.peer, duration(self.ours), duration(self.theirs)
        return f"| {' | '.join(cells)} | {self.ratio:.2f}x | {verdict} |"


HEADING = (
    "| Work | Against | Ours | Theirs | Faster by | Target |\n|---|---|--:|--:|--:|---|"
)


def duration(seconds: float) -> str:
    unit, scale = next(
        (u, s)
        for u, s in (("s", 1), ("ms", 1e-3), ("µs", 1e-6))
        if seconds >= s or u == "µs"
    )
    return f"{seconds / scale:.3g} {unit}"


def race(
    works: Mapping[str, Work],
    rounds: int = 15,
    clock: Callable[[], float] = time.process_time,
) -> dict[str, float]:
    """Seconds a call, from each one's best round. They take turns, so share the noise."""

    def timed(work: Work, repeats: int) -> float:
        started = clock()
        for _ in range(repeats):
            work()
        return (clock() - started) / repeats

    gc.collect()
    repeats = {}
    for name, work in works.items():
        work()  # imports, connections and caches
        repeats[name] = max(1, int(_ROUND_SECONDS / max(timed(work, 1), 1e-6)))
    times = [
        {name: timed(work, repeats[name]) for name, work in works.items()}
        for _ in range(rounds)
    ]
    return {name: min(each[name] for each in times) for name in works}


async def race_at_once(
    works: Mapping[str, AsyncWork], count: int, rounds: int
) -> dict[str, float]:
    """CPU seconds a call, with `count` calls at once, from each one's best round."""

    async def timed(work: AsyncWork) -> float:
        # Otherwise one contender would pay for looking through the others' objects.
        gc.freeze()
        started = time.process_time()
        await asyncio.gather(*(work() for _ in range(count)))
        await _until_idle()
        return (time.process_time() - started) / count

    for work in works.values():
        await timed(work)  # imports, connections and caches
    times = [
        {name: await timed(work) for name, work in works.items()} for _ in range(rounds)
    ]
    gc.unfreeze()
    return {name: min(each[name] for each in times) for name in works}


async def _until_idle() -> None:
    """Work that a contender leaves to the background must not count for the next."""
    busy = 1.0
    while busy > 0.001:
        started = time.process_time()
        await asyncio.sleep(0.02)
        busy = time.process_time() - started


def repeated(work: Work, count: int) -> Work:
    return lambda: [work() for _ in range(count)]


def rows(
    work: str, times: Mapping[str, float], targets: Mapping[str, float]
) -> list[Row]:
    """One row for each peer in `times`, beside its entry "ours"."""
    peers = (name for name in times if name != "ours")
    return [
        Row(work, peer, times["ours"], times[peer], targets.get(peer)) for peer in peers
    ]
