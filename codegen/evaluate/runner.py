"""Ask what the results do not hold yet, a few turns at a time."""

import asyncio
import contextlib
from collections import Counter
from collections.abc import Callable, Sequence

from .candidates import Candidate, NoAnswer
from .cases import Case
from .results import Results, Turn

MAX_ERRORS_IN_A_ROW = 10
GRACE_SECONDS = 10  # for turns under way at an interrupt, which are paid for anyway


class Run:
    def __init__(
        self,
        candidates: Sequence[Candidate],
        cases: Sequence[Case],
        results: Results,
        progress: Callable[[int, int], None],
        warn: Callable[[str], None],
    ) -> None:
        self.stopped: dict[str, str] = {}  # the reason, by the candidate's name
        self._candidates = candidates
        self._results = results
        self._progress = progress
        self._warn = warn
        self._errors_in_a_row: Counter[str] = Counter()
        unasked: list[tuple[Candidate, Case]] = []
        failed: list[tuple[Candidate, Case]] = []
        for case in cases:
            for candidate in candidates:
                saved = results.turns.get(case.keys[candidate.name])
                if saved is None or saved.error:
                    (failed if saved else unasked).append((candidate, case))
        # Earlier failures go last, or a few that always fail would block the rest.
        self._queue = iter(unasked + failed)
        self._total = len(cases) * len(candidates)
        self.reused = self._done = self._total - len(unasked) - len(failed)

    def finish(self, concurrency: int) -> None:
        """Returns early on Ctrl-C, with all that arrived saved."""
        with contextlib.suppress(KeyboardInterrupt):
            asyncio.run(self._supervise(min(concurrency, self._total)))

    async def _supervise(self, concurrency: int) -> None:
        async with contextlib.AsyncExitStack() as stack:
            for candidate in self._candidates:
                await stack.enter_async_context(candidate.client)
            self._progress(self._done, self._total)
            workers = [asyncio.create_task(self._work()) for _ in range(concurrency)]
            try:
                await asyncio.wait(workers, return_when=asyncio.FIRST_EXCEPTION)
            except asyncio.CancelledError:  # how asyncio passes on a first Ctrl-C
                self._queue = iter(())
                self._warn(
                    f"Interrupted. Waiting up to {GRACE_SECONDS} s for the turns under "
                    "way; Ctrl-C again drops them."
                )
                await asyncio.wait(workers, timeout=GRACE_SECONDS)
            finally:
                for worker in workers:
                    worker.cancel()
                ends = await asyncio.gather(*workers, return_exceptions=True)
        for end in ends:
            if isinstance(end, Exception):
                raise end

    async def _work(self) -> None:
        while job := next(self._queue, None):
            candidate, case = job
            if candidate.name not in self.stopped:
                await self._ask(candidate, case)
            self._done += 1
            self._progress(self._done, self._total)

    async def _ask(self, candidate: Candidate, case: Case) -> None:
        key = case.keys[candidate.name]
        # A bad first answer stays the first, even if its retry never got through.
        earlier = self._results.turns.get(key)
        answers = list(earlier.answers) if earlier else []

        def save(error: str | None) -> None:
            has_retry = len(answers) > 1
            error = None if has_retry else error
            self._results.add(Turn(key, candidate.name, case.line, answers[:2], error))

        try:
            await candidate.ask(case.messages, case.tools, answers)
        except NoAnswer as failure:
            save(str(failure))
            self._note(candidate.name, failure)
        except asyncio.CancelledError:
            if answers:
                save("interrupted before the retry was answered")
            raise
        else:
            save(None)
            self._errors_in_a_row[candidate.name] = 0

    def _note(self, name: str, failure: NoAnswer) -> None:
        self._errors_in_a_row[name] += 1
        is_down = self._errors_in_a_row[name] >= MAX_ERRORS_IN_A_ROW
        if name not in self.stopped and (failure.is_fatal or is_down):
            streak = f"{MAX_ERRORS_IN_A_ROW} errors in a row, the last: " * is_down
            self.stopped[name] = f"{streak}{failure}"
            self._warn(f"Stopped asking {name}: {self.stopped[name]}")
