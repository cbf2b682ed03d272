"""The figures, against a server whose faults are known."""

import json
from pathlib import Path

import pytest

from codegen.evaluate.prices import ListPrice, OwnPrice
from codegen.evaluate.report import percentile, rate

from ..support import tool
from .conftest import BAD_ORDER, ORDER, counts
from .server import Server, calls, fails, says

RATES = (
    "valid_first_try",
    "valid_after_retry",
    "right_tool",
    "right_arguments",
    "passed",
)
GOOD, BAD = calls("lookup_order", ORDER), calls("lookup_order", BAD_ORDER)


def lookup(prompt):
    return {"prompt": prompt, "tool": "lookup_order", "arguments": ORDER}


def test_every_rate_is_exact(project):
    project.server.script = script = {
        "right": [GOOD],
        "right after a 503": [fails(503), GOOD],
        "invalid, then right": [BAD, GOOD],
        "malformed, then right": [calls("lookup_order", '{"order_id": '), GOOD],
        "cut, then right": [calls("lookup_order", ORDER, finish="length"), GOOD],
        "caught by the provider": [fails(400, code="tool_use_failed"), GOOD],
        "invalid twice": [BAD],
        "invalid, then gives up": [BAD, says()],
        "unknown tool twice": [calls("look", {})],
        "one good and one bad": [calls("lookup_order", ORDER, BAD_ORDER)],
        "the same call twice": [calls("lookup_order", ORDER, ORDER)],
        "wrong arguments": [calls("lookup_order", {**ORDER, "carrier": "sf"})],
        "wrong tool": [calls("search_sku", {"query": "x"})],
        "no call": [says()],
        "cut before anything": [says("", "length")],
        "down": [fails(500)],
        "invalid, then down": [BAD, fails(500)],
    }
    project.write(
        *map(lookup, script),
        {"prompt": "rightly silent", "tool": None},
        {"prompt": "right", "tool": None},
        {"prompt": "right"},
        {"prompt": "nothing to judge"},
    )
    model = project.figures()
    assert (model["cases"], model["answered"], model["provider_errors"]) == (21, 19, 2)
    assert counts(model, *RATES) == [(7, 17), (11, 17), (11, 17), (6, 15), (8, 20)]
    assert {name: counts(each, *RATES) for name, each in model["tools"].items()} == {
        "lookup_order": [(6, 15), (10, 15), (10, 15), (6, 15), (7, 18)],
        "search_sku": [(1, 1), (1, 1), (0, 0), (0, 0), (0, 0)],
        "(unknown tool)": [(0, 1), (0, 1), (0, 0), (0, 0), (0, 0)],
        "(no call)": [(0, 0), (0, 0), (1, 2), (0, 0), (1, 2)],
    }
    assert model["errors"] == [{"message": "HTTP 500: It broke.", "count": 2}]
    commonest = model["failures"][0]
    assert (commonest["path"], commonest["lines"]) == ("/order_id", [3, 7, 8, 10, 17])


def test_failures_fold_array_indexes(project):
    def refund(*quantities):
        items = [{"sku": "a", "quantity": n} for n in quantities]
        rest = {"order_id": "CN123456789", "amount": 1, "reason": "damaged"}
        return [calls("process_refund", {"items": items, **rest})]

    project.server.script = {"a": refund(0, 0), "b": refund(1, 1, 0)}
    project.write({"prompt": "a"}, {"prompt": "b"})
    (failure,) = project.figures()["failures"]
    assert (failure["path"], failure["count"]) == ("/items/*/quantity", 2)


def test_arguments_compare_as_json_with_defaults(project):
    inner = {"type": "object", "properties": {"x-y": {"type": "integer", "default": 3}}}
    properties = {
        "any": {},
        "limit": {"type": "integer", "default": 10},
        "rows": {"type": "array", "items": inner},
        "clear": {"type": ["string", "null"]},
        "note": {"type": "string"},
        "2024": {"type": "integer"},
    }
    Path("own").mkdir()
    Path("own/t.json").write_text(
        json.dumps(tool("t", {"type": "object", "properties": properties}))
    )
    pairs = [  # expected, sent, and the path that differs
        ({"any": 1}, {"any": 1.0}, None),
        ({"any": 1}, {"any": True}, "/any"),
        ({"any": [0]}, {"any": [False]}, "/any/*"),
        ({"any": [1, 2]}, {"any": [1]}, "/any"),
        ({"limit": 10}, {}, None),
        ({}, {"limit": 10}, None),
        ({}, {"limit": 11}, "/limit"),
        ({"rows": [{}]}, {"rows": [{"x-y": 3}]}, None),
        ({"rows": [{}]}, {"rows": [{"x-y": 4}]}, "/rows/*/x-y"),
        ({}, {"clear": None}, "/clear"),
        ({}, {"undeclared": 1}, "/undeclared"),
        ({"2024": 1}, {"2024": 2}, "/2024"),
        ({"note": "a"}, {"note": "b"}, None),
    ]
    project.server.script = {str(p): [calls("t", p[1])] for p in pairs}
    project.write(
        *(
            {"prompt": str(p), "tool": "t", "arguments": p[0], "ignore": "note"}
            for p in pairs
        )
    )
    failures = project.figures("--specs", "own")["failures"]
    found = {line: failure["path"] for failure in failures for line in failure["lines"]}
    assert found == {line: p[2] for line, p in enumerate(pairs, start=1) if p[2]}


def test_tokens_and_cost_count_the_retry_and_leave_out_the_unreported(project):
    project.server.script = {"b": [BAD, GOOD], "c": [says(usage=None)]}
    project.write({"prompt": "a"}, {"prompt": "b"}, {"prompt": "c"})
    priced = project.figures(model=f"{project.model},price=2/10")
    assert priced["tokens_per_turn"] == {"input": 150, "output": 15, "of": 2}
    assert priced["cost_per_1000_turns"] == {"usd": pytest.approx(0.45), "of": 2}
    assert (
        "$0.450 (from 2/3)" in project.run(model=f"{project.model},price=2/10").stdout
    )


def test_a_vendors_model_on_another_server_has_no_price(project):
    project.write({"prompt": "a"})
    model = project.figures(model=f"openai_chat:gpt-4o,base_url={project.server.url}")
    assert model["cost_per_1000_turns"] == {"usd": None, "of": 0}


def test_prices():
    usage = {"input_tokens": 1000, "output_tokens": 10, "cached_tokens": 100}
    assert OwnPrice.parse("2/10/1").cost(usage) == pytest.approx(0.002)
    vendor = "https://api.openai.com/v1"  # only matched against the bundled list
    assert ListPrice("gpt-4o", vendor).cost(usage) == pytest.approx(0.002475)
    assert ListPrice("unheard-of", vendor).cost(usage) is None


@pytest.mark.parametrize(  # Newcombe's worked examples, Statistics in Medicine 17 (1998)
    ("hits", "total", "interval"),
    [(81, 263, (0.2553, 0.3662)), (0, 20, (0, 0.1611)), (1, 29, (0.0061, 0.1718))],
)
def test_wilson_interval(hits, total, interval):
    found = rate([True] * hits + [False] * (total - hits) + [None])
    assert (found["low"], found["high"]) == pytest.approx(interval, abs=5e-5)


def test_percentiles_are_by_nearest_rank():
    assert [percentile(range(20, 0, -1), p) for p in (50, 95)] == [10, 19]


def test_fail_under(project):
    project.server.script = {"a": [GOOD]}
    project.write(*map(lookup, "aaab"))
    limits = ["75%", "0.75", "75", "0.76", "1", "101", "most"]
    codes = [project.run("--fail-under", limit).exit_code for limit in limits]
    assert codes == [0, 0, 0, 1, 1, 2, 2]


@pytest.mark.parametrize(
    ("response", "reason"),
    [(fails(500), "no answer to 1 of 1"), (says(), "nothing to judge")],
)
def test_fail_under_is_not_met_by_default(project, response, reason):
    project.server.default = response
    project.write({"prompt": "a"})
    done = project.run("--fail-under", "0")
    assert done.exit_code == 1
    assert reason in done.stderr


def test_the_table_compares_models_and_shows_their_words_as_text(project):
    project.server.default = GOOD
    project.write(lookup("a"), lookup("b"))
    with Server() as other:
        other.script = {"a": [GOOD], "b": [calls("\x1b[2J\n::error::[bold]", {})]}
        second = f"compatible:m,base_url={other.url}"
        text = project.run("--model", second).stdout
    rows = [" ".join(line.split()) for line in text.splitlines()]
    assert "All cases compatible:m #1 compatible:m #2" in rows
    assert "passed 100.0% (2/2) 34-100% 50.0% (1/2) 9-91%" in rows
    assert "cost of 1,000 turns unknown unknown" in rows
    assert (
        "Cases that compatible:m #1 passes and compatible:m #2 fails: 1 (line 2)"
        in rows
    )
    assert r"line 2: called \x1b[2J ::error::[bold]" in rows


def test_a_turn_that_is_no_answer_is_an_invalid_try(project):
    markup = says("<tool_call><function=lookup_order></function></tool_call>")
    project.server.script = script = {
        "markup, then right": [markup, GOOD],
        "markup twice": [markup],
        "empty twice": [says(None)],
    }
    project.write(*map(lookup, script))
    model = project.figures()
    assert (model["answered"], model["provider_errors"]) == (3, 0)
    assert counts(model, *RATES) == [(0, 3), (1, 3), (1, 3), (1, 3), (1, 3)]
    assert "tool parser" in project.run().stdout
