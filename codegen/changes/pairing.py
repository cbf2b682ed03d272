"""Puts two versions of a schema in a form where equal text means equal verdicts."""

import json
from collections import defaultdict
from typing import Any

from ..schema.effect import CHECKED_FORMATS
from ..schema.walk import (
    REF_PREFIX,
    Definitions,
    Schema,
    map_children,
    references,
    target,
    without,
    without_annotations,
)

OLD = "old."  # before the name of a definition that has changed


def pair_up(
    old: dict[str, Any], new: dict[str, Any]
) -> tuple[Schema, Schema, Definitions]:
    """Both roots without annotations, and one set of definitions for the two."""
    before: Definitions = old.get("$defs", {})
    definitions = {
        name: _bare(each, set()) for name, each in new.get("$defs", {}).items()
    }
    users = defaultdict(list)
    pending = []
    for name, schema in before.items():
        for needed in references(schema):
            users[needed].append(name)
        if json.dumps(_bare(schema, set())) != json.dumps(definitions.get(name)):
            pending.append(name)
    changed = set(pending)
    for name in pending:
        pending += [user for user in users[name] if user not in changed]
        changed.update(users[name])
    definitions |= {OLD + name: _bare(before[name], changed) for name in changed}
    return _bare(old, changed), _bare(new, set()), definitions


def _bare(schema: Schema, changed: set[str]) -> Schema:
    if isinstance(schema, bool):
        return schema
    own = without(without_annotations(schema), "$defs")
    if own.get("format") not in CHECKED_FORMATS:
        own.pop("format", None)
    if "$ref" in own and target(own) in changed:
        own["$ref"] = REF_PREFIX + OLD + target(own)
    return map_children(own, lambda _, child: _bare(child, changed)) or True
