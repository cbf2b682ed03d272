"""What an object schema says about each of its properties, unions included."""

from collections import Counter
from typing import Any, NamedTuple

from .budget import spend, text_of
from .kinds import admitted_kinds, declared_kinds, members_of
from .merge import UNEVALUATED, conjoin, flatten, sides_by_key
from .patterns import matches
from .walk import Definitions, Schema, without, without_annotations

UNIONS = ("anyOf", "oneOf")
_MAX_FURTHER_UNIONS = 2
_PATTERNS_PER_STEP = 4


class Property(NamedTuple):
    schema: Schema
    is_required: bool
    is_loose: bool = False


def schema_for_key(schema: dict[str, Any], key: str) -> Schema:
    """Everything that applies to the value under `key`."""
    patterns = schema.get("patternProperties", {})
    spend(len(patterns) // _PATTERNS_PER_STEP)
    applying = [child for each, child in patterns.items() if matches(each, key)]
    if key in schema.get("properties", ()):
        declared: Schema = schema["properties"][key]
        return conjoin(declared, *applying) if applying else declared
    return conjoin(*applying or [schema.get("additionalProperties", True)])


def object_branches(
    schemas: list[Schema], definitions: Definitions
) -> list[dict[str, Any]]:
    """The branches of a union that an object can fit, flattened."""
    flat = (flatten(branch, definitions) for branch in schemas)
    return [
        {} if isinstance(branch, bool) else branch
        for branch in flat
        if "object" in admitted_kinds(branch, definitions)
    ]


def properties_of(
    schema: dict[str, Any], definitions: Definitions
) -> dict[str, Property]:
    """The declared properties, then those that only the object's alternatives declare."""
    required = dict.fromkeys(schema.get("required", ()))
    keys = [*schema.get("properties", ()), *required]
    spend(len(keys))
    found = {
        key: Property(schema_for_key(schema, key), key in required) for key in keys
    }
    choices = [schema[keyword] for keyword in UNIONS if keyword in schema]
    if "if" in schema:
        choices.append([schema.get("then", True), schema.get("else", True)])
    for choice in choices:
        branches = object_branches(choice, definitions)
        requiring = Counter(key for b in branches for key in b.get("required", ()))
        declared = [branch.get("properties", {}) for branch in branches]
        others = [
            (b.get("additionalProperties"), b.get("patternProperties"))
            for b in branches
        ]
        for key, sides in sides_by_key(declared, others):
            outer = found.get(key) or Property(schema_for_key(schema, key), False)
            is_described = key in found and (outer.schema is not True or outer.is_loose)
            if not is_described and outer.schema is not False:
                each = [schema_for_key(branches[side], key) for side in sides]
                by_all = requiring[key] == len(branches)
                found[key] = _from_branches(outer, each, by_all)
    return found


def _from_branches(
    outer: Property, each: list[Schema], is_required_by_all: bool
) -> Property:
    is_loose = any(schema is True for schema in each)
    if is_loose and outer.is_required:
        return outer
    distinct = {text_of(s): s for s in each if not isinstance(s, bool)}
    either = list(distinct.values())
    merged = (
        either[0] if len(either) == 1 else {"anyOf": either} if either else is_loose
    )
    is_required = outer.is_required or (is_required_by_all and not is_loose)
    return Property(conjoin(outer.schema, merged), is_required, is_loose)


def shaping_union(schema: dict[str, Any], definitions: Definitions) -> str | None:
    """The union keyword that decides a value's shape, if it does more than add a rule."""
    keyword = next((keyword for keyword in UNIONS if keyword in schema), None)
    if keyword is None or "items" in schema or members_of(schema) is not None:
        return None
    members = [each for each in schema.get("allOf", ()) if isinstance(each, dict)]
    # These must see the union whole, and each branch would bring it back.
    if any(UNEVALUATED.intersection(each) for each in (schema, *members)):
        return None
    # Each further union would multiply the number of shapes.
    if (
        sum(not each.keys().isdisjoint(UNIONS) for each in members)
        > _MAX_FURTHER_UNIONS
    ):
        return None
    if "properties" in schema:
        branches = object_branches(schema[keyword], definitions)
        own = schema["properties"].keys()
        if all(branch.get("properties", {}).keys() <= own for branch in branches):
            return None
    return keyword


def whole_branches(
    schema: dict[str, Any], keyword: str, definitions: Definitions
) -> list[Schema]:
    """A union's branches, each with what the keywords beside the union say."""
    common = without(without_annotations(schema), keyword)
    only_type = common.keys() <= {"type"}
    return [
        (
            branch
            if only_type
            and admitted_kinds(branch, definitions) <= declared_kinds(common)
            else conjoin(common, branch)
        )
        for branch in schema[keyword]
    ]


def find_tag(
    branches: list[dict[str, Any]], definitions: Definitions
) -> tuple[str, list[list[str]]] | None:
    """A required property whose string value picks one branch, and each one's values."""
    requiring = Counter(key for b in branches for key in b.get("required", ()))
    for key in (key for key, count in requiring.items() if count == len(branches)):
        tags = [_tags(branch, key, definitions) for branch in branches]
        flat = [tag for values in tags for tag in values]
        if all(tags) and len(flat) == len(set(flat)):
            return key, tags
    return None


def _tags(branch: dict[str, Any], key: str, definitions: Definitions) -> list[str]:
    schema = flatten(branch.get("properties", {}).get(key, True), definitions)
    if isinstance(schema, bool):
        return []
    values = [schema["const"]] if "const" in schema else schema.get("enum", [])
    return values if all(isinstance(value, str) for value in values) else []
