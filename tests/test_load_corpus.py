"""Loading real tools and the official suite."""

import json
import re

import jsonschema_rs
import pytest

from codegen.diagnostics import Failure
from codegen.load import load_specs
from codegen.load.keywords import RULES
from codegen.schema.walk import reachable, walk

from .suite import suite_groups
from .support import corpus

TOOLS = corpus("tools")
GONE = {"nullable", "dependencies", "additionalItems", "$dynamicRef", "$recursiveRef"}


def load_sound_tools(path):
    try:
        return load_specs([path])
    except Failure as failure:
        assert {fault.rule for fault in failure.diagnostics} == {"dangling-ref"}
        tools = json.loads(path.read_text("utf-8"))["tools"]
        positions = {int(d.place.pointer.split("/")[2]) for d in failure.diagnostics}
        return load_specs([path], [tools[position]["name"] for position in positions])


@pytest.fixture(scope="module")
def loaded():
    return {path.name: load_sound_tools(path) for path in TOOLS.glob("*.json")}


def assert_normalised(spec):
    schema = dict(spec.schema)
    jsonschema_rs.meta.validate(schema)
    definitions = schema.pop("$defs", {})
    assert schema["type"] == "object" and "$ref" not in schema
    assert set(reachable(schema, definitions)) == set(definitions)
    assert all(re.fullmatch("[A-Za-z0-9_]+", name) for name in definitions)
    for part in (schema, *definitions.values()):
        assert all(node.keys() <= RULES.keys() - GONE for _, node in walk(part))


def test_every_tool_loads_but_the_two_with_dangling_references(loaded):
    specs = [spec for specs in loaded.values() for spec in specs]
    assert len(specs) == 1493
    for spec in specs:
        assert_normalised(spec)
        assert all(spec.locate(pointer).line for pointer, _ in walk(spec.schema))


def test_recorded_calls_keep_their_verdicts(loaded):
    schemas = {(file, s.name): s.schema for file in loaded for s in loaded[file]}
    for line in corpus("calls/bfcl.jsonl").read_text("utf-8").splitlines():
        call = json.loads(line)
        schema = schemas[call["file"], call["tool"]]
        verdict = jsonschema_rs.is_valid(schema, call["arguments"])
        assert verdict == call["valid"], call["id"]


def test_the_official_suite_keeps_its_verdicts(tmp_path):
    wrong, count = [], 0
    for draft, file, group, path in suite_groups(tmp_path):
        [spec] = load_specs([path])
        assert_normalised(spec)
        validator = jsonschema_rs.Draft202012Validator(spec.schema)
        for case in group["tests"]:
            count += 1
            if validator.is_valid({"value": case["data"]}) != case["valid"]:
                wrong.append((draft, file, group["description"], case["description"]))
    assert wrong == []
    assert count == 2369
