"""A tool's sample arguments, written as the model should write them for one provider."""

import dataclasses
import json
from collections.abc import Sequence
from typing import Any

from ..profiles import Profile
from ..resources import runtime_module
from ..schema.budget import budget_for, spend
from ..schema.validity import is_valid
from ..schema.walk import Definitions, Schema, target, without
from .report import Lowered, Report, Rewrite
from .site import NOT_TAKEN


def with_examples(
    lowered: Lowered, examples: Sequence[dict[str, Any]], profile: Profile
) -> Lowered:
    """A provider's own field takes only those that fit the schema as it is sent."""
    if not examples:
        return lowered
    has_field = '"$examples' in profile.declaration
    root = without(lowered.schema, "$defs")
    definitions = lowered.schema.get("$defs", {})
    own, described = [], []
    for example in examples:
        wire = runtime_module("request.declarations").to_wire(example, lowered.steps)
        with budget_for(lowered.schema, example):
            if lowered.is_strict:
                wire = _with_nulls(wire, root, definitions)
            if has_field and is_valid(wire, root, definitions):
                own.append(wire)
            else:
                described.append(wire)
    lines = [
        f"Example arguments: {json.dumps(each, ensure_ascii=False)}"
        for each in described
    ]
    rewrites = list(lowered.report.rewrites)
    if described:
        reason = NOT_TAKEN
        if has_field:
            reason = "an example does not fit the schema that is sent"
        change = "moved to the description"
        rewrites.append(Rewrite("", "restated", change, reason, "input_examples"))
    fallback = lowered.fallback and with_examples(lowered.fallback, examples, profile)
    return dataclasses.replace(
        lowered,
        description="\n".join(filter(None, [lowered.description, *lines])),
        examples=tuple(own),
        report=Report(lowered.report.constraints, rewrites),
        fallback=fallback,
    )


def _with_nulls(value: Any, schema: Schema, definitions: Definitions) -> Any:
    """Where strict mode requires every property, null stands for one that is left out."""
    spend()
    if isinstance(schema, bool) or not isinstance(value, dict | list):
        return value
    if "$ref" in schema:
        return _with_nulls(value, definitions[target(schema)], definitions)
    for branch in schema.get("anyOf", ()):
        filled = _with_nulls(value, branch, definitions)
        if is_valid(filled, branch, definitions):
            return filled
    if isinstance(value, list):
        items = schema.get("items", True)
        return [_with_nulls(item, items, definitions) for item in value]
    properties = schema.get("properties", {})
    return dict.fromkeys(schema.get("required", ())) | {
        key: _with_nulls(each, properties.get(key, True), definitions)
        for key, each in value.items()
    }
