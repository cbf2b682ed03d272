"""Annotations, examples and the other keys beside a tool's schema."""

import importlib
import json

import jsonschema
import pytest

from ..support import build_package, tool
from .shorthand import TEXT, WHOLE, array, closed
from .test_results import compiled

LINE = closed({"sku": TEXT, "how many": WHOLE}, "sku")
ORDER = closed({"lines": array({"anyOf": [TEXT, LINE]}), "gift note": TEXT}, "lines")
EXAMPLE = {"lines": ["a", {"sku": "b"}, {"sku": "c", "how many": 2}]}


def test_annotations_reach_the_class(tmp_path):
    hints = {"destructiveHint": True, "title": 'Say "no"'}
    specs = [{"name": "wipe", "annotations": hints}, {"name": "look"}]
    tools = build_package(tmp_path, specs, providers=("ollama",)).tools
    assert (tools.Wipe.tool_annotations, tools.Look.tool_annotations) == (hints, {})


def members(value):
    """Those of a declaration, at any depth of its envelope."""
    inner = [value[k] for k in ("function", "toolSpec", "inputSchema") if k in value]
    return value | (members(inner[0]) if inner else {})


@pytest.mark.parametrize("strict", [(), ("anthropic", "deepseek")])
def test_every_provider_gets_an_example_that_fits_and_restores(tmp_path, strict):
    spec = {**tool("order", ORDER), "input_examples": [EXAMPLE]}
    name = build_package(tmp_path, [spec], strict=strict).__name__
    restore = importlib.import_module(f"{name}.runtime.request.declarations").restore
    for path in (tmp_path / name / "declarations").glob("[!_]*.py"):
        module = importlib.import_module(f"{name}.declarations.{path.stem}")
        first = module.DECLARATIONS["order"]
        for declared in filter(None, (first, first.fallback)):
            sent = members(json.loads(declared.json))
            text = sent["description"].partition("Example arguments: ")[2]
            assert bool(text) == (path.stem != "anthropic")
            [example] = [json.loads(text)] if text else sent["input_examples"]
            keys = "parameters", "input_schema", "json", "parametersJsonSchema"
            jsonschema.validate(example, next(sent[k] for k in keys if k in sent))
            back = restore(example, declared.steps) if declared.steps else example
            assert back == EXAMPLE


def test_an_example_that_does_not_fit_is_not_sent(tmp_path):
    examples = [{"lines": ["right"]}, {"lines": "wrong"}, "wrong"]
    build = compiled(tmp_path, {**tool("order", ORDER), "input_examples": examples})
    found = [(each.rule, each.place.pointer) for each in build.warnings]
    assert found == [("invalid-example", f"/input_examples/{n}") for n in (1, 2)]
    sent = build.files["declarations/ollama.py"]
    assert "right" in sent and "wrong" not in sent


@pytest.mark.parametrize(
    ("keys", "rules"),
    [
        ({"cache_control": {"type": "ephemeral"}}, ["unsent-key"]),
        ({"defer_loading": True, "output": TEXT}, ["unsent-key"] * 2),
        ({"result": TEXT, "outputSchema": TEXT}, ["unsent-key"]),
        ({"result": "The order."}, ["unsent-key"]),
        (
            {"annotations": "safe", "input_examples": EXAMPLE},
            ["invalid-annotation"] * 2,
        ),
        ({"defer_loading": False, "title": "A", "_meta": {}, "x-team": "b"}, []),
    ],
)
def test_a_key_that_is_left_out_is_a_warning(tmp_path, keys, rules):
    build = compiled(tmp_path, {**tool("order", ORDER), **keys})
    assert [each.rule for each in build.warnings] == rules


def test_so_is_one_beside_a_wrapper(tmp_path):
    spec = {"type": "function", "function": tool("order", ORDER), "defer_loading": True}
    [warning] = compiled(tmp_path, spec).warnings
    assert (warning.rule, warning.place.pointer) == ("unsent-key", "/defer_loading")
