"""The tools of one request, encoded once for all requests that offer the same."""

from __future__ import annotations

import functools
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from .declarations import Declaration
from .errors import RequestError
from .facts import Facts
from .jsontext import to_bytes
from .toolset import ToolSet


class Offer(NamedTuple):
    declarations: Mapping[str, Declaration]  # by canonical name
    json: bytes  # an array
    is_strict: bool = False  # in a mode that is all or none
    notes: tuple[str, ...] = ()


NO_TOOLS = Offer({}, b"")


def offer_of(facts: Facts, tools: Iterable[Any]) -> Offer:
    try:
        return _offer(facts, tools if isinstance(tools, ToolSet) else tuple(tools))
    except (AttributeError, KeyError, TypeError):
        raise RequestError(
            "tools must be a list of this package's tool classes"
        ) from None


@functools.lru_cache(maxsize=256)
def _offer(facts: Facts, tools: ToolSet[Any] | tuple[Any, ...]) -> Offer:
    names = tools.names if isinstance(tools, ToolSet) else [t.tool_name for t in tools]
    chosen = {name: facts.declarations[name] for name in names}
    if not chosen:
        return NO_TOOLS
    all_are_strict = all(each.fallback for each in chosen.values())
    left = facts.strict_budget
    notes = []
    for name, declaration in chosen.items():
        if declaration.fallback:
            after = tuple(a - b for a, b in zip(left, declaration.cost, strict=True))
            if facts.strict_is_all_or_none and not all_are_strict:
                reason = "another tool in the request cannot be"
            elif min(after, default=0) < 0:
                reason = "the request has used up the limits for strict tools"
            else:
                left = after
                continue
            chosen[name] = declaration.fallback
            notes.append(f"{name} is not strict, since {reason}")
    json = to_bytes(f"[{','.join(each.json for each in chosen.values())}]")
    return Offer(chosen, json, all_are_strict and not notes, tuple(notes))
