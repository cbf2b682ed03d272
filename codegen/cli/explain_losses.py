"""The table that `explain` opens with: the tools that lose something, by provider."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from ..explanation import Explanation, place_of
from ..lower.report import Rewrite
from .explain_table import grid, rendered
from .terminal import count


def losses_as_text(rows: Sequence[Sequence[Explanation]], width: int) -> str:
    tables = [list(_lines(row)) for row in rows]
    lines = [line for table in tables for line in table]
    said = [f"No provider loses anything of {count(len(rows), 'spec')}."]
    if lines:
        heading = ["Tool", "Providers", "Loses", "Where and why"]
        said = [
            f"Something is lost in {sum(map(bool, tables)):,} of {count(len(rows), 'spec')}:",
            *rendered([grid([heading, *lines], wrapping=[0, 1, 3])], width),
        ]
    restated = Counter(
        each.provider
        for row in rows
        for each in row
        if any(rewrite.rule == "restated" for rewrite in each.rewrites)
    )
    if restated:
        tally = ", ".join(f"{name} {restated[name]:,}" for name in sorted(restated))
        said.append(f"Specs with a constraint that is sent only as words: {tally}.")
    return "\n".join([*said, ""])


def _lines(row: Sequence[Explanation]) -> Iterator[list[str]]:
    """Providers that lose the same share a line."""
    providers: dict[tuple[str, str], list[str]] = defaultdict(list)
    for each in row:
        cause = each.lowered.why_not_strict
        if cause and each.spec.strict is not False:
            providers["strict mode", _cause([cause])].append(each.provider)
        if unsent := each.lowered.unsent:
            providers["part of the spec", _cause(unsent)].append(each.provider)
    for (loss, why), names in providers.items():
        yield [row[0].spec.name, ", ".join(names), loss, why]


def _cause(rewrites: Sequence[Rewrite]) -> str:
    first, *rest = rewrites
    return f"{place_of(first)}: {first.reason}" + f" (and {len(rest):,} more)" * bool(
        rest
    )
