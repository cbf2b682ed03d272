"""Each fault in a spec is reported with its rule and place."""

import json
import random
from pathlib import Path

import jsonschema_rs
import pytest

from codegen.diagnostics import Failure
from codegen.load import load_specs
from codegen.load.keywords import RULES

from .support import tool
from .test_load import TEXT, holding, load  # noqa: F401


@pytest.fixture
def faults(load):  # noqa: F811
    def faults(files, exclude=()):
        with pytest.raises(Failure) as raised:
            load(files, exclude)
        str(raised.value).encode()
        assert all(fault.remedy for fault in raised.value.diagnostics)
        return raised.value.diagnostics

    return faults


@pytest.mark.parametrize(
    ("schema", "rule", "pointer", "words"),
    [
        ({"requird": ["a"]}, "misspelt-keyword", "/requird", "'required'"),
        ({"maxlength": "x"}, "misspelt-keyword", "/maxlength", "'maxLength'"),
        ({"min_lenght": 1}, "misspelt-keyword", "/min_lenght", "'minLength'"),
        ({"tpye": "string"}, "misspelt-keyword", "/tpye", "'type'"),
        ({"max": 5}, "misspelt-keyword", "/max", "'maximum'"),
        ({"ge": 0}, "misspelt-keyword", "/ge", "'minimum'"),
        ({"gt": 0}, "misspelt-keyword", "/gt", "'exclusiveMinimum'"),
        ({"le": 0}, "misspelt-keyword", "/le", "'maximum'"),
        ({"lt": 0}, "misspelt-keyword", "/lt", "'exclusiveMaximum'"),
        ({"choices": [1]}, "misspelt-keyword", "/choices", "'enum'"),
        ({"allowed_values": [1]}, "misspelt-keyword", "/allowed_values", "'enum'"),
        ({"items": "no"}, "invalid-keyword", "/items", "Write false"),
        ({"pattern": r"\p{Script=Han}"}, "invalid-pattern", "/pattern", "Do without"),
        ({"ref": "#/x"}, "misspelt-keyword", "/ref", "'$ref'"),
        ({"type": "strng"}, "unknown-type", "/type", "'string'"),
        ({"type": []}, "unknown-type", "/type", "Use one of"),
        ({"required": True}, "invalid-keyword", "/required", "beside 'properties'"),
        ({"minimum": "1"}, "invalid-keyword", "/minimum", "a number"),
        ({"minLength": True}, "invalid-keyword", "/minLength", "whole number"),
        ({"multipleOf": 0}, "invalid-keyword", "/multipleOf", "above 0"),
        (
            {"exclusiveMinimum": True},
            "invalid-keyword",
            "/exclusiveMinimum",
            "a number",
        ),
        ({"properties": None, "b": TEXT}, "invalid-keyword", "/properties", "mapping"),
        ({"items": ["string"]}, "invalid-schema", "/items/0", "mapping"),
        ({"items": [TEXT], "prefixItems": [TEXT]}, "mixed-drafts", "", "'prefixItems'"),
        (
            {"properties": {"required": ["b"]}},
            "misplaced-keyword",
            "/properties/required",
            "Move",
        ),
        (
            {"properties": {"additionalProperties": False}},
            "misplaced-keyword",
            "/properties/additionalProperties",
            "Move",
        ),
        (
            {"patternProperties": {"a/(": {}}},
            "invalid-pattern",
            "/patternProperties/a~1(",
            "never closed",
        ),
        (
            {"$schema": "http://json-schema.org/draft-03/schema#"},
            "unknown-draft",
            "/$schema",
            "2020-12",
        ),
        ({"$ref": "#/properties/aa"}, "dangling-ref", "/$ref", "mean 'a'"),
        ({"$ref": "#a"}, "dangling-ref", "/$ref", "no anchor"),
        ({"$ref": "gone.json"}, "dangling-ref", "/$ref", "no file"),
        ({"$ref": "urn:shop:money"}, "remote-ref", "/$ref", "fetched"),
        ({"anyOf": [TEXT, {"$ref": "#/properties/a"}]}, "ref-cycle", "", "a -> a"),
        ({"maximum": float("nan")}, "invalid-number", "/maximum", "NaN"),
        ({"maximum": 10**400}, "invalid-number", "/maximum", "range"),
        ({"const": "\ud800"}, "invalid-text", "/const", "surrogate"),
        (
            {"properties": {"\udc00": {}}},
            "invalid-text",
            "/properties/\\udc00",
            "surrogate",
        ),
    ],
)
def test_faults_in_a_schema(faults, schema, rule, pointer, words):
    [fault] = faults({"t.json": tool("t", holding(schema))})
    assert (fault.rule, fault.place.pointer) == (
        rule,
        f"/parameters/properties/a{pointer}",
    )
    assert words in str(fault)


BOMB = "name: t\nx-0: &a0 [1]\n" + "".join(
    f"x-{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40)
)
CHAIN = {f"D{n}": holding({"$ref": f"#/$defs/D{n + 1}"}) for n in range(900)}


@pytest.mark.parametrize(
    ("name", "content", "rule", "line"),
    [
        ("t.json", '{\n"name": "t",\n}', "syntax", None),
        (
            "t.json",
            '{"name": "t",\r\n"x-a": [1, {"b": 1,\r\n"b": 2}]}',
            "duplicate-key",
            3,
        ),
        ("t.json", '{"name": "t",\n"x-a": 1e-999}', "invalid-number", 2),
        ("t.json", '{"name": "t",\n"x-a": 0.1234567890123456789}', "invalid-number", 2),
        ("t.json", '{"name": "t"}'.encode("utf-16"), "encoding", 1),
        ("t.json", "[" * 100_000, "too-deep", 0),
        ("t.json", "[" * 129 + "]" * 129, "too-deep", 0),
        (
            "t.json",
            {"$ref": "#/$defs/D0", "$defs": CHAIN | {"D900": {}}},
            "too-deep",
            1,
        ),
        ("t.json", "", "not-a-tool", 0),
        ("t.json", "[]", "no-tools", 0),
        ("t.json", '[{"name": "t"},\n7]', "not-a-tool", 2),
        ("t.yaml", "name: t\n\tdescription: d", "syntax", 2),
        ("t.yaml", 'name: t\ndescription: "\\U99999999"', "syntax", None),
        ("t.yaml", "name: t\nx-a: &a [*a]", "syntax", 2),
        ("t.yaml", "name: t\nx-a: {[1]: 2}", "syntax", 2),
        ("t.yaml", "name: t\nx-a: {1: a, '1': b}", "duplicate-key", 2),
        ("t.yaml", "name: t\nx-a: -.inf", "invalid-number", 2),
        ("t.yaml", "name: t\nx-a: !!binary AA==", "yaml-tag", 2),
        ("t.yaml", "name: t\nx-a: !!set {a}", "yaml-tag", 2),
        ("t.yaml", "[" * 300 + "]" * 300, "too-deep", 1),
        ("t.yaml", BOMB, "too-large", 18),
        ("t.yaml", BOMB + "#" * 400_000, "too-large", 20),
        ("t.yaml", "{name: t, description: The id, as printed}", "broken-entry", 1),
        ("t.yaml", "nmae: t\nparamters: {}\ndefinitions: {}", "not-a-tool", 1),
        ("t.yaml", "nmae: t\nparameters: {}\n$defs: {}", "invalid-tool", 1),
        ("package.json", {"name": "app", "version": "1"}, "not-a-tool", 1),
        ("package.json", {"name": "a", "main": "a", "type": "module"}, "not-a-tool", 1),
        ("t.yaml", "name: t\nparamters: {}", "misspelt-keyword", 2),
        ("t.yaml", "name: t\nargs: {type: object}", "misspelt-keyword", 2),
        ("t.yaml", "name: t\nparameters: {}\nrequired: [a]", "misplaced-keyword", 3),
        ("t.yaml", "function: {name: t}\nrequired: [a]", "misplaced-keyword", 2),
        ("t.yaml", "name: t\nparameters:\n  a: {type: string}", "misplaced-keyword", 2),
        ("t.yaml", "name: t\nparameters: {type: array}", "root-not-object", 2),
        ("t.yaml", "description: d\nparameters: {}", "invalid-tool", 1),
        ("t.yaml", "name: bash\ntype: bash_20250124", "invalid-tool", 2),
    ],
    ids=lambda value: ascii(value)[:30],
)
def test_faults_in_a_file(faults, name, content, rule, line):
    [fault] = faults({name: content})
    assert fault.rule == rule
    assert line in (None, fault.place.line)


@pytest.mark.parametrize(
    ("schema", "remedy"),
    [
        ("{type: integer, maximum:5000}", "'maximum: 5000'"),
        ("{type:string}", "'type: string'"),
        ("{description: The id, as printed}", "comma in quotes"),
        ("{<<: {description: The id, as printed}}", "comma in quotes"),
    ],
)
def test_a_slip_in_a_yaml_flow_mapping(faults, schema, remedy):
    [fault] = faults(
        {"t.yaml": f"name: t\nparameters:\n  properties:\n    a: {schema}"}
    )
    assert (fault.rule, fault.place.line) == ("broken-entry", 4)
    assert remedy in fault.remedy


def test_all_faults_come_at_once(faults):
    found = faults(
        {
            "a.yaml": "name: refund\nparameters:\n  requird: [a]\n  minProperties: -1",
            "b.json": {"name": "refund"},
        },
        exclude=["refnud"],
    )
    assert [(Path(f.place.file).as_posix(), f.place.line, f.rule) for f in found] == [
        ("specs", 0, "unknown-exclude"),
        ("specs/a.yaml", 3, "misspelt-keyword"),
        ("specs/a.yaml", 4, "invalid-keyword"),
        ("specs/b.json", 1, "duplicate-tool"),
    ]
    assert "'refund'" in found[0].remedy
    assert "a.yaml:1" in found[3].message


def test_an_alias_carries_its_anchors_fault(faults):
    text = "- {name: a, parameters: &p {maximum: 1, maximum: 2}}\n- {name: b, parameters: *p}"
    [fault] = faults({"t.yaml": text}, exclude=["a"])
    assert (fault.rule, fault.place.pointer) == ("duplicate-key", "/1/parameters")


def test_a_missing_path(tmp_path):
    with pytest.raises(Failure, match="unreadable"):
        load_specs([tmp_path / "gone"])


KEYS = [
    *sorted(RULES),
    *[
        "$id",
        "$schema",
        "$anchor",
        "$dynamicAnchor",
        "$defs",
        "name",
        "parameters",
        "tools",
        "function",
        "a",
    ],
]
LEAVES = [
    None,
    True,
    False,
    0,
    1.5,
    "",
    "a",
    "object",
    "OBJECT",
    "#",
    "#a",
    "#/$defs/a",
    "t.json",
    "//[",
    "\0",
    [],
    {},
]


def random_value(rng, depth):
    roll = rng.random()
    if not depth or roll < 0.3:
        return rng.choice(LEAVES)
    if roll < 0.45:
        return [random_value(rng, depth - 1) for _ in range(rng.randint(1, 2))]
    return {
        key: random_value(rng, depth - 1) for key in rng.sample(KEYS, rng.randint(1, 3))
    }


def test_random_input_loads_as_a_valid_schema_or_is_refused(tmp_path):
    rng, path = random.Random(1), tmp_path / "t.json"
    for _ in range(1500):
        value = random_value(rng, rng.randint(1, 3))
        path.write_text(json.dumps(rng.choice([value, tool("t", value)])))
        try:
            specs = load_specs([path])
        except Failure:
            continue
        for spec in specs:
            jsonschema_rs.meta.validate(spec.schema)
