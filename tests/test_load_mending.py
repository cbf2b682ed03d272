"""Schemas that are invalid, but can mean only one thing, load with a warning."""

import json

import pytest

from codegen.diagnostics import Failure
from codegen.load import load_specs

from .schemas.shorthand import TEXT, WHOLE, array, problems_of, record
from .support import build_package, tool


@pytest.fixture
def load(tmp_path):
    def load(schema):
        path = tmp_path / "t.json"
        path.write_text(json.dumps(tool("t", schema)))
        [spec] = load_specs([path])
        return spec

    return load


def warnings_of(spec):
    return [(oddity.rule, oddity.pointer) for oddity in spec.oddities]


MAPS = "properties patternProperties dependentSchemas dependentRequired dependencies"
SCHEMAS = "additionalProperties items not propertyNames contains unevaluatedItems"


@pytest.mark.parametrize(
    ("written", "meant", "step"),
    [
        *(({k: []}, {k: {}}, f"/{k}") for k in f"{MAPS} {SCHEMAS} $defs".split()),
        *(({k: {}}, {k: []}, f"/{k}") for k in ("required", "enum", "examples")),
        *(({k: {}}, {}, f"/{k}") for k in ("allOf", "prefixItems")),
        ([], {}, ""),
        ({"anyOf": [TEXT, []]}, {"anyOf": [TEXT, {}]}, "/anyOf/1"),
        (record({"items": []}), record({"items": {}}), "/properties/items"),
        (record({}, default=[]), record({}, default={}), "/default"),
        (array(TEXT, default={}), array(TEXT, default=[]), "/default"),
        (
            {"dependentRequired": {"b": {}}},
            {"dependentRequired": {"b": []}},
            "/dependentRequired/b",
        ),
    ],
)
def test_an_empty_value_of_the_wrong_kind(load, written, meant, step):
    spec, right = load(record({"a": written})), load(record({"a": meant}))
    assert spec.schema == right.schema and warnings_of(right) == []
    assert warnings_of(spec) == [("wrong-empty", f"/parameters/properties/a{step}")]


def test_an_empty_list_for_the_whole_schema(load):
    spec = load([])
    assert spec.schema == {"type": "object"}
    assert warnings_of(spec) == [("wrong-empty", "/parameters")]


def test_literal_values_are_not_mended(load):
    schema = record({"a": {"const": [], "default": {}, "enum": [{"properties": []}]}})
    assert load(schema).schema == schema


@pytest.mark.parametrize(
    ("schema", "rule"),
    [
        ({"properties": [TEXT]}, "invalid-keyword"),
        ({"required": {"a": True}}, "invalid-keyword"),
        ({"anyOf": {}}, "invalid-keyword"),
        ({"properties": {"a": TEXT, "required": []}}, "misplaced-keyword"),
        (
            record({"a": {"$defs": {"E": TEXT}}, "b": {"$ref": "#/$defs/E"}}),
            "dangling-ref",
        ),
    ],
)
def test_what_could_mean_several_things_is_still_an_error(load, schema, rule):
    with pytest.raises(Failure) as raised:
        load(schema)
    assert [fault.rule for fault in raised.value.diagnostics] == [rule]


def document(key, leaf):
    edit = record({"to": {"$ref": f"#/{key}/Leaf"}, "next": {"$ref": f"#/{key}/Edit"}})
    return array({"$ref": f"#/{key}/Edit"}) | {key: {"Edit": edit, "Leaf": leaf}}


@pytest.mark.parametrize("key", ["$defs", "definitions"])
def test_each_nested_document_keeps_its_own_definitions(tmp_path, load, key):
    inner = record({"b": document(key, WHOLE)}) | {key: {"Leaf": TEXT}}
    schema = record({"a": document(key, TEXT), "in": inner})
    assert {rule for rule, _ in warnings_of(load(schema))} == {"nested-ref"}
    package = build_package(tmp_path, [tool("t", schema)], providers=("ollama",))
    edits = [{"to": "x", "next": {"to": 1}}]
    problems = problems_of(package, "t", {"a": edits, "in": {"b": edits}})
    assert [problem.split()[0] for problem in problems] == [
        "/a/0/next/to",
        "/in/b/0/to",
    ]


def test_a_nested_document_may_refer_to_its_own_properties(load):
    nested = record({"x": WHOLE, "y": {"$ref": "#/properties/x"}})
    nested["$schema"] = "http://json-schema.org/draft-07/schema#"
    assert load(record({"a": nested})).schema["$defs"] == {"x": WHOLE}


def test_a_definition_at_the_root_wins_as_the_standard_says(load):
    nested = {"$ref": "#/$defs/E", "$defs": {"E": TEXT}}
    spec = load(record({"a": nested}) | {"$defs": {"E": WHOLE}})
    assert spec.schema["$defs"] == {"E": WHOLE} and warnings_of(spec) == []
