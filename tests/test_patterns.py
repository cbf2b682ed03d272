"""Translated patterns, against an independent ECMA-262 engine."""

import json
import random
import re

import pytest
import regress

from codegen.schema.patterns import PatternError, features, translate

from .support import corpus

pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize(
    ("pattern", "python"),
    [
        (r"^[A-Z]{2}\d{9}$", r"^[A-Z]{2}[0-9]{9}\Z"),
        (r"\D\w+?", r"[^0-9][A-Za-z0-9_]+?"),
        (r"^[a-z\"]\-\/$", r'^[a-z"]-/\Z'),
        (r"[\w-.][a-z-]", r"[A-Za-z0-9_\-.][a-z-]"),
        (r"[[&&]", r"[\[\&\&]"),
        (r"{id}", r"\{id\}"),
        (r"[^][]", r"[\s\S][^\s\S]"),
        (r"\uD83D\uDE00\u{e9}\cJ\0", r"\U0001f600é\n\x00"),
        (r"(?<q>['x])\k<q>0", r"(['x])(?:\1)0"),
        (r"(a)?\1", r"(a)?(?(1)\1)"),
        (r"(?<=^|,)a", r"(?:(?<=^)|(?<=,))a"),
    ],
)
def test_translations_stay_readable(pattern, python):
    assert translate(pattern) == python


@pytest.mark.parametrize(
    ("pattern", "cause"),
    [
        ("(a", "never closed"),
        ("[a", "never closed"),
        ("a)", "closes nothing"),
        ("[[:alpha:]]", "closes nothing"),
        ("a\\", "ends in a backslash"),
        ("a++", "nothing to repeat"),
        ("a{,3}", "write {0,3}"),
        ("a{3,2}", "backwards"),
        ("[z-a]", "backwards"),
        ("a{99999999999}", "nine digits"),
        (r"\Aa\Z", "use ^ and $"),
        ("(?i)a", "no flags"),
        ("(?P<n>a)", "(?<name>...)"),
        ("(?<n>a)(?<n>b)", "two groups"),
        ("(?<=a+)b", "fixed length"),
        (r"\1(a)", "after its group"),
        (r"(?:(a)|b)+\1", "may skip it"),
        (r"(?:(a)?\1)+", "may skip"),
        (r"\p{Script=Han}", "general category"),
        (r"\u{110000}", "last code point"),
        ("(" * 500, "nest"),
    ],
)
def test_refusals_name_the_cause(pattern, cause):
    with pytest.raises(PatternError, match=re.escape(cause)):
        translate(pattern)


def test_features():
    assert features(r"^[(?=]\\b{1,100}$") == set()
    assert features(r"[\b]") == {"unportable_syntax"}
    assert features(r"(?!x)(a)\1") == {"lookaround", "backreference"}
    assert features(r"\Ba{101,}") == {"word_boundary", "large_repeat"}
    assert features(r"[\P{L}]") == {"unicode_property"}


ATOMS = [
    r"a",
    r"a",
    r"a",
    r"b",
    r"b",
    r"-",
    r"é",
    r"😀",
    r".",
    r"\d",
    r"\D",
    r"\w",
    r"\W",
    r"\s",
    r"\S",
    r"\n",
    r"\.",
    r"[ab]",
    r"[^a]",
    r"[a-c\d]",
    r"[^\W_]",
    r"[\S\n]",
    r"[]",
    r"[^]",
    r"[+--]",
    r"[\b]",
    r"[~~|]",
    r"\x61",
    r"\u{1F600}",
    r"\p{Nd}",
    r"\P{Zs}",
    r"\1",
    r"\1",
    r"\2",
]
ASSERTIONS = ["^", "$", r"\b", r"\B"]
REPEATS = [""] * 8 + ["*", "+", "?", "*?", "+?", "??", "{2}", "{0}", "{0,2}", "{1,}"]
LETTERS = "aaaabbb-_1 .é😀\n\r\u2028\ufeff\x85\x1c٣\b"


def random_pattern(rng, depth=2):
    def term():
        roll = rng.random()
        if roll < 0.12:
            return rng.choice(ASSERTIONS)
        if roll < 0.6 or not depth:
            return rng.choice(ATOMS) + rng.choice(REPEATS)
        inner = random_pattern(rng, depth - 1)
        if roll < 0.7:
            return f"(?{rng.choice(['=', '!', '<=', '<!'])}{inner})"
        repeat = rng.choice(REPEATS)
        if repeat:
            # regress can run out of memory on a repeated group that matches nothing.
            inner = f"(?:{inner})[ab]"
        return f"({rng.choice(['', '', '?:'])}{inner}){repeat}"

    choices = range(rng.choice([1, 1, 2]))
    return "|".join("".join(term() for _ in range(rng.randint(0, 3))) for _ in choices)


def test_random_patterns_agree_with_regress():
    rng, compared = random.Random(1), 0
    for _ in range(3000):
        pattern = rng.choice(["{}", "^(?:{})$"]).format(random_pattern(rng))
        try:
            ours = re.compile(translate(pattern))
        except PatternError:
            continue
        theirs = regress.Regex(pattern, "u")
        compared += 1
        for _ in range(20):
            text = "".join(rng.choices(LETTERS, k=rng.randint(0, 4)))
            assert bool(ours.search(text)) == bool(theirs.find(text)), (pattern, text)
    assert compared > 1500


@pytest.mark.parametrize("pattern", [r"\s", ".", r"\p{Lt}", r"\P{gc=Zs}", r"\p{ASCII}"])
def test_sets_agree_with_regress_on_the_basic_plane(pattern):
    ours, theirs = re.compile(translate(pattern)), regress.Regex(pattern, "u")
    for text in map(chr, [*range(0xD800), *range(0xE000, 0x10000)]):
        assert bool(ours.search(text)) == bool(theirs.find(text))


def test_unicode_data_is_newer_than_the_oldest_python():
    assert re.search(translate(r"\p{Letter}"), "\U00011f04")  # Kawi, from Unicode 15


def test_the_official_suite():
    for path in corpus("json-schema-suite/tests").glob(
        "*/optional/ecmascript-regex.json"
    ):
        for group in json.loads(path.read_text("utf-8")):
            if pattern := group["schema"].get("pattern"):
                for case in group["tests"]:
                    found = re.search(translate(pattern), case["data"])
                    assert bool(found) == case["valid"], (pattern, case)
