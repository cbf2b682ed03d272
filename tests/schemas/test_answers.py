"""An answer's spec becomes a class that is declared like a tool, but never offered."""

import importlib
import json
import typing

import pytest

from codegen.compiler import load_inputs
from codegen.explanation import explain
from codegen.settings import Settings

from ..support import build_package, tool, type_errors

TEXT = {"type": "string"}
NOTE = {"type": "object", "properties": {"text": TEXT}, "required": ["text"]}
COUNT = {"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]}
NESTED = {"type": "array", "items": {"anyOf": [TEXT, {"$ref": "#"}]}}


def answer(name, output):
    return {"name": name, "description": "An answer.", "output": output}


def build(folder, *specs):
    return build_package(folder, list(specs), providers=("openai_chat",))


def test_an_answer_is_declared_but_not_offered(tmp_path):
    package = build(tmp_path, tool("look", COUNT), answer("note", NOTE))
    tools = package.tools
    assert tools.TOOLS.names == ("look",)
    assert tools.AnyTool is tools.Look and "Note" in tools.__all__
    assert issubclass(tools.Note, package.Tool) and not tools.Note._wraps_value
    assert (tools.Note.tool_name, tools.Note._toolset) == ("note", tools.TOOLS)
    declared = importlib.import_module(f"{package.__name__}.declarations.openai_chat")
    assert list(declared.DECLARATIONS) == ["look", "note"]
    request = package.providers.openai_chat.build_request(
        "m", [{"role": "user", "content": "Hi"}], tools.TOOLS
    )
    offered = request.body["tools"]
    assert [each["function"]["name"] for each in offered] == ["look"]


@pytest.mark.parametrize(
    ("root", "good", "bad"),
    [
        ({"enum": ["yes", "no"]}, "yes", "maybe"),
        ({"type": "array", "items": NOTE}, [{"text": "a"}], [{}]),
        ({"oneOf": [NOTE, COUNT]}, {"n": 1}, {}),
        ({"type": "object", "anyOf": [NOTE, COUNT]}, {"n": 1}, {}),
        ({**NOTE, "type": ["object", "null"]}, None, 1),
        ({"$ref": "#/$defs/Text", "$defs": {"Text": TEXT}}, "a", 1),
        (NESTED, ["a", ["b", []]], [{"value": []}]),
    ],
)
def test_a_root_that_is_not_one_object_is_wrapped(tmp_path, root, good, bad):
    package = build(tmp_path, answer("verdict", root))
    verdict = package.tools.Verdict
    assert verdict._wraps_value
    assert verdict.from_dict({"value": good}).to_dict() == {"value": good}
    for data in {"value": bad}, {}, {"value": good, "more": 1}:
        with pytest.raises(package.InvalidArguments):
            verdict.from_dict(data)


@pytest.mark.parametrize(
    "root",
    [
        {"properties": {"text": TEXT}},
        {"$ref": "#/$defs/Body", "$defs": {"Body": NOTE}},
        {"allOf": [NOTE, {"required": ["text"]}]},
    ],
)
def test_an_object_is_not_wrapped(tmp_path, root):
    note = build(tmp_path, answer("note", root)).tools.Note
    assert not note._wraps_value and note.from_dict({"text": "a"}).text == "a"


def test_a_package_may_have_only_answers(tmp_path):
    package = build(tmp_path, answer("note", NOTE))
    assert list(package.tools.TOOLS) == [] and package.tools.AnyTool is typing.Never
    assert not type_errors("mypy", tmp_path, f"{package.__name__}/tools")


def test_output_beside_parameters_leaves_a_tool(tmp_path):
    tools = build(tmp_path, {**tool("look", COUNT), "output": NOTE}).tools
    assert list(tools.TOOLS) == [tools.Look] and tools.Look.from_dict({"n": 1}).n == 1


def values_in(value):
    """Also what a provider takes as JSON text."""
    yield value
    if isinstance(value, str) and value.startswith("{"):
        yield json.loads(value)
    elif isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from values_in(each)


@pytest.mark.parametrize(
    ("output", "as_tool"),
    [
        (NOTE, {"deepseek"}),
        (NESTED, {"anthropic", "bedrock", "deepseek"}),
    ],
)
def test_explain_shows_what_a_request_has(tmp_path, output, as_tool):
    path = tmp_path / "note.json"
    path.write_text(json.dumps(answer("note", output)))
    package = build_package(tmp_path, path)
    [row] = explain(*load_inputs(Settings(specs=(path,))))
    for each in row:
        request = getattr(package.providers, each.provider).build_request(
            "m", [{"role": "user", "content": "Hi"}], output=package.tools.Note
        )
        assert json.loads(each.declaration) in values_in(request.body), each.provider
        is_tool = any(rewrite.rule == "answer-as-tool" for rewrite in each.rewrites)
        assert is_tool == (each.provider in as_tool)
