"""A rewritten pattern has the verdicts of the engine that pydantic would have used."""

import random
import re
import sys
import unicodedata

import pytest
import regress

from codegen.importing.pattern_engines import PYTHON, RUST, to_ecma
from codegen.schema.patterns import PatternError, matches, translate

pytest.importorskip("pydantic_core")
ENGINES = pytest.mark.parametrize("engine", [RUST, PYTHON], ids=["rust", "python"])
WRITTEN = r"""
    a k s i É ß - \. \] \\ . \w \W \d \D \s \S \n \x41 \u00e9 😀 # } \p{Lu} \PL [\p{Ll}1]
    [a-k] [^a-k] [\w.-] [^\W\d_] [\W_] [\s\S] [^\S\D] []a] [^]^] [\^S] [😀-😎]
"""
ATOMS = [*WRITTEN.split(), " "]
LETTERS = "aAkKKsSſiIİıéÉßẞ_-.]\\^#} 1٣²\n\r\x1c\x85\ufeff\u0301😀"


def random_pattern(rng, depth=2):
    def term():
        if rng.random() < 0.15:
            return rng.choice(["^", "$", r"\A", r"\b", r"\Z", r"\z", "|"])
        atom = rng.choice(ATOMS)
        if depth and rng.random() < 0.2:
            opening = rng.choice(["(", "(?:", "(?i:", "(?-i:", "(?s:", "(?!"])
            atom = f"{opening}{random_pattern(rng, depth - 1)})"
        return atom + rng.choice(["", "", "", "*", "+?", "?", "{1,2}", "{,2}"])

    return "".join(term() for _ in range(rng.randint(1, 3)))


@ENGINES
def test_random_patterns_keep_their_verdicts(engine):
    rng, verdicts = random.Random(1), []
    for _ in range(300):
        flags = rng.choice(["", "", "(?i)", "(?m)", "(?s)", "(?x)", "(?ai)"])
        pattern = flags + rng.choice(["{}", "^{}$"]).format(random_pattern(rng))
        try:
            theirs = engine.compile(pattern)
            rewritten = regress.Regex(to_ecma(pattern, engine), "u")
        except PatternError:
            continue
        for _ in range(150):
            text = "".join(rng.choices(LETTERS, k=rng.randint(0, 3)))
            verdicts.append(bool(theirs(text)))
            assert bool(rewritten.find(text)) == verdicts[-1], (pattern, text)
    assert min(verdicts.count(True), verdicts.count(False)) > 4_000


@ENGINES
@pytest.mark.parametrize("pattern", [r"\w", r"\d", r"\s"])
def test_the_shorthands_hold_the_same_characters(engine, pattern):
    """Of those that Unicode 3.2 had, since each engine knows another version."""
    theirs = engine.compile(pattern)
    ours = re.compile(translate(to_ecma(pattern, engine))).search
    old = (
        character
        for character in map(chr, range(min(sys.maxunicode, 0x10000)))
        if unicodedata.ucd_3_2_0.category(character) not in ("Cn", "Co", "Cs")
    )
    assert [c for c in old if bool(theirs(c)) != bool(ours(c))] == []


def test_common_patterns_stay_legible():
    assert to_ecma(r"^[A-Z]{2}-[0-9]+$", RUST) == r"^[A-Z]{2}-[0-9]+$"
    assert to_ecma(r"(?i)^(?P<code>[a-f]+)x\Z", PYTHON) == "^([a-fA-F]+)[xX]$"
    assert matches(to_ecma(r"^\w+$", RUST), "José")


@pytest.mark.parametrize(
    "engine, pattern",
    [
        *(
            (PYTHON, p)
            for p in (r"(a)?\1", "(?P<a>x)(?P=a)", "a++", "(?>a)", "(a)(?(1)b)")
        ),
        *((RUST, p) for p in ("[a&&b]", "[[:alpha:]]", r"\<a", r"\p{Greek}", "(?R)$")),
    ],
)
def test_what_has_no_exact_spelling_is_refused(engine, pattern):
    engine.compile(pattern)
    with pytest.raises(PatternError):
        to_ecma(pattern, engine)
