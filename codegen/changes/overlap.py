"""Which values a schema admits, where that is plain to see."""

from typing import Any

from ..schema.kinds import admitted_kinds, members_of
from ..schema.merge import flatten
from ..schema.objects import schema_for_key
from ..schema.validity import valid_among
from ..schema.walk import Definitions, Schema, without

_FEW_VALUES: dict[str, list[Any]] = {"boolean": [False, True], "null": [None]}


def every_value(flat: dict[str, Any], definitions: Definitions) -> list[Any] | None:
    """All that a flattened schema admits, if that can be listed."""
    members = members_of(flat)
    if members is None:
        kinds = admitted_kinds(flat, definitions)
        if not kinds <= _FEW_VALUES.keys():
            return None
        members = [value for kind in sorted(kinds) for value in _FEW_VALUES[kind]]
    rest = without(flat, "enum", "const")
    return valid_among(members, rest, definitions)


def are_disjoint(
    left: Schema, right: Schema, definitions: Definitions, depth: int = 2
) -> bool:
    """True only if no value fits both: by type, by listed values, or by a required key."""
    common = admitted_kinds(left, definitions) & admitted_kinds(right, definitions)
    left, right = flatten(left, definitions), flatten(right, definitions)
    if not common or isinstance(left, bool) or isinstance(right, bool):
        return not common
    for one, other in (left, right), (right, left):
        if (values := members_of(one)) is not None:
            return not valid_among(values, other, definitions)
    keys = dict.fromkeys([*left.get("required", ()), *right.get("required", ())])
    return (
        depth > 0
        and common == {"object"}
        and any(
            are_disjoint(
                schema_for_key(left, key),
                schema_for_key(right, key),
                definitions,
                depth - 1,
            )
            for key in keys
        )
    )
