"""A report as text: a block of figures for each tool, each tag and all cases."""

import math
from collections.abc import Callable, Iterator, Sequence

from .prices import has_price_list
from .report import Json

_MAX_LISTED = 8
_MAX_EXAMPLE = 160
_LEGEND = """Rates read: share (count/denominator) 95% interval. Valid: of turns that tried a call.
Right: of answered cases that expect it. Passed: valid and right after the retry, of
cases with anything to judge; one with no answer has not passed."""


def _percent(share: float) -> str:
    """Never rounded up to perfect."""
    return f"{min(100 * share, 99.9) if share < 1 else 100:.1f}%"


def _rate(name: str) -> Callable[[Json], str]:
    def cell(figures: Json) -> str:
        rate = figures[name]
        if not rate["of"]:
            return ""
        low, high = math.floor(100 * rate["low"]), math.ceil(100 * rate["high"])
        return f"{_percent(rate['rate'])} ({rate['count']}/{rate['of']}) {low}-{high}%"

    return cell


def _measure(name: str, template: str) -> Callable[[Json], str]:
    def cell(figures: Json) -> str:
        measure, answered = figures[name], figures["answered"]
        if not measure["of"]:
            return "unknown" if answered else ""
        part = f" (from {measure['of']}/{answered})" if measure["of"] < answered else ""
        return template.format(**measure) + part

    return cell


def _count(name: str) -> Callable[[Json], str]:
    return lambda figures: f"{figures[name]}/{figures['cases']}" * bool(figures[name])


_ROWS = {
    "passed": _rate("passed"),
    "valid at first try": _rate("valid_first_try"),
    "valid after retry": _rate("valid_after_retry"),
    "right tool": _rate("right_tool"),
    "right arguments": _rate("right_arguments"),
    "provider errors": _count("provider_errors"),
    "not asked": _count("not_asked"),
    "latency p50, p95": _measure("latency_seconds", "{p50:.2f} s, {p95:.2f} s"),
    "tokens in, out": _measure("tokens_per_turn", "{input:,.0f}, {output:,.0f}"),
    "cost of 1,000 turns": _measure("cost_per_1000_turns", "${usd:,.3f}"),
}


def render(models: Sequence[Json]) -> str:
    """The tools come first, so that the totals are still on screen at the end."""
    names = [model["name"] for model in models]
    rows: list[list[str]] = []
    tools = sorted({tool for model in models for tool in model["tools"]})
    for tool in tools:
        rows += _block(tool, names, [model["tools"].get(tool) for model in models])
    for tag in models[0]["tags"]:
        columns = [model["tags"][tag] for model in models]
        rows += _block(f"Tagged {_one_line(tag)}", names, columns)
    rows += _block("All cases", names, models)
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ["   ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
    for model in models:
        lines += _details(model, names[0])
    lines.append(_LEGEND)
    if any(m["answered"] and not m["cost_per_1000_turns"]["of"] for m in models):
        extra = "" if has_price_list() else ", or install the prices extra"
        lines.append(f"For an unknown cost, add ,price=IN/OUT to its --model{extra}.")
    return "\n".join(lines)


def _block(
    title: str, names: Sequence[str], columns: Sequence[Json | None]
) -> Iterator[list[str]]:
    yield [title, *names]
    for label, cell in _ROWS.items():
        cells = [cell(figures) if figures else "" for figures in columns]
        if any(cells):
            yield [f"  {label}", *(text or "-" for text in cells)]
    yield [""] * (len(names) + 1)


def _details(model: Json, baseline: str) -> Iterator[str]:
    name = model["name"]
    if model["failures"]:
        yield f"Commonest failures of {name}, in turns, at either try:"
        for failure in model["failures"][:_MAX_LISTED]:
            where = _one_line("{tool} {path} {kind}".format(**failure))
            yield f"  {failure['count']:>4}  {where}"
            yield f"        line {failure['lines'][0]}: {_one_line(failure['example'])}"
        yield ""
    if model["errors"]:
        yield f"Provider errors of {name}:"
        for error in model["errors"][:_MAX_LISTED]:
            yield f"  {error['count']:>4}  {_one_line(error['message'])}"
        yield ""
    if name != baseline:
        worse, better = _lines(model["worse_lines"]), _lines(model["better_lines"])
        yield f"Cases that {baseline} passes and {name} fails: {worse}"
        yield f"Cases that {baseline} fails and {name} passes: {better}"
        yield ""


def _lines(numbers: Sequence[int]) -> str:
    listed = ", ".join(map(str, numbers[:_MAX_LISTED]))
    more = ", ..." * (len(numbers) > _MAX_LISTED)
    return f"{len(numbers)} (line {listed}{more})" if numbers else "none"


def _one_line(text: str) -> str:
    """A model's words may not start a line of their own, or fill the screen."""
    text = " ".join(text.split())
    return text[:_MAX_EXAMPLE] + "..." * (len(text) > _MAX_EXAMPLE)
