"""Arguments for any schema, right and nearly right, and an independent judge of them."""

import json
import random

import jsonschema_rs

from .provider_rules import nodes, types
from .random_schemas import NUMBERS, PLAIN_NAMES, SCALARS, TYPES, WORDS

# As `to_dict()` spells them, so that a round trip gives the same text.
FORMATTED = {
    "date": "2030-01-31",
    "date-time": "2030-01-31T09:30:00+02:00",
    "time": "09:30:00Z",
    "uuid": "0a1b2c3d-0000-4000-8000-00000000abcd",
    "email": "ada@example.com",
    "ipv4": "192.0.2.1",
    "ipv6": "2001:db8::1",
}


def judge(schema):
    """`is_valid` of jsonschema_rs, checking the same formats as we do."""
    unchecked = {
        node.get("format", "date") for node in nodes(schema)
    } - FORMATTED.keys()
    formats = dict.fromkeys(unchecked, lambda text: True)
    return jsonschema_rs.Draft202012Validator(
        schema, validate_formats=True, formats=formats
    ).is_valid


def same(first, second):
    """Equal by JSON's rules: 1 is 1.0, but not true."""
    return _spelling(first) == _spelling(second)


def _spelling(value):
    return json.dumps(json.loads(json.dumps(value), parse_int=float), sort_keys=True)


def samples(schema, count):
    rng = random.Random(json.dumps(schema))
    for _ in range(count):
        sampler = _Sampler(rng, schema.get("$defs", {}))
        value = sampler.value(schema, 6)
        yield value if isinstance(value, dict) else {}


class _Sampler:
    def __init__(self, rng, definitions):
        self.rng = rng
        self.pick = rng.choice
        self.definitions = definitions
        self.slips = self.pick([0, 0, 0.05, 0.2])
        self.fullness = self.pick([0.2, 0.5, 0.9])

    def applying(self, schema):
        """The schemas that a value should try to fit, with one branch of each choice."""
        found = [schema]
        for node in found:
            if isinstance(node, dict) and len(found) < 30:
                found += node.get("allOf", ())
                if "$ref" in node:
                    found.append(self.definitions[node["$ref"].split("/")[-1]])
                found += [self.pick(node[k]) for k in ("anyOf", "oneOf") if node.get(k)]
                if "if" in node:
                    path = self.pick([("if", "then"), ("else",)])
                    found += [node.get(keyword, True) for keyword in path]
        return [node for node in found if isinstance(node, dict)]

    def value(self, schema, depth):
        if depth < 0 or self.rng.random() < self.slips:
            return self.pick([*SCALARS, [], {}, [None], {"a": "b"}])
        applying = self.applying(schema)
        merged = {key: value for node in applying for key, value in node.items()}
        if "const" in merged or merged.get("enum"):
            return self.pick(merged.get("enum") or [merged["const"]])
        kinds = sorted(types(merged)) or TYPES + ["object"] * 9 * (
            "properties" in merged
        )
        match self.pick(kinds):
            case "object":
                return self.object(applying, merged, depth)
            case "array":
                first = merged.get("prefixItems", [])
                least = int(merged.get("minItems", 0))
                length = self.pick([least, least + 1, len(first), 2])
                rest = [merged.get("items", merged.get("contains", True))] * length
                return [self.value(item, depth - 1) for item in (first + rest)[:length]]
            case "string" if merged.get("format") in FORMATTED:
                return FORMATTED[merged["format"]]
            case "string":
                return self.pick([*WORDS, "a" * int(merged.get("minLength", 1))])
            case "boolean":
                return self.pick([True, False])
            case "null":
                return None
        bounds = [
            v for k, v in merged.items() if k.lower().endswith(("minimum", "maximum"))
        ]
        return self.pick(NUMBERS + bounds * 6)

    def object(self, applying, merged, depth):
        required = [key for node in applying for key in node.get("required", ())]
        declared = {}
        for node in applying:
            for key, child in node.get("properties", {}).items():
                declared.setdefault(key, []).append(child)
        keys = [key for key in required if self.rng.random() >= self.slips]
        keys += [
            key for key in declared if self.rng.random() < self.fullness * depth / 6
        ]
        if self.rng.random() < (self.slips if declared else 0.7):
            keys.append(self.pick(PLAIN_NAMES + ["12"]))
        other = [merged.get("additionalProperties", True)]
        return {
            key: self.value({"allOf": declared.get(key, other)}, depth - 1)
            for key in keys
        }
