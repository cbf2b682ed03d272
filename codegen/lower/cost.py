"""Measure a strict schema against its provider's limits."""

from collections.abc import Iterator
from typing import Any

from ..profiles import StrictMode
from ..schema.kinds import members_of
from ..schema.walk import Schema, children, walk
from .report import Unfit

_LARGE_ENUM = 250


def cost_of(wire: dict[str, Any], mode: StrictMode) -> tuple[int, ...]:
    """What a schema takes from a request's budget. Raises Unfit past any limit."""
    nodes = [node for _, node in walk(wire)]
    names = [key for node in nodes for key in node.get("properties", ())]
    enums = [members_of(node) or [] for node in nodes]
    large = [
        sum(len(str(m)) for m in members)
        for members in enums
        if len(members) > _LARGE_ENUM
    ]
    texts = [*names, *wire.get("$defs", ()), *(m for members in enums for m in members)]
    measures = {
        "properties": len(names),
        "depth": max(_depths(wire, 0)),
        "enum_values": sum(map(len, enums)),
        "characters": sum(len(str(text)) for text in texts),
        "large_enum_characters": max(large, default=0),
    }
    limits = dict(vars(mode.limits))
    cost: tuple[int, ...] = ()
    if mode.budget:
        optional = len(names) - sum(len(node.get("required", ())) for node in nodes)
        unions = sum(
            "anyOf" in node or isinstance(node.get("type"), list) for node in nodes
        )
        cost = 1, optional, unions
        measures.update(optional=optional, unions=unions)
        limits.update(vars(mode.budget))
    for name, measure in measures.items():
        if 0 < limits[name] < measure:
            raise Unfit(
                "", f"it is over the limit for {name}: {measure} against {limits[name]}"
            )
    return cost


def _depths(schema: Schema, above: int) -> Iterator[int]:
    if isinstance(schema, dict):
        depth = above + ("properties" in schema or "items" in schema)
        yield depth
        for step, child in children(schema):
            yield from _depths(child, 0 if step.startswith("/$defs/") else depth)
