import json
import random
import sys
from typing import get_type_hints

import pytest

from ..schemas.samples import samples
from .project import contents

pydantic = pytest.importorskip("pydantic")
pytest.importorskip("docstring_parser")
python_tools = pytest.importorskip("tests.commands.python_tools")
TEXTS = ["José", "AB", "ab\n", "٣", "a²", "e\u0301", "a b"]


@pytest.fixture
def imported(empty):
    """From a module's text to what the command said, and the specs by name."""

    def run(text, *options, status=0, target="shop_tools:TOOLS"):
        empty.write("shop_tools.py", text)
        try:
            output = empty.run("import", "--python", target, *options, status=status)
        finally:
            sys.modules.pop("shop_tools", None)
        specs = (json.loads(p.read_text()) for p in empty.folder.glob("specs/[!.]*"))
        return output, {spec["name"]: spec for spec in specs}

    return run


@pytest.fixture
def specs(imported):
    return imported(f"from {python_tools.__name__} import TOOLS")[1]


def test_a_docstring_describes_the_tool_and_its_arguments(specs):
    search = specs["search"]
    assert search["description"] == (
        "Find products.\n\nOnly those in stock.\n\nNote:\n    Prices include tax.\n\n"
        "Raises:\n    LookupError: If nothing fits."
    )
    assert specs["ship"]["description"] == "Send parcels."
    assert specs["Parcel"]["description"] == "A box.\n\nNotes\n-----\nKeep it dry."
    assert search["result"]["items"] == {"$ref": "#/$defs/Card"}
    assert "result" not in specs["ship"]
    assert specs["Customer"]["description"] == "Somebody who buys."
    for tool, name, text in [
        ("search", "query", "Words to look for."),
        ("ship", "order", "The order's id."),
        ("Parcel", "size", "By its longest side."),
        ("Customer", "name", "As on the card."),
    ]:
        assert specs[tool]["parameters"]["properties"][name]["description"] == text


def test_a_default_of_none_is_plainly_optional_and_stays_strict(empty, specs, build):
    properties = specs["search"]["parameters"]["properties"]
    assert list(properties) == ["query", "limit", "size", "price"]
    assert properties["size"].keys() == {"$ref", "description"}
    assert {"type": "null"} in properties["price"]["anyOf"]
    package = build(empty / "specs", providers=("openai_chat",))
    messages, tools = [{"role": "user", "content": "Hi"}], [package.tools.Search]
    request = package.providers.openai_chat.build_request("m", messages, tools=tools)
    assert request.body["tools"][0]["function"]["strict"] is True


def varied(value, rng):
    """With the texts that patterns differ on, and none of the documented differences."""
    if isinstance(value, dict):
        return {key: varied(inner, rng) for key, inner in value.items()}
    if isinstance(value, list):
        return [varied(inner, rng) for inner in value]
    if isinstance(value, float) and value.is_integer():
        return int(value)
    if isinstance(value, str) and (value.isdigit() or rng.random() < 0.3):
        return rng.choice(TEXTS)  # pydantic would read digits as a timestamp
    return value


def pydantic_check(tool):
    if tool is python_tools.search:  # pydantic would want `query` in a list

        def tool(query, limit=5, size=None, *, price): ...

        tool.__annotations__ = get_type_hints(python_tools.search, include_extras=True)
    adapter = pydantic.TypeAdapter(tool)
    return lambda arguments: adapter.validate_json(json.dumps(arguments), strict=True)


def accepts(check, arguments, refusal):
    try:
        check(arguments)
    except refusal:
        return False
    return True


def test_our_verdicts_are_those_of_strict_pydantic(empty, specs, build):
    package, rng = build(empty / "specs", providers=("ollama",)), random.Random(1)
    for tool in python_tools.TOOLS:
        ours, verdicts = package.tools.by_name(tool.__name__), []
        theirs = pydantic_check(tool)
        for sample in samples(specs[tool.__name__]["parameters"], 1500):
            arguments = varied(sample, rng)
            if tool is python_tools.search and arguments.get("size", "") is None:
                continue
            if arguments.get("worth") == "٣":
                continue
            verdicts.append(accepts(theirs, arguments, pydantic.ValidationError))
            verdict = accepts(ours.from_dict, arguments, package.InvalidArguments)
            assert verdict == verdicts[-1], (tool, arguments)
        assert min(verdicts.count(True), verdicts.count(False)) > 30, tool


FUNCTION = '''
from typing import Annotated
from pydantic import Field

def find({context}name: Annotated[str, Field(pattern=r"(?i)^a\\w+$")], limit: int = 3, city: str | None = None) -> str:
    """Find a person."""
'''
FRAMEWORKS = {
    "langchain_core": (
        "from langchain_core.tools import tool, InjectedToolArg",
        "user: Annotated[str, InjectedToolArg], ",
        "TOOLS = [tool(find)]",
    ),
    "agents": (
        "from agents import RunContextWrapper, function_tool",
        "context: RunContextWrapper[int], ",
        "TOOLS = function_tool(find)",
    ),
    "fastmcp": (
        "from fastmcp import Context, FastMCP",
        "context: Context, ",
        "TOOLS = FastMCP('shop'); TOOLS.tool(find)",
    ),
    "fastmcp.tools": (
        "from fastmcp import Context; from fastmcp.tools import tool",
        "context: Context, ",
        "TOOLS = [tool(find)]",
    ),
    "mcp": (
        "from mcp.server.mcpserver import Context, MCPServer",
        "context: Context, ",
        "TOOLS = MCPServer('shop'); TOOLS.tool()(find)",
    ),
    "mcp.server": (
        "from mcp.server.mcpserver import Context",
        "context: Context | None, ",
        "TOOLS = find",
    ),
    "mcp.server.mcpserver": (
        "from mcp.server.mcpserver.tools import Tool",
        "",
        "TOOLS = Tool.from_function(find)",
    ),
}


@pytest.mark.parametrize("module", FRAMEWORKS)
def test_the_tools_of_frameworks_mean_the_same(empty, imported, build, module):
    pytest.importorskip(module)
    imports, context, tools = FRAMEWORKS[module]
    spec = imported(imports + FUNCTION.format(context=context) + tools)[1]["find"]
    assert spec["description"] == "Find a person."
    assert list(spec["parameters"]["properties"]) == ["name", "limit", "city"]
    assert spec["parameters"]["properties"]["city"]["type"] == "string"
    package = build(empty / "specs", providers=("ollama",))
    found = package.tools.Find.from_dict({"name": "André"})
    assert (found.limit, found.city) == (3, None)
    with pytest.raises(package.InvalidArguments):
        package.tools.Find.from_dict({"name": "José"})


def test_hints_are_kept_and_what_a_spec_cannot_hold_is_named(imported):
    for module in ("agents", "fastmcp", "langchain_core"):
        pytest.importorskip(module)
    output, specs = imported("""
from typing import Annotated
import agents, fastmcp.tools, langchain_core.tools, pydantic, socket
@fastmcp.tools.tool(name="wipe", annotations={"destructiveHint": True})
def drop(table: str): ...
@agents.function_tool(needs_approval=True)
def pay(cents: int): ...
def dial(host: Annotated[str, pydantic.AfterValidator(str.strip)]) -> socket.socket: ...
class Even(pydantic.BaseModel):
    n: int
    @pydantic.field_validator("n")
    def is_even(cls, n): ...
echo = langchain_core.tools.Tool(name="echo", func=str, description="Say it.")
TOOLS = [drop, pay, dial, Even, echo]
""")
    assert specs["wipe"]["annotations"] == {"destructiveHint": True}
    assert specs["echo"]["parameters"]["required"] == ["tool_input"]
    for words in ("[needs-approval]", "[no-result]", "Even.is_even", "str.strip"):
        assert words in output


@pytest.mark.parametrize(
    "text, cause",
    [
        ("import no_such_module", "No module named 'no_such_module'"),
        ("raise SystemExit(3)", "SystemExit: 3"),
        ("def (", "shop_tools.py, line 1"),
        ("TOOL = 1", "Did you mean 'TOOL'?"),
        ("TOOLS = [1]", "a value of type int is not a tool"),
        ("TOOLS = []", "[no-tools]"),
        ("import fastapi\nTOOLS = fastapi.FastAPI()", "--openapi"),
        ("def TOOLS(x): ...", "'x' has no type"),
        ("def TOOLS(*rest: int): ...", "*rest has no name"),
        ("def TOOLS(x: 'Gone'): ...", "'Gone' is not defined"),
        ("import socket\ndef TOOLS(x: socket.socket): ...", "socket.socket"),
        ("def a(): ...\nTOOLS = [a, a]", "[duplicate-tool]"),
        (
            "from pydantic import Field\ndef TOOLS(x: str = Field(pattern='[a&&b]')): ...",
            "TOOLS: the pattern [a&&b] cannot be kept",
        ),
    ],
)
def test_bad_code_is_explained_and_nothing_is_written(imported, text, cause):
    output, specs = imported(text, status=1)
    assert cause in output and not specs


def test_check_notices_a_changed_signature(empty, imported):
    text = "def a(x: int): ...\ndef b(untyped): ...\nTOOLS = [a, b]"
    imported(text, "--only", "a")
    before = contents(empty.folder)
    imported(text, "--only", "a", "--check", target="shop_tools.py:TOOLS")
    assert contents(empty.folder) == before
    imported(text.replace("int", "str"), "--only", "a", "--check", status=1)


def test_build_points_from_python_to_import(empty):
    empty.write("tools.py", "def a(x: int): ...")
    assert "import --python tools.py:NAME" in empty.run("build", "tools.py", status=1)


def test_text_in_annotated_describes_a_parameter(imported):
    _, specs = imported("""
from typing import Annotated
from pydantic import Field
def TOOLS(
    a: Annotated[int, "How many."],
    b: Annotated[str | None, Field(min_length=1), "Where."] = None,
    c: Annotated[int, "Unused.", Field(description="Its own.")] = 1,
): ...
""")
    properties = specs["TOOLS"]["parameters"]["properties"].values()
    assert [p.get("description") for p in properties] == [
        "How many.",
        "Where.",
        "Its own.",
    ]


def test_a_default_that_json_cannot_hold_is_left_out(imported):
    _, specs = imported("""
from math import inf, nan
from pydantic import BaseModel
class Range(BaseModel):
    ends: tuple[float, float] = (-inf, inf)
def TOOLS(span: Range, most: float = inf, odd: float = nan, least: float = 0.5): ...
""")
    parameters = specs["TOOLS"]["parameters"]
    assert json.dumps(parameters, allow_nan=False).count('"default"') == 1
    assert parameters["required"] == ["span"]
