"""Specs that are wide in one way, each as a function of its width."""

import json

TEXT = {"type": "string"}
CLOSED = {"additionalProperties": False}


def each(count, make):
    return [make(i) for i in range(count)]


def names(count, prefix="p"):
    return each(count, lambda i: f"{prefix}{i}")


def obj(properties, **keywords):
    return {"type": "object", "properties": properties, **keywords}


def fields(count, schema=TEXT, prefix="p", **keywords):
    return obj(dict.fromkeys(names(count, prefix), schema), **keywords)


def one(i):
    return obj({f"p{i}": TEXT}, required=[f"p{i}"])


def tagged(i):
    return obj({"kind": {"const": f"k{i}"}, f"p{i}": TEXT}, required=["kind"])


def ref(name):
    return {"$ref": f"#/$defs/{name}"}


def nested(schema):
    return obj({"value": schema}, required=["value"])


def by_reference(keyword, count, make):
    definitions = {f"D{i}": make(i) for i in range(count)}
    return {keyword: list(map(ref, definitions)), "$defs": definitions}


def uses(count, definition, use=None):
    return fields(count, use or ref("D"), "u") | {"$defs": {"D": definition}}


def variants(count, make):
    properties = {f"u{i}": make(i) for i in range(count)}
    return obj(properties) | {"$defs": {"D": fields(count)}}


def patterns(count):
    return {"patternProperties": {f"^x{i}_": TEXT for i in range(count)}}


def optional(name):
    return {"anyOf": [ref(name), {"type": "null"}], "default": None}


def hub(count):
    spokes = {f"D{i}": obj({"hub": optional("Hub")}) for i in range(count)}
    centre = obj({name.lower(): ref(name) for name in spokes})
    return nested(ref("Hub")) | {"$defs": {"Hub": centre, **spokes}}


# The output of these is in proportion to the spec.
WIDE = {
    "all_of": lambda n: {"allOf": each(n, one)},
    "all_of_nested": lambda n: nested({"allOf": each(n, one)}),
    "all_of_closed": lambda n: {"allOf": each(n, lambda i: one(i) | CLOSED)},
    "all_of_refs": lambda n: by_reference("allOf", n, one),
    "all_of_same_key": lambda n: {
        "allOf": each(n, lambda i: obj({"p": TEXT | {"maxLength": 9 + i}}))
    },
    "all_of_patterns": lambda n: nested(
        {"allOf": each(n, lambda i: TEXT | {"pattern": f"a{i}"})}
    ),
    "all_of_items": lambda n: nested(
        {
            "type": "array",
            "prefixItems": [TEXT] * n,
            "allOf": each(n, lambda i: {"prefixItems": [{"maxLength": 9 + i}]}),
        }
    ),
    "one_of": lambda n: {"oneOf": each(n, one)},
    "one_of_closed": lambda n: {"oneOf": each(n, lambda i: one(i) | CLOSED)},
    "one_of_tagged": lambda n: {"oneOf": each(n, tagged)},
    "one_of_refs": lambda n: by_reference("oneOf", n, tagged),
    "one_of_nested": lambda n: nested({"oneOf": each(n, one)}),
    "one_of_nested_tagged": lambda n: nested({"oneOf": each(n, tagged)}),
    "one_of_constants": lambda n: nested({"oneOf": each(n, lambda i: {"const": i})}),
    "any_of": lambda n: {"anyOf": each(n, one)},
    "any_of_nested": lambda n: nested({"anyOf": each(n, one)}),
    "any_of_constants": lambda n: nested(
        {"anyOf": [*each(n, lambda i: {"const": f"k{i}"}), TEXT]}
    ),
    "any_of_required": lambda n: fields(
        n, anyOf=each(n, lambda i: {"required": [f"p{i}"]})
    ),
    "conditionals": lambda n: {
        "allOf": each(n, lambda i: {"if": tagged(i), "then": one(i)})
    },
    "properties": fields,
    "refused_names": lambda n: fields(n, prefix="a b"),
    "required": lambda n: fields(n, required=names(n)),
    "required_undeclared": lambda n: fields(n, required=names(n, "pq")) | CLOSED,
    "enum": lambda n: nested(TEXT | {"enum": names(n), "maxLength": 9}),
    "enum_optional": lambda n: uses(1, TEXT | {"enum": names(n)}, optional("D")),
    "enum_padded": lambda n: nested({"enum": names(n, " p")}),
    "dependent_schemas": lambda n: fields(
        n, dependentSchemas={f"p{i}": one(i + 1) for i in range(n)}
    ),
    "dependent_required": lambda n: fields(
        n, required=names(n), dependentRequired={f"q{i}": ["p0"] for i in range(n)}
    ),
    "prefix_items": lambda n: nested({"type": "array", "prefixItems": each(n, one)}),
    "pattern_properties": patterns,
    "uses_of_object": lambda n: uses(n, fields(n, required=names(n)), optional("D")),
    "hub": hub,
}
# These ask for the square of their width, or more.
MULTIPLIED = {
    "uses_of_description": lambda n: uses(n, TEXT | {"description": "word " * n}),
    "uses_of_all_of": lambda n: uses(n, {"allOf": each(n, one)}),
    "uses_of_enum": lambda n: uses(n, {"enum": names(n)}),
    "uses_of_default": lambda n: uses(n, {"type": "array", "default": names(n)}),
    "uses_in_not": lambda n: uses(n, fields(n), {"not": ref("D")}),
    "uses_extended": lambda n: variants(n, lambda i: {"allOf": [ref("D"), tagged(i)]}),
    "uses_unevaluated": lambda n: variants(
        n, lambda i: ref("D") | {"minProperties": i, "unevaluatedProperties": False}
    ),
    "union_beside_properties": lambda n: nested(
        fields(n, prefix="q", oneOf=each(n, tagged))
    ),
    "unions_of_unions": lambda n: nested({"allOf": each(3, _union(n))}),
    "all_of_others": lambda n: {
        "allOf": each(n, lambda i: one(i) | {"additionalProperties": {"maxLength": i}})
    },
    "required_others": lambda n: {
        "required": names(n),
        "additionalProperties": fields(n),
    },
    "patterns_and_properties": lambda n: fields(n) | patterns(n),
    "enum_and_not": lambda n: nested(
        {"enum": names(n), "not": {"enum": names(n, "q")}}
    ),
}


def _union(count):
    return lambda j: {"oneOf": each(count, lambda i: one(j * count + i))}


def as_tool(schema):
    return json.dumps({"name": "t", "parameters": schema})


def aliased(count, anchored, use):
    lines = [f"x-shared: &shared {json.dumps(anchored)}", "name: t", "parameters:"]
    lines += ["  properties:", *(f"    {name}: {use}" for name in names(count))]
    return "\n".join(lines)


def sharing(count, shared):
    tools = [
        {"name": name, "parameters": nested({"$ref": "shared.json"})}
        for name in names(count, "t")
    ]
    return {"tools.json": json.dumps(tools), "shared.json": json.dumps(shared)}


# Whole folders, as {file name: text}, that repeat one part.
REPEATED = {
    "alias_of_text": lambda n: {
        "t.yaml": aliased(n, "word " * n, "{description: *shared}")
    },
    "alias_of_schema": lambda n: {"t.yaml": aliased(n, fields(n), "*shared")},
    "merge_key": lambda n: {
        "t.yaml": aliased(n, {"description": "word " * n}, "{<<: *shared}")
    },
    "shared_file": lambda n: sharing(n, fields(n, TEXT | {"description": "word " * 9})),
    "shared_text": lambda n: sharing(n, fields(1, description="word " * 10 * n)),
}
