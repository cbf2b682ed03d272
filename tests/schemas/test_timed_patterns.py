"""A pattern that backtracks badly rejects the call in time, wherever it stands."""

import concurrent.futures
import json
import random
import sys
import time
import types

import jsonschema_rs
import pytest
import regex
import regress
from click.testing import CliRunner

from codegen.cli import main
from codegen.load import load_specs
from codegen.schema.patterns import PatternError, timed_form

from ..test_patterns import LETTERS, random_pattern
from .conftest import build_quickly
from .laws import accepts
from .shorthand import TEXT, WHOLE, array, defining, problems_of, record, ref, tools
from .wire import Offered, runtime

SLOW = "^(a|aa)+$"
STUCK = "a" * 100 + "!"  # on which SLOW would take years
MATCHING = TEXT | {"pattern": SLOW}
BY_KEY = {"type": "object", "patternProperties": {SLOW: WHOLE}}
SEALED = {"unevaluatedProperties": False}
TOO_LONG = "took too long to check against a pattern"


def as_key(text):
    return {text: 1}


def as_entry(text):
    return {"x": text}


# A schema, and how to make a value for it from a string.
PLACES = {
    "pattern": (MATCHING, str),
    "lookahead": (TEXT | {"pattern": "^(?!(a|aa)+$)"}, str),
    "backreference": (TEXT | {"pattern": r"^(a)(?:\1|aa)*$"}, str),
    "negated": ({"not": MATCHING}, str),
    "condition": ({"if": MATCHING, "then": False}, str),
    "any_of": ({"anyOf": [MATCHING, TEXT | {"minLength": 3}]}, str),
    "one_of": ({"oneOf": [MATCHING, TEXT]}, str),
    "contains": ({"not": {"contains": MATCHING}}, lambda text: [text]),
    "keys": (BY_KEY | {"additionalProperties": False}, as_key),
    "names": ({"propertyNames": {"not": MATCHING}}, as_key),
    "sealed_keys": ({"allOf": [BY_KEY]} | SEALED, as_key),
    "sealed_values": ({"unevaluatedProperties": {"not": MATCHING}}, as_entry),
    "sealed_inner_keys": (
        {"unevaluatedProperties": BY_KEY | {"additionalProperties": False}},
        lambda text: {"x": {text: 1}},
    ),
    "sealed_items": ({"unevaluatedItems": MATCHING}, lambda text: [text]),
}
LONG_TEXTS = {
    r"\s+$": " ",
    "a.*b.*c": "ab",
    r"\p{L}+[0-9]": "\U00030000",
    "(?=.*[0-9]).+": "a",
    "^([A-Za-z0-9]+ ?)*$": "a",
}


def fits(package, name, arguments):
    return accepts(package, package.tools.by_name(name), arguments)


def holding(schema):
    return record({"value": schema}, "value")


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    specs = tools(
        **{name: holding(schema) for name, (schema, _) in PLACES.items()},
        **{f"long{n}": holding({"pattern": p}) for n, p in enumerate(LONG_TEXTS)},
        many=holding(array({"not": MATCHING})),
        many_sealed=holding(array({"unevaluatedItems": {"not": MATCHING}})),
    )
    return build_quickly(tmp_path_factory.mktemp("timed"), specs)


@pytest.fixture
def short_limit(package, monkeypatch):
    monkeypatch.setattr(runtime(package, "checks.patterns"), "TIME_LIMIT", 0.05)


def assert_runs_out_of_time(package, name, value):
    start = time.process_time()
    [problem] = problems_of(package, name, {"value": value})
    assert problem.startswith("/value") and TOO_LONG in problem
    assert time.process_time() - start < 10


@pytest.mark.parametrize("name", PLACES)
def test_running_out_of_time_rejects_the_call(package, short_limit, name):
    assert_runs_out_of_time(package, name, PLACES[name][1](STUCK))


@pytest.mark.parametrize("name", PLACES)
def test_quick_searches_give_the_true_verdict(package, name):
    schema, make = PLACES[name]
    judge = jsonschema_rs.Draft202012Validator(schema)
    values = [make(text) for text in ("aaa", "aa!", "!")]
    verdicts = [fits(package, name, {"value": v}) for v in values]
    assert verdicts == list(map(judge.is_valid, values))
    assert len(set(verdicts)) == 2


@pytest.mark.parametrize(("number", "unit"), list(enumerate(LONG_TEXTS.values())))
def test_polynomial_patterns_on_the_longest_text(package, short_limit, number, unit):
    text = unit * (8 * 2**20 // len(unit)) + "!"
    assert_runs_out_of_time(package, f"long{number}", text)


def test_a_calls_strings_share_one_limit(package, short_limit):
    texts = ["a" * 18 + "!"] * 20_000  # each of which takes a millisecond or two
    assert_runs_out_of_time(package, "many", texts)
    assert_runs_out_of_time(package, "many_sealed", [[text] for text in texts])
    assert fits(package, "many", {"value": texts[:1]})


def test_a_long_pause_in_one_search_rejects_nothing(package, monkeypatch):
    readings = iter([0.0])  # the first search seems to take 5 s, and the others none
    clock = types.SimpleNamespace(thread_time=lambda: next(readings, 5.0))
    monkeypatch.setattr(runtime(package, "checks.patterns"), "time", clock)
    assert fits(package, "many", {"value": ["b"] * 10})


def test_many_quick_strings_pass(package):
    assert fits(package, "many", {"value": ["b"] * 5000})


def test_a_reply_is_rejected_on_any_thread(package):
    offered = Offered(package, "mistral", "negated")
    with concurrent.futures.ThreadPoolExecutor() as pool:
        error = pool.submit(offered.call, {"value": STUCK}).exception(timeout=60)
    assert isinstance(error, package.ReplyError)
    assert TOO_LONG in str(error)


def test_text_in_the_spec_does_not_hang_the_build(build):
    package = build(
        tools(
            default=record({"value": MATCHING | {"default": STUCK}}),
            member=holding({"not": MATCHING | {"enum": [STUCK, "aa"]}}),
            key=holding({"not": BY_KEY | {"properties": {STUCK: TEXT, "aa": {}}}}),
        )
    )
    assert package.tools.Default.from_dict({}).value is None
    assert_runs_out_of_time(package, "member", STUCK)
    assert not fits(package, "member", {"value": "aa"})
    assert_runs_out_of_time(package, "key", {STUCK: 1})
    assert fits(package, "key", {"value": {"aa": "no integer"}})


@pytest.mark.parametrize("pattern", ["a{999999999}", "(" * 40 + "a" + ")+" * 40 + "$"])
def test_a_pattern_too_large_for_regex_builds_with_a_warning(build, tmp_path, pattern):
    specs = tools(large=holding({"not": {"pattern": pattern}}))
    assert_runs_out_of_time(build(specs), "large", "a")
    (path := tmp_path / "spec.json").write_text(json.dumps(specs))
    [spec] = load_specs([path], ())
    assert [oddity.rule for oddity in spec.oddities] == ["oversized-pattern"]


def test_only_a_tool_with_such_a_pattern_needs_the_library(build, monkeypatch):
    plain = holding(TEXT | {"pattern": r"^\d+(-\d+)*$"})
    package = build(tools(plain=plain, slow=holding(MATCHING)))
    monkeypatch.setitem(sys.modules, "regex", None)
    assert fits(package, "plain", {"value": "1-2"})
    with pytest.raises(ImportError, match="pip install regex"):
        package.tools.Slow.from_dict({"value": "a"})


@pytest.mark.parametrize(
    ("schema", "needs"),
    [
        (TEXT | {"pattern": "^a+$"}, "It needs httpx2"),
        (MATCHING, "It needs regex, and"),
        ({"unevaluatedItems": MATCHING}, "It needs jsonschema and regex, and"),
    ],
)
def test_build_names_the_library(tmp_path, monkeypatch, schema, needs):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    (tmp_path / "spec.json").write_text(json.dumps(tools(one=holding(schema))))
    result = CliRunner().invoke(main, ["build", "spec.json", "--provider", "mistral"])
    assert needs in result.output


def test_each_pattern_of_a_sealed_object_has_its_own_groups(build):
    doubled = {r"^(a)\1$": WHOLE, r"^(b)\1$": WHOLE}
    inner = {"patternProperties": doubled, "additionalProperties": False}
    schema = defining(holding({"unevaluatedProperties": ref("T")}), T=inner)
    package = build(tools(sealed=schema))
    assert fits(package, "sealed", {"value": {"x": {"aa": 1, "bb": 2}}})
    assert not fits(package, "sealed", {"value": {"x": {"ab": 1}}})


def test_timed_forms_agree_with_regress():
    rng, compared = random.Random(2), 0
    for _ in range(2000):
        pattern = rng.choice(["{}", "(?:{})$"]).format(random_pattern(rng))
        try:
            timed = timed_form(pattern)
        except PatternError:
            continue
        if timed:
            compared += 1
            ours, theirs = regex.compile(timed.source), regress.Regex(pattern, "u")
            for _ in range(20):
                text = "".join(rng.choices(LETTERS, k=rng.randint(0, 4)))
                assert bool(ours.search(text)) == bool(theirs.find(text)), pattern
    assert compared > 200
