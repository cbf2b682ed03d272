"""What must hold for every tool and all arguments. Each law yields its violations."""

import copy
import dataclasses
import functools
import itertools
import json
import random
import sys
import types
import typing

from codegen.explanation import explain
from codegen.profiles import load_profiles
from codegen.settings import Settings

from ..wire import servers
from ..wire.test_answers import schema_in
from .provider_rules import answer_faults, faults, nodes, unpack
from .samples import judge, same, samples
from .wire import (
    OPTIONALLY_STRICT,
    QUESTION,
    Offered,
    declarations_in,
    providers_of,
    runtime,
)

_WIRE_SAMPLES = 4
_NOT_REMOVED = {"$defs", "title", "description", "default", "examples"}


class Subject:
    """A built tool, with sample arguments sorted by the independent judge."""

    def __init__(self, package, spec, count):
        self.package, self.spec = package, spec
        self.tool = package.tools.by_name(spec.name)
        self.is_valid = judge(spec.schema)
        self.valid, self.invalid = [], []
        for value in samples(spec.schema, count):
            (self.valid if self.is_valid(value) else self.invalid).append(value)

    @functools.cached_property
    def offers(self):
        names = providers_of(self.package)
        return [Offered(self.package, name, self.spec.name) for name in names]

    @functools.cached_property
    def decisive_keywords(self):
        """(keyword, the spec without it, invalid samples that then pass) for a few."""
        schema = copy.deepcopy(self.spec.schema)
        places = [(n, k) for n in nodes(schema) for k in n if k not in _NOT_REMOVED]
        found = []
        for node, keyword in random.Random(0).sample(places, min(len(places), 12)):
            whole = dict(node)
            del node[keyword]
            if freed := list(filter(judge(schema), self.invalid)):
                looser = dataclasses.replace(self.spec, schema=copy.deepcopy(schema))
                found.append((keyword, looser, freed))
            node.clear()
            node.update(whole)
        return found


def accepts(package, tool, arguments):
    try:
        tool.from_dict(arguments)
    except package.InvalidArguments:
        return False
    return True


def verdicts_agree(subject):
    for expected, values in (True, subject.valid), (False, subject.invalid):
        for value in values:
            if accepts(subject.package, subject.tool, value) != expected:
                yield f"should be {expected}", value


def values_round_trip(subject):
    for value in subject.valid:
        if not same(back := subject.tool.from_dict(value).to_dict(), value):
            yield "came back changed", value, back


def values_fit_their_annotations(subject):
    for value in subject.valid:
        if not _is_of(typed := subject.tool.from_dict(value), subject.tool):
            yield "is not of its type", typed


def declarations_obey_their_provider(subject):
    for offer in subject.offers:
        if found := faults(offer.provider, offer.declaration):
            yield found[0], offer.provider, offer.schema


def it_serves_as_an_answer(subject):
    """In each provider's own field or else as a tool, and a valid value comes back."""
    for name, module in providers_of(subject.package).items():
        request = module.build_request("anthropic.m", QUESTION, output=subject.tool)
        body, answer = request.body, request.context.answer
        if schema := schema_in(name, body):
            is_strict = (
                name.startswith("openai") and b'"strict":true' in request.content
            )
            found = answer_faults(name, schema, is_strict)
        else:
            [declaration] = declarations_in(request)
            found, schema = faults(name, declaration), unpack(declaration)[1]
        if found:
            yield found[0], name, schema
        if name == "deepseek" and _has_padded_twins(subject.spec.schema):
            continue
        to_wire = runtime(subject.package, "request.declarations").to_wire
        for value in subject.valid[:1]:
            sent = json.dumps(to_wire(value, answer.steps))
            if judge(schema)(json.loads(sent)):
                calls = [("c1", answer.tool_name, sent)] if answer.tool_name else []
                payload = servers.reply(name, "" if calls else sent, calls)
                output = request.parse(payload).output
                if output != subject.tool.from_dict(value):
                    yield "came back changed", name, value, output


def values_survive_the_wire(subject):
    for offer in subject.offers:
        if offer.provider == "deepseek" and _has_padded_twins(subject.spec.schema):
            continue
        fits = judge(offer.schema)
        for value in subject.valid[:_WIRE_SAMPLES]:
            forms = [offer.to_wire(value)]
            if offer.is_strict:
                forms = _strict_forms(forms[0], offer.schema, offer)
            sent = next(filter(fits, forms), None)
            if sent is None:
                if not _may_be_refused(subject.tool.from_dict(value), offer):
                    yield "does not fit the wire", offer.provider, value, offer.schema
                continue
            try:
                reply = offer.call(sent)
            except subject.package.ReplyError as error:
                yield "was rejected", offer.provider, value, sent, str(error)
                continue
            restored = reply.tool_calls[0].arguments
            if reply.notes or not same(restored, value):
                yield "was not restored", offer.provider, value, restored


def _has_padded_twins(schema):
    """Whether trimming makes one enum member of two, which cannot then be told apart."""
    listed = (node.get("enum", [node.get("const")]) for node in nodes(schema))
    words = {m for members in listed for m in members if isinstance(m, str)}
    return len(set(map(str.strip, words))) < len(words)


def _may_be_refused(typed, offer):
    """Only for undeclared properties: in strict mode, or where the root gathers them."""
    if offer.is_strict:
        return _has_undeclared(typed)
    extras = offer.to_wire(vars(typed).get("additional_properties", {}))
    return not extras.keys().isdisjoint(offer.schema["properties"])


def nothing_is_dropped_silently(subject):
    """A keyword that alone refuses some arguments must leave a mark for each provider."""
    for offer in subject.offers:
        fits = judge(offer.schema)
        told = None
        for keyword, looser, freed in subject.decisive_keywords:
            forms = map(offer.to_wire, freed)
            if offer.is_strict:
                forms = (
                    f for v in forms for f in _strict_forms(v, offer.schema, offer)
                )
            if any(map(fits, forms)):
                told = told or _explained(subject.spec, offer)
                if told == _explained(looser, offer) and not told[1]:
                    yield "left no mark", offer.provider, keyword, freed[
                        0
                    ], offer.schema


def _explained(spec, offer):
    """The declaration, and the constraints that are reported not to reach the model."""
    [[each]] = explain([spec], [_profile(offer.provider, offer.is_strict)])
    constraints = each.lowered.report.constraints
    return each.declaration, [c for c in constraints if c.status == "local"]


@functools.cache
def _profile(provider, is_strict):
    strict = (provider,) if is_strict and provider in OPTIONALLY_STRICT else ()
    [profile] = load_profiles(Settings(providers=(provider,), strict=strict))
    return profile


def calls_handed_over_are_valid(subject):
    for offer, value in zip(itertools.cycle(subject.offers), subject.invalid):
        try:
            [call] = offer.call(value).tool_calls
        except subject.package.ReplyError:
            continue
        if not subject.is_valid(call.arguments):
            yield "was handed over", offer.provider, value, call.arguments


def _strict_forms(value, schema, offer):
    """The ways to write `value` under a strict schema, with null for what it leaves out."""
    if "$ref" in schema:
        schema = offer.schema["$defs"][schema["$ref"].split("/")[-1]]
    if "$ref" in schema or "anyOf" in schema:
        for branch in schema.get("anyOf", [schema]):
            fits = judge({**branch, "$defs": offer.schema.get("$defs", {})})
            yield from itertools.islice(
                filter(fits, _strict_forms(value, branch, offer)), 1
            )
    elif (
        isinstance(value, dict) and value.keys() <= schema.get("properties", {}).keys()
    ):
        whole = value
        if offer.provider != "anthropic":
            whole = dict.fromkeys(schema.get("properties", ())) | value
        each = (
            _strict_forms(v, schema["properties"][k], offer) for k, v in whole.items()
        )
        yield from (
            dict(zip(whole, form, strict=True)) for form in itertools.product(*each)
        )
    elif isinstance(value, list) and "items" in schema:
        each = (_strict_forms(item, schema["items"], offer) for item in value)
        yield from map(list, itertools.product(*each))
    else:
        yield value


def _has_undeclared(typed):
    if dataclasses.is_dataclass(typed):
        given = vars(typed)
        return "additional_properties" in given or _has_undeclared(list(given.values()))
    if isinstance(typed, dict):
        return bool(typed)
    return isinstance(typed, list | tuple) and any(map(_has_undeclared, typed))


hints_of = functools.cache(typing.get_type_hints)


def _is_of(value, hint, module=None):
    def all_are(values, hints):
        return all(_is_of(v, h, module) for v, h in zip(values, hints, strict=False))

    origin, parts = typing.get_origin(hint), typing.get_args(hint)
    if isinstance(hint, typing.ForwardRef):  # the inner mention of a recursive alias
        return _is_of(value, eval(hint.__forward_arg__, vars(module)), module)
    if hint in (typing.Any, typing.Never):
        return hint is typing.Any
    if origin in (typing.Union, types.UnionType):
        return any(_is_of(value, part, module) for part in parts)
    if origin is typing.Literal:
        return any(type(value) is type(part) and value == part for part in parts)
    if type(value) is not (origin or hint or types.NoneType):
        return hint is float and type(value) is int
    if origin is dict:
        return all_are(value.values(), itertools.repeat(parts[1]))
    if origin is list or parts[1:] == (...,):
        return all_are(value, itertools.repeat(parts[0]))
    if origin is tuple:
        return len(value) == len(parts) and all_are(value, parts)
    return not dataclasses.is_dataclass(value) or _attributes_fit(value)


_checked_defaults = set()


def _attributes_fit(record):
    """A class's default is checked once, since a recursive one has no end."""
    owner = type(record)
    defaults = {
        (owner, f.name)
        for f in dataclasses.fields(record)
        if f.name not in vars(record)
    }
    names = [*vars(record), *(name for _, name in defaults - _checked_defaults)]
    _checked_defaults.update(defaults)
    module = sys.modules[owner.__module__]
    return all(_is_of(getattr(record, n), hints_of(owner)[n], module) for n in names)


TYPE_LAWS = [verdicts_agree, values_round_trip, values_fit_their_annotations]
WIRE_LAWS = [
    declarations_obey_their_provider,
    it_serves_as_an_answer,
    values_survive_the_wire,
    nothing_is_dropped_silently,
    calls_handed_over_are_valid,
]
