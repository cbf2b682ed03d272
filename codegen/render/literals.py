"""The one way from a value or from prose to Python source, spelled as black would."""

import re
import textwrap
from typing import Any

LINE_LENGTH = 88
# Whatever is invisible or reorders text. Listed, not looked up, because what Python
# calls printable changes with its version.
_HIDDEN = re.compile(
    "[\x00-\x1f\x7f-\xa0\xad\u061c\u1680\u180e\u2000-\u200f\u2028-\u202f"
    "\u205f-\u206f\u3000\ud800-\udfff\ufeff\ufff9-\uffff\U000e0000-\U000e007f]"
)


def _escape_hidden(text: str) -> str:
    if text.isascii() and text.isprintable():
        return text
    return _HIDDEN.sub(lambda found: ascii(found[0])[1:-1], text)


def literal(value: Any) -> str:
    match value:
        case str():
            quote = "'" if value.count('"') > value.count("'") else '"'
            escaped = value.replace("\\", "\\\\").replace(quote, f"\\{quote}")
            return quote + _escape_hidden(escaped) + quote
        case list():
            return f"[{', '.join(map(literal, value))}]"
        case tuple():
            return f"({', '.join(map(literal, value))}{',' * (len(value) == 1)})"
        case frozenset():
            return f"frozenset({{{', '.join(map(literal, sorted(value)))}}})"
        case dict():
            pairs = (f"{literal(key)}: {literal(each)}" for key, each in value.items())
            return f"{{{', '.join(pairs)}}}"
        case None | int() | float():
            return repr(value).replace("e+", "e")
    raise TypeError(f"a {type(value).__name__} has no literal")


def raw_literal(text: str) -> str:
    """For patterns, which read better with single backslashes."""
    is_simple = not _HIDDEN.search(text) and '"' not in text and text[-1:] != "\\"
    return f'r"{text}"' if "\\" in text and is_simple else literal(text)


def docstring(text: str, indent: int = 0) -> str:
    """Prose as a docstring, with every line indented."""
    margin = " " * indent
    lines: list[str] = []
    for line in text.strip().expandtabs(4).splitlines():
        safe = _escape_hidden(line.rstrip().replace("\\", "\\\\")).replace(
            '"""', r"\"\"\""
        )
        lines += _wrap(safe, LINE_LENGTH - indent - len('""""""'))
    if not lines:
        return f'{margin}""" """'
    first, *rest = lines
    is_awkward = first.startswith('"') or first.endswith(('"', "\\"))
    if not rest and not is_awkward:
        return f'{margin}"""{first}"""'
    if is_awkward:
        first, rest = "", lines
    # black would take away an indent that all further lines share.
    rest = textwrap.dedent("\n".join(rest)).splitlines()
    body = "".join(f"{margin}{line}\n" if line else "\n" for line in rest)
    return f'{margin}"""{first}\n{body}{margin}"""'


def _wrap(line: str, width: int) -> list[str]:
    if len(line) <= width:
        return [line]
    return textwrap.wrap(line, width, break_long_words=False, break_on_hyphens=False)
