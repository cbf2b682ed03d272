"""What specs load as."""

import json
from pathlib import Path

import jsonschema_rs
import pytest

from codegen.load import load_specs, spec_files

from .support import tool

DRAFT7 = "http://json-schema.org/draft-07/schema#"
TEXT = {"type": "string"}
NULL = {"type": "null"}


def holding(schema, **more):
    return {"type": "object", "properties": {"a": schema}, **more}


def write(folder, files):
    for name, content in files.items():
        if not isinstance(content, (str, bytes)):
            content = json.dumps(content, indent=1)
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)


@pytest.fixture
def load(tmp_path, monkeypatch):
    """`load({name: content})` writes a `specs` folder and loads it."""
    monkeypatch.chdir(tmp_path)

    def load(files, exclude=()):
        write(tmp_path / "specs", files)
        return load_specs([Path("specs")], exclude)

    return load


SCHEMA = holding(TEXT)
HEAD = {"name": "t", "description": "A tool."}
CANONICAL = HEAD | {"parameters": SCHEMA}


@pytest.mark.parametrize(
    "form",
    [
        CANONICAL | {"$schema": "tool.schema.json"},
        [CANONICAL],
        {"type": "function", "function": CANONICAL | {"strict": True}},
        {"model": "m", "tools": [CANONICAL | {"type": "function"}]},
        HEAD | {"input_schema": SCHEMA, "cache_control": {"type": "ephemeral"}},
        {
            "jsonrpc": "2.0",
            "id": 1,
            "result": {"tools": [HEAD | {"inputSchema": SCHEMA}]},
        },
        {
            "tools": [
                {"functionDeclarations": [HEAD | {"parametersJsonSchema": SCHEMA}]}
            ]
        },
        {"function_declarations": [CANONICAL | {"parameters_json_schema": None}]},
        {
            "toolConfig": {
                "tools": [
                    {"toolSpec": HEAD | {"inputSchema": {"json": SCHEMA}}},
                    {"cachePoint": {}},
                ]
            }
        },
        SCHEMA | {"description": "A tool."},
    ],
)
def test_every_form_gives_the_same_tool(load, form):
    [spec] = load({"t.json": form})
    assert (spec.name, spec.description, spec.schema) == ("t", "A tool.", SCHEMA)


def test_a_tool_without_a_schema_takes_no_arguments(load):
    [spec] = load({"t.yaml": "name: ping"})
    assert spec.schema == {
        "type": "object",
        "properties": {},
        "additionalProperties": False,
    }


def test_folders(load):
    specs = load(
        {
            "z/many.YML": "name: b\n---\n---\ntitle: a\ntype: object\n",
            "c.json": {"name": "c"},
            "library.json": {"$defs": {"Unused": {"$ref": "z/part.json"}}},
            "z/part.json": SCHEMA,
            ".git/x.json": "{",
            "._c.json": "{",
            "README.md": "{",
        }
    )
    assert [(s.name, s.source) for s in specs] == [
        ("a", "z/many.YML"),
        ("b", "z/many.YML"),
        ("c", "c.json"),
    ]
    assert len(spec_files([Path("specs"), Path("specs/c.json").absolute()])) == 4


@pytest.mark.parametrize(
    ("written", "normal"),
    [
        ({"type": ["float", "double", "None"]}, {"type": ["number", "null"]}),
        ({"type": "any", "x-min": 1, "note": "", "when": {}}, {}),
        ({"example": 1, "examples": [2]}, {"examples": [2, 1]}),
        ({"examples": "abc"}, {"examples": ["abc"]}),
        ({"examples": {"one": {"summary": "S", "value": 1}}}, {"examples": [1]}),
        ({"example": 10**400, "deprecated": "soon"}, {}),
        ({"format": "uuid4"}, {"format": "uuid"}),
        ({"anyOf": [{"not": {}}, TEXT]}, {"anyOf": [TEXT]}),
        ({"anyOf": [{"not": {}}]},) * 2,
        (
            {"required": None, "properties": None, "default": None},
            {"properties": {}, "default": None},
        ),
        ({"minItems": "2", "maxItems": 3.0}, {"minItems": 2, "maxItems": 3}),
        ({"minimum": 1, "exclusiveMinimum": True}, {"exclusiveMinimum": 1}),
        ({"exclusiveMaximum": False, "maximum": 1}, {"maximum": 1}),
        (
            {"items": [TEXT], "additionalItems": False},
            {"prefixItems": [TEXT], "items": False},
        ),
        ({"items": TEXT, "additionalItems": False}, {"items": TEXT}),
        (
            {"dependencies": {"a": ["b"], "c": {"required": ["d", "d"]}}},
            {
                "dependentRequired": {"a": ["b"]},
                "dependentSchemas": {"c": {"required": ["d"]}},
            },
        ),
        (
            TEXT | {"enum": ["x"], "nullable": True},
            {"type": ["string", "null"], "enum": ["x", None]},
        ),
        ({"anyOf": [TEXT], "nullable": True}, {"anyOf": [TEXT, NULL]}),
        (
            {"const": 1, "title": "T", "nullable": True},
            {"anyOf": [{"const": 1}, NULL], "title": "T"},
        ),
        (TEXT | {"nullable": False}, TEXT),
        ({"properties": {"nullable": TEXT}, "const": {"$ref": "x", "requird": 1}},) * 2,
    ],
)
def test_normalisation(load, written, normal):
    [spec] = load({"t.json": tool("t", holding(written))})
    assert json.dumps(spec.schema) == json.dumps(holding(normal))


def test_geminis_own_dialect(load):
    days = {"type": "INTEGER", "enum": ["7"], "minimum": None}
    written = {"type": "ARRAY", "min_items": "1", "items": {"any_of": [days]}}
    [spec] = load({"t.json": tool("t", holding(written, type="OBJECT"))})
    items = {"anyOf": [{"type": "integer", "enum": [7]}]}
    assert spec.schema == holding({"type": "array", "minItems": 1, "items": items})


@pytest.mark.parametrize(
    ("draft", "kept"), [({"$schema": DRAFT7}, {}), ({}, {"maxLength": 1})]
)
def test_siblings_of_a_reference(load, draft, kept):
    written = {"$ref": "#/definitions/A", "title": "T", "maxLength": 1}
    [spec] = load(
        {"t.json": tool("t", holding(written, definitions={"A": TEXT}, **draft))}
    )
    assert spec.schema["properties"]["a"] == {"$ref": "#/$defs/A", "title": "T"} | kept


def test_references_across_files(load, tmp_path):
    references = [
        "shared/post%20code.yaml",
        (tmp_path / "specs/shared/post code.yaml").as_uri(),
        "https://shop.example/money#cents",
        "other.json#/parameters/properties/a",
        "other.json",
    ]
    other = holding({"$ref": "#/$defs/Id"}, **{"$defs": {"Id": TEXT}})
    other_spec, spec = load(
        {
            "t.json": tool("t", holding({"anyOf": [{"$ref": r} for r in references]})),
            "other.json": tool("other", other),
            "shared/post code.yaml": "type: string\nmaxLength: 6\n",
            "shared/money.json": {
                "$id": "https://shop.example/money",
                "$defs": {"Cents": {"$anchor": "cents", "type": "long"}},
            },
        }
    )
    assert other_spec.schema == other
    assert spec.schema["$defs"] == {
        "post_code": TEXT | {"maxLength": 6},
        "Cents": {"type": "integer"},
        "a": {"$ref": "#/$defs/Id"},
        "other": holding({"$ref": "#/$defs/Id"}),
        "Id": TEXT,
    }
    place = spec.locate("/$defs/post_code/maxLength")
    assert (Path(place.file), place.line) == (Path("specs/shared/post code.yaml"), 2)
    assert spec.locate("/properties/a/minimum").pointer == "/parameters/properties/a"


def test_references_at_and_to_the_root(load):
    definitions = {"$defs": {"A": SCHEMA}}
    reference = {"$ref": "#/$defs/A"}
    plain, strict, tree = load(
        {
            "t.json": [
                tool("plain", reference | definitions),
                tool("strict", reference | {"required": ["a"]} | definitions),
                tool("tree", holding({"$ref": "#"})),
            ]
        }
    )
    assert plain.schema == SCHEMA
    assert (
        strict.schema
        == {"type": "object", "required": ["a"], "allOf": [reference]} | definitions
    )
    node = holding({"$ref": "#/$defs/tree"})
    assert tree.schema == node | {"$defs": {"tree": node}}


def test_a_recursive_reference_follows_the_outermost_anchor(load):
    loose = holding({"$recursiveRef": "#"}, **{"$recursiveAnchor": True})
    closed = {"$recursiveAnchor": True, "$ref": "loose.json", "maxProperties": 1}
    both = {
        "properties": {name: {"$ref": f"{name}.json"} for name in ("loose", "closed")}
    }
    [spec] = load(
        {"t.json": tool("t", both), "loose.json": loose, "closed.json": closed}
    )
    value = {"a": {"x": 1, "y": 2}}
    assert jsonschema_rs.is_valid(spec.schema, {"loose": value})
    assert not jsonschema_rs.is_valid(spec.schema, {"closed": value})


def test_shared_references_are_not_expanded(load):
    definitions = {
        f"D{n}": {"prefixItems": [{"$ref": f"#/$defs/D{n + 1}"}] * 2}
        for n in range(100)
    }
    schema = holding({"$ref": "#/$defs/D0"}, **{"$defs": definitions | {"D100": TEXT}})
    assert load({"t.json": tool("t", schema)})[0].schema == schema


YAML = r"""
name: 查询
parameters:
  properties:
    200: &base {type: [string, null], maxLength: 0x10}
    true: {maxLength: 3, <<: *base}
    "<<": {enum: [YES, NO, on, 2027-01-02, 1:30, 1_0, 010, 1e3, ~, !!str 1, "\ud83d\ude00"]}
    link: {enum: [https://shop.example/a?b], maximum: 9007199254740993.0}
"""


@pytest.mark.parametrize("saved", [YAML, "\ufeff" + YAML.replace("\n", "\r\n")])
def test_yaml_is_read_by_the_core_schema(load, saved):
    [spec] = load({"t.yaml": saved})
    assert spec.name == "查询"
    assert spec.schema["properties"] == {
        "200": {"type": ["string", "null"], "maxLength": 16},
        "true": {"type": ["string", "null"], "maxLength": 3},
        "<<": {
            "enum": [
                "YES",
                "NO",
                "on",
                "2027-01-02",
                "1:30",
                "1_0",
                10,
                1000,
                None,
                "1",
                "😀",
            ]
        },
        "link": {"enum": ["https://shop.example/a?b"], "maximum": 2**53 + 1},
    }


def test_an_excluded_tool_may_be_broken(load):
    files = {
        "t.json": '[{"name": "good"}, {"name": "bad", "name": "bad", "parameters": {"$ref": "part.yaml"}}]',
        "part.yaml": "{",
        "junk.json": "{",
    }
    assert [spec.name for spec in load(files, ["bad", "junk"])] == ["good"]


@pytest.mark.parametrize("value", ["text", 1, True, ["a"], {"a": "b"}])
def test_common_annotations_are_no_near_misses(load, value):
    words = """enumNames enumDescriptions markdownDescription propertyOrdering errorMessage
        patternErrorMessage discriminator xml externalDocs unit optional id $type
        @type $comment contentSchema formatMinimum placeholder hint label count step"""
    annotated = TEXT | dict.fromkeys(words.split(), value)
    assert load({"t.json": tool("t", holding(annotated))})[0].schema == SCHEMA


@pytest.mark.parametrize(
    "form",
    [
        HEAD | {"annotations": {}, "behavior": "BLOCKING", "x-team": "a"},
        HEAD | {"type": "function", "vendor": 1},
        {"tools": [HEAD | {"vendor": 1}]},
    ],
)
def test_a_vendors_keys_do_not_hide_a_tool_without_a_schema(load, form):
    assert [spec.name for spec in load({"t.json": form})] == ["t"]


def test_a_file_that_is_referred_to_may_hold_anything(load):
    shared = {"name": "shop", "version": "1", "definitions": {"Id": TEXT}}
    schema = holding({"$ref": "shared.json#/definitions/Id"})
    [spec] = load({"t.json": tool("t", schema), "shared.json": shared})
    assert spec.schema["$defs"] == {"Id": TEXT}


def test_an_unknown_key_may_be_null_on_purpose(load):
    text = (
        "name: t\nparameters:\n  note:\n  properties: {a: {type: string, hint: null}}"
    )
    assert load({"t.yaml": text})[0].schema == SCHEMA
