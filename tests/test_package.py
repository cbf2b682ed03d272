"""The generated package as its users meet it: imports, names and types."""

import os
import shutil
import subprocess
import sys
import textwrap

import pytest
from ruamel.yaml import YAML

from .support import ROOT, corpus, type_errors

CONSUMER = """
from decimal import Decimal
from typing import assert_never, assert_type

from generated import Message, Model, Reply, ToolCall, ToolResult, ToolStarted, connect, handle
from generated.providers import anthropic
from generated.tools import TOOLS, AnyTool, LookupOrder, ProcessRefund, SearchSku, TrackShipment


def loop(llm: Model, messages: list[Message]) -> None:
    reply = llm.send(messages, TOOLS, tool_choice=LookupOrder)
    messages.append(reply.message)
    results: list[ToolResult] = []
    for call in reply.tool_calls:
        match call.args:
            case LookupOrder(order_id=order_id):
                results.append({"id": call.id, "content": order_id})
            case ProcessRefund(amount=amount):
                assert_type(amount, Decimal)
            case SearchSku() | TrackShipment():
                pass
            case other:
                assert_never(other)
    messages.append({"role": "tool_results", "results": results})
    anthropic.build_request("m", messages, tools=[LookupOrder, SearchSku], max_tokens=9)


def offered(llm: Model, messages: list[Message], call: ToolCall) -> None:
    assert_type(llm.send(messages, [SearchSku]).tool_calls[0].args, SearchSku)
    assert_type(llm.stream(messages, TOOLS).finish().tool_calls[0].args, AnyTool)
    assert_type(anthropic.parse_response("").tool_calls[0].args, AnyTool)
    request = anthropic.build_request("m", messages, TOOLS)
    assert_type(request.parse("").tool_calls[0].args, AnyTool)
    assert isinstance(call, ToolCall)


def unhandled(call: ToolCall[AnyTool]) -> None:
    match call.args:
        case LookupOrder() | ProcessRefund() | SearchSku():
            pass
        case other:
            assert_never(other)  # wrong


def find(args: LookupOrder, call: ToolCall, shopper: int) -> str:
    return args.order  # wrong


LookupOrder(order_id="CN123456789", carrier="sf")
LookupOrder(order_id="CN123456789", carrier="dhl")  # wrong
LookupOrder(order_id="CN123456789", carrier="sf", colour="red")  # wrong
LookupOrder(carrier="sf")  # wrong
model = connect("ollama:m")
model.send([], max_token=9)  # wrong
model.run([], [handle(LookupOrder, find)], context=1)
model.run([], [handle(SearchSku, lambda args: args.query)])
handlers = [handle(LookupOrder, find)]
model.run([], handlers, context="one")  # wrong
model.run([], handlers)  # wrong
handle(SearchSku, find)  # wrong
assert_type(model.send([], TOOLS, output=SearchSku).output, SearchSku)
assert_type(model.stream([], output=SearchSku).finish().output, SearchSku)
assert_type(model.run([], handlers, context=1, output=SearchSku).output, SearchSku)
assert_type(model.stream_run([], [], output=SearchSku).finish().output, SearchSku)
asked = anthropic.build_request("m", [], output=SearchSku)
assert_type(asked.stream().finish().output, SearchSku)
plain: Reply = asked.parse("")
typed: Reply[LookupOrder] = asked.parse("")  # wrong
model.send([], output=dict)  # wrong


async def is_large(args: SearchSku, call: ToolCall, shopper: int) -> bool:
    return args.limit > shopper


guarded = [handle(SearchSku, repr, needs_approval=is_large, timeout=3)]
model.run([], guarded, context=1, approve={"a": False}, deny={"b": "No."}, rerun=["c"])
model.stream_run([], guarded, context="one")  # wrong
handle(SearchSku, repr, needs_approval=lambda args: args.limt > 1)  # wrong
for event in model.stream_run([], guarded, context=1):
    if isinstance(event, ToolStarted):
        assert_type(event.call.key, str)
"""


@pytest.mark.parametrize("checker", ["mypy", "pyright"])
def test_mistakes_are_type_errors_and_nothing_else_is(checker, tmp_path):
    shutil.copytree(ROOT / "generated", tmp_path / "generated")
    (tmp_path / "consumer.py").write_text(CONSUMER)
    found = type_errors(checker, tmp_path, "consumer.py", "generated")
    lines = enumerate(CONSUMER.splitlines(), start=1)
    wrong = {
        ("consumer.py", number) for number, line in lines if line.endswith("# wrong")
    }
    assert {each[:2] for each in found} == wrong, found


def python(program, folder, *options):
    command = [sys.executable, *options, "-c", textwrap.dedent(program)]
    return subprocess.check_output(command, cwd=folder, text=True)


def test_it_works_nested_and_renamed_on_the_standard_library_alone(tmp_path):
    shutil.copytree(ROOT / "generated", tmp_path / "app/llm")
    program = """
        import importlib
        from app import llm
        from app.llm.providers import NAMES
        from app.llm.tools import TOOLS, SearchSku

        messages = [{"role": "user", "content": "Tea?"}]
        for module, _ in NAMES.values():
            provider = importlib.import_module(f"app.llm.providers.{module}")
            assert b"search_sku" in provider.build_request("m", messages, list(TOOLS)).content
        print(llm.ScriptedModel([SearchSku(query="tea")]).send(messages, TOOLS).tool_calls[0].args)
        try:
            llm.connect("ollama:m")
        except llm.RequestError as error:
            print(error)
    """
    # -S leaves out site-packages, and so codegen and every other library.
    output = python(program, tmp_path, "-S", "-E").splitlines()
    assert output == [
        "SearchSku(query='tea')",
        "connect() needs httpx2: pip install httpx2",
    ]


def test_offering_tools_imports_neither_them_nor_the_client():
    program = """
        import sys
        from generated.providers import gemini
        from generated.tools import TOOLS

        gemini.build_request("m", [{"role": "user", "content": "Hi"}], TOOLS)
        print([name for name in sys.modules if name.startswith("generated.tools.") or ".client" in name])
    """
    assert python(program, ROOT) == "[]\n"


@pytest.fixture(scope="module", params=["wheel", "git"])
def installed(request, tmp_path_factory):
    """Runs `codegen` from an installation outside the checkout."""
    folder = tmp_path_factory.mktemp(request.param)
    source, target = folder / "source", folder / "site"
    for name in ("codegen", "templates"):
        shutil.copytree(
            ROOT / name, source / name, ignore=shutil.ignore_patterns("__pycache__")
        )
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)

    def run(*command):
        subprocess.run(command, cwd=source, check=True, capture_output=True)

    pip = sys.executable, "-m", "pip"
    offline = "--no-deps", "--no-index", "--no-build-isolation"
    if request.param == "wheel":
        run(*pip, "wheel", *offline, "--wheel-dir", folder, ".")
        (package,) = folder.glob("*.whl")
    else:
        if not shutil.which("git"):
            pytest.skip("git is not installed")
        run("git", "init")
        run("git", "add", ".")
        run(
            "git",
            "-c",
            "user.name=test",
            "-c",
            "user.email=test@example.com",
            "commit",
            "-m",
            "All",
        )
        package = f"git+{source.as_uri()}"
    run(*pip, "install", *offline, "--target", target, package)
    shutil.rmtree(source)

    def codegen(*arguments):
        program = f"""
            import sys
            sys.path.insert(0, {str(target)!r})
            from codegen import cli, resources
            assert resources.TEMPLATES.is_relative_to({str(target)!r})
            cli.main({[str(each) for each in arguments]!r})
        """
        return python(program, folder)

    codegen.folder, codegen.site = folder, target
    return codegen


def test_an_installation_builds_the_same_bytes_as_the_checkout(installed):
    output = installed("build", ROOT / "specs", "--out", ROOT / "generated", "--check")
    assert "up to date" in output


@pytest.mark.parametrize("installed", ["wheel"], indirect=True)
def test_a_workspace_goes_from_init_to_a_commit_by_the_help_alone(installed, tmp_path):
    path = os.pathsep.join([str(installed.site / "bin"), os.environ["PATH"]])
    env = {**os.environ, "PATH": path, "PYTHONPATH": str(installed.site)}
    env["XDG_CACHE_HOME"] = str(installed.folder / "cache")

    def run(line):
        options = {"cwd": tmp_path, "env": env, "capture_output": True, "text": True}
        return subprocess.run(line, shell=True, **options)

    lines = [line.strip() for line in run("codegen init --help").stdout.splitlines()]
    (start,) = (line for line in lines if line.startswith("codegen init --member"))
    assert run(f"git init && {start}").returncode == 0
    (runtime,) = (line.split("  ")[0] for line in lines if line.startswith("runtime ="))
    for project in tmp_path.glob("*/**/pyproject.toml"):
        with project.open("a") as file:
            file.write('providers = ["ollama"]\n')  # only to be quick
            file.write(runtime if "agents" in project.parts[-3:] else "")
    config = run("codegen build --help").stdout.partition("config.yaml:")[2]
    (hook,) = YAML(typ="safe").load(config)["repos"][0]["hooks"]
    script = tmp_path / ".git/hooks/pre-commit"
    script.write_text(f"#!/bin/sh\ncodegen diff && {hook['entry']}\n")
    script.chmod(0o755)
    commit = "git add . && git -c user.name=a -c user.email=a@example.com commit -m All"
    assert "[untracked]" in run(commit).stderr
    assert run(commit).returncode == 0
    program = """
        from agents.shop.generated.tools import TOOLS
        from catalogue.generated.providers import ollama

        messages = [{"role": "user", "content": "Hi"}]
        print(b"lookup_order" in ollama.build_request("m", messages, TOOLS).content)
    """
    assert python(program, tmp_path, "-S", "-E") == "True\n"


def test_an_installation_builds_real_tools(installed):
    counts = {"github": 117, "tau-bench-retail": 16}
    for name, count in counts.items():
        package = name.replace("-", "_")
        installed("build", corpus(f"tools/{name}.json"), "--out", package)
        program = f"from {package}.tools import TOOLS; print(len(list(TOOLS)))"
        assert python(program, installed.folder, "-S", "-E") == f"{count}\n"
    assert type_errors("mypy", installed.folder, "github", "tau_bench_retail") == []
