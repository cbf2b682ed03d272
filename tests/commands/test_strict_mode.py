"""What the commands say of tools that are not strict."""

import json

import pytest

from ..support import tool
from .project import closed

CLEARABLE = closed(owner={"type": ["string", "null"]})
WITH_MAP = closed(owner={"type": ["string", "null"]}, tags={"type": "object"})
LINE = "Not strict for openai_chat: assign."


@pytest.fixture
def assign(project):
    project.write("pyproject.toml", '[tool.codegen]\nproviders = ["openai_chat"]\n')

    def assign(schema, **keys):
        project.write("specs/assign.json", tool("assign", schema) | keys)

    return assign


def test_build_names_them_and_its_cache_sees_the_key(project, assign):
    declarations = project / "generated/declarations/openai_chat.py"
    assign(CLEARABLE)
    assert LINE in project.run("build") and LINE in project.run("build")
    report = json.loads(project.run("build", "--format", "json"))
    assert report["not_strict"] == {"assign": ["openai_chat"]}
    for strict in True, False:
        assign(CLEARABLE, strict=strict)
        assert "Not strict" not in project.run("build")
        assert ('"strict":false' in declarations.read_text()) != strict


def test_explain_names_the_remedy_only_where_it_is_enough(project, assign):
    assign(CLEARABLE)
    assert "add strict: true" in project.run("explain", "--format", "json")
    assign(WITH_MAP)
    output = project.run("explain", "--format", "json")
    assert "strict: true" not in output and "undeclared properties" in output


def test_a_request_that_cannot_be_met_is_a_warning(project, assign):
    assign(WITH_MAP, strict=True)
    [warning] = json.loads(project.run("build", "--format", "json"))["warnings"]
    assert warning["rule"] == "not-strict"
    assert warning["pointer"] == "/parameters/properties/tags"


def test_diff_sees_the_key(project, assign):
    assign(CLEARABLE)
    project.commit()
    assign(CLEARABLE, strict=True)
    assert project.rules("diff", "HEAD", status=0) == {"strict-changed"}
    project.commit()
    assign(CLEARABLE)
    assert project.rules("diff", "HEAD") == {"strict-changed", "no-longer-strict"}


def test_a_preset_is_described_by_the_declarations_that_it_is_sent(project, assign):
    assign(CLEARABLE)
    for name, meant in ("azure", "openai_chat"), ("groq", "compatible"):
        assert (LINE in project.run("build", "--provider", name)) == (name == "azure")
        report = json.loads(
            project.run("explain", "--provider", name, "--format", "json")
        )
        assert list(report["tools"][0]["providers"]) == [meant]


@pytest.mark.parametrize(
    ("lender", "words"),
    [("nobody", "is no provider"), ("deepseek", "limits the strict")],
)
def test_a_preset_cannot_take_just_any_declarations(project, lender, words):
    profile = f'extends = "ollama"\n[presets.mine]\ndeclarations = "{lender}"\n'
    project.write("own/ollama.toml", profile)
    [finding] = project.findings("build", "--templates", "own")
    assert finding["rule"] == "bad-profile" and words in finding["message"]
