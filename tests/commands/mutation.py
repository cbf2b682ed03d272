"""Random schemas, edits and arguments, to hold `diff` against another validator."""

import contextlib
import copy
import json
from collections import Counter

import jsonschema_rs

from codegen.changes.calls import refused_calls
from codegen.changes.rules import WARNINGS
from codegen.diagnostics import Failure
from codegen.load import load_specs
from codegen.schema.effect import CHECKED_FORMATS
from codegen.schema.walk import HOLDS_LIST, HOLDS_ONE, target, walk

from ..support import tool

KEYS = ["a", "b", "c"]
SCALARS = {
    "string": ["", "a", "b", "ab", "abcd", "2020-01-02", "a@b.example", "x" * 300],
    "integer": [-1, 0, 1, 2, 3, 4, 1000],
    "number": [-0.5, 0, 0.5, 1, 1.5, 2, 2.5],
    "boolean": [True, False],
    "null": [None],
}
TYPES = [*SCALARS, "object", "array"]
BOUNDS = ["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"]
COUNTS = [
    end + what
    for end in ("min", "max")
    for what in ("Length", "Items", "Properties", "Contains")
]


def random_keyword(rng, depth, keys):
    def inner():
        return random_schema(rng, depth - 1)

    makers = [
        lambda: ("type", rng.choice(TYPES)),
        lambda: ("type", rng.sample(TYPES, 3)),
        lambda: (
            "enum",
            [rng.choice(each) for each in rng.choices(list(SCALARS.values()), k=3)],
        ),
        lambda: (rng.choice(BOUNDS), rng.choice(SCALARS["number"])),
        lambda: (rng.choice(COUNTS), rng.randrange(4)),
        lambda: ("multipleOf", rng.choice([0.5, 1, 2])),
        lambda: rng.choice(
            [
                ("pattern", "^a"),
                ("pattern", "b"),
                ("format", "date"),
                ("uniqueItems", True),
            ]
        ),
        lambda: ("required", [rng.choice(keys)]),
        lambda: ("dependentRequired", {rng.choice(keys): [rng.choice(keys)]}),
    ]
    nesting = [
        lambda: (rng.choice(sorted(HOLDS_ONE)), inner()),
        lambda: (rng.choice(["items", "additionalProperties"]), inner()),
        lambda: (rng.choice(sorted(HOLDS_LIST)), [inner(), inner()]),
        lambda: ("properties", {key: inner() for key in rng.sample(KEYS, 2)}),
        lambda: (
            rng.choice(["patternProperties", "dependentSchemas"]),
            {rng.choice(KEYS): inner()},
        ),
    ]
    return rng.choice(makers + nesting * 2 * (depth > 0))()


def random_schema(rng, depth):
    if rng.random() < 0.15:
        return rng.choice([True, False, {"$ref": "#/$defs/Node"}])
    schema = dict(random_keyword(rng, depth, KEYS) for _ in range(rng.randint(1, 3)))
    if schema.keys() & {"if", "then", "else"}:
        schema |= {key: random_schema(rng, depth - 1) for key in ("if", "then")}
    return schema


def mutate(rng, schema):
    schema = copy.deepcopy(schema)
    for _ in range(rng.randint(1, 2)):
        _, node = rng.choice(list(walk(schema)))
        present = [key for key in node if key not in ("$defs", "description", "title")]
        if not present or rng.random() < 0.35:
            node.update([random_keyword(rng, 1, [*node.get("properties", ()), "a"])])
            continue
        key = rng.choice(present)
        value = node.pop(key)
        if rng.random() < 0.3:
            continue
        if key in ("anyOf", "oneOf") and rng.random() < 0.5:
            node["oneOf" if key == "anyOf" else "anyOf"] = value
        elif key in HOLDS_LIST:
            node[key] = rng.choice(
                [value[::-1], value[1:], [*value, random_schema(rng, 1)]]
            )
        elif key in ("enum", "required"):
            node[key] = rng.choice([value[1:], [*value, "ab"]])
        elif key in BOUNDS + COUNTS:
            node[key] = value + rng.choice([-1, 1])
        elif key == "properties":
            node[key] = rng.choice(
                [dict(list(value.items())[1:]), {**value, "c": random_schema(rng, 1)}]
            )
        else:
            node[rng.choice(["anyOf", "oneOf", "allOf"])] = [
                {key: value},
                random_schema(rng, 0),
            ]
    return schema


def sample(rng, schema, definitions, depth=4):
    """A value that is likely to fit, and to lie on a boundary."""
    node = dict(schema) if isinstance(schema, dict) else {}
    while inner := [k for k in ("$ref", "allOf", "anyOf", "oneOf") if k in node]:
        chosen = (
            definitions[target(node)]
            if inner[0] == "$ref"
            else rng.choice(node[inner[0]])
        )
        del node[inner[0]]
        node |= chosen if isinstance(chosen, dict) else {}
    if "const" in node or node.get("enum"):
        return rng.choice(node.get("enum") or [node["const"]])
    kind = node.get("type", TYPES + ["object"] * 5 * ("properties" in node))
    kind = kind if isinstance(kind, str) else rng.choice(kind)
    if kind in SCALARS or not depth:
        edges = [node[k] for k in BOUNDS if k in node and kind in ("integer", "number")]
        edges += [
            "a" * int(min(node[k], 9999))
            for k in ("minLength", "maxLength")
            if k in node
        ]
        return rng.choice(SCALARS.get(kind, [None]) + edges * 3)
    if kind == "array":
        items = [*node.get("prefixItems", ()), *[node.get("items")] * 4]
        return [
            sample(rng, each, definitions, depth - 1)
            for each in items[: rng.randrange(5)]
        ]
    declared, rest = node.get("properties", {}), node.get("additionalProperties")
    keys = [*node.get("required", ()), *(key for key in declared if rng.random() < 0.5)]
    keys += [key for key in [*KEYS, "ab"] if rest is not False and rng.random() < 0.3]
    return {
        key: sample(rng, declared.get(key, rest), definitions, depth - 1)
        for key in keys
    }


def validator(schema):
    formats = {node["format"] for _, node in walk(schema) if "format" in node}
    unchecked = dict.fromkeys(formats - CHECKED_FORMATS, lambda _: True)
    return jsonschema_rs.Draft202012Validator(
        schema, validate_formats=True, formats=unchecked
    )


def normalised(schema, folder):
    """None if it is no sound spec."""
    path = folder / "spec.json"
    path.write_text(json.dumps(tool("t", schema)))
    with contextlib.suppress(Failure):
        return load_specs([path])[0].schema


def try_mutations(rng, schemas, folder, mutations, samples):
    """Fails on a false "safe". Counts the verdicts, and the calls that tested them."""
    tally = Counter()
    for schema in schemas:
        for _ in range(mutations):
            mutant = normalised(mutate(rng, schema), folder)
            if mutant is None or mutant == schema:
                continue
            sides = [(each, validator(each)) for each in (schema, mutant)]
            calls = [
                sample(rng, each, each.get("$defs"))
                for each, _ in sides
                for _ in range(samples)
            ]
            for (old, before), (new, after) in sides, sides[::-1]:
                stored = list(filter(before.is_valid, calls))
                broken = [call for call in stored if not after.is_valid(call)]
                if findings := refused_calls(old, new):
                    if all(each.rule in WARNINGS for each in findings):
                        # A warning passes, so only its own keys may be at stake.
                        keys = [f.pointer.rpartition("/")[2] for f in findings]
                        for text in map(json.dumps, broken):
                            is_at_stake = any(f"{json.dumps(k)}:" in text for k in keys)
                            assert is_at_stake, json.dumps([old, new, text])
                    tally["breaking"] += 1
                    tally["breaking, with a call that shows it"] += bool(broken)
                else:
                    assert not broken, json.dumps([old, new, broken[0]])
                    tally["safe"] += 1
                    tally["calls that stayed valid"] += len(stored)
    print(dict(tally))
    return tally
