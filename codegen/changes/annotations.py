"""What a change of a tool's annotations means for code that decides on approval."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

from ..load.keywords import brief
from .rules import Finding


def annotation_changes(
    old: Mapping[str, Any], new: Mapping[str, Any]
) -> Iterator[Finding]:
    changes = [
        f"{key!r} was {_shown(old, key)}, and is now {_shown(new, key)}"
        for key in sorted(old.keys() | new.keys())
        if json.dumps(old.get(key), sort_keys=True)
        != json.dumps(new.get(key), sort_keys=True)
    ]
    if _danger(new) > _danger(old):
        message = f"it may now be destructive: {'; '.join(changes)}"
        yield Finding("", "now-destructive", message)
    elif changes:
        yield Finding("", "annotations-changed", "; ".join(changes))


def _danger(hints: Mapping[str, Any]) -> int:
    """By MCP's defaults, a tool may be destructive unless a hint says that it is not."""
    if hints.get("destructiveHint") is True:
        return 2
    is_safe = hints.get("readOnlyHint") is True or hints.get("destructiveHint") is False
    return 0 if is_safe else 1


def _shown(hints: Mapping[str, Any], key: str) -> str:
    return brief(hints[key]) if key in hints else "not set"
