"""The `explain` command."""

import json

import pytest
from click.testing import CliRunner

from codegen.cli import main

from ..support import tool
from .shorthand import TEXT, WHOLE, array, closed
from .wire import Offered, providers_of

LONG_KEY = "a_rather_long_property_name" * 6
SPECS = [
    tool(
        "seat.book",
        closed({"rows": array(WHOLE | {"maximum": 40}, uniqueItems=True)}, "rows"),
    ),
    tool("wide", closed({LONG_KEY: TEXT | {"minLength": 1}, "[red]\x1b[2J\n": TEXT})),
]
TABLE = """\
seat.book (seats.json)
  A  not strict  gemini (251 B)
  B  strict      openai_chat (286 B)

  Place   Constraints                           A     B
  (root)  type, required, additionalProperties  told  enforced
  rows    type                                  told  enforced
          uniqueItems                           told  told
  rows[]  type, maximum                         told  enforced

  Moved to the description, as the provider does not take it:
      all: uniqueItems at rows
  Named "seat_book", and mapped back, as the provider refuses the name:
      openai_chat: (root)
"""


@pytest.fixture
def explain(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "seats.json").write_text(json.dumps(SPECS))

    def explain(*options, status=0):
        result = CliRunner(env={"COLUMNS": "200"}).invoke(
            main, ["explain", "seats.json", *options]
        )
        assert result.exit_code == status, result.output
        return result.output

    return explain


def test_the_table(explain):
    text = explain("--tool=seat.book", "--provider=gemini", "--provider=openai_chat")
    assert text.partition("\n\n")[2].startswith(TABLE)


def test_any_name_fits_the_terminal_as_text(explain):
    text = explain()
    assert max(map(len, text.splitlines())) <= 120
    assert '"[red]\\u001b[2J\\n"' in text


def test_json_and_wire_show_what_is_really_sent(explain, build):
    package = build(SPECS)
    [report] = json.loads(explain("--format=json", "--tool=seat.book"))["tools"]
    lines = explain("--wire", "--tool=seat.book").splitlines()
    wire = dict(zip(lines[::2], lines[1::2], strict=True))
    assert report["providers"].keys() == providers_of(package).keys()
    for provider, each in report["providers"].items():
        offer, sent = (
            Offered(package, provider, "seat.book"),
            wire[f"seat.book for {provider}:"],
        )
        assert sent.encode() in offer.request.content
        assert each["declaration"] == offer.declaration
        assert (each["name"], each["strict"], each["bytes"]) == (
            offer.name,
            offer.is_strict,
            len(sent),
        )


def test_json_gives_each_constraint_its_status(explain):
    providers = json.loads(explain("--format=json"))["tools"][0]["providers"]
    statuses = {
        c["keyword"]: c["status"] for c in providers["openai_chat"]["constraints"]
    }
    assert (statuses["maximum"], statuses["uniqueItems"]) == ("enforced", "told")
    rewrites = [(r["rule"], r["subject"]) for r in providers["openai_chat"]["rewrites"]]
    assert rewrites == [("tool-renamed", ""), ("restated", "uniqueItems")]


def test_annotations_name_the_file(explain):
    [line] = explain("--format=github", "--provider=mistral").splitlines()
    assert line.startswith("::notice file=seats.json,line=1,title=tool-renamed::")


def test_an_unknown_tool_is_wrong_usage(explain):
    assert "No tool is named 'seat'" in explain("--tool=seat", status=2)
