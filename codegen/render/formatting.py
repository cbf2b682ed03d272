"""black, in one fixed style, whatever the user's own settings are."""

import functools
import re

from .literals import LINE_LENGTH

_TEXT = r'"[^"\\]*"'
_ARGUMENT = rf"(?:{_TEXT}|[\w.]*\((?:{_TEXT}|[\w., ])*\)|[\w.]+(?:\[{_TEXT}\])?)"
# One call with simple arguments, such as `fields["a"] = check.string(value, (at, "a"))`.
_PLAIN_CALL = re.compile(
    rf"((?:\w+(?:\[{_TEXT}\])? = )?\w+(?:\.\w+)?\()((?:{_ARGUMENT}, )+{_ARGUMENT})\)"
)
_IMPORT = re.compile(r"(from [\w.]+ import )(\w+(?: as \w+)?)")
_INDENT = "    "


class NotPython(Exception):
    """A template produced text that black cannot parse."""


def format_module(text: str, width: int = LINE_LENGTH) -> str:
    # Late: a build with nothing to do should not pay for it.
    from black import format_str
    from black.mode import Mode, TargetVersion
    from black.parsing import InvalidInput

    try:
        return format_str(text, mode=Mode({TargetVersion.PY311}, line_length=width))
    except InvalidInput as error:
        raise NotPython(str(error)) from error


def fit(line: str, indent: int = 0) -> str:
    """One logical line, already in black's style, indented and wrapped if need be.

    black is slow, and leaves a line that fits alone; so it only sees those that do not,
    and of those only the ones that can be wrapped in more than one way.
    """
    code = line.lstrip(" ")
    margin = " " * (indent + len(line) - len(code))
    width = LINE_LENGTH - len(margin)
    # Some characters are two columns wide.
    if len(code) * (1 if code.isascii() else 2) <= width:
        return margin + code if code else ""
    parts = _wrapped_plainly(code, width) or _wrapped(code, width)
    return "\n".join(margin + part for part in parts)


def _wrapped_plainly(code: str, width: int) -> list[str] | None:
    """What black makes of a plain call or import, which most long lines are."""
    if not code.isascii():
        return None
    if found := _IMPORT.fullmatch(code):
        lines = [f"{found[1]}(", f"{_INDENT}{found[2]},", ")"]
    elif found := _PLAIN_CALL.fullmatch(code):
        body = [found[2]]
        if len(_INDENT + found[2]) > width:
            body = [f"{each}," for each in re.findall(_ARGUMENT, found[2])]
        lines = [found[1], *(_INDENT + each for each in body), ")"]
    else:
        return None
    return lines if max(map(len, lines)) <= width else None


@functools.lru_cache(maxsize=4096)
def _wrapped(code: str, width: int) -> list[str]:
    # A clause parses only as part of a whole statement.
    before = "if x:\n    pass\n" if code.startswith("elif ") else ""
    after = "\n    pass" if code.endswith(":") else ""
    lines = format_module(before + code + after, width).split("\n")[:-1]
    return lines[before.count("\n") : len(lines) - after.count("\n")]
