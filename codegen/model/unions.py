"""Choose the cheapest exact way to tell a union's branches, or an enum's members, apart."""

from collections import Counter
from typing import Any, NamedTuple

from ..schema.kinds import kind_of, members_of
from ..schema.objects import find_tag, object_branches
from ..schema.validity import Undecided, decide, valid_among
from ..schema.walk import Definitions, Schema, without
from .shapes import NUMERIC, Alternatives, ByKind, Scalar, Shape, Tagged


class Branch(NamedTuple):
    schema: Schema
    shape: Shape


def union_of(
    branches: list[Branch], is_exclusive: bool, definitions: Definitions
) -> Shape:
    cases: list[Shape] = []
    for group in _overlapping(branches):
        shape = _tell_apart(group, is_exclusive, definitions)
        if isinstance(shape, ByKind) and not shape.is_open:
            cases.extend(shape.cases)
        else:
            cases.append(shape)
    return by_kind(cases)


def literals_of(schema: dict[str, Any], definitions: Definitions) -> Shape | None:
    """An enum that `Literal` can spell, less the members that break other rules."""
    members = members_of(schema)
    if members is None:
        return None
    rest = without(schema, "enum", "const")
    try:
        valid = valid_among(members, rest, definitions, decide)
    except Undecided:  # The generated checks will judge each value instead.
        return None
    choices: dict[str, list[Any]] = {}
    for member in valid:
        kind = kind_of(member)
        choices.setdefault(kind, []).append(
            int(member) if kind == "integer" else member
        )
    if not choices.keys() <= {"string", "integer", "boolean", "null"}:
        return None
    return by_kind([Scalar(kind, choices=tuple(own)) for kind, own in choices.items()])


def by_kind(cases: list[Shape]) -> Shape:
    return cases[0] if len(cases) == 1 else ByKind(tuple(cases))


def _kinds(branches: list[Branch]) -> frozenset[str]:
    kinds = frozenset[str]().union(*(branch.shape.kinds for branch in branches))
    return kinds | NUMERIC if kinds & NUMERIC else kinds


def _overlapping(branches: list[Branch]) -> list[list[Branch]]:
    """Groups of branches, such that no two groups admit the same JSON type."""
    groups: list[frozenset[str]] = []
    for kinds in dict.fromkeys(_kinds([branch]) for branch in branches):
        touching = [group for group in groups if group & kinds]
        groups = [group for group in groups if not group & kinds]
        groups.append(kinds.union(*touching))
    return [[b for b in branches if b.shape.kinds & kinds] for kinds in groups if kinds]


def _tell_apart(
    group: list[Branch], is_exclusive: bool, definitions: Definitions
) -> Shape:
    shapes = tuple(branch.shape for branch in group)
    # Compared as text, because Python takes true for 1.
    if len(shapes if is_exclusive else set(map(repr, shapes))) == 1:
        return shapes[0]
    enums = [shape for shape in shapes if isinstance(shape, Scalar) and shape.choices]
    if len(enums) == len(shapes):
        counts = Counter(choice for shape in enums for choice in shape.choices)
        if kept := tuple(c for c in counts if not is_exclusive or counts[c] == 1):
            return Scalar(enums[0].kind, choices=kept)
    if _kinds(group) == {"object"}:
        objects = object_branches([branch.schema for branch in group], definitions)
        if len(objects) == len(group) and (found := find_tag(objects, definitions)):
            key, tags = found
            pairs = zip(tags, shapes, strict=True)
            return Tagged(key, {tag: shape for own, shape in pairs for tag in own})
    return Alternatives(shapes, is_exclusive, _kinds(group))
