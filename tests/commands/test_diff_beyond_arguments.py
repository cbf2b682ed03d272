"""`diff` on answers, results, annotations and examples."""

import pytest

from .project import closed
from .test_diff import TEXT, WHOLE, field

BOX = {"$ref": "#/$defs/Box"}


def check(project, old, new, expected, provider="ollama"):
    """`expected` has each rule, with ! before it if it is breaking."""
    project.write("old.json", [{"name": "t", **old}])
    project.write("new.json", [{"name": "t", **new}])
    words = "diff", "old.json", "new.json", "--provider", provider
    found = project.findings(*words, status=int("!" in expected))
    assert {"!" * f["breaking"] + f["rule"] for f in found} == set(expected.split())


def boxed(schema):
    return {**BOX, "$defs": {"Box": schema}}


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        (None, field(TEXT), "result-added"),
        (field(TEXT), None, "!class-removed"),
        (field({"enum": ["x"]}), field({"enum": ["x", "y"]}), "schema-changed"),
        (field({"enum": ["x", "y"]}), field({"enum": ["x"]}), "!result-narrowed"),
        (field(TEXT), closed(a=TEXT), "schema-changed"),
        (closed(a=TEXT), field(TEXT), "!result-narrowed"),
        (field(WHOLE), field({"type": ["number", "null"]}), "schema-changed"),
        (field({**TEXT, "format": "date"}), field(TEXT), "!field-retyped"),
        (closed(a={"default": 1}), closed(a={"default": 2}), "schema-changed"),
        (
            {"properties": {"a": TEXT}},
            {"properties": {"a": TEXT, "b": TEXT}},
            "field-added",
        ),
        (closed(a=TEXT), closed(), "!field-removed !result-narrowed"),
        (TEXT, {**TEXT, "maxLength": 3}, "!result-narrowed"),
        (
            boxed(field(TEXT)),
            boxed(closed(b=WHOLE)),
            "!field-removed field-added !result-narrowed",
        ),
        (field(TEXT), boxed(field(TEXT)), "schema-changed"),
        (boxed(field(TEXT)), field(TEXT), "!class-renamed"),
    ],
)
def test_a_result_breaks_the_code_that_writes_it(empty, old, new, expected):
    check(empty, {"result": old}, {"result": new}, expected)


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ({"enum": ["x"]}, {"enum": ["x", "y"]}, "!enum-value-added"),
        ({"enum": ["x", "y"]}, {"enum": ["x"]}, "!enum-value-removed"),
        (field(TEXT), closed(a=TEXT), "!field-now-optional"),
        (closed(a=TEXT), closed(a=TEXT, b=TEXT), "field-added"),
    ],
)
def test_an_answer_breaks_the_code_that_reads_it(empty, old, new, expected):
    check(empty, {"output": old}, {"output": new}, expected)


def test_an_answer_that_leaves_the_providers_field(empty):
    new = closed(a=TEXT, b={"type": "object", "additionalProperties": TEXT})
    outputs = {"output": closed(a=TEXT)}, {"output": new}
    check(empty, *outputs, "field-added !no-longer-strict", "anthropic")


def test_a_tool_and_an_answer_change_places(empty):
    as_tool, as_answer = {"parameters": field(TEXT)}, {"output": field(TEXT)}
    check(empty, as_tool, as_answer, "answer-added !tool-removed")
    check(empty, as_answer, as_tool, "tool-added")
    check(empty, as_answer, {**as_tool, "name": "u"}, "!class-removed tool-added")


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ({}, {"destructiveHint": True}, "!now-destructive"),
        ({"destructiveHint": False}, {}, "!now-destructive"),
        ({"readOnlyHint": True}, {"readOnlyHint": False}, "!now-destructive"),
        ({"destructiveHint": True}, {"destructiveHint": False}, "annotations-changed"),
        ({"readOnlyHint": True}, {"destructiveHint": False}, "annotations-changed"),
    ],
)
def test_annotations(empty, old, new, expected):
    check(empty, {"annotations": old}, {"annotations": new}, expected)


def test_examples(empty):
    check(empty, {}, {"input_examples": [{}]}, "examples-changed")
