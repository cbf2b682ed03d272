"""The whole of an evaluation, from what the user asked for to its report."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path

from ..settings import Settings
from .candidates import Candidate, Choice
from .cases import CaseReader
from .grading import Grade, grade
from .package import compiled
from .report import Json, findings, model_report
from .results import Results
from .runner import Run


@dataclass(frozen=True)
class Evaluation:
    settings: Settings
    cases: Path
    models: Sequence[Choice]
    results: Path
    system: str | None
    max_tokens: int | None
    concurrency: int
    fail_under: Fraction | None

    def run(
        self, progress: Callable[[int, int], None], warn: Callable[[str], None]
    ) -> Json:
        """Raises BadModel or Failure before anything is sent."""
        with compiled(self.settings, {m.vendor for m in self.models}) as package:
            candidates = [Candidate(m, package, self.max_tokens) for m in self.models]
            cases = CaseReader(package, candidates, self.system).read(self.cases)
            results = Results(self.results)
            run = Run(candidates, cases, results, progress, warn)
            run.finish(self.concurrency)
            models = []
            baseline: list[Grade] = []
            for each in candidates:
                grades = [
                    grade(c, results.turns.get(c.keys[each.name]), each.price, package)
                    for c in cases
                ]
                baseline = baseline or grades
                about = {"name": each.name, "stopped": run.stopped.get(each.name)}
                models.append(about | model_report(grades, baseline))
        found = [text for model in models for text in findings(model, self.fail_under)]
        return {
            "ok": not found,
            "shortfalls": found,
            "results": str(self.results),
            "reused": run.reused,
            "models": models,
        }
