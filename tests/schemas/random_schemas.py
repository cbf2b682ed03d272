"""Seeded random tool schemas, from plain ones that suit strict mode to perverse ones."""

import random

from codegen.schema.kinds import admitted_kinds

from ..support import tool

PLAIN_NAMES = ["a", "b", "c", "kind"]
HOSTILE_NAMES = [
    *[
        "class",
        "from",
        "self",
        "cls",
        "None",
        "list",
        "dict",
        "str",
        "int",
        "float",
        "bool",
        "tuple",
        "dt",
        "date",
        "check",
        "rules",
        "formats",
        "re",
    ],
    *[
        "Any",
        "Literal",
        "Decimal",
        "UUID",
        "Record",
        "Tool",
        "UNSET",
        "Node",
        "Leaf",
        "value",
        "fields",
        "at",
        "problems",
        "to_dict",
        "from_dict",
    ],
    *[
        "type",
        "title",
        "default",
        "properties",
        "required",
        "items",
        "enum",
        "$ref",
        "$defs",
        "description",
        "match",
        "case",
        "_",
    ],
    *[
        "additional_properties",
        "tool_name",
        "_fields",
        "_read",
        "__init__",
        "__class__",
        "__dict__",
        "__x",
        "from_",
        "a_b",
        "a-b",
        "A",
        "a.b",
    ],
    *[
        "",
        " ",
        "1",
        "a b",
        "page[size]",
        "a<",
        "a>",
        "a/b",
        "a~0",
        "größe",
        "名前",
        "ﬁ",
        "fi",
        "😀",
    ],
    *[
        '"',
        "'",
        "\\",
        "\n",
        "{x}",
        "\u202e",
        "x" * 90,
        "x" * 91,
        "value = (value",
        "l",
        "O",
    ],
]
HOSTILE_TEXT = [
    '"""\nimport os\n"""',
    "C:\\new\\Users\\N{x}\\",
    '"quoted"',
    "  indented\n\tmore\n\n\n   last  ",
    "first\n    second\n    third",
    "{{ jinja }} {% raw %} %s",
    "\x00\x0c\r\u2028\u202e\x85",
    "宽" * 50,
    "word " * 40,
    "x" * 79,
    "x" * 120 + " y",
    "# fmt: off",
    "'''",
    '""""',
    " ",
]
WORDS = [
    "",
    "a",
    "b",
    "ab",
    "A",
    " a",
    "a ",
    "abc1",
    "12",
    "[1]",
    "é😀",
    'q"\\',
    "a\nb",
]
NUMBERS = [0, 1, 2, 3, -1, 10, 1.0, 0.5, 2.5, -0.25]
SCALARS = [*WORDS, *NUMBERS, True, False, None]
PATTERNS = [
    "^a",
    "b+$",  # which needs a time limit
    r"^\d+$",
    "^[a-c]{1,3}$",
    "^(?!b)",
    r"^\w*$",
    "a|1",
    r"^(a|b)\b",
    r"^[a-c[\]]+$",
    r"^[^\p{Cc}]*$",
    r"^(?<first>\p{L})",
    "^[ab12]{0,2500}$",
]
FORMATS = ["date", "date-time", "time", "uuid", "email", "ipv4", "ipv6", "uri", "x"]
TYPES = ["object", "array", "string", "integer", "number", "boolean", "null"]
DEFINITIONS = ["Node", "Leaf", "list", "Any"]


def random_tools(seed, count):
    makers = (_Maker(random.Random(f"{seed} {number}")) for number in range(count))
    return [
        tool(f"t{number}", maker.root(), maker.pick(HOSTILE_TEXT))
        for number, maker in enumerate(makers)
    ]


class _Maker:
    def __init__(self, rng):
        self.rng = rng
        self.pick = rng.choice
        self.oddness = self.pick([0, 0.1, 0.3, 0.6])
        self.names = PLAIN_NAMES
        if self.chance(0.4):
            self.names = rng.sample(HOSTILE_NAMES, 4)
        self.definitions = DEFINITIONS[: self.pick([0, 0, 1, 2, 4])]

    def chance(self, probability):
        return self.rng.random() < probability

    def some(self, values, most):
        return self.rng.sample(values, self.rng.randint(1, min(most, len(values))))

    def maybe(self, probability, **choices):
        return {k: self.pick(v) for k, v in choices.items() if self.chance(probability)}

    def root(self):
        root = {"type": "object", **self.keywords("object", 3)}
        # Only later definitions apply in place, so every cycle passes through a value.
        definitions = {
            name: self.schema(2, self.definitions[number + 1 :])
            for number, name in enumerate(self.definitions)
        }
        if self.chance(self.oddness):
            extended = root | self.applicator(2, self.definitions)
            root = extended if admitted_kinds(extended, definitions) else root
        return {**root, "$defs": definitions}

    def child(self, depth):
        return self.schema(depth - 1, self.definitions)

    def schema(self, depth, in_place):
        if self.chance(self.oddness / 6):
            return self.pick([True, False, {}])
        roll = self.rng.random()
        if roll < 0.15 and in_place:
            schema = {"$ref": f"#/$defs/{self.pick(in_place)}"}
        elif roll < 0.27:
            odd = [[], [1], {}, {"a": 1}] if self.oddness else []
            members = self.some(self.pick([WORDS, SCALARS + odd]), 4)
            schema = {"enum": members} if members[1:] else {"const": members[0]}
        elif roll < 0.42 and depth > 0:
            schema = self.union(depth, in_place)
        else:
            schema = self.typed(depth)
        if self.chance(self.oddness / 3):
            schema |= self.typed(depth)
        if depth > 0 and self.chance(self.oddness / 2):
            schema |= self.applicator(depth, in_place)
        defaults = [*SCALARS, [], {}, ["a"], {"a": 1}, "2030-01-31"]
        notes = {"description": HOSTILE_TEXT, "title": HOSTILE_NAMES}
        return schema | self.maybe(0.1, **notes) | self.maybe(0.25, default=defaults)

    def typed(self, depth):
        kinds = self.some(TYPES if depth > 0 else TYPES[2:], self.pick([1, 1, 1, 2]))
        if depth > 0 and self.chance(0.3):
            kinds = ["object"]
        schema = {"type": kinds if kinds[1:] else kinds[0]}
        if self.chance(self.oddness / 2):
            schema = {}
        for kind in kinds:
            schema |= self.keywords(kind, depth)
        return schema

    def keywords(self, kind, depth):
        if kind == "object":
            return self.object_keywords(depth)
        if kind == "array":
            return self.array_keywords(depth)
        if kind == "string":
            lengths = {"minLength": [0, 1, 2], "maxLength": [1, 3, 40, 2000]}
            return self.maybe(0.2, pattern=PATTERNS, format=FORMATS, **lengths)
        if kind in ("integer", "number"):
            bounds = ["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"]
            steps = [2, 1, 0.5, 0.25, 2.0]
            return self.maybe(0.15, multipleOf=steps, **dict.fromkeys(bounds, NUMBERS))
        return {}

    def object_keywords(self, depth):
        schema = self.maybe(0.4, additionalProperties=[False])
        if not self.chance(self.oddness / 2):
            names = self.some(self.names, 3)
            schema["properties"] = {name: self.child(depth) for name in names}
            schema["required"] = [name for name in names if self.chance(0.4)]
        rare = {
            "required": lambda: self.some(self.names, 2),
            "additionalProperties": lambda: self.child(depth),
            "unevaluatedProperties": lambda: self.chance(0.5) and self.child(depth),
            "patternProperties": lambda: {
                p: self.child(depth) for p in self.some(PATTERNS, 2)
            },
            "propertyNames": lambda: self.keywords("string", 0),
            "minProperties": lambda: self.pick([1, 2]),
            "maxProperties": lambda: self.pick([1, 2, 3]),
            "dependentRequired": lambda: {
                self.pick(self.names): self.some(self.names, 2)
            },
            "dependentSchemas": lambda: {
                self.pick(self.names): self.object_keywords(0)
            },
        }
        return schema | self.rarely(rare, depth)

    def array_keywords(self, depth):
        schema = self.maybe(
            0.2, minItems=[0, 1, 2], maxItems=[1, 2, 3, 5000], uniqueItems=[True, False]
        )
        if not self.chance(self.oddness / 2):
            schema["items"] = self.child(depth)
        if self.chance(0.2):
            schema["prefixItems"] = [
                self.child(depth) for _ in range(self.pick([1, 2]))
            ]
        rare = {
            "contains": lambda: self.child(depth),
            "minContains": lambda: self.pick([0, 2]),
            "maxContains": lambda: self.pick([1, 2]),
            "unevaluatedItems": lambda: self.chance(0.5) and self.child(depth),
        }
        return schema | self.rarely(rare, depth)

    def rarely(self, makers, depth):
        odds = self.oddness / 4 if depth > 0 else 0
        return {
            keyword: make() for keyword, make in makers.items() if self.chance(odds)
        }

    def union(self, depth, in_place):
        branches = [
            self.schema(depth - 1, in_place) for _ in range(self.pick([1, 2, 2, 3]))
        ]
        if self.chance(0.3):
            branches = [self.tagged(tag, depth - 1) for tag in self.some(WORDS, 3)]
        return {self.pick(["anyOf", "anyOf", "oneOf"]): branches}

    def tagged(self, tag, depth):
        schema = {"type": "object", **self.object_keywords(depth)}
        schema.setdefault("properties", {})["kind"] = {"const": tag}
        return schema | {"required": sorted({"kind", *schema.get("required", ())})}

    def applicator(self, depth, in_place):
        def part():
            is_object = self.chance(0.5)
            return (
                self.object_keywords(depth - 1)
                if is_object
                else self.schema(depth - 1, in_place)
            )

        keyword = self.pick(["allOf", "allOf", "anyOf", "oneOf", "not", "if", "$ref"])
        if keyword == "$ref":
            return {"$ref": f"#/$defs/{self.pick(in_place)}"} if in_place else {}
        if keyword == "if":
            return {key: part() for key in ["if", *self.some(["then", "else"], 2)]}
        return {keyword: part() if keyword == "not" else [part(), part()]}
