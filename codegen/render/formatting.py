"""black, in one fixed style, whatever the user's own settings are."""

import functools

from .literals import LINE_LENGTH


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

    black is slow, and leaves a line that fits alone; so it only sees those that do not.
    """
    code = line.lstrip(" ")
    margin = " " * (indent + len(line) - len(code))
    width = LINE_LENGTH - len(margin)
    # Some characters are two columns wide.
    if len(code) * (1 if code.isascii() else 2) <= width:
        return margin + code if code else ""
    return "\n".join(margin + part for part in _wrapped(code, width))


@functools.lru_cache(maxsize=4096)
def _wrapped(code: str, width: int) -> list[str]:
    # A clause parses only as part of a whole statement.
    before = "if x:\n    pass\n" if code.startswith("elif ") else ""
    after = "\n    pass" if code.endswith(":") else ""
    lines = format_module(before + code + after, width).split("\n")[:-1]
    return lines[before.count("\n") : len(lines) - after.count("\n")]
