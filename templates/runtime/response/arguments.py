"""Check a call's arguments, and make the repairs that cannot change their meaning."""

from __future__ import annotations

import re
from typing import Any

from ..checks.argument_text import MalformedArguments, checked_copy, parse_text
from ..checks.tools import Tool
from ..conversation.messages import ToolCall
from ..errors import InvalidArguments, Problem
from ..request.declarations import restore

_MAX_REPAIR_ROUNDS = 4
# Only JSON's own spellings count, since "007", "1,000" and "True" may mean other things.
_ENCODED = re.compile(r"\s*[{\[]|(true|false|-?(0|[1-9]\d*)(\.\d+)?([eE][+-]?\d+)?)\Z")


def check_arguments(
    call: ToolCall, tool: type[Tool], steps: str, notes: list[str]
) -> None:
    """Give the call canonical `arguments` and typed `args`, or raise InvalidArguments."""
    rounds = 0
    repaired: dict[str, Problem] = {}
    while True:
        if steps:
            call.arguments = restore(call.arguments, steps)
        try:
            return call.check_as(tool)
        except InvalidArguments as error:
            problems = error.problems
        rounds += 1
        fixable = (problem for problem in problems if problem.repair)
        done = {p: note for p in fixable if (note := _repair(call.arguments, p))}
        if rounds > _MAX_REPAIR_ROUNDS or not done:
            # Where a repair did not help, the model hears of what it really sent.
            raise InvalidArguments([repaired.get(p.path, p) for p in problems])
        repaired.update((problem.path, problem) for problem in done)
        notes.extend(done.values())
        call.arguments = checked_copy(call.arguments)  # a repair can add depth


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
    if isinstance(value, str) and _ENCODED.match(value):
        try:
            parent[key] = parse_text(value)
        except MalformedArguments:
            return None
        return f"decoded {problem.path}, which was encoded twice"
    return None
