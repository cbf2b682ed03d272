"""Reasoning state returns unchanged to where it came from, and goes nowhere else."""

import json

import pytest

from . import servers
from .desk import Desk, history_of, only, results, system, user
from .recordings import QUESTION
from .rules import CHECKERS
from .servers import HAS_STATE, PROVIDERS, call, chat_chunk

CALLS = [call("a", "ticket", {"n": 1}), call("b", "ticket", {"n": 2})]
RESULTS = results(("a", "open"), ("b", "shut"))


def thought(desk, messages=(QUESTION,), secret="SECRET", **options):
    request = desk.request(messages, **options)
    return [
        *messages,
        desk.answer("Looking.", CALLS, secret, request=request).reply.message,
        RESULTS,
    ]


def is_replayed(desk, messages, **options):
    request = desk.request(messages, **options)
    CHECKERS[desk.name](request.body)
    is_sent = b"SECRET" in request.content
    assert is_sent or any("state" in note for note in request.notes)
    return is_sent


@only(*HAS_STATE)
def test_state_goes_only_to_its_provider(desk):
    messages = thought(desk)
    assert [
        name for name in PROVIDERS if is_replayed(Desk(desk.package, name), messages)
    ] == [desk.name]
    assert not is_replayed(desk, messages, replay_state=False)


@only(*HAS_STATE)
def test_state_goes_only_to_its_address(desk):
    here = "http://name:password@gateway.invalid/token/v1?key=hidden"
    messages = thought(desk, base_url=here)
    assert is_replayed(desk, messages, base_url=here)
    for elsewhere in (
        None,
        "http://other.invalid/token/v1",
        "http://gateway.invalid/v1",
    ):
        assert not is_replayed(desk, messages, base_url=elsewhere)
    saved = desk.package.dump_messages(messages)
    assert not any(word in saved for word in ("password", "token", "hidden"))


@only("compatible")
def test_presets_are_different_places(desk):
    messages = thought(desk, preset="groq")
    assert is_replayed(desk, messages, preset="groq")
    assert not is_replayed(desk, messages, preset="xai")


@only("compatible", "bedrock")
def test_where_any_model_may_answer_state_is_for_one(desk):
    assert not is_replayed(desk, thought(desk), model="another")


@only(*HAS_STATE)
def test_a_turn_put_together_by_hand_still_replays(desk):
    reply = desk.answer("Looking.", CALLS, "SECRET").reply
    turn = {"role": "assistant", "content": reply.text, "tool_calls": reply.tool_calls}
    messages = desk.package.load_messages(
        desk.package.dump_messages([QUESTION, turn, RESULTS])
    )
    assert (
        desk.request(messages).content
        == desk.request([QUESTION, reply.message, RESULTS]).content
    )


@only(*HAS_STATE)
def test_an_edited_turn_is_sent_as_edited(desk):
    _, turn, _ = thought(desk)
    turn = {**turn, "content": "Redacted.", "tool_calls": turn["tool_calls"][1:]}
    request = desk.request([QUESTION, turn, results(("b", "shut"))])
    CHECKERS[desk.name](request.body)
    assert b"Redacted." in request.content and b"Looking." not in request.content
    assert b"fc_" not in request.content and any(
        "edited" in note for note in request.notes
    )
    emptied = {**turn, "content": "", "tool_calls": []}
    assert not is_replayed(desk, [QUESTION, emptied, user("Well?")])


@only("anthropic", "bedrock")
def test_bound_state_is_left_out_once_the_prompt_before_it_changes(desk):
    messages = thought(desk, thought(desk, [system("Be brief."), QUESTION]))
    assert desk.request(messages).content.count(b"SECRET") == 2
    assert is_replayed(desk, thought(desk, tool_choice="none")[:2] + [RESULTS])
    changed = [system("Be kind."), *messages[1:]]
    assert not is_replayed(desk, changed)
    assert not is_replayed(desk, [messages[0], user("Other words"), *messages[2:]])
    assert not is_replayed(desk, messages, tools=[desk.package.tools.Ticket])
    # What is thought after the change belongs to the new prompt.
    assert desk.request(thought(desk, changed)).content.count(b"SECRET") == 1


@only("anthropic")
def test_the_providers_own_tools_are_part_of_the_prompt(desk):
    extra = {"tools": [{"type": "web_search_20250305", "name": "web_search"}]}
    messages = thought(desk, extra=extra)
    assert is_replayed(desk, messages, extra=extra) and not is_replayed(desk, messages)


@only("anthropic", "bedrock")
@pytest.mark.parametrize(
    "start",
    [[system("Greet them.")], [QUESTION, {"role": "assistant", "content": "So"}]],
)
def test_a_filler_that_drew_an_answer_stays_before_it(desk, start):
    assert is_replayed(desk, thought(desk, start))


@only("anthropic")
def test_damaged_state_does_not_jam(desk):
    payload = servers.reply("anthropic", "Hi", secret="SECRET")
    payload["content"][0]["score"] = float("nan")
    assert not is_replayed(
        desk, [QUESTION, desk.parse(payload).reply.message, user("And?")]
    )


@only("gemini")
def test_gemini_gets_its_signatures_or_the_placeholder(desk):
    parts = desk.request(thought(desk)).body["contents"][1]["parts"]
    assert [part.get("thoughtSignature") for part in parts] == [None, "SECRET", None]
    request = desk.request([QUESTION, desk.turn("a", "b"), RESULTS])
    first, second = request.body["contents"][1]["parts"]
    assert first["thoughtSignature"] == "c2tpcF90aG91Z2h0X3NpZ25hdHVyZV92YWxpZGF0b3I="
    assert second == {"functionCall": {"name": "ticket", "args": {"n": 1}}}
    assert "placeholder" in request.notes[0]


@only("compatible")
def test_gemini_behind_chat_gets_its_signature_or_the_placeholder(desk):
    def first_call(turn):
        return desk.request([QUESTION, turn, RESULTS], "gemini-x").body["messages"][1][
            "tool_calls"
        ][0]

    signed = {"google": {"thought_signature": "SECRET"}}
    events = servers.events("compatible", "", CALLS)
    events.insert(2, chat_chunk(tool_calls=[{"index": 0, "extra_content": signed}]))
    reader = desk.request(model="gemini-x").stream()
    reader.feed(b"".join(servers.framed("compatible", events)))
    assert first_call(reader.finish().message)["extra_content"] == signed
    assert "skip_thought_signature_validator" in json.dumps(
        first_call(desk.turn("a", "b"))
    )


@only("compatible")
def test_an_id_that_a_signature_refers_to_is_not_rewritten(desk):
    id = "tool_ticket_" + "x" * 40
    payload = servers.reply("compatible", "", [call(id, "ticket", {"n": 1})])
    details = [{"type": "reasoning.encrypted", "id": id, "data": "SECRET"}]
    payload["choices"][0]["message"]["reasoning_details"] = details
    turn = desk.request(
        [QUESTION, desk.parse(payload).reply.message, results((id, 1))]
    ).body["messages"][1]
    assert (turn["tool_calls"][0]["id"], turn["reasoning_details"]) == (id, details)


@only("compatible", "mistral")
def test_thinking_parts_go_back_as_parts(desk):
    payload = servers.reply("mistral", "Hi", secret="SECRET")
    body = desk.request(
        [QUESTION, desk.parse(payload).reply.message, user("And?")]
    ).body
    assert body["messages"][1] == payload["choices"][0]["message"]


@only("compatible")
def test_streamed_details_are_joined_until_a_signature(desk):
    text, sealed = {"type": "reasoning.text"}, {
        "type": "reasoning.encrypted",
        "data": "d",
    }
    pieces = [
        text | {"text": "a"},
        text | {"text": "b"},
        text | {"signature": "s"},
        text | {"text": "c"},
        sealed,
        sealed,
    ]
    chunks = [chat_chunk(reasoning_details=[piece]) for piece in pieces]
    reply = desk.stream([*chunks, chat_chunk("stop", content="Hi")]).reply
    turn = desk.request([QUESTION, reply.message, user("And?")]).body["messages"][1]
    assert turn["reasoning_details"] == [
        text | {"text": "ab", "signature": "s"},
        *pieces[3:],
    ]


@only("openai_responses")
def test_reasoning_goes_back_only_whole_and_followed(desk):
    def replayed(*output):
        reply = desk.parse({"status": "completed", "output": list(output)}).reply
        return desk.request([QUESTION, reply.message, user("And?")]).body["input"][1:-1]

    reasoning, message = servers.reply(desk.name, "Hi", secret="SECRET")["output"]
    assert replayed(reasoning, message, reasoning) == [reasoning, message]
    assert replayed(reasoning | {"encrypted_content": None}, message) == [
        {"type": "message", "role": "assistant", "content": "Hi"}
    ]


@only("bedrock")
def test_redacted_reasoning_as_boto3_decodes_it_goes_back_as_base64(desk):
    payload = servers.reply("bedrock", "Hi")
    payload["output"]["message"]["content"].insert(
        0, {"reasoningContent": {"redactedContent": b"abc"}}
    )
    assert (
        b'"redactedContent":"YWJj"'
        in desk.request(
            [QUESTION, desk.parse(payload).reply.message, user("And?")]
        ).content
    )


SEARCH = {
    "type": "server_tool_use",
    "id": "srvtoolu_1",
    "name": "web_search",
    "input": {"query": "q"},
}
FOUND = {"type": "web_search_tool_result", "tool_use_id": "srvtoolu_1", "content": []}
THINKING = {"type": "thinking", "thinking": "", "signature": "SECRET"}


def continued(desk, messages, stop, *blocks):
    reply = desk.request(messages).parse({"content": list(blocks), "stop_reason": stop})
    assert not reply.wants_tool and (reply.outcome == "paused") == (
        stop == "pause_turn"
    )
    return [*messages, reply.message]


@only("anthropic")
def test_a_paused_turn_is_continued_in_place(desk):
    paused = continued(desk, [QUESTION], "pause_turn", THINKING, SEARCH)
    assert desk.request(paused).body["messages"][1:] == [
        {"role": "assistant", "content": [THINKING, SEARCH]}
    ]
    done = continued(
        desk, paused, "end_turn", FOUND, {"type": "text", "text": "Found."}
    )
    messages = desk.request([*done, user("Thanks")]).body["messages"]
    assert [message["role"] for message in messages] == [
        "user",
        "assistant",
        "assistant",
        "user",
    ]
    assert messages[2]["content"][0] == FOUND
    # A server's result cannot stand without its call.
    assert (
        b"srvtoolu_1"
        not in desk.request([system("New."), *done, user("Thanks")]).content
    )


@only("anthropic")
@pytest.mark.parametrize(
    "following",
    [
        [user("Never mind")],
        [{"role": "assistant", "content": "Elsewhere."}, user("Oh")],
    ],
)
def test_a_pause_that_is_not_continued_leaves_no_open_work(desk, following):
    paused = continued(desk, [QUESTION], "pause_turn", THINKING, SEARCH)
    request = desk.request([*paused, *following])
    CHECKERS["anthropic"](request.body)
    assert b"srvtoolu_1" not in request.content and "paused" in request.notes[0]
    for name in set(PROVIDERS) - {"anthropic"}:
        CHECKERS[name](Desk(desk.package, name).request(paused).body)


@only("anthropic")
def test_a_server_call_beside_a_client_call_stays_only_while_it_can_finish(desk):
    call = {
        "type": "tool_use",
        "id": "toolu_1",
        "name": "ticket",
        "input": {"n": 1},
    }
    payload = {"content": [THINKING, SEARCH, call], "stop_reason": "tool_use"}
    results = {
        "role": "tool_results",
        "results": [{"id": "toolu_1", "content": "none"}],
    }
    waiting = [QUESTION, desk.request([QUESTION]).parse(payload).message, results]
    assert desk.request(waiting).body["messages"][1]["content"] == [
        THINKING,
        SEARCH,
        call,
    ]

    interrupted = desk.request([*waiting, user("Never mind")])
    assert interrupted.body["messages"][1]["content"] == [call]
    assert interrupted.notes == ["left out the unfinished server call srvtoolu_1"]

    done = continued(
        desk, waiting, "end_turn", FOUND, {"type": "text", "text": "Found."}
    )
    assert desk.request([*done, user("Thanks")]).content.count(b"srvtoolu_1") == 2


@only("gemini")
def test_gemini_continues_with_its_token(desk):
    payload = servers.reply("gemini", "First half")
    payload["candidates"][0].update(
        finishReason="CONTINUATION", continuationToken="TOKEN"
    )
    paused = [QUESTION, desk.parse(payload).reply.message]
    request = desk.request(paused)
    assert request.body == {**desk.request().body, "continuationToken": "TOKEN"}
    rest = desk.answer(", second half", request=request).reply.message
    body = desk.request([*paused, rest, user("Thanks")]).body
    assert history_of(body)[1]["parts"] == [
        {"text": "First half"},
        {"text": ", second half"},
    ]
    assert "TOKEN" not in json.dumps(body)
