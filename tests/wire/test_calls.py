"""Which calls of a reply may run, streamed or not, and how the turn is said to end."""

import json

import pytest

from . import servers
from .desk import Desk, only, results, user
from .recordings import QUESTION
from .rules import CHECKERS
from .servers import CHAT, PROVIDERS, STREAMS_TEXT, call

GOOD = call("g", "ticket", {"n": 3})


def kinds(ending):
    return [getattr(each, "kind", "valid") for each in ending.calls]


def test_a_valid_call_is_typed(desk):
    reply = desk.answer("Looking.", [GOOD]).reply
    assert (reply.text, reply.outcome, reply.wants_tool) == (
        "Looking.",
        "tool_calls",
        True,
    )
    assert reply.tool_calls == [desk.package.ToolCall("g", "ticket", {"n": 3})]
    assert reply.tool_calls[0].args == desk.package.tools.Ticket(n=3)
    assert list(reply.usage.values()) == [11, 7, 18, None, None, None]


@pytest.mark.parametrize("sent", ['{"n": 4', '{"n": 4, "memo": "la', '{"n": 4}', ""])
def test_the_call_that_ends_a_cut_turn_is_truncated(desk, sent):
    ending = (
        desk.answer("", [GOOD, call("b", "ticket", sent)], is_cut=True)
        if sent
        else desk.stream(
            servers.events(desk.name, "", [GOOD, call("b", "status", "")], is_cut=True)
        )
    )
    assert isinstance(ending.error, desk.package.ReplyError)
    assert (kinds(ending), ending.reply.outcome) == (
        ["valid", "truncated"],
        "truncated",
    )
    if sent and not sent.endswith("}"):
        assert ending.calls[1].raw_arguments == sent


def test_reaching_the_cap_is_a_cut_whatever_the_provider_calls_it(desk):
    def answer(cap):
        payload = servers.reply(desk.name, "", [GOOD])
        payload = json.dumps(payload).replace(": 7", ": 70")
        return desk.request(max_tokens=cap).parse(payload)

    assert answer(71).outcome == "tool_calls"
    with pytest.raises(desk.package.ReplyError, match="truncated"):
        answer(70)


def test_cut_text_returns_but_a_cut_with_nothing_raises(desk):
    ending = desk.answer("Your tick", is_cut=True)
    assert (ending.error, ending.reply.outcome) == (None, "truncated")
    assert "max_tokens" in str(desk.answer("", secret="thought", is_cut=True).error)


def test_a_value_encoded_twice_is_decoded_and_reported(desk):
    reply = desk.answer("", [call("a", "merge", {"ids": "[7, 9]"})]).reply
    assert reply.tool_calls[0].arguments == {"ids": [7, 9]}
    assert "/ids" in reply.notes[0]
    for text in ("[7,", "7 or 9", '["seven"]'):
        assert kinds(desk.answer("", [call("a", "merge", {"ids": text})])) == [
            "invalid"
        ]


def test_empty_arguments_are_an_empty_object(desk):
    ending = desk.answer("", [call("a", "status", "")])
    assert (ending.error, ending.calls[0].arguments) == (None, {})
    body = desk.request([QUESTION, ending.reply.message, results(("a", "up"))]).body
    CHECKERS[desk.name](body)
    assert kinds(
        desk.stream(servers.events(desk.name, "", [call("a", "ticket", "")]))
    ) == ["invalid"]


@only(*STREAMS_TEXT)
@pytest.mark.parametrize(
    "sent",
    ['{"n": x}', '{"n": 1, "n": 2}', '{"n": 1}}', '{"n": NaN}', "[1]", '{"n":1E+999}'],
)
def test_a_broken_call_keeps_its_siblings_and_replays_everywhere(desk, sent):
    calls = [GOOD, call("b", "ticket", sent), call("c", "ticket", {"n": 5})]
    ending = desk.stream(servers.events(desk.name, "", calls))
    assert [each.args.n for each in ending.reply.tool_calls] == [3, 5]
    (broken,) = ending.reply.rejected
    assert (broken.id, broken.raw_arguments) == ("b", sent)
    answers = results(("g", "open"), ("c", "shut"))
    answers["results"].append(broken.result())
    for name in PROVIDERS:
        request = Desk(desk.package, name).request(
            [QUESTION, ending.reply.message, answers]
        )
        CHECKERS[name](request.body)
        assert b"This call was not run" in request.content
        assert any("broken arguments of call 'b'" in note for note in request.notes)


@pytest.mark.parametrize(
    "name", ["tickets", "Ticket", "ticket.get(all)", "", "é" * 300]
)
def test_an_invented_name_matches_nothing_and_replays(desk, name):
    ending = desk.stream(servers.events(desk.name, "", [call("a", name, {"n": 1})]))
    (rejected,) = ending.reply.rejected
    assert (rejected.kind, rejected.name) == ("unknown_tool", name)
    messages = [QUESTION, ending.reply.message, results(("a", "no"))]
    CHECKERS[desk.name](desk.request(messages).body)


def test_a_tool_that_was_not_offered_is_unknown(desk):
    for request in (
        desk.request(tools=[desk.package.tools.Status]),
        desk.request(tool_choice="none"),
    ):
        assert kinds(desk.answer("", [GOOD], request=request)) == ["unknown_tool"]
    assert desk.module.parse_response(servers.reply(desk.name, "", [GOOD])).tool_calls


def test_names_that_differ_only_in_illegal_characters_stay_apart(desk):
    names = ["queue.size", "queue_size", "7 days/open"]
    spelled = [desk.module.FACTS.declarations[name].name for name in names]
    assert len(set(spelled)) == 3
    for name, wire in zip(names, spelled, strict=True):
        reply = desk.answer("", [call("a", wire, {})]).reply
        chosen = desk.package.tools.by_name(name)
        assert (
            type(reply.tool_calls[0].args) is chosen
            and reply.tool_calls[0].name == name
        )
        messages = [QUESTION, reply.message, results(("a", 1))]
        choice = None if desk.name == "ollama" else chosen
        request = desk.request(messages, tools=[chosen], tool_choice=choice)
        CHECKERS[desk.name](request.body)
        assert [
            each for each in spelled if f'"{each}"'.encode() in request.content
        ] == [wire]


@only("anthropic", "bedrock")
def test_renamed_properties_are_restored_and_replayed_as_declared(desk):
    declared = json.loads(desk.module.FACTS.declarations["page"].json)
    (key,) = (
        declared.get("input_schema") or declared["toolSpec"]["inputSchema"]["json"]
    )["properties"]
    reply = desk.answer("", [call("a", "page", {key: 2})]).reply
    assert reply.tool_calls[0].arguments == {"at[row]": 2}
    assert (
        f'{{"{key}":2}}'.encode()
        in desk.request([QUESTION, reply.message, results(("a", 1))]).content
    )


@pytest.mark.parametrize("id", ["", "same"])
def test_missing_and_repeated_ids_become_distinct(desk, id):
    calls = [call(id, "ticket", {"n": n}) for n in range(3)]
    ending = desk.stream(servers.events(desk.name, "", calls))
    assert len({each.id for each in ending.reply.tool_calls} - {""}) == 3


def test_an_unknown_stop_word_is_a_failure_with_no_calls(desk):
    payload = servers.reply(desk.name, "", [GOOD])
    word = desk.parse(payload).reply.stop
    ending = desk.parse(
        json.dumps(payload)
        .replace(f'reason": "{word}"', 'reason": "odd"')
        .replace(f'Reason": "{word}"', 'Reason": "odd"')
        .replace('"completed"', '"odd"')
    )
    assert isinstance(ending.error, desk.package.ReplyError)
    assert (ending.reply.outcome, ending.reply.stop, ending.calls) == (
        "failed",
        "odd",
        [],
    )


@only("gemini")
def test_gemini_reports_a_call_that_it_could_not_form(desk):
    candidates = [{"finishReason": "MALFORMED_FUNCTION_CALL"}]
    payload = {"candidates": candidates, "usageMetadata": {"promptTokenCount": 8}}
    for ending in (desk.parse(payload), desk.stream([payload])):
        assert "MALFORMED_FUNCTION_CALL" in str(ending.error)
        assert (ending.reply.outcome, *ending.reply.usage.values())[:3] == (
            "failed",
            8,
            None,
        )


@pytest.mark.parametrize(
    ("desk", "old", "new"),
    [
        ("anthropic", 'reason": "tool_use"', 'reason": "refusal"'),
        ("bedrock", '"tool_use"', '"guardrail_intervened"'),
        ("gemini", '"STOP"', '"SAFETY"'),
        (
            "openai_responses",
            '"status": "completed"',
            '"status": "incomplete", "incomplete_details": {"reason": "content_filter"}',
        ),
        *((name, '"content": null', '"refusal": "No."') for name in CHAT),
    ],
    indirect=["desk"],
)
def test_a_refusal_takes_back_a_whole_call(desk, old, new):
    events = json.dumps(servers.events(desk.name, "", [GOOD])).replace(old, new)
    payload = json.dumps(servers.reply(desk.name, "", [GOOD])).replace(old, new)
    for ending in (desk.parse(payload), desk.stream(json.loads(events))):
        assert (ending.error, ending.reply.outcome, ending.calls) == (
            None,
            "refused",
            [],
        )
        CHECKERS[desk.name](
            desk.request([QUESTION, ending.reply.message, user("Why?")]).body
        )


@pytest.mark.parametrize(
    ("desk", "key", "counts", "expected"),
    [
        ("gemini", "usageMetadata", {"promptTokenCount": 50, "cachedContentTokenCount": 10, "candidatesTokenCount": 5, "thoughtsTokenCount": 30}, [50, 35, 85, 10, None, 30]),
        ("anthropic", "usage", {"input_tokens": 5, "cache_read_input_tokens": 40, "cache_creation_input_tokens": 2, "output_tokens": 9}, [47, 9, 56, 40, 2, None]),
        ("bedrock", "usage", {"inputTokens": 5, "cacheReadInputTokens": 40, "cacheWriteInputTokens": 2, "outputTokens": 9}, [47, 9, 56, 40, 2, None]),
        ("compatible", "usage", {"prompt_tokens": 5, "completion_tokens": 2, "total_tokens": 20}, [5, 15, 20, None, None, 13]),
        ("deepseek", "usage", {"prompt_tokens": 5, "completion_tokens": 2, "prompt_cache_hit_tokens": 4}, [5, 2, 7, 4, None, None]),
        ("openai_responses", "usage", None, [None] * 6),
    ],
    indirect=["desk"],
)  # fmt: skip
def test_usage_means_the_same_everywhere(desk, key, counts, expected):
    reply = desk.parse({**servers.reply(desk.name, "Hi"), key: counts}).reply
    assert (list(reply.usage.values()), reply.raw[key]) == (expected, counts)
