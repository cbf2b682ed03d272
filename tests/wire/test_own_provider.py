"""A template and a profile in a folder add a provider, or override one."""

import dataclasses
import json
import re
import shutil

import pytest
from click.testing import CliRunner

from codegen.cli import main
from codegen.profiles import profile

from ..support import ROOT, build_package
from .desk import SPECS, Desk, results, user
from .reading import bytewise
from .recordings import COHERE, QUESTION
from .servers import framed


@pytest.fixture(scope="module")
def cohere(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cohere")
    return Desk(
        build_package(folder, SPECS, providers=("cohere",), templates=COHERE), "cohere"
    )


def test_cohere_holds_a_conversation(cohere):
    call = {
        "id": "ticket_1",
        "type": "function",
        "function": {"name": "ticket", "arguments": '{"n":4}'},
    }
    turn = {"role": "assistant", "tool_plan": "Look it up.", "tool_calls": [call]}
    reply = cohere.parse({"finish_reason": "TOOL_CALL", "message": turn}).reply
    assert reply.tool_calls[0].args.n == 4
    request = cohere.request(
        [QUESTION, reply.message, results(("ticket_1", "open"))],
        tool_choice=cohere.package.tools.Merge,
    )
    assert request.body["messages"][1:] == [
        turn,
        {"role": "tool", "tool_call_id": "ticket_1", "content": "open"},
    ]
    assert (request.path, request.body["tool_choice"], len(request.body["tools"])) == (
        "/v2/chat",
        "REQUIRED",
        1,
    )
    assert all(
        each["function"]["name"].isidentifier()
        for each in cohere.request().body["tools"]
    )


def test_cohere_streams(cohere):
    def piece(kind, **call):
        return {
            "type": f"tool-call-{kind}",
            "index": 0,
            "delta": {"message": {"tool_calls": call}},
        }

    events = [
        piece("start", id="a", function={"name": "ticket", "arguments": '{"n"'}),
        piece("delta", function={"arguments": ":4}"}),
        {"type": "message-end", "delta": {"finish_reason": "TOOL_CALL"}},
    ]
    assert cohere.feed(bytewise(b"".join(framed("cohere", events)))).calls[
        0
    ].arguments == {"n": 4}
    assert cohere.stream(events[:-1]).calls[0].kind == "truncated"
    events[-1]["delta"] = {"finish_reason": "ERROR", "error": "it broke"}
    assert "it broke" in str(cohere.stream(events).error)


def test_nothing_in_the_generator_names_cohere():
    assert not [
        path
        for path in (ROOT / "codegen").rglob("*.py")
        if "cohere" in path.read_text("utf-8").lower()
    ]


def folder_with(tmp_path, files):
    folder = tmp_path / "templates"
    folder.mkdir()
    for name, text in files.items():
        (folder / name).write_text(text)
    return folder


def test_a_template_overrides_one_block_of_a_built_in(build, tmp_path):
    template = '{% extends "builtin/providers/mistral.py.jinja" %}{% block path %}\n        return "/proxy"\n{% endblock %}'
    folder = folder_with(tmp_path, {"mistral.py.jinja": template})
    package = build(SPECS, providers=("mistral", "deepseek"), templates=folder)
    assert [Desk(package, name).request().path for name in ("mistral", "deepseek")] == [
        "/proxy",
        "/chat/completions",
    ]


def test_a_profile_overrides_one_field_of_a_built_in(build, tmp_path):
    folder = folder_with(
        tmp_path,
        {
            "anthropic.toml": 'extends = "anthropic"\nquirks = { default_max_tokens = 99 }'
        },
    )
    request = Desk(
        build(SPECS, providers=("anthropic",), templates=folder), "anthropic"
    ).request()
    assert request.body["max_tokens"] == 99 and "anthropic-version" in request.headers


def test_a_profile_alone_adds_a_provider_of_a_known_format(build, tmp_path):
    files = {
        "acme.toml": 'extends = "compatible"\n[endpoint]\nurl = "http://acme.invalid"\nmax_tools = 1',
        "acme.py.jinja": '{% extends "providers/compatible.py.jinja" %}',
    }
    desk = Desk(
        build(SPECS, providers=("acme",), templates=folder_with(tmp_path, files)),
        "acme",
    )
    assert json.loads(desk.request([user("Hi")], tools=None).content)["messages"] == [
        user("Hi")
    ]
    with pytest.raises(desk.package.RequestError, match="acme cannot take 7 tools"):
        desk.request()


@pytest.mark.parametrize(
    ("suffix", "old", "new", "said"),
    [
        ("toml", "title =", "title", "cannot be read as TOML"),
        ("toml", "key_variables", "key_variable", "Did you mean 'key_variables'?"),
        ("toml", "max_length = 64", 'max_length = "64"', "must be an integer"),
        ("toml", "max_length = 64", "max_length = 4", "must allow"),
        ("toml", "[outcomes]\ndone", "[outcomes]\npaused", "needs done"),
        ("toml", "{1,128}", "{1,128}(", "no regular expression"),
        ("toml", "{1,128}", "{1,99999999999999}", "no regular expression"),
        ("toml", '"$schema"', "{}", 'no place for "$schema"'),
        ("toml", '\'{"type"', "'{type", "is not JSON"),
        ("toml", "title =", 'extends = "nobody"\ntitle =', "extends 'nobody'"),
        ("toml", "title =", 'extends = "cohere"\ntitle =', "extends 'cohere'"),
        ("toml", "title =", 'name = "other"\ntitle =', "file's name"),
        (
            "toml",
            "[transcript]",
            '[transcript]\nrefused_orders = [["user"]]',
            "must hold",
        ),
        (
            "toml",
            "[transcript]",
            '[transcript]\nrefused_orders = [["user", "results"]]',
            "must hold",
        ),
        ("toml", "truncated = [", 'truncated = ["COMPLETE", ', "twice"),
        ("py.jinja", "{% endblock %}", "{% endblok %}", "endblok"),
        ("py.jinja", '"/v2/chat"', "{{ provider.pth }}", "pth"),
        ("py.jinja", '"/v2/chat"', "((", "not Python"),
        ("py.jinja", "_base.py", "_bass.py", "no template providers/_bass"),
        ("py.jinja", "block stream", "block streem", "stream"),
    ],
)
def test_a_bad_profile_or_template_is_explained(tmp_path, suffix, old, new, said):
    folder = shutil.copytree(COHERE, tmp_path / "templates")
    path = folder / f"cohere.{suffix}"
    path.write_text(path.read_text().replace(old, new))
    arguments = [
        "build",
        str(ROOT / "specs"),
        "--templates",
        str(folder),
        "--provider",
        "cohere",
        "--out",
        str(tmp_path / "out"),
    ]
    result = CliRunner().invoke(main, arguments, catch_exceptions=False)
    output = " ".join(result.output.split())
    assert result.exit_code == 1 and said in output and path.name in output
    assert not (tmp_path / "out").exists()


def test_every_profile_field_is_documented():
    page = (ROOT / "docs" / "writing-a-provider.md").read_text("utf-8")
    tables = [each for each in vars(profile).values() if dataclasses.is_dataclass(each)]
    fields = {field.name for table in tables for field in dataclasses.fields(table)}
    assert not [
        name for name in fields - {"name"} if not re.search(rf"`\[?{name}[].`]", page)
    ]
