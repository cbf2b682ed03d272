"""Which patterns are left to `re`, held against a matcher that counts its steps."""

import itertools
import json
import random
import sys

import pytest

from codegen.schema.patterns import timed_form

from .support import corpus

LINEAR = [
    r"^[A-Z]{2}\d{9}$",
    r"^[a-z0-9]+(?:-[a-z0-9]+)*$",
    r"^[a-zA-Z0-9._%+-]+@[a-zA-Z0-9.-]+\.[a-zA-Z]{2,}$",
    r"^(?:[a-z0-9](?:[a-z0-9-]{0,61}[a-z0-9])?\.)+[a-z]{2,63}$",
    r"^(?:[A-Za-z0-9+/]{4})*(?:[A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?$",
    r"^(?=.*[A-Z])(?=.*\d).{8,}$",
    r"^((?!\.\.).)*$",
    r"^(['\"]).*\1$",
    r"^\p{L}+( \p{L}+)*$",
    r"^.{1,10000}$",
    r"^a{999999999}$",
    r"^.*\.json$",
    r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}",
    r"[0-9]{2,}",
    r"(?<=^|,)a",
    ".*",
    "",
    "^("
    + "|".join(map("".join, itertools.product("ABCDEFGHIJKLMNOP", repeat=2)))
    + ")$",
]
SLOW = [
    r"^([A-Za-z0-9]+ ?)*$",
    r"^(a|aa)+$",
    r"^(a*)*$",
    r"^(\p{L}|é)+$",
    r"\s+$",
    r"a.*b.*c",
    r"[a-z]+@",
    r"^\S+@\S+\.\S+$",
    r"^\d*\.?\d*$",
    r"^a|b+c",
    r"^(a?){30}a{30}$",
    r"^(a|a){40}$",
    r"a{5000}",
    r"[a-z]{1,5000}!",
    r"(?=.*[0-9]).+",
    r"^(?:(?=.*x).)*$",
    r"^(?!(a+)+b)",
    r"(?<=(a|a){30}b)c",
    r"^(?:a(?<=a|aa))*$",
    r"^(.+)\1$",
    r"^(a+)b.*\1c",
]


@pytest.mark.parametrize("pattern", LINEAR)
def test_common_patterns_stay_on_re(pattern):
    assert timed_form(pattern) is None


@pytest.mark.parametrize("pattern", SLOW)
def test_slow_patterns_get_a_time_limit(pattern):
    assert timed_form(pattern)


def test_a_pattern_that_is_too_hard_to_judge_gets_a_time_limit():
    assert timed_form("a[ab]{25}c")
    assert timed_form("^(((a{60}b){60}c){60}d){60}")


class Search:
    """A backtracking search, whose pattern is made of the functions below.

    A matcher takes the search, a position and what to try after it.
    """

    def __init__(self, matcher, text, max_steps):
        self.text, self.steps, self.max_steps = text, 0, max_steps
        any(matcher(self, at, lambda _: True) for at in range(len(text) + 1))

    def step(self):
        self.steps += 1
        assert self.steps <= self.max_steps, self.text
        return True


def one_of(letters):
    return lambda s, at, then: (
        s.step() and at < len(s.text) and s.text[at] in letters and then(at + 1)
    )


def both(first, second):
    return lambda s, at, then: first(s, at, lambda end: second(s, end, then))


def either(first, second):
    return lambda s, at, then: first(s, at, then) or second(s, at, then)


def ahead(body, wanted):
    return lambda s, at, then: body(s, at, lambda _: True) == wanted and then(at)


def repeated(body, least, most):
    def match(s, at, then, count=0):
        def again(end):
            return (end > at or count < least) and match(s, end, then, count + 1)

        return (count < most and body(s, at, again)) or (count >= least and then(at))

    return match


ATOMS = {
    "a": one_of("a"),
    "b": one_of("b"),
    "[ab]": one_of("ab"),
    "[^a]": one_of("b!"),
    "^": lambda s, at, then: at == 0 and then(at),
    "$": lambda s, at, then: at == len(s.text) and then(at),
}
REPEATS = {
    "*": (0, 999),
    "+": (1, 999),
    "?": (0, 1),
    "{1,3}": (1, 3),
    "{70,}": (70, 999),
}


def random_pattern(rng, depth):
    """The text of a pattern, and its matcher."""
    if not depth:
        return rng.choice(list(ATOMS.items()))
    text, matcher = random_pattern(rng, depth - 1)
    roll = rng.random()
    if roll < 0.4:
        sign = rng.choice(list(REPEATS))
        return f"(?:{text}){sign}", repeated(matcher, *REPEATS[sign])
    if roll < 0.48:
        sign = rng.choice("=!")
        return f"(?{sign}{text})", ahead(matcher, sign == "=")
    other_text, other = random_pattern(rng, rng.randrange(depth))
    if roll < 0.85:
        return text + other_text, both(matcher, other)
    return f"(?:{text}|{other_text})", either(matcher, other)


def test_what_is_left_to_re_takes_linear_steps():
    """On 400 characters, a quadratic search takes some 200 steps for each."""
    sys.setrecursionlimit(max(sys.getrecursionlimit(), 20_000))
    rng, linear = random.Random(1), 0
    texts = [
        start + (middle * 400)[:400] + "!"
        for start in ("", "b")
        for middle in ("a", "b", "ab", "aab")
    ]
    for _ in range(1000):
        pattern, matcher = random_pattern(rng, 3)
        if timed_form(pattern) is None:
            linear += 1
            for text in texts:
                Search(matcher, text, 80 * len(text))
    assert 400 < linear < 900


def test_real_patterns_stay_on_re():
    found = set()

    def note(members):
        if isinstance(members.get("pattern"), str):
            found.add(members["pattern"])
        return members

    for path in corpus("tools").glob("*.json"):
        json.loads(path.read_text("utf-8"), object_hook=note)
    assert len(found) > 10
    assert set(filter(timed_form, found)) == {"(?=.*[0-9]).+"}  # which is quadratic
