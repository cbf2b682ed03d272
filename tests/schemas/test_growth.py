"""Work and output grow in step with a spec, or the spec is refused."""

import cProfile
import json
import pstats

import jsonschema_rs
import pytest

from codegen.changes import compare_specs
from codegen.diagnostics import Failure, TooComplex
from codegen.explanation import explain
from codegen.load import load_specs
from codegen.model.builder import build_types
from codegen.model.layout import plan_modules
from codegen.profiles import load_profiles
from codegen.schema.validity import valid_among
from codegen.settings import Settings

from ..support import tool
from . import wide
from .wide import MULTIPLIED, REPEATED, TEXT, WIDE, each, fields, names, nested

# One that is strict, one that respells enums, one that renames and one that inlines.
PROFILES = load_profiles(
    Settings(
        providers=("openai_chat", "deepseek", "anthropic", "ollama"),
        strict=("deepseek",),
    )
)
TOO_LARGE = "it is too large in the form that strict mode needs"
# Their branches overlap, so `diff` compares them in pairs until its steps run out.
OVERLAPPING = {"one_of", "one_of_closed", "one_of_nested", "any_of_required"}


@pytest.fixture
def load(tmp_path):
    def load(files):
        for name, text in files.items():
            (tmp_path / name).write_text(text)
        return load_specs([tmp_path])

    return load


@pytest.fixture
def specs_of(load):
    return lambda schema: load({"t.json": wide.as_tool(schema)})


def translate(specs):
    for plan in plan_modules(specs):
        build_types(plan)
    return list(explain(specs, PROFILES))


def calls_in(work, *arguments):
    with cProfile.Profile() as profile:
        work(*arguments)
    return pstats.Stats(profile).total_calls


def assert_linear(work_at):
    """Doubling again adds twice as much if work is linear, and four times if square."""
    work_at(100)  # This fills the caches.
    small, middle, large = map(work_at, (25, 50, 100))
    assert large - middle < 2.4 * (middle - small)


@pytest.mark.parametrize("kind", WIDE)
def test_a_wide_schema_is_compiled_in_linear_work(specs_of, kind):
    assert_linear(lambda n: calls_in(lambda: translate(specs_of(WIDE[kind](n)))))


@pytest.mark.parametrize("kind", sorted(WIDE.keys() - OVERLAPPING))
def test_a_wide_schema_is_compared_in_linear_work(specs_of, kind):
    def work_at(n):
        old, new = specs_of(WIDE[kind](n)), specs_of(WIDE[kind](n + 1))
        return calls_in(compare_specs, old, new, [])

    assert_linear(work_at)


@pytest.mark.parametrize("kind", WIDE)
def test_a_wide_schema_needs_no_more_steps_than_its_size_earns(
    specs_of, monkeypatch, kind
):
    """Otherwise it would be refused at some width."""
    monkeypatch.setattr("codegen.schema.budget.BASE_STEPS", 2_000)
    [explanations] = translate(specs_of(WIDE[kind](300)))
    reasons = [each.reason for one in explanations for each in one.rewrites]
    assert TOO_LARGE not in reasons


@pytest.mark.parametrize("kind", MULTIPLIED)
def test_a_schema_that_multiplies_itself_is_stopped(specs_of, monkeypatch, kind):
    monkeypatch.setattr("codegen.schema.budget.BASE_STEPS", 10_000)
    translate(specs_of(MULTIPLIED[kind](3)))
    with pytest.raises((TooComplex, Failure)) as caught:
        translate(specs_of(MULTIPLIED[kind](600)))
    assert caught.type is TooComplex or "[too-complex]" in str(caught.value)


@pytest.mark.parametrize("kind", REPEATED)
def test_files_that_repeat_too_much_are_refused_once(load, kind):
    assert load(REPEATED[kind](40))
    with pytest.raises(Failure) as caught:
        load(REPEATED[kind](1000))
    assert [fault.rule for fault in caught.value.diagnostics] == ["too-large"]


def test_aliases_are_counted_over_all_the_documents_of_a_file(load):
    document = wide.aliased(400, "word " * 400, "{description: *shared}")
    assert load({"t.yaml": document})
    with pytest.raises(Failure, match="aliases expand to more than .* characters"):
        load({"t.yaml": f"{document}\n---\n{document.replace('name: t', 'name: u')}"})


@pytest.mark.parametrize("name", ["t.json", "t.yaml"])
def test_a_very_long_key_is_refused(load, name):
    key = json.dumps("k" * 10_001)
    text = wide.as_tool(fields(1)).replace(
        '"p0"', key if "json" in name else f"? {key}"
    )
    with pytest.raises(Failure, match="more than 10,000 characters"):
        load({name: text})


def test_too_many_dynamic_anchors_are_refused(specs_of):
    anchored = {
        name: {"$dynamicAnchor": name, "items": {"$dynamicRef": f"#{name}"}}
        for name in names(101)
    }
    with pytest.raises(Failure, match="more than 100 dynamic anchors"):
        specs_of(wide.obj(anchored))


def test_a_long_description_is_not_inlined_without_end(specs_of):
    specs = specs_of(wide.uses(500, fields(1, description="word " * 1000)))
    profiles = load_profiles(Settings(providers=("bedrock", "compatible", "ollama")))
    [explanations] = explain(specs, profiles)
    assert max(each.size for each in explanations) < 100_000


def test_a_strict_form_that_multiplies_is_given_up(specs_of, monkeypatch):
    monkeypatch.setattr("codegen.schema.budget.BASE_STEPS", 2_000)
    use = {"anyOf": [wide.ref("D"), TEXT]}
    specs = specs_of(wide.uses(300, {"oneOf": each(300, wide.tagged)}, use))
    [[explanation]] = explain(
        specs, load_profiles(Settings(providers=("openai_chat",)))
    )
    [cause] = [one for one in explanation.rewrites if one.rule == "not-strict"]
    assert cause.reason == TOO_LARGE


def test_a_branch_added_to_a_wide_tagged_union_keeps_stored_calls(specs_of):
    old, new = (specs_of(WIDE["one_of_nested_tagged"](n)) for n in (400, 401))
    assert {change.group for change in compare_specs(old, new, [])} == {"handlers"}


def test_a_branch_that_overlaps_another_breaks_stored_calls(specs_of):
    branches = each(3, wide.tagged)
    old = specs_of(nested({"oneOf": branches}))
    for added in branches[0], branches[0] | {"minProperties": 2}:
        new = specs_of(nested({"oneOf": [*branches, added]}))
        assert "stored-calls" in {each.group for each in compare_specs(old, new, [])}


@pytest.mark.parametrize(
    "schema",
    [
        {"enum": [1.0, True, "p3", "p30"], "type": ["string", "integer"]},
        {"anyOf": [wide.ref("D"), {"type": "null"}], "maxLength": 2},
        {"oneOf": [wide.ref("D"), {"pattern": "1"}, {"const": 1}]},
        {"allOf": [wide.ref("D"), {"enum": ["p1", "p25"]}]},
        {"anyOf": [fields(1)], "unevaluatedProperties": False},
    ],
)
def test_many_values_get_the_verdicts_that_each_would(schema):
    definitions = {"D": {"enum": names(15)}}
    values = [*names(30), 1, True, None, {"p0": ""}, {"q": ""}]
    judge = jsonschema_rs.Draft202012Validator(schema | {"$defs": definitions})
    expected = list(filter(judge.is_valid, values))
    assert repr(valid_among(values, schema, definitions)) == repr(expected)


def test_a_union_that_python_could_not_import_is_refused(build):
    with pytest.raises(Failure, match="too-complex"):
        build([tool("t", WIDE["one_of_nested_tagged"](2501))], providers=("ollama",))


def test_wide_tools_run(build):
    members = each(2100, lambda i: wide.obj({f"p{i}": TEXT}))
    package = build(
        [
            tool("merged", nested({"allOf": members})),
            tool("chosen", WIDE["one_of_nested_tagged"](2500)),
        ],
        providers=("ollama",),
    )
    assert package.tools.Merged.from_dict({"value": {"p2099": "x"}}).value.p2099 == "x"
    given = {"value": {"kind": "k999", "p999": "x"}}
    assert package.tools.Chosen.from_dict(given).value.p999 == "x"
