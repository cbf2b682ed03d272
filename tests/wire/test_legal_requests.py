"""Requests that real servers have refused: ids, half characters, roles and errors."""

import itertools
import json

import pytest

from . import servers
from .desk import Desk, history_of, only, results, system, user
from .recordings import QUESTION

KIMI_ID = "functions.ticket:0"
OWN_IDS = [KIMI_ID, "ticket:3", "chatcmpl-tool-" + "a" * 32]


def called(desk, id, secret=None, **place):
    """A turn that the provider made with this id, and its result."""
    request = desk.request(**place)
    calls = [servers.call(id, "ticket", {"n": 1})]
    reply = desk.answer("", calls, secret, request=request).reply
    return [reply.message, results((id, "open"))]


def times_sent(request, id):
    return request.content.count(json.dumps(id).encode())


@only("compatible", "bedrock")
@pytest.mark.parametrize("secret", [None, "thought"])
@pytest.mark.parametrize("id", OWN_IDS)
def test_a_model_gets_its_own_ids_back(desk, id, secret):
    package = desk.package
    saved = package.dump_messages([QUESTION, *called(desk, id, secret)])
    messages = package.load_messages(saved)
    request = desk.request(messages)
    assert (times_sent(request, id), request.notes) == (2, [])
    assert times_sent(desk.request(messages, replay_state=False), id) == 2


@only("compatible", "bedrock")
def test_an_own_id_may_come_again_in_a_later_turn(desk):
    turn = called(desk, KIMI_ID)
    assert times_sent(desk.request([QUESTION, *turn, *turn]), KIMI_ID) == 4


@only("compatible", "bedrock")
@pytest.mark.parametrize("other", [{"model": "other"}, {"base_url": "http://a.test"}])
def test_another_model_gets_a_legal_id(desk, other):
    request = desk.request([QUESTION, *called(desk, KIMI_ID)], **other)
    (note,) = request.notes
    assert times_sent(request, KIMI_ID) == 0 and "sent the call id" in note


@only("anthropic", "openai_chat")
def test_another_server_of_a_vendors_format_gets_its_own_ids_back(desk):
    id, place = f"functions.{'long_' * 7}name:0", {"base_url": "http://a.test"}
    messages = [QUESTION, *called(desk, id, **place)]
    assert times_sent(desk.request(messages, **place), id) == 2
    assert times_sent(desk.request(messages, "other", **place), id) == 0
    assert times_sent(desk.request(messages), id) == 0


@only("compatible", "bedrock")
def test_kimi_gets_ids_of_its_form_from_any_transcript(desk):
    messages = [QUESTION, desk.turn(KIMI_ID), results((KIMI_ID, 1))]
    assert times_sent(desk.request(messages, "moonshotai/Kimi-K2"), KIMI_ID) == 2
    assert times_sent(desk.request(messages, "claude"), KIMI_ID) == 0


HALF = json.loads('"cut \\ud83d"')


def with_half_a_character(package):
    """Transcripts, each with the position of the message that has it."""
    call = package.ToolCall
    turn = {"role": "assistant", "content": "", "tool_calls": [call("a", "ticket", {})]}
    yield 0, [system(HALF), QUESTION]
    yield 0, [user(HALF)]
    yield 0, [user(["Hi", HALF])]
    yield 1, [QUESTION, {"role": "assistant", "content": HALF}, QUESTION]
    for content in (HALF, {"a": [HALF]}, {HALF: 1}, {HALF}):
        yield 2, [QUESTION, turn, results(("a", content))]
    for made in (
        call("a", "ticket", {"n": 1, "memo": HALF}),
        package.RejectedCall("a", "ticket", json.dumps({"n": HALF}), "invalid", []),
    ):
        yield 1, [QUESTION, {**turn, "tool_calls": [made]}, results(("a", 1))]


def test_half_a_character_is_replaced_and_noted(desk):
    for position, messages in with_half_a_character(desk.package):
        request = desk.request(messages)
        text = request.content.decode()
        assert "cut \ufffd" in text and "ud83d" not in text
        (note,) = [each for each in request.notes if "surrogate" in each]
        assert note.startswith(f"message {position}: ")


def test_half_a_character_in_an_option_is_replaced(desk):
    request = desk.request(extra={"user": HALF})
    assert request.body["user"] == "cut \ufffd" and "surrogate" in request.notes[0]
    with pytest.raises(desk.package.RequestError, match="model's name"):
        desk.request(model=HALF)


def test_two_halves_are_joined_and_a_written_escape_stays(desk):
    body = desk.request([user("\ud83d" + "\ude00 \\ud83d")]).body
    assert "\U0001f600 \\\\ud83d" in json.dumps(body, ensure_ascii=False)


def test_roles_alternate_for_the_strictest_chat_templates(package):
    desk, image = Desk(package, "compatible"), package.Image(b"picture", "image/png")
    steps = [
        [user("Hi")],
        [system("Be kind.")],
        [{"role": "assistant", "content": "Yes."}],
        [{"role": "assistant", "content": ""}],
        [desk.turn("a"), results(("a", 1))],
        [desk.turn("a", "b"), results(("a", image), ("b", image))],
        [desk.turn("a"), user("Wait."), results(("a", 1))],
    ]
    for chosen in itertools.product(steps, repeat=3):
        sent = history_of(desk.request([QUESTION, *sum(chosen, [])]).body)
        roles = [message["role"] for message in sent]
        assert ("tool", "user") not in itertools.pairwise(roles)
        # Mistral's template counts only the messages that are no call and no result.
        spoken = [m["role"] for m in sent if m.keys() == {"role", "content"}]
        assert spoken == (["user", "assistant"] * len(sent))[: len(spoken)]


@only("bedrock")
@pytest.mark.parametrize(
    ("model", "has_status"),
    [
        ("us.anthropic.claude-sonnet-4-6", True),
        ("us.amazon.nova-micro-v1:0", True),
        ("us.writer.palmyra-x4-v1:0", False),
        ("arn:aws:bedrock:us-east-1:0:application-inference-profile/m", False),
    ],
)
def test_an_error_result_has_a_status_only_where_that_is_documented(
    desk, model, has_status
):
    failed = {"id": "a", "content": "No.", "is_error": True}
    messages = [QUESTION, desk.turn("a"), {"role": "tool_results", "results": [failed]}]
    (block,) = desk.request(messages, model).body["messages"][-1]["content"]
    assert block["toolResult"] == {
        "toolUseId": "a",
        "content": [{"text": "No." if has_status else "Error: No."}],
        **({"status": "error"} if has_status else {}),
    }
