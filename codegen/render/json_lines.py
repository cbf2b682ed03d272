"""Split compact JSON text into lines, so that a small change is a small diff."""

import re
from collections.abc import Iterator

_STRING = r'"(?:[^"\\]+|\\.)*+"'
# A string, with `:{` if it is the key of an object; or other text, up to a comma.
_TOKEN = re.compile(rf'{_STRING}(?::\{{)?|[^",]*,|[^"]+')
_SENTENCE_END = re.compile(r"(?<=[.!?] )|(?<=\\n)")
_LONG = 160


def json_lines(text: str) -> list[str]:
    """Each property starts a line. A long one breaks at its commas, then its sentences.

    A break depends only on the property that it is in, so an edit moves no other.
    """
    groups: list[list[str]] = [[]]
    for token in _TOKEN.findall(text):
        previous = groups[-1]
        # `"properties":{` stays on the line of the object that has them.
        starts_line = token.endswith(":{") and token != '"properties":{'
        follows_object = previous and previous[-1].endswith("},")
        if previous and (starts_line or follows_object):
            groups.append([])
        groups[-1].append(token)
    return [line for tokens in groups for line in _wrapped(tokens)]


def _wrapped(tokens: list[str]) -> Iterator[str]:
    if sum(map(len, tokens)) <= _LONG:
        yield "".join(tokens)
        return
    members: list[list[str]] = [[]]
    for token in tokens:
        members[-1].append(token)
        if token.endswith(","):
            members.append([])
    for member in map("".join, filter(None, members)):
        is_long = len(member) > _LONG
        yield from filter(None, _SENTENCE_END.split(member) if is_long else [member])
