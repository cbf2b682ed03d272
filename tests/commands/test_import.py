import json
import os
import re
import shlex
import sys
import threading
from hashlib import sha256

import pytest

from codegen.load.confinement import outside_references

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
    assert "came from 'shop'" in empty.run("import", server.url, status=1)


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


def test_specs_that_will_not_build_are_pointed_out(empty, server):
    server.tools = [mcp_tool("a", x={"$ref": "#/no"})]
    assert "[dangling-ref]" in empty.run("import", server.url)


def leaks(folder):
    """Schemas that reach `private.json` from a file in `specs`, and in other ways."""
    uri = (folder / "private.json").as_uri()
    return [
        {"$ref": uri},
        {"$ref": "../private.json"},
        {"$ref": str(folder / "private.json")},
        {"$ref": "refund.json"},
        {"$ref": "https://shop.example/private"},
        {"$dynamicRef": uri},
        {"$recursiveRef": "../private.json"},
        {"$id": f"{folder.as_uri()}/", "items": {"$ref": "private.json"}},
        {"$id": "private.json", "items": {"$ref": uri}},
        {"$id": f"../{folder.name}/refund.json", "not": {"$ref": "../../private.json"}},
        {"$ref": "#/properties/x/default", "default": {"$ref": uri}},
        {"$ref": "#/default", "default": {"$ref": uri}, "$defs": {}},
        {"$ref": "#/properties/x/%65num/0", "enum": [{"$ref": uri}]},
    ]


@pytest.fixture
def private(project):
    schema = {"$id": "https://shop.example/private", "$defs": {"a": {"const": KEY}}}
    project.write("specs/shared.json", schema)
    project.write("private.json", {"const": KEY})


@pytest.mark.parametrize("key", ["inputSchema", "outputSchema"])
def test_a_reference_that_leaves_a_tool_is_an_error(project, private, server, key):
    schemas = [*leaks(project.folder), {"$defs": {"unused": {"$ref": "a.json"}}}]
    server.tools = [mcp_tool("good")] + [
        mcp_tool(f"t{n}") | {key: mcp_tool("", x=schema)["inputSchema"]}
        for n, schema in enumerate(schemas)
    ]
    before = contents(project.folder)
    output = project.run("import", server.url, status=1)
    refused = set(re.findall(r"shop: t(\d+): .*\[outside-ref\]", output))
    assert refused == set(map(str, range(len(schemas))))
    assert contents(project.folder) == before
    assert "Imported 1 tool " in project.run("import", server.url, "--only", "good")


@pytest.mark.parametrize("key", ["parameters", "result", "response", "output"])
def test_the_check_reads_every_form_and_dialect(key):
    schema = {"type": "OBJECT", "properties": {"x": {"ref": "../private.json"}}}
    tools = {"tools": [{"functionDeclarations": [{"name": "a", key: schema}]}]}
    if key == "output":  # An answer is never in protobuf's spelling.
        tools = {"name": "a", key: {"$ref": "../private.json"}}
    elif key == "result":
        tools = [{"name": "a", "parameters": {}, key: schema}]
    [fault] = outside_references(tools, "shop")
    assert (fault.place.file, fault.rule) == ("shop", "outside-ref")


def test_references_within_a_tool_and_values_like_them_are_kept(empty, server):
    server.tools = [
        mcp_tool(
            "a",
            item={"$id": "item.json", "$anchor": "it", "type": "integer"},
            money={"$id": "https://shop.example/money", "type": "number"},
            by_id={"$ref": "item.json#it"},
            by_url={"$ref": "https://shop.example/money"},
            by_pointer={"$ref": "#/properties/money"},
            schema={"$ref": "http://json-schema.org/draft-07/schema#"},
            text={"default": {"$ref": "x.json"}, "examples": [{"$ref": "y.json"}]},
        )
    ]
    empty.run("import", server.url)
    assert "Built 1 tool" in empty.run("build", "--provider", "ollama")


def as_the_first_release_wrote(project, server):
    """The files of `import`, when it kept three keys and checked no reference."""
    files = {}
    for tool in server.tools:
        spec = {"name": tool["name"], "description": ""}
        text = json.dumps(spec | {"parameters": tool["inputSchema"]}, indent=2) + "\n"
        project.write(f"specs/{tool['name']}.json", text)
        files[f"{tool['name']}.json"] = sha256(text.encode()).hexdigest()
    address = sha256(json.dumps([server.url]).encode()).hexdigest()[:8]
    servers = {"shop": {"address": address, "files": files}}
    project.write(f"specs/{RECORD}", {"format": 1, "servers": servers})


def test_a_build_refuses_such_references_in_earlier_imports(project, private, server):
    schemas = leaks(project.folder)
    server.tools = [mcp_tool(f"t{n}", x=each) for n, each in enumerate(schemas)]
    as_the_first_release_wrote(project, server)
    edited = project / "specs/t0.json"
    edited.write_text(edited.read_text().replace('""', '"Mine."'))
    found = {(each["file"], each["rule"]) for each in project.findings("build")}
    files = (os.path.join("specs", f"t{n}.json") for n in range(len(schemas)))
    assert found == {(file, "outside-ref") for file in files}
    server.tools = [mcp_tool("t0")]
    project.run("import", server.url)
    assert project.rules("build") == {"outside-ref"}
    project.write(f"specs/{RECORD}", "<<<<<<< HEAD")
    assert project.rules("build") == {"outside-ref"}


def test_your_own_reference_in_an_imported_file_is_followed(project, private, server):
    project.run("import", server.url)
    project.spec("a", x={"$ref": "../private.json"})
    project.run("import", server.url)
    assert "Built 7 tools" in project.run("build")


def test_a_record_of_the_first_release_is_followed(empty, server):
    as_the_first_release_wrote(empty, server)
    assert "Up to date" in empty.run("import", server.url, "--check")
    server.tools = [mcp_tool("a"), mcp_tool("b", x={})]
    assert "1 written, 1 unchanged, 3 removed" in empty.run("import", server.url)


def test_every_key_of_a_tool_is_kept(empty, server, build):
    kept = {
        "title": "Drop",
        "annotations": {"destructiveHint": True, "costHint": 3},
        "outputSchema": {"type": "object", "properties": {"n": {"type": "integer"}}},
        "input_examples": [{}],
        "_meta": {"team": "ops"},
    }
    own = {"http": {"path": "/"}, "output": {"$ref": "../private.json"}}
    server.tools = [mcp_tool("drop") | kept | own]
    empty.run("import", server.url)
    assert json.loads((empty / "specs/drop.json").read_text()) == {
        "name": "drop",
        "description": "",
        "parameters": server.tools[0]["inputSchema"],
        **kept,
        **{f"x-{key}": value for key, value in own.items()},
    }
    tools = build(empty / "specs", providers=("ollama",)).tools
    assert (
        tools.Drop.tool_annotations == kept["annotations"] and not tools.Drop.tool_http
    )
    assert tools.DropResult.from_dict({"n": 1}).n == 1


def test_a_listing_of_several_mebibytes_may_be_one_event(empty, server):
    server.sends_events = True
    server.tools = [mcp_tool("a") | {"description": "x" * 3 * 2**20}]
    assert "Imported 1 tool" in empty.run("import", server.url)


def test_only_chooses_tools_and_leaves_earlier_ones(empty, server):
    empty.run("import", server.url, "--only", "[ab]", "--only", "e")
    assert stems(empty / "specs") == [*"abe"]
    del server.tools[4]
    assert "kept 2 earlier specs" in empty.run("import", server.url, "--only", "c")
    assert stems(empty / "specs") == [*"abc"]
    assert "[no-match]" in empty.run("import", server.url, "--only", "z*", status=1)
    server.tools = []
    assert "3 removed" in empty.run("import", server.url)


def test_a_prefix_lets_one_server_be_imported_twice(empty, server):
    server.tools = [mcp_tool("a")]
    for _ in range(2):
        empty.run("import", server.url, "--prefix", "eu_")
        empty.run("import", f"{server.url}2", "--prefix", "us_")
    assert stems(empty / "specs") == ["eu_a", "us_a"]
    assert "Built 2 tools" in empty.run("build", "--provider", "ollama")


def test_check_writes_nothing_and_fails_when_the_source_has_changed(empty, server):
    assert "a.json is missing" in empty.run("import", server.url, "--check", status=1)
    assert not (empty / "specs").exists()
    empty.run("import", server.url)
    empty.spec("a", mine={})
    before = stamps(empty.folder)
    empty.run("import", server.url, "--check")
    server.tools = [mcp_tool("a", x={}), mcp_tool("b", x={}), *server.tools[3:]]
    output = empty.run("import", server.url, "--check", status=1)
    assert re.findall(r"specs/(\w)\.json", output) == [*"abc"]
    assert stamps(empty.folder) == before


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
        ([], 2, "Name one source"),
        (["serve", "--python", "a:b"], 2, "Name one source"),
        (["serve", "--tag", "a"], 2, "are for --openapi"),
        (["--python", "a:b", "--env", "A=b"], 2, "are for a SERVER"),
        (["--python", "tools"], 2, "MODULE:NAME"),
        (["serve", "--header", "A: b"], 2, "--header is for"),
        (["serve", "--env", "NOT_SET_ANYWHERE"], 2, "that is set"),
    ],
)
def test_bad_servers_are_explained(empty, words, status, cause):
    assert cause in empty.run("import", *words, status=status)
