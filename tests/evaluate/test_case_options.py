"""Options for one model, and a case's own tools, right answers and tags."""

import json
from pathlib import Path

import pytest

from ..support import tool
from .conftest import ORDER, counts
from .server import calls, says

AT = {"type": "string", "format": "date-time"}


@pytest.mark.parametrize(
    "sent, is_right",
    [
        ("2030-01-31T23:30:00.000+00:00", True),
        ("2030-02-01T00:30:00+01:00", True),
        ("2030-01-31T23:30:00+01:00", False),
    ],
)
def test_a_date_time_is_compared_as_an_instant(project, sent, is_right):
    def arguments(at):
        return {"at": at, "more": [at], "text": "2030-01-31T23:30:00Z"}

    properties = {
        "at": {"anyOf": [AT, {"type": "null"}]},
        "more": {"type": "array", "items": AT},
        "text": {"type": "string"},
    }
    spec = tool("book", {"type": "object", "properties": properties})
    Path("specs/book.json").write_text(json.dumps(spec))
    case = {"tool": "book", "arguments": arguments("2030-01-31T23:30:00Z")}
    project.write({"prompt": "a", **case}, {"prompt": "b", **case})
    project.server.script["a"] = [calls("book", arguments(sent))]
    project.server.script["b"] = [calls("book", {**case["arguments"], "text": sent})]
    figures = project.figures()
    assert counts(figures, "passed") == [(is_right, 2)]
    assert all(sent in failure["example"] for failure in figures["failures"])


def test_each_model_sends_its_own_options_and_is_asked_again_when_they_change(project):
    project.write({"prompt": "a"})
    own = 'temperature=0, extra={"a": [1, 2], "b": "x,y=z"},stop=END,max_tokens=7'
    options = "--max-tokens", "9", "--concurrency", "1", "--model"
    project.run(*options, f"{project.model},{own},tool_choice=search_sku")
    plain, tuned = project.server.bodies
    assert "temperature" not in plain and plain["max_tokens"] == 9
    sent = {
        "temperature": 0,
        "a": [1, 2],
        "b": "x,y=z",
        "stop": ["END"],
        "max_tokens": 7,
    }
    assert {key: tuned[key] for key in sent} == sent
    assert "tool_choice" not in plain and tuned["tool_choice"] == "required"
    assert [each["function"]["name"] for each in tuned["tools"]] == ["search_sku"]
    assert project.report(*options, f"{project.model},temperature=1")["reused"] == 1


@pytest.mark.parametrize(
    "setting, said",
    [
        ("temperature=hot-secret", "temperature must be a number"),
        ("temprature=secret", "temperature, top_p"),
        ("secret=1", "key_env names"),
        ("tool_choice=[]", "a tool's name"),
        ("extra={secret", "extra must be"),
    ],
)
def test_a_bad_option_is_refused_without_repeating_it(project, setting, said):
    project.write({"prompt": "a"})
    result = project.run(model=f"{project.model},{setting}")
    assert result.exit_code == 2 and not project.server.bodies
    assert said in result.output and "secret" not in result.output


def test_a_case_offers_only_its_own_tools(project):
    project.write({"prompt": "a", "tools": ["search_sku"]})
    project.server.script["a"] = [calls("lookup_order", ORDER)]
    assert counts(project.figures(), "valid_first_try") == [(0, 1)]
    offered = project.server.bodies[0]["tools"]
    assert [each["function"]["name"] for each in offered] == ["search_sku"]
    project.write({"prompt": "a"})
    assert counts(project.figures(), "valid_first_try") == [(1, 1)]


def test_any_of_several_answers_passes_and_tags_have_figures(project):
    other = {**ORDER, "carrier": "sf"}
    right = [{"tool": "lookup_order", "arguments": each} for each in (ORDER, other)]
    project.server.script = {
        "first": [calls("lookup_order", ORDER)],
        "second": [calls("lookup_order", other)],
        "none": [says()],
        "near": [calls("lookup_order", {**ORDER, "carrier": "yto"})],
        "far": [calls("search_sku", {"query": "tea"})],
    }
    tags = {"first": ["easy", "x"], "near": "hard, X", "far": ["hard", "hard"]}
    project.write(
        *(
            {"prompt": prompt, "anyOf": [None, *right], "tags": tags.get(prompt)}
            for prompt in project.server.script
        )
    )
    figures = project.figures()
    assert counts(figures, "passed", "right_tool") == [(3, 5), (4, 5)]
    failures = {(f["kind"], f["path"], *f["lines"]) for f in figures["failures"]}
    assert failures == {("wrong_arguments", "/carrier", 4), ("wrong_tool", "", 5)}
    by_tag = {tag: counts(each, "passed")[0] for tag, each in figures["tags"].items()}
    assert by_tag == {"easy": (1, 1), "hard": (0, 2), "x": (1, 2)}
    assert "Tagged hard" in project.run().output


@pytest.mark.parametrize(
    "fields, said",
    [
        ({"tools": ["serch_sku"]}, "Did you mean 'search_sku'"),
        ({"tools": [{"name": "search_sku"}]}, "a list of names"),
        ({"tools": [], "tool": "search_sku"}, "not among the case's tools"),
        ({"expect": ["search_sku", "lookup_order"]}, '"any_of"'),
        ({"any_of": []}, "must list answers"),
        ({"any_of": [{}]}, "has no tool"),
        ({"any_of": [None], "tool": "search_sku"}, "beside any_of"),
        ({"any_of": [{"tool": "search_sku", "arguments": {}}]}, "no valid call"),
        ({"tags": {"a": 1}}, "a list of names"),
    ],
)
def test_a_faulty_case_is_reported_before_any_request(project, fields, said):
    project.write({"prompt": "a", **fields})
    result = project.run()
    assert result.exit_code == 1 and not project.server.bodies
    assert "cases.jsonl:1" in result.output and said in result.output
