"""The README's chart."""

import math
from collections.abc import Sequence
from html import escape

from .measure import Row, duration

_LEFT, _SPAN, _STEP = 150, 400, 30


def chart(rows: Sequence[Row]) -> str:
    """A bar for each client in the rows of one piece of work."""
    times = {"codegen": rows[0].ours, **{row.peer: row.theirs for row in rows}}
    scale = _SPAN / max(times.values())
    shapes = [
        f'<text x="12" y="24" font-weight="bold">Client CPU time. {escape(rows[0].work)}</text>'
    ]
    for line, (name, seconds) in enumerate(
        sorted(times.items(), key=lambda pair: pair[1])
    ):
        top, width = 40 + line * _STEP, math.ceil(seconds * scale)
        colour = "#0969da" if name == "codegen" else "#afb8c1"
        shapes += [
            f'<text x="{_LEFT - 8}" y="{top + 15}" text-anchor="end">{escape(name)}</text>',
            f'<rect x="{_LEFT}" y="{top}" width="{width}" height="20" fill="{colour}"/>',
            f'<text x="{_LEFT + width + 8}" y="{top + 15}">{duration(seconds)}</text>',
        ]
    size = f'width="{_LEFT + _SPAN + 80}" height="{44 + len(times) * _STEP}"'
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="14" fill="#1f2328">'
    return "\n".join([opening, f'<rect {size} fill="white"/>', *shapes, "</svg>\n"])
