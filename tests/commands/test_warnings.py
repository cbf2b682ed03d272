"""What `build` says of inputs that are legal, but hardly meant."""

import json

import pytest

from .project import closed

EXTENDS = '{% extends "builtin/providers/ollama.py.jinja" %}'


def warnings(project, *words):
    return json.loads(project.run("build", "--format", "json", *words))["warnings"]


@pytest.mark.parametrize(
    ("schema", "rule", "words"),
    [
        (closed(["idd"], id={}), "undeclared-required", "Did you mean 'id'?"),
        ({"type": "string", "enum": [200, "b"]}, "excluded-member", "excludes 200"),
        ({"type": "array", "maxLength": 3}, "inapplicable-keyword", "'maxLength'"),
        ({"format": "date_time"}, "misspelt-format", "'date-time'"),
        ({"format": "UUID"}, "misspelt-format", "'uuid'"),
        ({"deprecated": "soon"}, "invalid-annotation", "'deprecated'"),
        ({"example": 10**400}, "invalid-annotation", "'example'"),
    ],
)
def test_an_odd_schema_builds_with_a_warning(project, schema, rule, words):
    project.spec("refund", a=schema)
    [warning] = warnings(project)
    assert warning["rule"] == rule and words in warning["message"] + warning["remedy"]
    assert "warning: specs/refund.json:" in project.run("build", "--check")
    assert "::warning file=" in project.run("build", "--format", "github")


def test_a_sound_schema_gives_none(project):
    project.spec(
        "refund",
        a=closed(["x1"]) | {"patternProperties": {"^x": {}}},
        b={"type": "string", "enum": ["a", None], "nullable": True, "format": "uri"},
        c={"type": ["number", "string"], "enum": [1], "minimum": 0, "maxLength": 1},
        d={"type": "integer", "format": "int32"},
    )
    assert warnings(project) == []


def test_many_are_summarised(project):
    project.spec("refund", **{f"p{n}": {"format": "datetime"} for n in range(10)})
    *_, last = found = warnings(project)
    assert len(found) == 3 and "7 more" in last["message"]


def test_what_is_not_checked_is_no_loss(project):
    project.spec("refund", cents={"type": "integer", "format": "int32", "maxLength": 1})
    assert "Not sent" not in project.run("build")


@pytest.mark.parametrize("name", ["my-tools", "class"])
def test_a_folder_that_cannot_be_imported(project, name):
    assert [w["rule"] for w in warnings(project, "--out", name)] == ["package-name"]


@pytest.mark.parametrize(
    ("name", "text", "rule", "words"),
    [
        ("tool.py.jinja", "", "unused-template", "package/tool.py.jinja"),
        ("antropic.py.jinja", "", "unused-template", "anthropic.py.jinja"),
        ("runtime/errors.py", "", "unused-template", "cannot be overridden"),
        (
            "ollama.py.jinja",
            EXTENDS + "{% block streem %}{% endblock %}",
            "unknown-block",
            "'stream'",
        ),
    ],
)
def test_an_override_that_matches_nothing(project, name, text, rule, words):
    project.write(f"own/{name}", text)
    [warning] = warnings(project, "--templates", "own")
    assert warning["rule"] == rule and words in warning["remedy"]


def test_helpers_and_included_files_are_in_use(project):
    project.write("own/_helper.jinja", "")
    project.write("own/part.jinja", "")
    project.write("own/gemini.py.jinja", '{% include "providers/part.jinja" %}')
    assert warnings(project, "--templates", "own") == []


def test_a_template_that_extends_itself(project):
    project.write("own/ollama.py.jinja", EXTENDS.replace("builtin/", ""))
    [finding] = project.findings("build", "--templates", "own")
    assert "extend builtin/providers/ollama.py.jinja" in finding["remedy"]
