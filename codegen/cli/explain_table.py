"""One tool's explanations as text for a terminal."""

import io
from collections import defaultdict
from collections.abc import Iterator, Sequence
from string import ascii_uppercase

from rich.console import Console, RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from ..explanation import Explanation, field_path, place_of

LEGEND = """\
enforced   the provider holds the model to it
told       the model sees it, in the schema or in a description
local      it does not reach the model
unchecked  a format that has no check, or a keyword for another type
-          it is sent in another form; see the rewrites
Whatever the provider does, the generated checks enforce all but the unchecked."""
_LEAST_ROOM = 40  # for places and constraints, beside the statuses
_STATUS_WIDTH = len("unchecked  ")


def as_text(row: Sequence[Explanation], width: int) -> str:
    """Providers that treat every constraint alike share a lettered column."""
    alike: dict[object, list[Explanation]] = defaultdict(list)
    for each in row:
        constraints = frozenset(each.lowered.report.constraints)
        alike[each.lowered.is_strict, constraints].append(each)
    columns = {_letter(number): group for number, group in enumerate(alike.values())}
    width = max(width, _LEAST_ROOM + _STATUS_WIDTH * len(columns))
    lines = rendered(
        [_providers(columns), _constraints(columns), *_rewrites(row)], width
    )
    spec = row[0].spec
    kind = ", an answer" if spec.is_answer else ""
    return "\n".join([f"{spec.name}{kind} ({spec.source})", *lines, ""])


def rendered(parts: Sequence[RenderableType], width: int) -> list[str]:
    console = Console(file=io.StringIO(), width=width, color_system=None)
    with console.capture() as capture:
        for part in parts:
            console.print(Padding(part, (0, 0, 0, 2)))
    return [line.rstrip() for line in capture.get().splitlines()]


def _letter(number: int) -> str:
    rounds, index = divmod(number, len(ascii_uppercase))
    return ascii_uppercase[index] * (rounds + 1)


def grid(lines: Sequence[Sequence[str]], wrapping: Sequence[int]) -> Table:
    table = Table.grid(padding=(0, 2))
    for number in range(len(lines[0])):
        table.add_column(overflow="fold", no_wrap=number not in wrapping)
    for line in lines:
        table.add_row(*map(Text, line))
    return table


def _providers(columns: dict[str, list[Explanation]]) -> Table:
    lines = [
        [
            letter,
            "strict" if group[0].lowered.is_strict else "not strict",
            ", ".join(f"{each.provider} ({each.size:,} B)" for each in group),
        ]
        for letter, group in columns.items()
    ]
    return grid(lines, wrapping=[2])


def _constraints(columns: dict[str, list[Explanation]]) -> RenderableType:
    statuses = [
        {(c.pointer, c.keyword): c.status for c in group[0].lowered.report.constraints}
        for group in columns.values()
    ]
    by_place: dict[str, dict[tuple[str, ...], list[str]]] = defaultdict(dict)
    places = dict.fromkeys(place for column in statuses for place in column)
    for pointer, keyword in sorted(places, key=lambda place: place[0]):
        fate = tuple(column.get((pointer, keyword), "-") for column in statuses)
        by_place[pointer].setdefault(fate, []).append(keyword)
    lines = [["Place", "Constraints", *columns]]
    for pointer, by_fate in by_place.items():
        for number, (fate, keywords) in enumerate(by_fate.items()):
            lines.append(
                ["" if number else field_path(pointer), ", ".join(keywords), *fate]
            )
    return Padding(grid(lines, wrapping=[0, 1]), (1, 0, 0, 0))


def _rewrites(row: Sequence[Explanation]) -> Iterator[RenderableType]:
    """Each kind of rewrite once, then by whom and where."""
    found: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for each in row:
        for rewrite in each.rewrites:
            change = rewrite.change
            heading = f"{change[0].upper()}{change[1:]}, as {rewrite.reason}:"
            found[heading][place_of(rewrite)].append(each.provider)
    if found:
        yield Text()
    for heading, providers_at in found.items():
        places: dict[str, list[str]] = defaultdict(list)
        for place, providers in providers_at.items():
            is_for_all = len(providers) == len(row) > 1
            places["all" if is_for_all else ", ".join(providers)].append(place)
        yield Text(heading)
        for names, where in places.items():
            yield Padding(Text(f"{names}: {'; '.join(where)}"), (0, 0, 0, 4))
