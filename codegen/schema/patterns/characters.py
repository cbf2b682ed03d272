"""Sets of code points, and how Python's `re` spells them."""

import itertools
import sys
from collections.abc import Iterable
from functools import cache
from typing import TypeAlias
from unicodedata import ucd_3_2_0

Ranges: TypeAlias = list[tuple[int, int]]  # both ends included


def _spans(*spans: str) -> Ranges:
    return [(ord(span[0]), ord(span[-1])) for span in spans]


LINE_ENDS = _spans("\n", "\r", "\u2028-\u2029")
SHORTHANDS = {
    "d": _spans("0-9"),
    "w": _spans("A-Z", "a-z", "0-9", "_"),
    "s": _spans(
        "\t-\r",
        *" \xa0\u1680",
        "\u2000-\u200a",
        *"\u2028\u2029\u202f\u205f\u3000\ufeff",
    ),
}
CONTROLS = {"t": 9, "n": 10, "v": 11, "f": 12, "r": 13}
_CONTROL_ESCAPES = {point: "\\" + letter for letter, point in CONTROLS.items()}

# Each general category's short name, then its other names.
_CATEGORIES = """
    L:Letter LC:Cased_Letter Lu:Uppercase_Letter Ll:Lowercase_Letter Lt:Titlecase_Letter
    Lm:Modifier_Letter Lo:Other_Letter M:Mark:Combining_Mark Mn:Nonspacing_Mark
    Mc:Spacing_Mark Me:Enclosing_Mark N:Number Nd:Decimal_Number:digit Nl:Letter_Number
    No:Other_Number P:Punctuation:punct Pc:Connector_Punctuation Pd:Dash_Punctuation
    Ps:Open_Punctuation Pe:Close_Punctuation Pi:Initial_Punctuation Pf:Final_Punctuation
    Po:Other_Punctuation S:Symbol Sm:Math_Symbol Sc:Currency_Symbol Sk:Modifier_Symbol
    So:Other_Symbol Z:Separator Zs:Space_Separator Zl:Line_Separator
    Zp:Paragraph_Separator C:Other Cc:Control:cntrl Cf:Format Cs:Surrogate
    Co:Private_Use Cn:Unassigned
"""
_SHORT_NAMES = {
    name: names.partition(":")[0]
    for names in _CATEGORIES.split()
    for name in names.split(":")
}
_FIXED_PROPERTIES = {"Any": [(0, sys.maxunicode)], "ASCII": [(0, 127)]}


def complement(ranges: Iterable[tuple[int, int]]) -> Ranges:
    gaps, start = [], 0
    for low, high in sorted(ranges):
        if low > start:
            gaps.append((start, low - 1))
        start = max(start, high + 1)
    return gaps if start > sys.maxunicode else [*gaps, (start, sys.maxunicode)]


def unicode_property(name: str) -> Ranges | None:
    r"""What `\p{name}` matches, or None for a property that we have no data on."""
    if name in _FIXED_PROPERTIES:
        return _FIXED_PROPERTIES[name]
    kind, _, value = name.rpartition("=")
    if kind not in ("", "gc", "General_Category") or value not in _SHORT_NAMES:
        return None
    short = _SHORT_NAMES[value]
    wanted = ("Lu", "Ll", "Lt") if short == "LC" else short
    runs = (run for category, run in _category_runs() if category.startswith(wanted))
    return complement(complement(runs))  # joins neighbours


@cache
def _category_runs() -> list[tuple[str, tuple[int, int]]]:
    # The standard library's Unicode version changes with Python's; this one is pinned.
    from unicodedata2 import category  # type: ignore[import-not-found]

    runs, start = [], 0
    every_category = map(category, map(chr, range(sys.maxunicode + 1)))
    for name, members in itertools.groupby(every_category):
        end = start + len(list(members))
        runs.append((name, (start, end - 1)))
        start = end
    return runs


def spell(point: int, special: str = r"\.^$*+?{}[]|()") -> str:
    """One code point, as itself where that is legible."""
    character = chr(point)
    if character in special:
        return "\\" + character
    # The frozen 3.2 tables give the same answer on every Python.
    if 32 <= point < 127 or ucd_3_2_0.category(character) in ("Lu", "Ll", "Lo"):
        return character
    return _CONTROL_ESCAPES.get(point) or _numeric_escape(point)


def _numeric_escape(point: int) -> str:
    if point < 0x100:
        return f"\\x{point:02x}"
    return f"\\u{point:04x}" if point < 0x10000 else f"\\U{point:08x}"


def spell_set(ranges: Ranges, negated: bool = False) -> str:
    """A character class, in the order given."""
    if not ranges or not complement(ranges):
        return r"[\s\S]" if bool(ranges) != negated else r"[^\s\S]"
    # Property tables hold letters of every writing direction, which scramble a line.
    as_numbers = len(ranges) > 32
    parts = [
        "-".join(
            (
                _numeric_escape(point)
                if as_numbers and point > 127
                else spell(point, r"\[]^-")
            )
            for point in dict.fromkeys(span)
        )
        for span in ranges
    ]
    if parts[-1] == r"\-":
        parts[-1] = "-"
    body = "".join(parts)
    for operator in "&|~":  # doubled, these are reserved for set operations
        if operator * 2 in body:
            body = body.replace(operator, "\\" + operator)
    return f"[^{body}]" if negated else f"[{body}]"
