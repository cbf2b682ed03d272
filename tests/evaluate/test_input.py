"""Case files and options: what is accepted, and what is refused before any request."""

import json
import shutil
from pathlib import Path

import pytest

from ..support import ROOT
from .conftest import BAD_ORDER, ORDER, counts
from .server import calls, fails, says

USER = {"role": "user", "content": "a"}
KEY = "sk-test-0123456789"


def test_all_faults_come_at_once_with_their_lines(project):
    lookup = {"prompt": "a", "tool": "lookup_order"}
    asking = {
        "role": "assistant",
        "tool_calls": [{"id": "1", "name": "t", "arguments": {}}],
    }
    faulty = [
        ('{"prompt": "a",}', "syntax", "column"),
        ("[]", "bad-case", "JSON object"),
        ('{"prompt": "a", "prompt": "b"}', "duplicate-key", "twice"),
        ({"prompt": "a", "input": "b"}, "duplicate-key", "twice"),
        ({**lookup, "expect": None}, "duplicate-key", "twice"),
        ({"tool": None}, "bad-case", "either"),
        ({"prompt": "a", "messages": [USER]}, "bad-case", "either"),
        ({"prompt": " "}, "bad-case", "blank"),
        ({"prompt": "a", "tol": None}, "unknown-key", "Did you mean 'tool'"),
        ({"prompt": "a", "tool": "lookup"}, "unknown-tool", "mean 'lookup_order'"),
        ({"prompt": "a", "tool": ["lookup_order"]}, "bad-expectation", "any_of"),
        ({"prompt": "a", "arguments": ORDER}, "bad-expectation", "no tool"),
        ({**lookup, "arguments": BAD_ORDER}, "bad-expectation", "/order_id must"),
        ({**lookup, "arguments": {"carrier": "sf"}}, "bad-expectation", "required"),
        ({**lookup, "arguments": "{"}, "bad-expectation", "JSON object"),
        ({**lookup, "args": ORDER, "ignore": ["carier"]}, "bad-expectation", "mean"),
        ({"messages": []}, "bad-transcript", "nothing to answer"),
        ({"messages": [{"role": "human"}]}, "bad-transcript", "'human'"),
        ({"messages": [{**USER, "contnt": ""}]}, "unknown-key", "mean 'content'"),
        ({"messages": [USER, asking, USER]}, "bad-transcript", "no result for call"),
    ]
    project.write({"prompt": "fine"}, "", *(case for case, _, _ in faulty))
    findings = project.report()["findings"]
    assert [(each["file"], each["line"], each["rule"]) for each in findings] == [
        ("cases.jsonl", line, rule) for line, (_, rule, _) in enumerate(faulty, start=3)
    ]
    for finding, (_, _, words) in zip(findings, faulty, strict=True):
        assert words in finding["message"] + finding["remedy"]
    assert not project.server.prompts
    assert not project.results.exists()


@pytest.mark.parametrize(
    ("content", "rule"),
    [(b"\n", "no-cases"), (b"\xff", "encoding"), (b"[\n{}\n]", "syntax")],
)
def test_a_file_that_is_not_json_lines_is_one_fault(project, content, rule):
    Path("cases.jsonl").write_bytes(content)
    done = project.run()
    assert done.exit_code == 1
    assert f"[{rule}]" in done.stderr
    assert "Found 1 error." in done.stderr


def test_the_usual_spellings_mean_the_same(project, shop):
    name, saved = "lookup_order", shop.dump_messages([USER])
    project.server.default = calls(name, ORDER)
    project.write(
        "\ufeff" + json.dumps({"prompt": "a", "tool": name, "arguments": ORDER}) + "\r",
        {"Input": "a", "expectedTool": name, "expected_args": json.dumps(ORDER)},
        {"prompt": [USER], "expected": {"name": name, "arguments": ORDER}, "_own": 1},
        {"transcript": saved, "expect": name, "args": ORDER, "id": 7},
        {"messages": json.loads(saved), "tool": name, "args": ORDER},
        {**json.loads(saved), "tool": name, "args": ORDER},
    )
    assert counts(project.figures(), "right_arguments") == [(6, 6)]
    assert [body["messages"] for body in project.server.bodies] == [[USER]] * 6


def test_the_example_cases_run(project):
    shutil.copy(ROOT / "examples/cases.jsonl", "cases.jsonl")
    assert counts(project.figures(), "right_tool") == [(3, 10)]


def test_system_and_max_tokens_reach_the_server(project):
    own = {"role": "system", "content": "Own."}
    project.write({"prompt": "a"}, {"messages": [own, USER]})
    project.run("--system", "Given.", "--max-tokens", "77", "--concurrency", "1")
    assert [(b["messages"], b["max_tokens"]) for b in project.server.bodies] == [
        ([{**own, "content": "Given."}, USER], 77),
        ([own, USER], 77),
    ]


def test_the_projects_settings_choose_the_tools_but_not_the_providers(project):
    Path("specs").rename("mine")
    project.write({"prompt": "a"})
    assert project.run().exit_code == 2
    settings = 'specs = "mine"\nexclude = ["search_sku"]\nproviders = ["gemini"]'
    Path("pyproject.toml").write_text(f"[tool.codegen]\n{settings}")
    project.run()
    offered = {each["function"]["name"] for each in project.server.bodies[0]["tools"]}
    assert offered == {"lookup_order", "process_refund", "track_shipment"}


def test_a_key_goes_to_its_server_and_nowhere_else(project, monkeypatch):
    monkeypatch.setenv("MY_KEY", KEY)
    project.server.script = {
        "a": [says(f"I got {KEY}")],
        "b": [fails(401, f"Bad {KEY}")],
    }
    project.write({"prompt": "a"}, {"prompt": "b"})
    done = project.run("--concurrency", "1", model=f"{project.model},key_env=MY_KEY")
    assert project.server.keys == [f"Bearer {KEY}"] * 2
    assert "HTTP 401: Bad [hidden]" in done.stderr
    assert KEY not in done.output + project.results.read_text()


@pytest.mark.parametrize(
    ("model", "words"),
    [
        ("nobody:m,base_url=URL", "names no provider"),
        ("compatible,base_url=URL", "names no model"),
        ("compatible:m", "add ,base_url=URL"),
        (f"compatible:m,base_url=URL,api_key={KEY}", "key_env names"),
        (f"compatible:m,base_url=URL,key_env={KEY}", "is not set"),
        (f"compatible:m,base_url=URL?key={KEY}", "add ,key_env=VARIABLE"),
        ("compatible:m,base_url=URL,price=nan/1", "price must read"),
    ],
)
def test_a_bad_model_is_a_usage_error(project, model, words):
    project.write({"prompt": "a"})
    done = project.run(model=model.replace("URL", project.server.url))
    assert done.exit_code == 2
    assert words in done.stderr
    assert KEY not in done.output
    assert not project.server.prompts
