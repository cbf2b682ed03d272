"""Tools that are compiled in memory, and handlers for a live MCP server."""

import asyncio
import base64
import gc
import inspect
import json
import os
import shlex
import sys
import threading
import weakref

import mcp
import pytest

import codegen

from .commands.mcp_server import McpServer, mcp_tool
from .schemas.test_results import multiplying
from .support import build_package, tool
from .wire.recordings import COHERE
from .wire.servers import PROVIDERS

HELLO = [{"role": "user", "content": "Hello"}]
PLACE = {
    "type": "object",
    "properties": {"city": {"type": "string", "pattern": "^[A-Z]"}},
}
SHIP = {"properties": {"to[0]": {"$ref": "#/$defs/Place"}}, "$defs": {"Place": PLACE}}
SPECS = [tool("ship.it", SHIP, 'Say """ and\nMARKER = 1'), tool("bill", SHIP)]


def contents(messages):
    return [r["content"] for m in messages for r in m.get("results", ())]


def test_the_classes_are_sent_and_checked_as_built_ones_are(shop, tmp_path):
    built = build_package(tmp_path, SPECS, strict=("anthropic",))
    tools = codegen.compile_tools(SPECS, shop, strict=["anthropic"])
    assert [each.tool_name for each in tools] == ["ship.it", "bill"]
    for name in PROVIDERS:
        ours = getattr(shop.providers, name).build_request(
            "m", HELLO, tools, output=tools[1]
        )
        same = [built.tools.ShipIt, built.tools.Bill]
        theirs = getattr(built.providers, name).build_request(
            "m", HELLO, same, output=same[1]
        )
        assert ours.content == theirs.content
    with pytest.raises(shop.InvalidArguments, match="must match"):
        tools[0].from_dict({"to[0]": {"city": "oslo"}})


def test_they_mix_with_built_ones_in_a_run_and_a_saved_transcript(shop):
    [ship] = codegen.compile_tools([tool("ship_once", SHIP)], shop.__name__)
    calls = [
        ship.from_dict({"to[0]": {"city": "Oslo"}}),
        shop.tools.SearchSku(query="a"),
    ]
    handlers = [
        shop.handle(ship, lambda args: args.to_0.city, needs_approval=True),
        shop.handle(shop.tools.SearchSku, lambda args: args.query),
    ]
    llm, messages = shop.ScriptedModel([calls, "Done"]), list(HELLO)
    with pytest.raises(shop.ApprovalNeeded) as pause:
        llm.run(messages, handlers)
    messages = shop.load_messages(shop.dump_messages(messages))
    assert [call.args for call in messages[1]["tool_calls"]] == calls
    llm.run(messages, handlers, approve=pause.value.calls)
    assert contents(messages) == ["a", "Oslo"]


def nested(levels):
    schema = {}
    for _ in range(levels):
        schema = {"properties": {"a": schema}}
    return schema


@pytest.mark.parametrize(
    ("bad", "rule"),
    [
        (
            tool("bad", {"properties": {"a": {"$ref": f"file://{__file__}"}}}),
            "outside-ref",
        ),
        (
            tool("bad", {"properties": {"a": {"$ref": "tools[0] (good)"}}}),
            "outside-ref",
        ),
        ({**tool("bad", {}), "result": {"$ref": "pyproject.toml"}}, "outside-ref"),
        (tool("bad", {"type": "strng"}), None),
        (tool("bad", {"minimum": float("nan")}), "unreadable"),
        (tool("bad", nested(200)), "too-deep"),
        (tool("bad", nested(5000)), None),  # newer Pythons encode this much
        (tool("bad", {}, "x" * 5_000_000), "unreadable"),
        (object(), "unreadable"),
        (5, "not-a-tool"),
    ],
    ids=range(10),
)
def test_a_bad_spec_raises_or_is_reported_and_loses_no_other(shop, bad, rule):
    specs, faults = [tool("good", {}), bad, tool("last", {})], []
    with pytest.raises(codegen.Failure, match=r"tools\[1\]"):
        codegen.compile_tools(specs, shop)
    tools = codegen.compile_tools(specs, shop, on_error=faults.append)
    assert [each.tool_name for each in tools] == ["good", "last"]
    assert faults and rule in (None, faults[0].rule)


def test_a_tool_that_is_too_complex_loses_no_other(shop, monkeypatch):
    monkeypatch.setattr("codegen.schema.budget.BASE_STEPS", 10_000)
    specs, faults = [tool("wide", {"properties": {"a": multiplying()}}), *SPECS], []
    tools = codegen.compile_tools(specs, shop, on_error=faults.append)
    assert (len(tools), [fault.rule for fault in faults]) == (2, ["too-complex"])


@pytest.mark.parametrize("place", ["parameters", "outputSchema", "input_examples"])
@pytest.mark.parametrize("frames_left", [150, 900])
def test_a_tool_that_exhausts_the_stack_loses_no_other(shop, place, frames_left):
    links = {
        f"d{n}": {"anyOf": [{"$ref": f"#/$defs/d{n + 1}"}, {"type": "null"}]}
        for n in range(195)
    }
    chain = {"allOf": [{"$ref": "#/$defs/d0"}], "$defs": {**links, "d195": PLACE}}
    deep = {"name": "deep", "parameters": {}, place: chain}
    if place == "input_examples":
        deep |= {"parameters": chain, place: [{}]}
    codegen.compile_tools(SPECS, shop)  # so that the imports are done
    # A build raises the limit, but a service that compiles in memory keeps its own.
    usual = sys.getrecursionlimit()
    sys.setrecursionlimit(len(inspect.stack(0)) + frames_left)
    try:
        tools = codegen.compile_tools([deep, *SPECS], shop, on_error=[].append)
    finally:
        sys.setrecursionlimit(usual)
    kept = ["deep"] * (place == "outputSchema") + ["ship.it", "bill"]
    assert [each.tool_name for each in tools] == kept


def test_a_wrong_package_is_named(shop, tmp_path):
    with pytest.raises(codegen.Failure, match="no generated package"):
        codegen.compile_tools(SPECS, json)
    own = build_package(tmp_path, SPECS, providers=("cohere",), templates=COHERE)
    with pytest.raises(codegen.Failure, match="Pass templates="):
        codegen.compile_tools(SPECS, own)
    tools = codegen.compile_tools(SPECS, own, templates=COHERE)
    assert b"ship_it" in own.providers.cohere.build_request("m", HELLO, tools).content


def test_the_classes_of_a_tenant_that_has_gone_are_collected(shop):
    def serve():
        tools = codegen.compile_tools(SPECS, shop)
        for name in PROVIDERS:
            getattr(shop.providers, name).build_request(
                "m", HELLO, tools, output=tools[0]
            )
        llm = shop.ScriptedModel([tools[0](), "Done"])
        llm.run(list(HELLO), [shop.handle(each, repr) for each in tools])
        return [weakref.ref(each) for each in tools]

    serve()
    modules, references = set(sys.modules), serve()
    gc.collect()
    assert ([each() for each in references], set(sys.modules)) == ([None] * 2, modules)


class Scripted(McpServer):
    def __init__(self):
        super().__init__()
        self.calls, self.outcome = [], {"result": {"content": []}}

    def answer(self, method, params):
        if method != "tools/call":
            return super().answer(method, params)
        self.calls.append((params["name"], params["arguments"]))
        return self.outcome


@pytest.fixture
def server():
    with Scripted() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def converse(shop, target, calls, **options):
    async def main():
        async with mcp.Client(target) as session:
            handlers = await codegen.mcp_handlers(session, shop, **options)
            try:
                await llm.arun(messages, handlers)
            except shop.ApprovalNeeded as pause:
                return [call.name for call in pause.calls]

    calls = [shop.ScriptedCall(*call) for call in calls]
    llm, messages = shop.ScriptedModel([calls, "Done"]), list(HELLO)
    return asyncio.run(main()), messages[2]["results"] if messages[2:] else []


def text(words):
    return {"type": "text", "text": words}


PNG = {
    "type": "image",
    "mimeType": "image/png",
    "data": base64.b64encode(b"x").decode(),
}


@pytest.mark.parametrize(
    ("result", "expected"),
    [
        ({"content": [text("a"), text("b")]}, "a\nb"),
        ({"content": [text('{"n": 1}')], "structuredContent": {"n": 1}}, {"n": 1}),
        (
            {"content": [text("Late.")], "structuredContent": {"n": 1}},
            '{"n": 1}\nLate.',
        ),
        (
            {"content": [text("See"), PNG]},
            lambda shop: ["See", shop.Image(b"x", "image/png")],
        ),
        (
            {
                "content": [
                    {"type": "resource", "resource": {"uri": "a:b", "text": "c"}}
                ]
            },
            "c",
        ),
        (
            {"content": [{**PNG, "type": "audio", "mimeType": "audio/wav"}]},
            "[The tool also gave audio content of type audio/wav, which cannot be shown.]",
        ),
    ],
)
def test_a_result_is_passed_on(shop, server, result, expected):
    server.outcome = {"result": result}
    _, [passed] = converse(shop, server.url, [("x_e", {"n": 1})], prefix="x_")
    assert passed["content"] == (expected(shop) if callable(expected) else expected)
    assert (passed.get("is_error"), server.calls) == (None, [("e", {"n": 1})])


@pytest.mark.parametrize(
    ("outcome", "words"),
    [
        ({"result": {"content": [text("No stock.")], "isError": True}}, "No stock."),
        ({"error": {"code": -32602, "message": "Bad."}}, "The call failed: Bad."),
        (
            {"error": {"code": -32603, "message": "Oh."}},
            "The call failed: Oh. It may have had its effect.",
        ),
    ],
)
def test_an_error_reaches_the_model(shop, server, outcome, words):
    server.outcome = outcome
    _, [passed] = converse(shop, server.url, [("a", {})])
    assert (passed["content"], passed["is_error"]) == (words, True)


def test_hints_add_an_approval_and_relax_nothing(shop, server):
    server.tools[0]["annotations"] = {"destructiveHint": True, "readOnlyHint": True}
    server.tools[1]["annotations"] = {"idempotentHint": True}
    calls = [("a", {}), ("b", {}), ("b", {})]
    assert converse(shop, server.url, calls)[0] == ["a"]
    assert server.calls == [("b", {})]
    assert converse(shop, server.url, calls, needs_approval=True)[0] == ["a", "b"]
    assert converse(shop, server.url, calls, needs_approval=False)[0] is None


def test_a_tool_that_does_not_compile_is_logged_and_the_rest_serve(
    shop, server, caplog
):
    server.tools[1] = mcp_tool("b", key={"$ref": f"file://{__file__}"})
    _, results = converse(
        shop, server.url, [("b", {}), ("c", {}), ("d", {})], only=["[a-c]"]
    )
    assert [bool(each.get("is_error")) for each in results] == [True, False, True]
    assert "outside-ref" in caplog.text and server.calls == [("c", {})]


def test_a_real_server_serves_a_run(shop):
    if not (command := os.environ.get("CODEGEN_MCP_SERVER")):
        pytest.skip("CODEGEN_MCP_SERVER does not name mcp-server-time")
    program, *words = shlex.split(command)
    target = mcp.stdio_client(mcp.StdioServerParameters(command=program, args=words))
    calls = [
        ("get_current_time", {"timezone": zone}) for zone in ("Europe/Oslo", "Atlantis")
    ]
    _, (found, failed) = converse(shop, target, calls)
    assert "Europe/Oslo" in str(found["content"]) and failed["is_error"]


def test_a_listing_of_the_mcp_sdk_is_taken_whole(shop):
    listing = mcp.types.ListToolsResult.model_validate(
        {"tools": [{"name": name, "inputSchema": PLACE} for name in ("b", "a")]}
    )
    tools = codegen.compile_tools(listing, shop)
    assert [each.tool_name for each in tools] == ["b", "a"]
