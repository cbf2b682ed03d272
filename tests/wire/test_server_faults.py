"""Noise, leaked tokens and quoted values, which a server adds to a good reply."""

import json
import random

import pytest

from ..support import tool
from . import servers
from .desk import Desk, only, user
from .reading import with_results
from .recordings import QUESTION
from .servers import CHAT, PROVIDERS, call, chat_chunk

TURN = "Hi", [call("a", "ticket", {"n": 12})]
NOISE = [
    "null",
    "7",
    "true",
    "[]",
    "{}",
    '"ping"',
    "ping",
    ": keep-alive",
    '{"cost": 1}',
]


def with_event(desk, data):
    """The turn's stream, with this after each of its events but the last."""
    *frames, last = servers.framed(desk.name, servers.events(desk.name, *TURN))
    extra = (b"%b\n" if desk.name == "ollama" else b"data: %b\n\n") % data.encode()
    return desk.feed([*(frame + extra for frame in frames), last])


@only(*(name for name in PROVIDERS if name != "bedrock"))
def test_an_event_that_holds_nothing_is_skipped(desk):
    for data in NOISE:
        noisy, quiet = with_event(desk, data), desk.answer(*TURN)
        assert (noisy.error, noisy.events) == (None, quiet.events), data
        assert noisy.reply.message == quiet.reply.message


@only(*CHAT)
@pytest.mark.parametrize(
    "event",
    [
        {"choices": [None]},
        {"choices": [{"delta": {"tool_calls": [None, {}, {"index": 5}]}}]},
        {"choices": None, "usage": "later", "x_groq": 1},
    ],
)
def test_a_chunk_that_holds_nothing_is_skipped(desk, event):
    assert with_event(desk, json.dumps(event)).reply == desk.answer(*TURN).reply


@only(*(name for name in PROVIDERS if name != "bedrock"))
@pytest.mark.parametrize(
    "data", ['{"choices": [{"delta": {"content": "lo', 'lo"}}]}', '[{"text": "lo"}]']
)
def test_a_damaged_event_that_may_have_held_output_ends_the_stream(desk, data):
    assert isinstance(with_event(desk, data).error, desk.package.ProviderError)


@only("compatible")
@pytest.mark.parametrize("stop", [None, "stop"])
def test_groq_ending_a_stream_early_is_retryable_and_keeps_the_text(desk, stop):
    last = {**chat_chunk(stop, content="lo"), "x_groq": {"error": "over_capacity"}}
    ending = desk.stream([chat_chunk(content="Hel"), last])
    assert (ending.error.message, ending.error.retryable) == ("over_capacity", True)
    assert (ending.reply.text, ending.reply.outcome) == ("Hello", "truncated")


@only("compatible")
@pytest.mark.parametrize(
    ("content", "reasoning", "text"),
    [
        ("<think>\nIf a < b </t\n</think>\n\nYes </think> ", "\nIf a < b </t\n", "Yes </think> "),
        ("\n<think></think>Yes", "", "Yes"),
        ("<thought>Hm</thought>Yes", "Hm", "Yes"),
        ("[THINK]Hm[/THINK]Yes", "Hm", "Yes"),
        ("Write <think>Hm</think>", "", "Write <think>Hm</think>"),
        (" <thin", "", " <thin"),
        (" " * 200 + "<think>Hm</think>", "", " " * 200 + "<think>Hm</think>"),
    ],
)  # fmt: skip
def test_reasoning_in_tags_is_reasoning_and_goes_back(desk, content, reasoning, text):
    package, seeded = desk.package, random.Random(1)
    for size in (1, 2, 3, 7, len(content), seeded.randint(4, 12)):
        pieces = [content[at : at + size] for at in range(0, len(content), size)]
        ending = desk.stream(
            [*(chat_chunk(content=p) for p in pieces), chat_chunk("stop")]
        )
        for kind, whole in (
            (package.ReasoningDelta, reasoning),
            (package.TextDelta, text),
        ):
            assert "".join(e.text for e in ending.events if type(e) is kind) == whole
    reply = desk.answer(content).reply
    assert (reply.reasoning, reply.text) == (reasoning, text)
    saved = package.dump_messages([QUESTION, reply.message, user("And?")])
    messages = package.load_messages(saved)
    assert desk.request(messages).body["messages"][1]["content"] == content
    assert desk.request(messages, "other").body["messages"][1]["content"] == text


@only("compatible")
def test_reasoning_in_tags_may_be_all_the_text(desk):
    for content in ("<think>Hm</think>\n", "<think>Hm"):
        reply = desk.answer(content, TURN[1]).reply
        assert (reply.reasoning, reply.text, reply.outcome) == ("Hm", "", "tool_calls")
        body = desk.request([QUESTION, *with_results(reply.message)]).body
        assert body["messages"][1]["content"] == content
    assert "only reasoning" in str(desk.answer("<think>Hm</think>").error)
    assert "cut off" in str(desk.answer("<think>Hm").error)


@pytest.mark.parametrize(
    "name",
    [
        "ticket<|channel|>commentary",
        "functions.ticket<|channel|>commentary json",
        "ticket <|constrain|>json",
        "ticket<|channel",
        "ticket<｜tool▁sep｜>",
        "<|tool_call_begin|>ticket",
        "ticket[ARGS]",
        "ticket\n</tool_call>",
    ],
)
def test_a_control_token_is_no_part_of_a_name(desk, name):
    ending = desk.answer("", [call("a", name, {"n": 1})])
    assert ending.reply.tool_calls == [desk.package.ToolCall("a", "ticket", {"n": 1})]
    assert repr(name) in ending.reply.notes[0]
    assert desk.package.CallStarted(0, "a", "ticket") in ending.events


@pytest.mark.parametrize(
    "name", ["tickets<|channel|>x", "x<|channel|>ticket", "<|end|>"]
)
def test_a_control_token_makes_no_other_name_match(desk, name):
    (rejected,) = desk.answer("", [call("a", name, {"n": 1})]).calls
    assert (rejected.kind, rejected.name) == ("unknown_tool", name)


_INTEGER, _NULL = {"type": "integer"}, {"type": "null"}
_ROW = {"type": "object", "properties": {"n": _INTEGER}}
QUOTED = [
    (_INTEGER, "10", 10),
    ({"type": "number"}, "-1.5e2", -150),
    ({"type": "boolean"}, "true", True),
    ({"type": ["integer", "null"]}, "0", 0),
    ({"anyOf": [{"type": "boolean"}, _INTEGER]}, "false", False),
    ({"enum": [7, 14]}, "14", 14),
    ({"enum": [7, True, None]}, "true", True),
    ({"const": 7}, "7", 7),
    ({"type": "array", "items": _ROW}, '[{"n": "1"}]', [{"n": 1}]),
    ({"anyOf": [_ROW, _NULL]}, {"n": "1"}, {"n": 1}),
    ({"anyOf": [_ROW, {"type": "string"}]}, {"n": "1"}, {"n": 1}),
    ({"anyOf": [_ROW, {"type": "array"}]}, {"n": "1"}, {"n": 1}),
    ({"type": "object", "additionalProperties": _INTEGER}, {"k": "1"}, {"k": 1}),
]
UNTOUCHED = [({"type": ["string", "integer"]}, "10"), ({}, "true")]
INVALID = [
    *(
        (_INTEGER, text)
        for text in ("007", "1,000", " 1", "1\n", "+1", "1.5", "١", "true")
    ),
    *(({"type": "number"}, text) for text in ("NaN", "1e999", ".5", "9" * 5000)),
    *(({"type": "boolean"}, text) for text in ("True", "1", "yes")),
    ({"type": "integer", "maximum": 5}, "10"),
    ({"type": ["integer", "null"]}, "null"),
    ({"enum": [7, "seven"]}, "7"),
    ({"anyOf": [_INTEGER, {"type": "string", "minLength": 5}]}, "10"),
]


def test_a_quoted_value_is_read_only_where_it_can_mean_one_thing(build):
    cases = [*QUOTED, *UNTOUCHED, *INVALID]
    properties = {f"p{n}": case[0] for n, case in enumerate(cases)}
    spec = tool("t", {"type": "object", "properties": properties})
    desk = Desk(build([spec], providers=("compatible",)), "compatible")
    for key, case in zip(properties, cases, strict=True):
        ending = desk.answer("", [call("a", "t", {key: case[1]})])
        if any(case is each for each in INVALID):
            assert ending.reply.rejected, case
        else:
            assert ending.error is None, case
            assert ending.calls[0].arguments == {key: case[-1]}, case
            assert (f"/{key}" in str(ending.reply.notes)) == (len(case) == 3), case


def test_quoted_values_are_read_from_every_provider(files):
    ending = files.answer("", [call("a", "ls", {"limit": "10", "deep": "true"})])
    assert ending.calls[0].args == files.package.tools.Ls(limit=10, deep=True)
