"""From grades to figures, as plain JSON. Each figure states its denominator."""

import math
import statistics
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from fractions import Fraction
from typing import Any, TypeAlias

from .grading import Fault, Grade

Json: TypeAlias = dict[str, Any]
_Z = statistics.NormalDist().inv_cdf(0.975)


def rate(verdicts: Iterable[bool | None]) -> Json:
    """With Wilson's 95% interval, which holds up for small counts and near 0 and 1."""
    counted = [verdict for verdict in verdicts if verdict is not None]
    hits, total = sum(counted), len(counted)
    if not total:
        return {"count": 0, "of": 0, "rate": None, "low": None, "high": None}
    centre = (hits + _Z**2 / 2) / (total + _Z**2)
    margin = _Z * math.sqrt(hits * (total - hits) / total + _Z**2 / 4) / (total + _Z**2)
    low = centre - margin if hits else 0.0
    high = centre + margin if hits < total else 1.0
    return {"count": hits, "of": total, "rate": hits / total, "low": low, "high": high}


def percentile(values: Sequence[float], percent: int) -> float | None:
    """By nearest rank, so always a value that was measured."""
    if not values:
        return None
    return sorted(values)[math.ceil(len(values) * percent / 100) - 1]


def model_report(grades: Sequence[Grade], baseline: Sequence[Grade]) -> Json:
    """`baseline` holds the first model's grades for the same cases."""
    about: dict[str, list[Grade]] = defaultdict(list)
    calling: dict[str, list[Grade]] = defaultdict(list)
    tagged: dict[str, list[Grade]] = defaultdict(list)
    for grade in grades:
        about[grade.tool].append(grade)
        for tag in grade.case.tags:
            tagged[tag].append(grade)
        if grade.called:
            calling[grade.called].append(grade)
    errors = Counter(grade.error for grade in grades if grade.error)
    judged = [
        (old, new)
        for old, new in zip(baseline, grades, strict=True)
        if all(each.is_asked and not each.error for each in (old, new))
    ]
    return {
        **_figures(grades, grades),
        "tools": {
            tool: _figures(about[tool], calling[tool])
            for tool in sorted({*about, *calling})
        },
        "tags": {tag: _figures(tagged[tag], tagged[tag]) for tag in sorted(tagged)},
        "failures": _failures(grades),
        "errors": [{"message": m, "count": n} for m, n in errors.most_common()],
        "failed_cases": [
            {"line": g.case.line, "id": g.case.id} for g in grades if g.passed is False
        ],
        "worse_lines": [
            n.case.line for o, n in judged if o.passed and n.passed is False
        ],
        "better_lines": [
            n.case.line for o, n in judged if n.passed and o.passed is False
        ],
    }


def _figures(grades: Sequence[Grade], calling: Sequence[Grade]) -> Json:
    seconds = [grade.seconds for grade in grades if grade.seconds is not None]
    tokens = [grade.tokens for grade in grades if grade.tokens]
    costs = [grade.cost for grade in grades if grade.cost is not None]
    return {
        "cases": len(grades),
        "answered": len(seconds),
        "provider_errors": sum(bool(grade.error) for grade in grades),
        "not_asked": sum(not grade.is_asked for grade in grades),
        "passed": rate(grade.passed for grade in grades),
        "valid_first_try": rate(grade.valid_first_try for grade in calling),
        "valid_after_retry": rate(grade.valid_after_retry for grade in calling),
        "right_tool": rate(grade.right_tool for grade in grades),
        "right_arguments": rate(grade.right_arguments for grade in grades),
        "latency_seconds": {
            "p50": percentile(seconds, 50),
            "p95": percentile(seconds, 95),
            "of": len(seconds),
        },
        "tokens_per_turn": {
            "input": _mean([each[0] for each in tokens]),
            "output": _mean([each[1] for each in tokens]),
            "of": len(tokens),
        },
        "cost_per_1000_turns": {
            "usd": _mean([1000 * cost for cost in costs]),
            "of": len(costs),
        },
    }


def _mean(values: Sequence[float]) -> float | None:
    return statistics.fmean(values) if values else None


def _failures(grades: Sequence[Grade]) -> list[Json]:
    """Commonest first. A turn counts once for a path, however often it errs there."""
    lines: dict[tuple[str, str, str], dict[int, Fault]] = defaultdict(dict)
    for grade in grades:
        for fault in grade.faults:
            lines[fault[:3]].setdefault(grade.case.line, fault)
    return [
        {
            "tool": tool,
            "path": path,
            "kind": kind,
            "count": len(faults),
            "example": faults[min(faults)].message,
            "lines": list(faults),
        }
        for (tool, path, kind), faults in sorted(
            lines.items(), key=lambda entry: (-len(entry[1]), entry[0])
        )
    ]


def findings(model: Json, least: Fraction | None) -> list[str]:
    """Why a model's run does not count as a success."""
    found = []
    if missing := model["cases"] - model["answered"]:
        found.append(
            f"no answer to {missing:,} of {model['cases']:,} cases; "
            "run the same command again to ask just those"
        )
    passed = model["passed"]
    if least is not None and not passed["of"]:
        found.append("nothing to judge: no case expects anything, and no call was made")
    elif least is not None and Fraction(passed["count"], passed["of"]) < least:
        found.append(
            f"passed {passed['count']:,} of {passed['of']:,}, "
            f"which is under {float(least * 100):g}%"
        )
    return [f"{model['name']}: {finding}" for finding in found]
