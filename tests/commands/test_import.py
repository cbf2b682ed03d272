import json
import os
import re
import shlex
import sys
import threading

import pytest

from .mcp_server import McpServer, mcp_tool
from .project import contents, stamps

pytest.importorskip("mcp")
KEY = "sk-0123456789abcdef"
RECORD = ".codegen-imports.json"


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with McpServer() as started:
        thread = threading.Thread(target=started.serve_forever, args=(0.01,))
        thread.start()
        yield started
        started.shutdown()
        thread.join()


def stems(folder):
    return sorted(path.stem for path in folder.iterdir() if path.name != RECORD)


def test_a_real_server_over_stdio_imports_and_builds(empty, build):
    command = os.environ.get("CODEGEN_MCP_SERVER")
    if not command:
        pytest.skip(
            "CODEGEN_MCP_SERVER does not name a command, such as mcp-server-time"
        )
    empty.run("import", command)
    before = stamps(empty / "specs")
    assert "0 written" in empty.run("import", "--", *shlex.split(command))
    assert stamps(empty / "specs") == before
    empty.run("build", "--provider", "anthropic")
    tools = build(empty / "specs", providers=("anthropic",)).tools.TOOLS
    assert len(tools) == len(stems(empty / "specs")) > 0


def test_a_paged_server_imports_and_builds(empty, server):
    server.tools[4] = mcp_tool("e", z={"type": "string"}, a={"default": None})
    empty.run("import", server.url)
    assert server.cursors == [None, "2", "4"]
    spec = json.loads((empty / "specs/e.json").read_text())
    assert json.dumps(spec["parameters"]) == json.dumps(server.tools[4]["inputSchema"])
    assert "Built 5 tools" in empty.run("build", "--provider", "ollama")


def test_importing_again_touches_only_what_changed(project, server):
    project.run("import", server.url)
    before = stamps(project / "specs")
    server.tools.reverse()
    project.run("import", server.url)
    assert stamps(project / "specs") == before
    server.tools = [mcp_tool("a"), mcp_tool("b", x={}), mcp_tool("f")]
    assert "2 written, 1 unchanged, 3 removed" in project.run("import", server.url)
    assert stems(project / "specs") == ["a", "b", "f", "get_order", "refund"]
    assert (
        stamps(project / "specs")[project / "specs/a.json"]
        == before[project / "specs/a.json"]
    )


def test_files_of_the_user_are_neither_replaced_nor_removed(project, server):
    project.run("import", server.url)
    edited = [project.spec(name, mine={}) for name in "ab"]
    server.tools = [mcp_tool("a", x={})]
    for _ in range(2):
        assert project.run("import", server.url).count("which was edited") == 2
        assert all("mine" in path.read_text() for path in edited)
    server.tools = [mcp_tool("refund"), mcp_tool("new")]
    before = contents(project.folder)
    assert "[foreign-file]" in project.run("import", server.url, status=1)
    assert contents(project.folder) == before


def test_files_of_another_server_are_neither_replaced_nor_removed(empty, server):
    empty.run("import", server.url)
    server.name, server.tools = "bank", [mcp_tool("pay")]
    empty.run("import", server.url)
    assert stems(empty / "specs") == [*"abcde", "pay"]
    server.tools = [mcp_tool("a")]
    assert "from the server 'shop'" in empty.run("import", server.url, status=1)


def test_the_same_name_at_another_address_must_be_confirmed(empty, server):
    empty.run("import", server.url)
    server.tools = [mcp_tool("pay")]
    assert "--name 'shop'" in empty.run("import", f"{server.url}2", status=1)
    assert stems(empty / "specs") == [*"abcde"]
    empty.run("import", f"{server.url}2", "--name", "shop")
    assert stems(empty / "specs") == ["pay"]


def test_no_tool_name_chooses_a_path(empty, server, tmp_path):
    names = [
        "../up",
        str(tmp_path / "abs"),
        "a\\b",
        "..",
        ".hidden",
        "CON",
        "nul.txt",
        "com1",
        "Get",
        "get",
        "GET",
        "x" * 500,
        "x" * 501,
        "查询",
        "a\0b",
        RECORD,
    ]
    server.tools = [mcp_tool(name) for name in names]
    empty.run("import", server.url)
    files = contents(tmp_path)
    del files[f"project/specs/{RECORD}"]
    assert sorted(json.loads(text)["name"] for text in files.values()) == sorted(names)
    for path in files:
        assert re.fullmatch(
            r"project/specs/(?!(con|nul|com1)\.)[a-z0-9_]{1,90}\.json", path
        )
    assert "Built 16 tools" in empty.run("build", "--provider", "ollama")


def test_the_record_leads_nowhere_else_and_damage_is_reported(empty, server):
    empty.run("import", server.url)
    outside = empty.write("a.json", (empty / "specs/a.json").read_text())
    record = (empty / "specs" / RECORD).read_text()
    empty.write(f"specs/{RECORD}", record.replace('"a.json"', '"../a.json"'))
    empty.run("import", server.url)
    assert outside.exists()
    empty.write(f"specs/{RECORD}", "<<<<<<< HEAD")
    assert "[bad-record]" in empty.run("import", server.url, status=1)


@pytest.mark.parametrize(
    "page, rule",
    [
        (lambda _: {"tools": [], "nextCursor": "again"}, "endless-listing"),
        (lambda cursor: {"tools": [], "nextCursor": f"{cursor}x"}, "endless-listing"),
        (lambda _: {"tools": [{"name": "a"}]}, "bad-listing"),
        (lambda _: {"tools": [mcp_tool("a"), mcp_tool("a", x={})]}, "bad-listing"),
    ],
)
def test_a_bad_listing_writes_nothing(empty, server, monkeypatch, page, rule):
    monkeypatch.setattr("codegen.importing.listing.MAX_PAGES", 5)
    server.page = lambda cursor: {"result": page(cursor)}
    assert f"[{rule}]" in empty.run("import", server.url, status=1)
    assert contents(empty.folder) == {}


def test_an_empty_cursor_may_end_the_list(empty, server):
    server.page = lambda _: {"result": {"tools": server.tools, "nextCursor": ""}}
    assert "Imported 5 tools" in empty.run("import", server.url)


def test_specs_that_will_not_build_or_read_local_files_are_pointed_out(empty, server):
    empty.write("private.json", {"const": 1})
    server.tools = [mcp_tool("a", x={"$ref": "#/no"}, y={"$ref": "../private.json"})]
    output = empty.run("import", server.url)
    assert (
        "[dangling-ref]" in output
        and "private.json, which a build would read" in output
    )


def test_keys_reach_the_server_and_nothing_else(empty, server):
    server.key = f"Bearer {KEY}"
    header = ["--header", f"Authorization: Bearer {KEY}\n"]
    outputs = [
        empty.run("import", f"{server.url}?key={KEY}", status=1),
        empty.run("import", f"{server.url}?key={KEY}", *header),
        empty.run("import", server.url, "--header", f"Bearer {KEY}", status=2),
    ]
    server.page = lambda _: {"error": {"code": 1, "message": f"{KEY} has expired"}}
    outputs.append(empty.run("import", server.url, *header, status=1))
    assert "HTTP 401" in outputs[0] and "*** has expired" in outputs[-1]
    assert KEY not in f"{outputs}{contents(empty.folder)}"


def test_a_command_that_dies_is_quoted_without_its_keys(empty, monkeypatch):
    monkeypatch.setenv("SHOP_KEY", KEY)
    script = "import os, sys; sys.exit('bad key ' + os.environ['SHOP_KEY'])"
    words = ["--env", "SHOP_KEY", "--", sys.executable, "-c", script]
    assert "| bad key ***" in empty.run("import", *words, status=1)


def test_a_silent_command_times_out(empty):
    words = [
        "--timeout",
        "0.2",
        "--",
        sys.executable,
        "-c",
        "import sys; sys.stdin.read()",
    ]
    assert "[server-timeout]" in empty.run("import", *words, status=1)


@pytest.mark.parametrize(
    "words, status, cause",
    [
        (["./no-such-program"], 1, "cannot be started"),
        (["a 'b"], 2, "cannot be split"),
        ([""], 2, "starts with a program"),
        (["KEY=1 serve"], 2, "--env"),
        (["http://"], 2, "no valid host"),
        (["serve", "--header", "A: b"], 2, "--header is for"),
        (["serve", "--env", "NOT_SET_ANYWHERE"], 2, "that is set"),
    ],
)
def test_bad_servers_are_explained(empty, words, status, cause):
    assert cause in empty.run("import", *words, status=status)
