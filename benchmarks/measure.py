"""Timing, and the rows of the table."""

import gc
import time
from collections.abc import Callable, Mapping
from typing import NamedTuple

Work = Callable[[], object]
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
