"""Derive the way back from the wire schema itself, so that the two cannot disagree."""

from collections.abc import Collection, Iterator
from typing import Any

from ..diagnostics import TooComplex
from ..schema.budget import spend, spend_on_copy
from ..schema.json_text import compact
from ..schema.kinds import admitted_kinds, members_of
from ..schema.validity import valid_among
from ..schema.walk import Definitions, Schema, target, without_annotations
from .report import Unfit
from .spelling import Spelling, property_names, respell_member

_MAX_STATES = 20_000


def restoring_steps(
    wire: dict[str, Any], spelling: Spelling, made_nullable: Collection[int]
) -> str:
    """The states that the runtime's `restore` walks; "" if there is nothing to do.

    `wire` is not yet respelled. `made_nullable` has the id() of each property schema
    that takes null only to mean "left out".
    """
    if not (spelling.changes_anything or made_nullable):
        return ""
    definitions = wire.get("$defs", {})
    # A place in the arguments is all the schemas that may apply there.
    places: list[list[Schema]] = [[wire]]
    numbers: dict[frozenset[int], int] = {}

    def number_of(schemas: list[Schema]) -> int:
        schemas = [inner for each in schemas for inner in _unwrapped(each, definitions)]
        key = frozenset(map(id, schemas))
        if key not in numbers:
            if len(places) > _MAX_STATES:
                raise TooComplex
            numbers[key] = len(places)
            places.append(schemas)
        return numbers[key]

    states = []
    for place in places:
        nodes = list(in_place(place, definitions))
        declared: dict[str, list[Schema]] = {}
        others: list[Schema] = []
        items: list[Schema] = []
        for node in nodes:
            for key, child in node.get("properties", {}).items():
                declared.setdefault(key, []).append(child)
            others += [
                node.get("additionalProperties", True),
                *node.get("patternProperties", {}).values(),
            ]
            items += [node.get("items", True), *node.get("prefixItems", ())]
        named = [key for node in nodes for key in property_names(node)]
        spend(len(named) + len(others) + len(items))
        spend_on_copy(sum(map(len, named)))
        states.append(
            {
                "keys": {spelling.keys[k]: k for k in named if k in spelling.keys},
                "nulls": [
                    k
                    for k, each in declared.items()
                    if _null_is_absent(k, each, made_nullable, definitions)
                ],
                "values": _values(place, nodes, definitions) if spelling.trims else {},
                "fields": {key: number_of(each) for key, each in declared.items()},
                "others": number_of(others),
                "items": number_of(items),
            }
        )
    pruned = _prune(states)
    return compact(pruned) if pruned else ""


def _unwrapped(schema: Schema, definitions: Definitions) -> Iterator[Schema]:
    """What a reference or a union stands for, so that a definition's uses share a state."""
    rules = without_annotations(schema) if isinstance(schema, dict) else {}
    if rules.keys() == {"anyOf"}:
        spend(len(rules["anyOf"]))
        for branch in rules["anyOf"]:
            yield from _unwrapped(branch, definitions)
    elif rules.keys() == {"$ref"}:
        yield definitions[target(rules)]
    elif rules != {"type": "null"}:
        yield schema


def in_place(
    schemas: list[Schema], definitions: Definitions
) -> Iterator[dict[str, Any]]:
    """The schemas, and all that they apply to the same value."""
    seen = set()
    queue = list(schemas)
    for node in queue:
        spend()
        if isinstance(node, dict) and id(node) not in seen:
            seen.add(id(node))
            yield node
            queue += [definitions[target(node)]] if "$ref" in node else []
            queue += [
                b for key in ("allOf", "anyOf", "oneOf") for b in node.get(key, ())
            ]
            queue += [node[key] for key in ("if", "then", "else") if key in node]
            queue += node.get("dependentSchemas", {}).values()


def _null_is_absent(
    key: str,
    schemas: list[Schema],
    made_nullable: Collection[int],
    definitions: Definitions,
) -> bool:
    own = [schema for schema in schemas if id(schema) not in made_nullable]
    if len(own) == len(schemas):
        return False
    if any("null" in admitted_kinds(schema, definitions) for schema in own):
        raise Unfit(
            "",
            f"null in {key!r} would mean null in one alternative, and left out in another",
        )
    return True


def _values(
    place: list[Schema], nodes: list[dict[str, Any]], definitions: Definitions
) -> dict[str, str]:
    values: dict[str, str] = {}
    for member in (m for node in nodes for m in members_of(node) or ()):
        if (trimmed := respell_member(member)) != member:
            values.setdefault(trimmed, member)
    # A value that is right as it stands is never changed.
    for schema in place:
        if values and isinstance(schema, dict):
            for trimmed in valid_among(list(values), schema, definitions):
                del values[trimmed]
    return values


def _prune(states: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Only the states from which a change can be reached, numbered anew."""
    above: dict[int, list[int]] = {number: [] for number in range(len(states))}
    for number, state in enumerate(states):
        for below in (*state["fields"].values(), state["others"], state["items"]):
            above[below].append(number)
    queue = [n for n, s in enumerate(states) if s["keys"] or s["nulls"] or s["values"]]
    useful = set(queue)
    for number in queue:
        queue += [parent for parent in set(above[number]) if parent not in useful]
        useful.update(above[number])
    numbers = {old: new for new, old in enumerate(sorted(useful))}
    pruned = []
    for old in numbers:
        state = states[old]
        others, items = numbers.get(state["others"]), numbers.get(state["items"])
        fields = {key: numbers.get(below) for key, below in state["fields"].items()}
        if others is None:
            fields = {key: below for key, below in fields.items() if below is not None}
        whole = {**state, "fields": fields, "others": others, "items": items}
        pruned.append({k: v for k, v in whole.items() if v not in (None, [], {})})
    return pruned
