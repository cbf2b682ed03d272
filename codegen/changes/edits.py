"""The harmless edits that a reviewer wants to see: descriptions, and looser limits."""

import json
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from ..schema.kinds import declared_kinds
from ..schema.walk import Schema, children, target
from .limits import looser_limits
from .rules import Finding

_MAX_SHOWN = 200
_CONTEXT = 30  # characters, around the part of a long text that differs
_UNORDERED = ("/anyOf/", "/oneOf/", "/allOf/")


def _common_length(old: str, new: str) -> int:
    shorter = min(len(old), len(new))
    return next((n for n in range(shorter) if old[n] != new[n]), shorter)


def reworded(pointer: str, old: str, new: str) -> Iterator[Finding]:
    if old == new:
        return
    start = end = 0
    if max(len(old), len(new)) > _MAX_SHOWN:
        start = _common_length(old, new)
        end = _common_length(old[start:][::-1], new[start:][::-1])
        start, end = max(start - _CONTEXT, 0), max(end - _CONTEXT, 0)

    def shown(text: str) -> str:
        stop = min(len(text) - end, start + _MAX_SHOWN)
        part = "..." * bool(start) + text[start:stop] + "..." * (stop < len(text))
        return json.dumps(part, ensure_ascii=False) if text else "not set"

    message = f"the description was {shown(old)}, and is now {shown(new)}"
    yield Finding(pointer, "description-changed", message, "/description")


def harmless_edits(old: dict[str, Any], new: dict[str, Any]) -> Iterator[Finding]:
    """At each place that both schemas have."""
    seen: set[tuple[int, int, bool]] = set()
    # Under `not` and `if`, a looser limit can refuse more, so it is no harmless edit.
    pending: list[tuple[str, Schema, Schema, bool]] = [("", old, new, False)]
    while pending:
        pointer, was, now, is_test = pending.pop()
        if isinstance(was, bool) or isinstance(now, bool):
            continue
        if (id(was), id(now), is_test) in seen:
            continue
        seen.add((id(was), id(now), is_test))
        if ("$ref" in was) == ("$ref" in now):
            yield from reworded(
                pointer, *(s.get("description", "") for s in (was, now))
            )
            kinds = declared_kinds(was) & declared_kinds(now)
            for finding in () if is_test else looser_limits(was, now, kinds):
                yield finding._replace(pointer=pointer)
            for step, *pair in _paired_children(was, now):
                is_inner_test = is_test or step in ("/not", "/if")
                pending.append((pointer + step, pair[0], pair[1], is_inner_test))
        if "$ref" in was and "$ref" in now:
            inner = old["$defs"][target(was)], new["$defs"][target(now)]
            pending.append((f"/$defs/{target(now)}", *inner, is_test))


def _paired_children(
    old: dict[str, Any], new: dict[str, Any]
) -> Iterator[tuple[str, Schema, Schema]]:
    """With the step in `new`. Branches may have moved, so they pair by their outline."""
    before: dict[str, list[Schema]] = defaultdict(list)
    for step, was in reversed(list(children(old))):
        before[_outline(step, was)].append(was)
    for step, now in children(new):
        if not step.startswith("/$defs/") and (alike := before[_outline(step, now)]):
            yield step, alike.pop(), now


def _outline(step: str, schema: Schema) -> str:
    if isinstance(schema, bool) or not step.startswith(_UNORDERED):
        return step
    own = [schema.get(key) for key in ("$ref", "type", "const", "title")]
    tags = {
        key: each.get("const", each.get("enum"))
        for key, each in schema.get("properties", {}).items()
        if isinstance(each, dict) and key in schema.get("required", ())
    }
    return json.dumps([step.rpartition("/")[0], own, tags], sort_keys=True)
