"""What `diff`, `explain` and `build` tell their reader."""

import ast
import json
import re
from typing import Annotated, Literal

import pydantic
import pytest

from ..support import ROOT, tool
from .project import closed
from .test_diff import TEXT, compare, field


def messages(project, old, new, status=0):
    return [each["message"] for each in compare(project, old, new, status=status)]


@pytest.mark.parametrize(
    "old, new, said",
    [
        ({"maximum": 5}, {"maximum": 9}, "maximum was 5, and is now 9"),
        ({"minLength": 2}, {}, "minLength was 2, and is now not set"),
        ({"pattern": "a"}, {}, 'pattern was "a", and is now not set'),
        (
            {"exclusiveMinimum": 0},
            {"minimum": 0},
            "exclusiveMinimum was 0, and minimum is now 0",
        ),
        (
            {"description": "Cents."},
            {"description": "Euros."},
            'the description was "Cents.", and is now "Euros."',
        ),
    ],
)
def test_a_harmless_edit_is_named_with_its_place_and_both_values(empty, old, new, said):
    old, new = (
        field(closed(b={"type": ["string", "number"], **s})) for s in (old, new)
    )
    assert messages(empty, old, new) == [f"t, a.b: {said}"]


def test_a_long_description_shows_the_part_that_differs(empty):
    old, new = (
        field({"description": f"{'Same. ' * 99}{word}{' Same.' * 99}"})
        for word in ("Always", "Never")
    )
    [message] = messages(empty, old, new)
    assert "Always" in message and "Never" in message and len(message) < 250


def test_branches_that_swap_places_and_limits_that_move_are_not_loosened(empty):
    short, long = (
        {
            **closed(["kind"], kind={"const": size}, text={"maxLength": size}),
            "title": f"Size{size}",
        }
        for size in (1, 9)
    )
    pairs = [
        ({"anyOf": [short, long]}, {"anyOf": [long, short]}),
        ({"maximum": 1}, {"allOf": [{"maximum": 1}]}),
    ]
    for old, new in pairs:
        [finding] = compare(empty, field(old), field(new), status=0)
        assert finding["rule"] == "schema-changed"


def test_a_definition_that_each_tool_has_a_copy_of_is_reported_once(project):
    def write(colours, longest):
        definitions = {
            "Colour": {"enum": colours},
            "Who": closed(name={**TEXT, "maxLength": longest}),
        }
        colour = {"$ref": "#/$defs/Colour"}
        for name in "abcdefg":
            schema = closed(
                who={"$ref": "#/$defs/Who"},
                **{name: colour},
                many={"type": "array", "items": colour},
                maybe={"anyOf": [colour, {"type": "null"}]},
            )
            spec = tool(name, {**schema, "$defs": definitions})
            project.write(f"specs/{name}.json", spec)

    write(["red", "blue"], 9)
    project.commit()
    write(["red", "green"], 8)
    findings = project.findings("diff")
    assert [each["tools"] for each in findings] == [list("abcdefg")] * 3
    assert {each["message"].partition(" and 2 more, ")[2] for each in findings} == {
        '<Colour>: it can now be "green"',
        '<Colour>: it can no longer be "blue"',
        "<Who>.name: maxLength was 9, and is now 8",
    }


def model_schema(**added):
    cat = pydantic.create_model("Cat", kind=Literal["cat"], **added)
    dog = pydantic.create_model("Dog", kind=Literal["dog"])
    tagged = Annotated[cat | dog, pydantic.Field(discriminator="kind")]
    toy = pydantic.create_model("Toy", name=str, **added)
    ball = pydantic.create_model("Ball", size=int)
    fields = {"pet": tagged, "toy": toy | ball | None, "toys": list[toy], **added}
    return pydantic.create_model("Order", **fields).model_json_schema()


def test_optional_fields_added_to_pydantic_models_are_warnings(empty):
    new = model_schema(note=(str, ""), age=(int | None, None))
    findings = compare(empty, model_schema(), new, status=0)
    assert {(each["rule"], each["level"]) for each in findings} == {
        ("field-added", "notice"),
        ("property-declared", "warning"),
    }
    words = "diff", "old.json", "new.json", "--provider", "ollama"
    assert "0 breaking changes, 6 warnings, 6 compatible." in empty.run(*words)
    assert "::warning file=new.json" in empty.run(*words, "--format", "github")
    assert compare(empty, model_schema(), model_schema(note=str), status=1)


def test_diff_takes_ignore_from_the_settings(project):
    project.commit()
    project.spec("refund")
    rules = '[tool.codegen]\nignore = ["field-removed", "property-removed"]'
    project.write("pyproject.toml", rules)
    assert "2 ignored" in project.run("diff")
    assert project.rules("diff", "--ignore", "field-removed") == {"property-removed"}
    project.write("pyproject.toml", rules.replace("field-", "feild-"))
    assert "'field-removed'?" in project.run("diff", status=2)


@pytest.fixture
def lossy(project):
    """Of 14 tools, one cannot be strict, and one is recursive."""
    providers = '["ollama", "openai_chat", "openai_responses"]'
    project.write("pyproject.toml", f"[tool.codegen]\nproviders = {providers}")
    for number in range(10):
        project.spec(f"plain{number}", a=TEXT)
    project.spec("labels", map={"type": "object", "additionalProperties": TEXT})
    node = closed(next={"$ref": "#/$defs/Node"})
    project.write("specs/tree.json", tool("tree", {**node, "$defs": {"Node": node}}))
    return project


def test_explain_opens_with_the_tools_that_lose_something(lossy, monkeypatch):
    monkeypatch.setenv("COLUMNS", "120")
    output = lossy.run("explain")
    assert output.startswith("Something is lost in 2 of 14 specs:")
    assert re.search(r"labels +openai_chat, openai_responses +strict mode +map", output)
    assert re.search(r"tree +ollama +part of the spec .*recursive", output)
    assert "plain" not in output and len(output.splitlines()) < 12
    everything = lossy.run("explain", "--all")
    assert everything.startswith("Something is lost") and "plain9 (" in everything
    one = lossy.run("explain", "--tool", "plain0")
    assert one.startswith("No provider loses anything") and "enforced" in one


def test_build_names_what_needs_a_look_and_nothing_else(lossy):
    for _ in "cold", "from the cache":
        assert lossy.run("build").splitlines()[1:3] == [
            "Not strict for openai_chat, openai_responses: labels.",
            "Not sent in full to ollama: tree.",
        ]
    report = json.loads(lossy.run("build", "--format", "json"))
    assert report["unsent"] == {"tree": ["ollama"]}
    output = lossy.run("build", "--out", "plain", "--include", "plain*")
    assert len(output.splitlines()) == 1


def test_no_message_and_no_generated_file_cites_a_file_of_this_repository():
    ours = re.compile(r"(?<![\w/.-])(docs|examples|tests|benchmarks)/\w|\w\.md\b")
    texts = [
        (path, node.value)
        for path in ROOT.glob("codegen/**/*.py")
        for node in ast.walk(ast.parse(path.read_text("utf-8")))
        if isinstance(node, ast.Constant) and isinstance(node.value, str)
    ]
    for path in (*ROOT.glob("generated/**/*.py"), *ROOT.glob("templates/init/*")):
        lines = path.read_text("utf-8").splitlines()
        # A comment may cite another project's file as its evidence.
        texts += [(path, line) for line in lines if not line.lstrip().startswith("#")]
    assert [(path.name, text) for path, text in texts if ours.search(text)] == []
