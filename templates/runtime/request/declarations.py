"""A tool as one provider is told of it, and arguments to and from that spelling."""

from __future__ import annotations

import functools
from typing import Any, NamedTuple

from ..json_codec import decode, encode


class Declaration(NamedTuple):
    name: str  # as the provider spells it
    json: str  # the provider's whole entry for the tool
    steps: str = ""  # see `restore`
    # For a provider that limits the strict tools of a request: how much of each limit
    # this tool uses, and the non-strict form to send once a limit is reached.
    cost: tuple[int, ...] = ()
    fallback: Declaration | None = None
    # For use as a typed answer: its form for the provider's schema field, if that is
    # another, and whether that field can take it at all.
    as_answer: Declaration | None = None
    fits_answer_field: bool = True


@functools.lru_cache(maxsize=4096)
def _states(steps: str) -> list[dict[str, Any]]:
    states: list[dict[str, Any]] = decode(steps)
    return states


def restore(arguments: Any, steps: str) -> Any:
    """Arguments as the spec spells them, from arguments as the provider does.

    `steps` is a JSON list of states, the root's first. A state tells of one place:
    `keys` and `values` map wire spellings to canonical ones, `nulls` lists the
    properties where null means "left out", and `fields`, `others` and `items` give the
    states of the places below it.
    """
    states = _states(steps)

    def visit(value: Any, number: int | None) -> Any:
        if number is None:
            return value
        state = states[number]
        if isinstance(value, str):
            return state.get("values", {}).get(value, value)
        if isinstance(value, list):
            return [visit(item, state.get("items")) for item in value]
        if not isinstance(value, dict):
            return value
        keys, fields = state.get("keys", {}), state.get("fields", {})
        restored = {}
        for key, each in value.items():
            if key in keys and keys[key] not in value:
                key = keys[key]
            if each is not None or key not in state.get("nulls", ()):
                restored[key] = visit(each, fields.get(key, state.get("others")))
        return restored

    return visit(arguments, 0)


@functools.lru_cache(maxsize=4096)
def _steps_back(steps: str) -> str:
    states = decode(steps)
    if not any("keys" in state or "values" in state for state in states):
        return ""
    for state in states:
        state.pop("nulls", None)
        for part in ("keys", "values"):
            state[part] = {ours: theirs for theirs, ours in state.get(part, {}).items()}
        fields = state.get("fields", {}).items()
        state["fields"] = {state["keys"].get(key, key): below for key, below in fields}
    return encode(states)


def to_wire(arguments: Any, steps: str) -> Any:
    """The inverse of `restore`, for calls that are replayed. It adds no nulls."""
    back = steps and _steps_back(steps)
    return restore(arguments, back) if back else arguments
