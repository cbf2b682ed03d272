"""From what a model sent as arguments to a checked, typed instance."""

from __future__ import annotations

import json
from typing import Any

from . import check
from .declarations import restore
from .errors import InvalidArguments, Problem
from .jsontext import Ambiguous, parse_number
from .records import Tool

MAX_LENGTH = 8 * 2**20
_MAX_REPAIR_ROUNDS = 4


class MalformedArguments(InvalidArguments):
    """The arguments are no JSON object at all."""

    def __init__(self, message: str) -> None:
        super().__init__([Problem("", message)])


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members = dict(pairs)
    if len(members) < len(pairs):
        seen: set[str] = set()
        for key, _ in pairs:
            if key in seen:
                raise ValueError(f"the key {key!r} is given twice")
            seen.add(key)
    return members


def _refuse_constant(name: str) -> None:
    raise ValueError(f"{name} is not JSON")


_decoder = json.JSONDecoder(
    object_pairs_hook=_without_repeats,
    parse_float=parse_number,
    parse_constant=_refuse_constant,
)


def parse_text(text: str) -> Any:
    """Strict JSON within the limits, or MalformedArguments."""
    if len(text) > MAX_LENGTH:
        raise MalformedArguments(f"must not be longer than {MAX_LENGTH} characters")
    try:
        value = _decoder.decode(text)
    except ValueError as error:
        raise MalformedArguments(f"must be valid JSON: {error}") from None
    except RecursionError:
        raise MalformedArguments(check.TOO_DEEP) from None
    could_be_deep = text.count("{") + text.count("[") > check.MAX_DEPTH
    return _copy(value, check.MAX_DEPTH) if could_be_deep else value


def object_or_text(text: str) -> Any:
    """Streamed argument text, in the form that the unstreamed reply would have."""
    try:
        value = parse_text(text) if text.strip() else {}
    except MalformedArguments:
        return text
    return value if isinstance(value, dict) else text


def _copy(value: Any, depth: int) -> Any:
    if not isinstance(value, (dict, list)):
        return value
    if not depth:
        raise MalformedArguments(check.TOO_DEEP)
    if isinstance(value, Ambiguous):
        raise MalformedArguments("must not give a key twice")
    if isinstance(value, list):
        return [_copy(item, depth - 1) for item in value]
    return {key: _copy(each, depth - 1) for key, each in value.items()}


def is_empty(sent: Any) -> bool:
    return sent is None or (isinstance(sent, str) and sent.strip() in ("", "null"))


def decode_arguments(sent: Any, notes: list[str]) -> dict[str, Any]:
    """An object of our own from text or from part of a reply."""
    if is_empty(sent):
        notes.append("read empty arguments as {}")
        return {}
    value = parse_text(sent) if isinstance(sent, str) else _copy(sent, check.MAX_DEPTH)
    if isinstance(value, str) and value.lstrip().startswith("{"):
        notes.append("decoded arguments that were encoded twice")
        value = parse_text(value)
    if not isinstance(value, dict):
        raise MalformedArguments("must be a JSON object")
    return value


def check_arguments(
    tool: type[Tool], arguments: dict[str, Any], steps: str, notes: list[str]
) -> tuple[dict[str, Any], Any]:
    """The canonical arguments and their instance, after repairs if it takes any."""
    rounds = 0
    repaired: dict[str, Problem] = {}
    while True:
        if steps:
            arguments = restore(arguments, steps)
        try:
            return arguments, tool.from_dict(arguments)
        except InvalidArguments as error:
            problems = error.problems
        rounds += 1
        done = {
            p: note for p in problems if p.repair and (note := _repair(arguments, p))
        }
        if rounds > _MAX_REPAIR_ROUNDS or not done:
            # Where a repair did not help, the model hears of what it really sent.
            raise InvalidArguments([repaired.get(p.path, p) for p in problems])
        repaired.update((problem.path, problem) for problem in done)
        notes.extend(done.values())
        arguments = _copy(arguments, check.MAX_DEPTH)


def _repair(arguments: dict[str, Any], problem: Problem) -> str | None:
    """Change `arguments` in place and say how, if the meaning stays the same."""
    parent: Any = None
    key: str | int = ""
    value: Any = arguments
    for step in problem.path.split("/")[1:]:
        name = step.replace("~1", "/").replace("~0", "~")
        parent, key = value, int(name) if isinstance(value, list) else name
        if isinstance(parent, dict) and key not in parent:
            return None
        value = parent[key]
    if problem.repair == "omit" and value is None:
        del parent[key]
        return f"left out {problem.path}, which was null and cannot be"
    # Only objects and arrays: "1.000" and "007" might mean several things.
    if isinstance(value, str) and value.lstrip().startswith(("{", "[")):
        try:
            parent[key] = parse_text(value)
        except MalformedArguments:
            return None
        return f"decoded {problem.path}, which was encoded twice"
    return None
