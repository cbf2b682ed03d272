"""Valid schemas that a provider refuses are restated or rewritten, and still checked."""

import json
import random

import pytest
import regress

from codegen.explanation import explain
from codegen.load import load_specs
from codegen.lower.keywords import REFUSED, accepted_value
from codegen.profiles import load_profiles
from codegen.schema.patterns import PatternError, translate
from codegen.settings import Settings

from .conftest import build_quickly
from .provider_rules import faults
from .shorthand import TEXT, WHOLE, array, closed, defining, record, ref, tools
from .wire import OPTIONALLY_STRICT, QUESTION, Offered, providers_of

# Each pattern, with a text that fits and one that does not.
PATTERNS = [
    (r"^[^\p{Cc}]+$", "a", "\x01"),
    (r"^\p{L}+$", "é", "1"),
    (r"^[a-z[\]]+$", "a[", "1"),
    (r"^(?<year>\d{4})$", "2030", "a"),
    (r"^\u{61}\cJ?$", "a", "b"),
    (r"^[^\0]*$", "a", "\0"),
    (r"^a[^]$", "ab", "a"),
    (r"^[\w-.]+$", "a-.", "!"),
    (r"^[+--&&~~]$", "&", "a"),
    (r"^{a}[\b]?$", "{a}", "a"),
    (r"^\ud83d\ude00$", "😀", "a"),
    (r"^[^\ud800-\udfff]$", "a", "ab"),
    (r"(?<=a|bc)d", "bcd", "d"),
    (r"^a\/[a\-z\.]$", "a/-", "a/b"),
    (r"^a{1,2000}$", "a", "b"),
    (r"^(a{1,63}\.){1,127}$", "a.", "a"),
    (r"^.{1,100000}$", "a", ""),
]
COUNTS = [
    (TEXT | {"maxLength": 2000}, "a", "a" * 2001),
    (TEXT | {"minLength": 2000}, "a" * 2000, "a"),
    (array(WHOLE, maxItems=2000), [1], [1] * 2001),
    (array(WHOLE, minItems=2000), [1] * 2000, [1]),
]
LITERALS = [
    ({keyword: [text, "c"] if keyword == "enum" else text}, text, "ab")
    for keyword in ("enum", "const")
    for text in ("a\nb", 'a"b', "a\tb", "a\\b")
]
OBJECTS = [
    (record({}), {}, 1),
    ({"type": "object", "required": ["k"]}, {"k": 1}, {}),
    (
        {"patternProperties": {r"^\p{Lu}": WHOLE}, "additionalProperties": False},
        {"É": 1},
        {"é": 1},
    ),
]
CASES = [(TEXT | {"pattern": p}, *texts) for p, *texts in PATTERNS]
CASES += COUNTS + LITERALS + OBJECTS
ODD_KEYS = ["a\nb", 'a"b', "a_b"]
SCHEMAS = {
    **{
        f"t{number}": closed({"x": array(closed({"y": schema}, "y"))}, "x")
        for number, (schema, _, _) in enumerate(CASES)
    },
    **{
        f"loose{number}": record({"y": schema}, additionalProperties=True)
        for number, (schema, _, _) in enumerate(CASES)
    },
    "odd_keys": closed(dict.fromkeys(ODD_KEYS, WHOLE), "a\nb"),
    "long_enum": closed({"y": {"enum": [f'{n}" pipe' for n in range(400)]}}, "y"),
    "no_arguments": record({}),
    "small": closed({"y": TEXT | {"maxLength": 1999, "pattern": "^a{1,1999}$"}}, "y"),
    "negated": defining(
        record({"y": {"not": ref("Keyed")}, "z": ref("Loop")}),
        Keyed={"required": ["k"]},
        Loop=record({"z": ref("Loop")}),
    ),
}


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    path = tmp_path_factory.mktemp("refused") / "tools.json"
    path.write_text(json.dumps(tools(**SCHEMAS)))
    return path


@pytest.fixture(scope="module")
def package(path):
    return build_quickly(path.parent, path, strict=OPTIONALLY_STRICT)


@pytest.fixture(scope="module")
def explained(path):
    rows = explain(load_specs([path]), load_profiles(Settings()))
    return {(each.spec.name, each.provider): each for row in rows for each in row}


@pytest.mark.parametrize("number", range(len(CASES)))
def test_it_is_sent_in_a_form_that_is_taken_and_is_still_checked(package, number):
    _, good, bad = CASES[number]
    wrappers = {"t": lambda y: {"x": [{"y": y}]}, "loose": lambda y: {"y": y}}
    for provider in providers_of(package):
        for name, wrap in wrappers.items():
            offer = Offered(package, provider, f"{name}{number}")
            assert faults(provider, offer.declaration) == []
            assert offer.call(wrap(good)).tool_calls[0].arguments == wrap(good)
            with pytest.raises(package.ReplyError):
                offer.call(wrap(bad))


@pytest.mark.parametrize("provider", ["openai_chat", "deepseek", "compatible"])
def test_each_change_is_reported(explained, provider):
    changed = 0
    for number, (schema, _, _) in enumerate(CASES):
        each = explained[f"loose{number}", provider]
        if each.lowered.schema["properties"]["y"] != schema:
            changed += 1
            assert any(r.pointer == "/properties/y" for r in each.rewrites)
    assert changed >= 10


def test_a_respelled_pattern_is_still_enforced(explained):
    sent = explained["t2", "openai_chat"]
    assert sent.lowered.is_strict and json.dumps(r"^[a-z\[\]]+$") in sent.declaration


def test_members_that_strict_mode_refuses_move_to_the_description(package):
    name = f"t{CASES.index(LITERALS[0])}"
    offer = Offered(package, "openai_responses", name)
    assert offer.is_strict
    assert offer.schema["properties"]["x"]["items"]["properties"]["y"] == TEXT | {
        "description": 'One of: ["a\\nb","c"].'
    }


def test_members_too_long_to_restate_are_sent_without_strict_mode(package):
    offer = Offered(package, "openai_responses", "long_enum")
    assert not offer.is_strict and len(offer.schema["properties"]["y"]["enum"]) == 400


def test_names_that_strict_mode_refuses_are_mapped_there_and_back(package):
    offer = Offered(package, "openai_chat", "odd_keys")
    assert offer.is_strict and faults("openai_chat", offer.declaration) == []
    sent = dict(zip(offer.schema["properties"], [1, None, 3], strict=True))
    reply = offer.call(sent)
    assert reply.tool_calls[0].arguments == {"a\nb": 1, "a_b": 3}
    results = {"role": "tool_results", "results": [{"id": "c1", "content": "ok"}]}
    replay = package.providers.openai_chat.build_request(
        "model", [*QUESTION, reply.message, results], tools=[package.tools.OddKeys]
    )
    [call] = replay.body["messages"][1]["tool_calls"]
    assert json.loads(call["function"]["arguments"]).items() <= sent.items()


def test_an_empty_required_is_left_out(explained):
    each = explained["no_arguments", "compatible"]
    assert each.lowered.schema == {"type": "object", "properties": {}}
    assert [rewrite.rule for rewrite in each.rewrites] == ["empty-required"]


def test_counts_below_the_limit_are_sent(explained):
    assert explained["small", "compatible"].lowered.schema == SCHEMAS["small"]


def test_a_definition_that_is_restated_is_not_sent_under_not(explained):
    schema = explained["negated", "compatible"].lowered.schema
    assert "$defs" in schema and "not" not in schema["properties"]["y"]


PIECES = r"""a b - & ~ [ [ [^ ] ] ( ) (?<n> (?: | * ? {2} { } . ^ $ \d \w \s \b \0 \cA \< \/
    \- \] \\ Z \u{61} \u0061 \ud800 \é \p{Cc} \P{Zs} \x00 (?<=a|bb) \k<n>"""
SAMPLES = ["", "a", "b", "ab", "aa", "-", "&", "[", "]", "{", "1", " ", "\0", "\\Z"]


@pytest.mark.parametrize("profile", load_profiles(Settings()), ids=lambda p: p.name)
def test_any_pattern_that_is_sent_is_taken_and_means_the_same(profile):
    rng, tried = random.Random(0), 0
    for _ in range(3000):
        middle = "".join(rng.choices(PIECES.split(), k=rng.randint(1, 5)))
        pattern = rng.choice(["{}", "^{}$", "^[{}]$"]).format(middle)
        try:
            translate(pattern)
        except PatternError:
            continue
        tried += 1
        sent = accepted_value("pattern", pattern, profile.schema)
        if sent is REFUSED:
            continue
        schema = record({"a": {"pattern": sent}})
        found = faults(profile.name, {"name": "t", "parameters": schema})
        assert not {"pattern", "unknown"} & {f.split()[0] for f in found}, pattern
        if sent != pattern:
            _assert_same_verdicts(pattern, sent)
    assert tried > 1000


def _assert_same_verdicts(*patterns):
    try:
        first, second = (regress.Regex(pattern, "u") for pattern in patterns)
    except (
        regress.RegressError
    ):  # Unicode mode has no literal braces or needless escapes.
        return
    for text in SAMPLES:
        assert bool(first.find(text)) == bool(second.find(text)), patterns
