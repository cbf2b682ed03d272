"""JSON text to a document. Lines are counted only when one is asked for."""

import json
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

from ..diagnostics import Diagnostic
from ..schema.walk import escape
from .document import (
    MAX_KEY_LENGTH,
    BadValue,
    Document,
    check_nesting,
    check_text,
    duplicate_key,
    key_too_long,
    place,
    read_number,
    too_deep,
    unreadable,
)

_TOKEN = re.compile(r'"(?:[^"\\]++|\\.)*+"|[][{}\n]|[^][{}\s,:]+')
_SURROGATE_ESCAPE = re.compile(r"\\u[dD][89a-fA-F]")
# An escaped backslash is matched too, so that it cannot seem to start a pair.
_WHOLE_PAIR = re.compile(r"\\\\|\\u[dD][89abAB]..\\u[dD][c-fC-F]..")


def read_json(path: Path, text: str) -> Document:
    # The parser's hooks have no places, so they only say whether a scan is worth it.
    suspect = _SURROGATE_ESCAPE.search(_WHOLE_PAIR.sub(" ", text)) is not None

    def mapping(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        nonlocal suspect
        result = dict(pairs)
        for key in result:
            if len(key) > MAX_KEY_LENGTH:
                raise key_too_long(path, key)
        suspect |= len(result) < len(pairs)
        return result

    def number(token: str) -> float:
        nonlocal suspect
        try:
            return read_number(token)
        except BadValue:
            suspect = True
            return 1

    try:
        data = json.loads(
            text,
            object_pairs_hook=mapping,
            parse_int=number,
            parse_float=number,
            parse_constant=number,
        )
    except json.JSONDecodeError as error:
        message = f"not valid JSON at column {error.colno}: {error.msg}"
        remedy = "A JSON file is one value: double quotes, no comments, no last comma."
        raise unreadable(path, error.lineno, "syntax", message, remedy) from None
    except RecursionError:
        raise too_deep(path) from None
    check_nesting(path, data)

    @cache
    def lines() -> dict[str, int]:
        return {pointer: line for pointer, line, _, _ in _values(text)}

    return Document(path, data, lines, list(_faults(path, text)) if suspect else [])


def _values(text: str) -> Iterator[tuple[str, int, str | None, str]]:
    """The pointer, line, key and first token of each value in valid JSON text."""
    line = key_line = 1
    key: str | None = None
    parents: list[str] = []
    counts: list[int | None] = []  # the items so far of each parent that is an array
    for token in _TOKEN.findall(text):
        if token == "\n":
            line += 1
        elif token in "]}":
            del parents[-1], counts[-1]
        elif parents and counts[-1] is None and key is None:
            key, key_line = json.loads(token), line
        else:
            pointer = ""
            if key is not None:
                pointer = f"{parents[-1]}/{escape(key)}"
            elif parents and (count := counts[-1]) is not None:
                pointer, counts[-1] = f"{parents[-1]}/{count}", count + 1
            yield pointer, line if key is None else key_line, key, token
            key = None
            if token in "[{":
                parents.append(pointer)
                counts.append(0 if token == "[" else None)


def _faults(path: Path, text: str) -> Iterator[Diagnostic]:
    keys_in: dict[str, dict[str, int]] = {}
    for pointer, line, key, token in _values(text):
        if token == "{":
            keys_in[pointer] = {}
        try:
            if key is not None:
                check_text(key)
                seen = keys_in[pointer.rpartition("/")[0]]
                if key in seen:
                    raise duplicate_key(key, seen[key])
                seen[key] = line
            if token[0] == '"':
                check_text(json.loads(token))
            elif token not in ("{", "[", "true", "false", "null"):
                read_number(token)
        except BadValue as fault:
            yield fault.at(place(path, line, pointer))
