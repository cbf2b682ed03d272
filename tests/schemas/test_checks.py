"""JSON's rules, the wording of problems, repairs and limits."""

import json
import sys

import pytest

from codegen.diagnostics import Failure

from .conftest import build_quickly
from .laws import accepts
from .shorthand import (
    NULLABLE_TEXT,
    TEXT,
    WHOLE,
    array,
    closed,
    defining,
    nested,
    problems_of,
    record,
    ref,
    tools,
)
from .wire import QUESTION, Offered, providers_of, runtime

ORDER = closed(
    {
        "count": WHOLE | {"minimum": 1},
        "price": {"type": "number", "multipleOf": 0.01},
        "code": TEXT | {"pattern": r"^\d+$"},
        "speed": {"enum": ["slow", "fast"]},
        "lines": array(closed({"sizes": array(WHOLE), "note": TEXT})),
        "memo": {"type": ["string", "array", "null"]},
        "stock": {"type": "object", "additionalProperties": WHOLE},
    },
    "count",
)
ASSIGN = record(
    {"urgent": {"type": "boolean"}, "owner": NULLABLE_TEXT},
    **{"if": {"required": ["urgent"]}, "then": record({"owner": TEXT})},
)
ON_ITSELF = {"a": ref("T")}
# Each tries a value's children more than once at every level.
RECURSIVE = {
    "unions": {
        "anyOf": [record(ON_ITSELF, "b"), record(ON_ITSELF, "c"), record(ON_ITSELF)]
    },
    "maps": {
        "anyOf": [
            record(ON_ITSELF, "b"),
            {"type": "object", "additionalProperties": ref("T")},
        ]
    },
    "patterns": {
        "type": "object",
        "patternProperties": {"a": ref("T"), "^a": ref("T")},
    },
    "conditions": record(
        ON_ITSELF, **{"if": record(ON_ITSELF), "then": record(ON_ITSELF)}
    ),
    "unevaluated": record(
        ON_ITSELF, anyOf=[record(ON_ITSELF)] * 2, unevaluatedProperties=False
    ),
}
LINKS = {
    "fields": lambda below: record({"a": below, "b": below}),
    "anyOf": lambda below: {"anyOf": [below, below | {"minLength": 1}]},
    "oneOf": lambda below: {"oneOf": [below, below]},
    "allOf": lambda below: {"allOf": [below, below]},
    "not": lambda below: {"if": below, "then": below, "else": {"not": below}},
}


def doubling(link):
    chain = {f"D{number}": link(ref(f"D{number + 1}")) for number in range(30)}
    return defining(record({"a": ref("D0") | {"default": 5}}), **chain, D30=TEXT)


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    recursive = {
        name: defining(record(ON_ITSELF), T=each) for name, each in RECURSIVE.items()
    }
    specs = tools(order=ORDER, assign=ASSIGN, anything={"type": "object"}, **recursive)
    return build_quickly(tmp_path_factory.mktemp("checks"), specs)


def rejection(package, arguments, name="order", provider="mistral"):
    with pytest.raises(package.ReplyError) as raised:
        Offered(package, provider, name).call(arguments)
    [call] = raised.value.reply.rejected
    return call.kind, list(map(str, call.problems))


def test_numbers_follow_json(package):
    order = package.tools.Order.from_dict({"count": 1.0, "price": 19.99})
    assert (type(order.count), str(order.price)) == (int, "19.99")
    for count in (True, 1.5, float("nan"), float("inf"), "1"):
        [problem] = problems_of(package, "order", {"count": count})
        assert problem.startswith("/count must be an integer, but is ")


def test_problems_come_together_and_say_what_is_wanted(package):
    arguments = {"price": 0.001, "code": "１２", "speed": "Fast", "memo": 3, "gift": 1}
    arguments["lines"] = [{}, {"sizes": [1, None]}]
    assert problems_of(package, "order", arguments) == [
        "/count is required",
        "/price must be a multiple of 0.01, but is 0.001",
        '/code must match ^\\d+$, but is "１２"',
        '/speed must be one of "slow", "fast", but is "Fast"',
        "/lines/1/sizes/1 must be an integer, but is null",
        "/memo must be an array, a string or null, but is 3",
        "/gift is not allowed (the properties here are: count, price, code, speed, lines, memo, stock)",
    ]


@pytest.mark.parametrize("value", [{1: 2}, {"a": {3}}, {"a": [float("nan")]}, [], None])
def test_what_is_no_json_object_is_a_problem(package, value):
    assert len(problems_of(package, "anything", value)) == 1


@pytest.mark.parametrize(
    ("sent", "meant", "notes"),
    [
        ({"lines": "[]"}, {"lines": []}, ["decoded /lines, which was encoded twice"]),
        ({"code": None}, {}, ["left out /code, which was null and cannot be"]),
        (
            {"lines": json.dumps([{"sizes": "[7]", "note": None}])},
            {"lines": [{"sizes": [7]}]},
            ["decoded /lines,", "decoded /lines/0/sizes,", "left out /lines/0/note,"],
        ),
        ({"memo": "[1]"}, {"memo": "[1]"}, []),
        ({"memo": None}, {"memo": None}, []),
    ],
)
def test_a_repair_is_made_and_noted(package, sent, meant, notes):
    for provider in providers_of(package):
        reply = Offered(package, provider, "order").call({"count": 1, **sent})
        assert reply.tool_calls[0].arguments == {"count": 1, **meant}
        assert len(reply.notes) == len(notes)
        assert all(part in note for part, note in zip(notes, reply.notes, strict=True))


def test_from_dict_repairs_nothing(package):
    assert (
        len(problems_of(package, "order", {"count": 1, "lines": "[]", "code": None}))
        == 2
    )


@pytest.mark.parametrize(
    ("sent", "problem"),
    [
        ({"count": None}, "/count must be an integer, but is null"),
        ({"count": "02"}, '/count must be an integer, but is "02"'),
        ({"count": "[2]"}, '/count must be an integer, but is "[2]"'),
        ({"lines": "[{}"}, '/lines must be an array, but is "[{}"'),
        ({"lines": "[3]"}, "/lines/0 must be an object, but is 3"),
        ({"stock": {"s": None}}, "/stock/s must be an integer, but is null"),
    ],
)
def test_what_no_repair_helps_is_reported_as_it_was_sent(package, sent, problem):
    assert rejection(package, {"count": 1, **sent}) == ("invalid", [problem])


def test_a_null_that_has_a_meaning_elsewhere_is_not_left_out(package):
    found = rejection(package, {"urgent": True, "owner": None}, "assign")
    assert found == ("invalid", ["/owner must be a string, but is null"])


@pytest.mark.parametrize("text", ["", " ", "null", '"{}"'])
def test_empty_arguments_are_an_empty_object(package, text):
    reply = Offered(package, "mistral", "anything").call(text)
    assert (reply.tool_calls[0].arguments, len(reply.notes)) == ({}, 1)
    assert rejection(package, text) == ("invalid", ["/count is required"])
    results = {"role": "tool_results", "results": [{"id": "c1", "content": "ok"}]}
    replay = package.providers.mistral.build_request(
        "model", [*QUESTION, reply.message, results]
    )
    assert replay.body["messages"][1]["tool_calls"][0]["function"]["arguments"] == "{}"


def test_empty_arguments_at_a_cut_are_truncated(package):
    calls = [{"id": "c1", "function": {"name": "anything", "arguments": ""}}]
    choice = {"message": {"tool_calls": calls}, "finish_reason": "length"}
    with pytest.raises(package.ReplyError) as raised:
        package.providers.mistral.parse_response({"choices": [choice]})
    assert [call.kind for call in raised.value.reply.rejected] == ["truncated"]


def test_a_streamed_call_with_no_fragments_is_an_empty_object(package):
    block = {"type": "tool_use", "id": "c1", "name": "anything", "input": {}}
    events = [
        {"type": "message_start", "message": {"content": [], "usage": {}}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": "tool_use"}},
        {"type": "message_stop"},
    ]
    stream = package.providers.anthropic.Stream()
    for event in events:
        stream.feed(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n".encode())
    assert stream.finish().tool_calls[0].arguments == {}


@pytest.mark.parametrize(
    "text",
    ['{"a": 1, "a": 1}', '{"a": [{"b": 1, "b": 2}]}', '{"a": NaN}', "[]", "{} {}"],
)
def test_text_that_is_not_one_json_object_is_malformed(package, text):
    assert rejection(package, text, "anything")[0] == "malformed"


@pytest.mark.parametrize("provider", ["mistral", "anthropic"])
def test_depth_is_limited(package, provider):
    deepest = nested(1, 100, "a")
    assert (
        Offered(package, provider, "anything").call(deepest).tool_calls[0].arguments
        == deepest
    )
    kind, [problem] = rejection(package, {"a": deepest}, "anything", provider)
    assert kind == "malformed" and "100 levels" in problem


def test_size_is_limited(package):
    limit = runtime(package, "checks.argument_text").MAX_LENGTH
    kind, [problem] = rejection(package, json.dumps({"a": "x" * limit}), "anything")
    assert kind == "malformed" and str(limit) in problem
    for number in "1e400", f"{'1' * 10}.{'1' * 2000}":
        _, [problem] = rejection(package, f'{{"count": 1, "price": {number}}}')
        assert problem.startswith("/price must be a number")


def test_a_value_that_holds_itself_is_a_problem(package):
    loop = {}
    loop["a"] = loop
    [problem] = problems_of(package, "anything", loop)
    assert "nested" in problem


class TooMuchWork(BaseException):
    pass


def within(calls, function, *arguments):
    """Run `function`, but stop it after so many Python calls."""

    def count(frame, event, argument):
        nonlocal calls
        calls -= 1
        if calls < 0:
            raise TooMuchWork

    earlier = sys.gettrace()
    sys.settrace(count)
    try:
        return function(*arguments)
    finally:
        sys.settrace(earlier)


@pytest.mark.parametrize("name", RECURSIVE)
def test_nesting_takes_no_exponential_work(package, name):
    typed = package.tools.by_name(name)
    assert within(500_000, accepts, package, typed, nested({}, 30, "a"))
    assert not within(500_000, accepts, package, typed, nested(1, 30, "a"))


@pytest.mark.parametrize("link", LINKS)
def test_doubling_references_take_no_exponential_work(build, link):
    build(tools(warm=record({})))  # so that formatting the providers is not counted
    package = within(20_000_000, build, tools(chain=doubling(LINKS[link])))
    for provider in providers_of(package):
        assert len(Offered(package, provider, "chain").request.content) < 250_000
    wrong = nested(5, 31, "a") if link == "fields" else {"a": 5}
    assert within(100_000, accepts, package, package.tools.Chain, wrong) == (
        link == "not"
    )


def test_many_unions_on_one_object_are_not_multiplied_out(build):
    pairs = [(f"a{number}", f"b{number}") for number in range(20)]
    unions = [{"anyOf": [record({key: TEXT}, key) for key in pair]} for pair in pairs]
    package = build(tools(form=record({"x": {"allOf": unions}})))
    given = {second: "" for _, second in pairs}
    assert package.tools.Form.from_dict({"x": given}).to_dict() == {"x": given}
    [problem] = problems_of(package, "form", {"x": given | {"b19": 1}})
    assert "/x/b19 must be a string" in problem


def test_a_schema_that_multiplies_without_end_is_refused(build):
    chain = {
        f"D{n}": {"anyOf": [ref(f"D{n + 1}") | {"required": [f"{k}{n}"]} for k in "ab"]}
        for n in range(30)
    }
    with pytest.raises(Failure, match="too-complex"):
        build(tools(chain=defining(record({"a": ref("D0")}), **chain, D30=record({}))))


def test_a_merged_union_with_unevaluated_properties_is_expanded_once(build):
    branches = [record({"a": TEXT}), record({"b": TEXT})]
    sealed = {"anyOf": branches, "unevaluatedProperties": False}
    build(tools(warm=record({})))
    specs = tools(form=record({"x": {"type": "object", "allOf": [sealed]}}))
    package = within(5_000_000, build, specs)
    assert package.tools.Form.from_dict({"x": {"a": "", "b": ""}}).x.b == ""
    [problem] = problems_of(package, "form", {"x": {"a": "", "c": ""}})
    assert "nothing else" in problem


def test_a_union_gives_each_reason_once(build):
    either = {"anyOf": [TEXT | {"maxLength": 1}, TEXT | {"minLength": 3}]}
    package = build(tools(t=closed({"a": either})))
    [problem] = problems_of(package, "t", {"a": "xy"})
    assert problem.count("but is") == 2 and problem.endswith('but is "xy")')
