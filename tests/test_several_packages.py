"""Packages that share one runtime, and the errors for those that do not."""

import subprocess
import sys

import pytest

from .commands.conftest import empty  # noqa: F401
from .commands.project import closed, contents
from .support import ROOT, build_package, tool, type_errors

HELLO = [{"role": "user", "content": "Hello"}]
TEXT, NUMBER = {"type": "string"}, {"type": "integer"}

SERVICE = """
from billing.tools import Pay
from shipping.tools import ShipParcel
from shop import Message, ScriptedModel, dump_messages, handle, load_messages
from shop.tools import LookupOrder


def pay(args: Pay) -> int:
    return args.cents


handlers = [
    handle(LookupOrder, lambda args: args.carrier),
    handle(Pay, pay),
    handle(ShipParcel, lambda args: args.to),
]
calls = [LookupOrder(order_id="CN123456789", carrier="sf"), Pay(cents=5), ShipParcel(to="Oslo")]
messages: list[Message] = [{"role": "user", "content": "Go."}]
print(ScriptedModel([calls, "Done."]).run(messages, handlers).text)
_, turn, results, _ = load_messages(dump_messages(messages))
assert turn["role"] == "assistant" and results["role"] == "tool_results"
print([result["content"] for result in results["results"]])
print([getattr(call, "args") for call in turn["tool_calls"]] == calls)
"""


def python(program, folder):
    command = [sys.executable, "-c", program]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    return done.stdout + done.stderr


@pytest.fixture
def three(empty):  # noqa: F811
    empty.run("build", ROOT / "specs", "--out", "shop")
    empty.write("pay.json", tool("pay", closed(["cents"], cents=NUMBER)))
    empty.write("ship.json", tool("ship.parcel", closed(["to"], to=TEXT)))
    for spec, out in (("pay.json", "billing"), ("ship.json", "shipping")):
        said = empty.run("build", spec, "--out", out, "--runtime", "shop")
        assert "It needs the package shop." in said and "mismatch" not in said
    return empty


def test_three_packages_type_check_and_serve_one_run(three):
    three.write("service.py", SERVICE)
    assert python("import service", three.folder) == "Done.\n['sf', 5, 'Oslo']\nTrue\n"
    paths = ("service.py", "shop", "billing", "shipping")
    assert type_errors("mypy", three.folder, *paths) == []
    for linter in (["ruff", "check", "--isolated", "--no-cache"], ["black", "--check"]):
        subprocess.run([sys.executable, "-m", *linter, "billing"], check=True)


def test_a_package_of_one_tool_for_every_provider_is_under_300_lines(three):
    spec = ROOT / "specs/lookup_order.json"
    three.run("build", spec, "--out", "orders", "--runtime", "shop")
    files = contents(three / "orders")
    assert sum(text.count(b"\n") for text in files.values()) < 300
    assert {path.split("/")[0] for path in files if "/" in path} == {
        "tools",
        "declarations",
    }


def test_a_mismatch_of_versions_is_named_on_import_and_in_the_build(three):
    for name in ("runtime/__init__.py", ".codegen-manifest.json"):
        path = three / "shop" / name
        path.write_text(path.read_text().replace("0.2.0", "0.9.0"))
    said = python("from billing.tools import Pay", three.folder)
    assert "ImportError: billing was built by codegen 0.2.0" in said and "0.9.0" in said
    said = three.run("build", "pay.json", "--out", "billing", "--runtime", "shop")
    assert "runtime-mismatch" in said and "0.9.0" in said


def test_a_missing_provider_is_named_in_the_build_and_in_the_request(three):
    options = ["--out", "billing", "--runtime", "shop", "--provider", "ollama"]
    said = three.run("build", "pay.json", *options)
    assert "runtime-mismatch" in said and "gemini" in said
    program = f"""
from billing.tools import TOOLS
from shop.providers import gemini, ollama
print(ollama.build_request("m", {HELLO}, TOOLS).body["tools"][0]["function"]["name"])
gemini.build_request("m", {HELLO}, TOOLS)
"""
    said = python(program, three.folder)
    assert said.startswith("pay\n")
    assert "RequestError: the package billing was not built for gemini" in said


@pytest.mark.parametrize(
    ("runtime", "status", "said"),
    [
        ("billing", 1, "is this package"),
        ("a-b", 2, "as it is imported"),
        ("os; import sys", 2, "as it is imported"),
        ("shipping", 0, "has no runtime of its own"),
    ],
)
def test_a_wrong_runtime_is_named(three, runtime, status, said):
    options = ["--out", "billing", "--runtime", runtime]
    assert said in three.run("build", "pay.json", *options, status=status)


def test_settings_leave_out_the_client_and_a_build_removes_it(three):
    three.write("pyproject.toml", "[tool.codegen]\nclient = false\n")
    said = three.run("build", ROOT / "specs", "--out", "shop")
    assert "only the standard library" in said
    assert not (three / "shop/runtime/client").exists()
    assert type_errors("mypy", three.folder, "shop") == []
    assert python("from shop import *; print(Image)", three.folder).startswith("<class")
    assert "--no-client" in python("from shop import connect", three.folder)


def test_review_folds_all_but_tools_and_declarations(three):
    three.git("init", "-q")
    paths = [f"shop/{path}" for path in contents(three / "shop")]
    command = ["git", "check-attr", "linguist-generated", *paths]
    lines = subprocess.check_output(command, text=True).splitlines()
    shown = {line.split("/")[1] for line in lines if not line.endswith(": set")}
    assert shown == {"tools", "declarations"}


def test_a_change_to_one_field_is_a_few_lines(empty):  # noqa: F811
    fields = {f"field_{n}": {**TEXT, "description": "Text. " * n} for n in range(60)}
    versions = []
    for limit in ({}, {"maxLength": 9}):
        empty.spec("wide", **{**fields, "field_30": {**fields["field_30"], **limit}})
        empty.run("build", "--provider", "openai")
        text = (empty / "generated/declarations/openai_responses.py").read_text()
        versions.append(text.splitlines())
    assert 1 <= len(set(versions[0]) ^ set(versions[1])) <= 4
    assert max(len(line) for line in versions[0] if "required" not in line) < 180


@pytest.fixture(scope="module")
def packages(tmp_path_factory):
    """`ours`, then one that shares its runtime, then one with a runtime of its own."""
    folder = tmp_path_factory.mktemp("packages")
    mine = [tool("pay", closed(cents=NUMBER)), tool("a.b", closed())]
    theirs = [tool("pay", closed(euros=NUMBER)), tool("a_b", closed())]
    ours = build_package(folder, mine)
    sharing = build_package(
        folder, theirs, runtime=ours.__name__, strict=("anthropic", "deepseek")
    )
    return ours, sharing, build_package(folder, theirs)


@pytest.mark.parametrize("provider", ["anthropic", "deepseek", "openai_chat"])
def test_a_class_is_sent_and_checked_as_its_own_package_has_it(packages, provider):
    ours, sharing, _ = packages
    build = getattr(ours.providers, provider).build_request
    for tools in ([sharing.tools.Pay], sharing.tools.TOOLS):
        content = build("m", HELLO, tools).content
        assert b"euros" in content and b"cents" not in content
    llm = ours.ScriptedModel([ours.ScriptedCall("pay", {"euros": 2})])
    [call] = llm.send(HELLO, [sharing.tools.Pay]).tool_calls
    assert call.args == sharing.tools.Pay(euros=2)


def test_a_name_that_two_packages_have_is_never_guessed(packages):
    ours, sharing, _ = packages
    build = ours.providers.anthropic.build_request
    with pytest.raises(ours.RequestError, match="each have a tool named 'pay'"):
        build("m", HELLO, [ours.tools.Pay, sharing.tools.Pay])
    with pytest.raises(ours.RequestError, match="both 'a.b' and 'a_b'"):
        build("m", HELLO, [ours.tools.AB, sharing.tools.AB])
    with pytest.raises(ours.RequestError, match="not among the tools"):
        build("m", HELLO, [ours.tools.Pay], tool_choice=sharing.tools.Pay)
    with pytest.raises(KeyError, match="from_dict"):
        _ = ours.ToolCall("c", "pay", {}).args


def transcript(package):
    call = package.ToolCall("c", "pay", {})
    return [*HELLO, {"role": "assistant", "content": "", "tool_calls": [call]}]


def image(package):
    return package.Image(b"x", "image/png")


def result(content):
    return {"role": "tool_results", "results": [{"id": "c", "content": content}]}


def request(package, *arguments, **options):
    return package.providers.gemini.build_request("m", *arguments, **options)


MIXTURES = {
    "class": lambda a, b: request(a, HELLO, [b.tools.Pay]),
    "TOOLS": lambda a, b: request(a, HELLO, b.tools.TOOLS),
    "choice": lambda a, b: request(a, HELLO, a.tools.TOOLS, tool_choice=b.tools.Pay),
    "transcript": lambda a, b: request(a, [*transcript(b), result("paid")]),
    "image": lambda a, b: request(a, [{"role": "user", "content": [image(b)]}]),
    "result": lambda a, b: request(a, [*transcript(a), result(image(b))]),
    "dump": lambda a, b: a.dump_messages(transcript(b)),
    "unanswered": lambda a, b: a.unanswered_calls(transcript(b)),
    "close": lambda a, b: a.close_unanswered(transcript(b)),
    "handle": lambda a, b: a.handle(b.tools.Pay, repr),
    "handler": lambda a, b: a.ScriptedModel([]).run([], [b.handle(b.tools.Pay, repr)]),
    "run": lambda a, b: a.ScriptedModel([]).run(transcript(b), []),
    "script": lambda a, b: a.ScriptedModel([b.tools.Pay()]).send(HELLO),
    "route": lambda a, b: a.Route(b.ScriptedModel([])),
}


@pytest.mark.parametrize("mix", MIXTURES.values(), ids=MIXTURES)
def test_what_comes_from_another_runtime_is_refused_with_the_remedy(packages, mix):
    ours, _, apart = packages
    with pytest.raises(ours.Error, match=f"`--runtime {ours.__name__}`"):
        mix(ours, apart)


def test_another_runtimes_tool_error_reaches_the_model(packages):
    ours, _, apart = packages

    def pay(args):
        raise apart.ToolError("No funds.")

    messages = list(HELLO)
    llm = ours.ScriptedModel([ours.tools.Pay(), "Sorry."])
    llm.run(messages, [ours.handle(ours.tools.Pay, pay)])
    assert messages[2]["results"][0]["content"] == "No funds."
