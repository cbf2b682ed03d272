"""Properties of every tool, over random schemas and over the corpus."""

import collections
import json
import typing

import pytest

from ..support import corpus
from . import laws
from .provider_rules import faults
from .samples import judge
from .wire import OPTIONALLY_STRICT


@pytest.mark.parametrize("law", laws.TYPE_LAWS + laws.WIRE_LAWS)
def test_law_holds(subjects, law):
    broken = ((each.spec.schema, fault) for each in subjects for fault in law(each))
    assert next(broken, None) is None


def test_the_samples_cover_both_verdicts_and_both_modes(subjects):
    assert sum(len(each.valid) for each in subjects) > 2000
    assert sum(len(each.invalid) for each in subjects) > 500
    assert sum(len(each.decisive_keywords) for each in subjects) > 200
    offers = (offer for each in subjects for offer in each.offers)
    modes = collections.Counter((offer.provider, offer.is_strict) for offer in offers)
    for provider in ("openai_chat", "openai_responses", *OPTIONALLY_STRICT):
        assert min(modes[provider, True], modes[provider, False]) > 30


def test_the_forms_that_strict_tools_fall_back_to_obey_their_provider(subjects):
    offers = [offer for each in subjects for offer in each.offers if offer.fallback]
    assert offers
    for offer in offers:
        assert faults(offer.provider, json.loads(offer.fallback.json)) == []


def test_the_whole_corpus_builds_for_every_provider(corpus_subjects):
    assert len(corpus_subjects) == 1495 - 2
    assert {len(each.offers) for each in corpus_subjects} == {9}


def test_recorded_calls_get_the_right_verdict(corpus_subjects):
    by_name = {(each.spec.source, each.spec.name): each for each in corpus_subjects}
    lines = corpus("calls/bfcl.jsonl").read_text("utf-8").splitlines()
    assert len(lines) == 879
    for call in map(json.loads, lines):
        subject = by_name[call["file"], call["tool"]]
        verdict = laws.accepts(subject.package, subject.tool, call["arguments"])
        assert verdict == call["valid"], call["id"]


def test_a_real_argument_is_any_only_if_it_may_be_anything(corpus_subjects):
    untyped = [
        {**schema, "$defs": each.spec.schema.get("$defs", {})}
        for each in corpus_subjects
        for key, schema in each.spec.schema.get("properties", {}).items()
        if laws.hints_of(each.tool).get(key) is typing.Any
    ]
    assert untyped
    for schema in untyped:
        assert all(map(judge(schema), [None, True, 0.5, "a", [1], {"a": 1}])), schema
