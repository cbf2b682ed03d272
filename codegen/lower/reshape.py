"""Put what one schema says in terms that the provider has."""

import json

from ..profiles import Mode
from ..schema.kinds import members_of
from ..schema.merge import CONDITIONAL, CONTAINS, UNEVALUATED
from ..schema.objects import UNIONS, properties_of, schema_for_key
from ..schema.walk import HOLDS_SCHEMAS
from .keywords import refused_beside_others
from .site import NOT_TAKEN, Site

# Leaving out one of these would change the meaning of the others.
TOGETHER = (CONDITIONAL, CONTAINS)
_RESHAPED = HOLDS_SCHEMAS - {"properties"} | {"const", "minContains", "maxContains"}


def gather_properties(site: Site) -> None:
    """Declare the properties that only the object's alternatives name."""
    left = site.left
    if left.keys().isdisjoint({*UNIONS, "if"}):
        return
    own = left.get("properties", {})
    found = properties_of(left, site.ledger.definitions)
    gathered = {
        k: each.schema for k, each in found.items() if each.schema != own.get(k)
    }
    if gathered:
        left["properties"] = {**own, **gathered}
        if required := [key for key, each in found.items() if each.is_required]:
            left["required"] = required
        reason = "the alternatives that name them cannot be sent"
        site.rewrite(
            "properties-gathered", "declared here", reason, ", ".join(gathered)
        )


def reshape(site: Site, mode: Mode) -> None:
    """Deal with the keywords that cannot be kept or restated one by one."""
    left = site.left
    if mode.declares_required and "required" in left:
        declared = left.get("properties", {})
        undeclared = (key for key in left["required"] if key not in declared)
        left["properties"] = declared | {k: schema_for_key(left, k) for k in undeclared}
    if (
        mode.required_needs_properties
        and left.get("required") == []
        and not left.get("properties")
    ):
        del left["required"]
        reason = "the provider refuses an empty one where there are no properties"
        site.rewrite("empty-required", "left out", reason, "required")
    for keywords in refused_beside_others(left, mode):
        site.say(*keywords)
    if _RESHAPED.isdisjoint(left):
        return
    if "const" in left and not mode.takes("const"):
        left["enum"] = members_of(left)
        del left["const"]
        site.rewrite("const-as-enum", "sent as enum", NOT_TAKEN, "const")
    if left.get("items") is False:
        count = len(left.get("prefixItems", ()))
        left["maxItems"] = min(count, left.get("maxItems", count))
        del left["items"]
    if "prefixItems" in left and not mode.takes("prefixItems"):
        _tuple_as_list(site)
    if site.ledger.spelling.keys:
        reason = "properties were renamed"
        site.say("propertyNames", reason=reason)
        if "patternProperties" in left:
            site.say("patternProperties", "additionalProperties", reason=reason)
    for family in TOGETHER:
        if not all(mode.takes(keyword) for keyword in family if keyword in left):
            site.say(*family)
    for keyword in sorted(UNEVALUATED.intersection(left)):
        site.say(keyword, reason="any rewrite beside it would change its meaning")


def _tuple_as_list(site: Site) -> None:
    left = site.left
    is_closed = left.get("maxItems") == len(left["prefixItems"])
    each = left["prefixItems"] + ([] if is_closed else [left.get("items", True)])
    distinct = list({json.dumps(item): item for item in each}.values())
    site.say("prefixItems", "items")
    if True in distinct:
        left["items"] = True
    else:
        left["items"] = {"anyOf": distinct} if len(distinct) > 1 else distinct[0]


def spell_out_defaults(site: Site, mode: Mode) -> None:
    """Add to the wire what JSON Schema takes for granted, but the provider does not."""
    wire = site.wire
    kinds = wire.get("type", ())
    if "array" in kinds:
        wire.setdefault("items", {})
    is_map = site.pointer and "object" in kinds and not wire.get("properties")
    if is_map and mode.marks_open_objects:
        wire.setdefault("additionalProperties", True)
