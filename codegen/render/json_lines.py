"""Split compact JSON text into lines, so that a small change is a small diff."""

import re

_STRING = r'"[^"\\]*+(?:\\.[^"\\]*+)*+"'
_LINE = re.compile(
    rf"""
    (?: {_STRING}:\{{ )?      # The key of an object starts a line,
    (?: "properties":\{{      # but this one stays with the object that has them.
      | {_STRING} (?!:\{{)
      | [^"}}]+
      | \}} (?!,)
    )*+
    (?: \}}, )?               # The end of an object ends the line.
    """,
    re.VERBOSE,
)
_MEMBER = re.compile(rf'(?:{_STRING}|[^",]+)*+,?')
_SENTENCE_END = re.compile(r"(?<=[.!?] )|(?<=\\n)")
_LONG = 160


def json_lines(text: str) -> list[str]:
    """Each property starts a line. A long one breaks at its commas, then its sentences.

    A break depends only on the property that it is in, so an edit moves no other.
    """
    lines = filter(None, _LINE.findall(text))
    return [part for line in lines for part in _wrapped(line)]


def _wrapped(line: str) -> list[str]:
    if len(line) <= _LONG:
        return [line]
    parts: list[str] = []
    for member in _MEMBER.findall(line):
        parts += _SENTENCE_END.split(member) if len(member) > _LONG else [member]
    return list(filter(None, parts))
