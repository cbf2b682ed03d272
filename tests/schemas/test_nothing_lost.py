"""What a spec says reaches the provider, or the report says that it does not."""

import json

import pytest

from codegen.explanation import explain
from codegen.load import load_specs
from codegen.profiles import load_profiles
from codegen.settings import Settings

from ..support import tool
from .shorthand import TEXT, WHOLE, array, closed, defining, record, ref
from .wire import OPTIONALLY_STRICT

ONE, TWO = {"description": "First."}, {"description": "Second."}


@pytest.fixture
def explained(tmp_path):
    def explained(schema):
        path = tmp_path / "t.json"
        path.write_text(json.dumps(tool("t", schema)))
        profiles = load_profiles(Settings(strict=OPTIONALLY_STRICT))
        [row] = explain(load_specs([path]), profiles)
        return {each.provider: each for each in row}

    return explained


@pytest.mark.parametrize(
    "schema",
    [
        {"anyOf": [closed({"a": TEXT}) | ONE, closed({"b": TEXT}) | TWO]},
        record({}, additionalProperties=closed({"a": TEXT | ONE}) | TWO),
        defining(closed({"a": ref("A") | ONE}), A=TEXT | TWO),
        defining(closed({"a": {"allOf": [ref("A") | ONE]}}), A=TEXT | TWO),
        defining(ref("A") | ONE, A=closed({}) | TWO),
        closed({"a": {"allOf": [TEXT | ONE, {"minLength": 1} | TWO]}}),
    ],
)
def test_every_description_is_sent(explained, schema):
    for each in explained(schema).values():
        assert "First." in each.declaration and "Second." in each.declaration


def test_descriptions_give_way_to_constraints_at_the_cap(explained):
    entry = WHOLE | {"description": "Long. " * 400}
    each = explained(record({}, additionalProperties=entry))["ollama"]
    assert "integer" in each.declaration and "Long." not in each.declaration
    subjects = [r.subject for r in each.rewrites if r.rule == "left-out"]
    assert subjects == ["descriptions in additionalProperties"]


def test_what_checks_nothing_is_called_unchecked(explained):
    fields = {
        "a": array(TEXT, pattern="a"),
        "b": TEXT | {"format": "duration"},
        "c": TEXT | {"format": "date"},
    }
    for each in explained(closed(fields)).values():
        constraints = each.lowered.report.constraints
        assert {c[:2] for c in constraints if c.status == "unchecked"} == {
            ("/properties/a", "pattern"),
            ("/properties/b", "format"),
        }


def test_members_that_are_not_sent_are_reported(explained):
    each = explained(closed({"a": TEXT | {"enum": [200, "b"]}}, "a"))["openai_chat"]
    assert [(r.rule, r.change) for r in each.rewrites] == [
        ("enum-narrowed", 'sent as ["b"]')
    ]
