"""Whenever `diff` calls stored calls safe, arguments that were valid still are."""

import copy
import dataclasses
import random

import pytest

from codegen.changes import compare_specs
from codegen.load import survey
from codegen.schema.walk import walk

from ..support import corpus
from .mutation import normalised, random_schema, try_mutations


def assert_discerning(tally):
    assert tally["safe"] > tally["breaking"] / 2
    assert tally["breaking, with a call that shows it"] > tally["breaking"] / 2
    assert tally["calls that stayed valid"] > 10 * tally["safe"] > 5000


def random_tools(rng, count, folder):
    for _ in range(count):
        node = {
            "properties": {"a": random_schema(rng, 1), "b": {"$ref": "#/$defs/Node"}}
        }
        root = {
            "properties": {"a": random_schema(rng, 2)},
            "required": ["a"],
            "$defs": {"Node": node},
        }
        if schema := normalised(root, folder):
            yield schema


def test_random_schemas(tmp_path):
    rng = random.Random(1)
    assert_discerning(
        try_mutations(rng, random_tools(rng, 400, tmp_path), tmp_path, 4, 40)
    )


@pytest.fixture(scope="module")
def toolsets():
    return [survey([file]).specs for file in sorted(corpus("tools").glob("*.json"))]


def test_new_descriptions_break_no_corpus_tool(toolsets):
    def reworded(spec):
        schema = copy.deepcopy(spec.schema)
        for _, node in walk(schema):
            if "description" in node:
                node["description"] += " Reworded."
        return dataclasses.replace(spec, description="Reworded.", schema=schema)

    for specs in toolsets:
        changes = compare_specs(specs, list(map(reworded, specs)), [])
        assert len(changes) >= len(specs)
        assert [change for change in changes if change.is_breaking] == []


def test_corpus_schemas(toolsets, tmp_path):
    schemas = [spec.schema for specs in toolsets for spec in specs]
    assert_discerning(try_mutations(random.Random(2), schemas, tmp_path, 1, 20))


def test_a_diff_that_overlooks_bounds_is_caught(tmp_path, monkeypatch):
    monkeypatch.setattr("codegen.changes.limits._tighter_for_numbers", lambda *_: ())
    rng = random.Random(1)
    with pytest.raises(AssertionError):
        try_mutations(rng, random_tools(rng, 400, tmp_path), tmp_path, 4, 40)
