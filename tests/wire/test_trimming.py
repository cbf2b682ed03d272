"""`trim_messages` keeps what matters, cuts seldom, and leaves a legal transcript."""

import itertools
import json
import random
import re

import pytest

from . import servers
from .desk import Desk, only, results, system, user
from .rules import CHECKERS
from .servers import PROVIDERS
from .test_switching import Conversation


def said(text):
    return {"role": "assistant", "content": text}


def calling(package, *ids, **fields):
    calls = [package.ToolCall(id, "ticket", {"n": 1}, **fields) for id in ids]
    return {"role": "assistant", "content": "", "tool_calls": calls}


def chat(turns):
    pairs = (
        [user(f"question {n} " * 9), said(f"answer {n} " * 9)] for n in range(turns)
    )
    return list(itertools.chain(*pairs))


class WordyConversation(Conversation):
    def result(self, call):
        result = super().result(call)
        image = self.package.Image(b"scan", "image/png")
        huge = ["é😀 " * 900, {"rows": list(range(900))}, ["x" * 3000, image, image]]
        huge.append(["See", self.package.Document(b"a,b\n" * 900, "text/csv")])
        if self.random.random() < 0.25:
            result["content"] = self.random.choice(huge)
        return result


@pytest.mark.parametrize("first", PROVIDERS)
def test_any_transcript_trimmed_to_any_budget_is_legal_everywhere(package, first):
    for number in range(6):
        talk = WordyConversation(package, f"{first} {number}")
        for _ in range(8):
            talk.step(Desk(package, first))
        messages, saved = talk.messages, package.dump_messages(talk.messages)
        whole = package.estimate_tokens(messages)
        least = package.estimate_tokens(package.trim_messages(messages, 0))
        prompt = list(itertools.takewhile(lambda m: m["role"] == "system", messages))
        questions = [message for message in messages if message["role"] == "user"]
        budgets = [int(whole ** talk.random.uniform(0.4, 1)) for _ in range(8)]
        for budget in (0, least, whole - 1, *budgets):
            trimmed = package.trim_messages(messages, max_tokens=budget)
            assert package.estimate_tokens(trimmed) <= max(budget, least)
            assert trimmed[: len(prompt)] == prompt
            assert all(any(m is last for m in trimmed) for last in questions[-1:])
            for name in PROVIDERS:
                own = [talk.own_ids] if name == "compatible" else []
                CHECKERS[name](Desk(package, name).request(trimmed).body, *own)
        assert package.trim_messages(messages, whole) == messages
        assert package.dump_messages(messages) == saved


@pytest.mark.parametrize("asks_again", [0, 0.4], ids=["one long run", "a chat"])
def test_a_growing_conversation_keeps_its_prefix_on_most_turns(package, asks_again):
    chance = random.Random(1)
    messages, before, moves, sizes = [system("Be brief."), user("Go.")], [], 0, []
    for turn in range(200):
        sent = package.trim_messages(messages, max_tokens=4000)
        moves += sent[: len(before)] != before
        before = sent
        sizes.append(package.estimate_tokens(sent))
        if chance.random() < asks_again:
            messages += [said("a" * chance.randrange(600)), user(f"Question {turn}")]
        else:
            length = 90_000 if turn % 70 == 30 else chance.randrange(600)
            messages += [
                calling(package, f"c{turn}"),
                results((f"c{turn}", "r" * length)),
            ]
    assert 5 <= moves <= 20
    assert min(sizes[40:]) > 1000 and 3800 < max(sizes) <= 4000


def test_a_long_run_keeps_its_question_and_its_latest_steps(package):
    steps = (
        [calling(package, f"c{n}"), results((f"c{n}", "r" * 90))] for n in range(50)
    )
    messages = [system("Be brief."), *chat(3), user("Go."), *itertools.chain(*steps)]
    trimmed = package.trim_messages(messages, max_tokens=400)
    assert trimmed[:2] == [system("Be brief."), user("Go.")]
    assert 4 < len(trimmed) < 20 and trimmed[2:] == messages[2 - len(trimmed) :]


def test_a_huge_result_is_shortened_with_a_mark_and_its_sibling_is_not(package):
    huge = {"rows": ["first", *["row"] * 50_000, "last"]}
    answers = results(("a", huge), ("b", {"ok": True}))
    answers["results"][0]["is_error"] = True
    messages = [*chat(2), user("Go."), calling(package, "a", "b"), answers]
    trimmed = package.trim_messages(messages, max_tokens=1000)
    long, short = trimmed[-1]["results"]
    start, count, end = re.split(r"\n\[Result shortened: (\d+) .*\]\n", long["content"])
    assert start.startswith('{"rows":["first"') and end.endswith('"last"]}')
    assert len(start + end) + int(count) == len(json.dumps(huge, separators=",:"))
    assert long["is_error"] and short == {"id": "b", "content": {"ok": True}}
    assert trimmed[:-1] == messages[:-1] and answers["results"][0]["content"] is huge
    assert 500 < package.estimate_tokens(trimmed) <= 1000


def test_a_result_that_fits_once_older_turns_go_stays_whole(package):
    last = [user("Go."), calling(package, "a"), results(("a", "r" * 2700))]
    assert package.trim_messages([*chat(9), *last], max_tokens=1000) == last


@pytest.mark.parametrize("is_image", [True, False])
def test_attachments_count_and_those_that_do_not_fit_are_marked(package, is_image):
    kind, media_type = ("Image", "png") if is_image else ("Document", "pdf")
    part = getattr(package, kind)(b"x" * 99_999, media_type)
    content = ["Scans:", *[part] * 9] if is_image else part
    messages = [user("Go."), calling(package, "a"), results(("a", content))]
    shown = package.trim_messages(messages, 8000 if is_image else 900)[-1]["results"][0]
    assert shown["content"] == (
        ["Scans:\n[7 of 9 attachments left out]", part, part]
        if is_image
        else "\n[1 of 1 attachments left out]"
    )
    assert (
        package.trim_messages(messages, 900, count_attachment=lambda _: 9) == messages
    )


def test_open_calls_stay_with_their_keys_and_statuses(package):
    state = {"origin": "anthropic", "parts": [], "prefix": None}
    open_turn = calling(package, "a", "b", state=state, key="k", status="started")
    messages = [*chat(9), user("Go."), open_turn, results(("a", "ok")), *chat(9)]
    trimmed = package.trim_messages(messages, max_tokens=0)
    (call,) = package.unanswered_calls(trimmed)
    assert (call.id, call.key, call.status, call.state) == ("b", "k", "started", None)
    assert trimmed == [open_turn, results(("a", "ok")), *messages[-2:]]
    assert open_turn["tool_calls"][1].state is state


def test_a_paused_turn_stays_with_its_continuation(package):
    state = {"origin": "gemini", "parts": [], "paused": True}
    last = [user("Go."), {**said("Half"), "state": state}, said(" of it.")]
    assert package.trim_messages([*chat(9), *last], max_tokens=50) == last


def thought(desk, secret, request=None):
    call = servers.call(secret, "ticket", {"n": 1})
    payload = servers.reply(desk.name, "", [call], secret + "-secret")
    reply = request.parse(payload) if request else desk.module.parse_response(payload)
    return [reply.message, results((reply.tool_calls[0].id, "ok"))]


@only("anthropic", "bedrock")
@pytest.mark.parametrize("knows_prompt", [True, False])
def test_bound_state_is_not_sent_after_a_cut(desk, knows_prompt):
    messages = [*chat(9), user("Go.")]
    messages += thought(desk, "old", desk.request(messages) if knows_prompt else None)
    trimmed = desk.package.trim_messages(messages, max_tokens=300)
    assert b"old-secret" in desk.request(messages).content
    assert b"old-secret" not in desk.request(trimmed).content


@only("gemini", "openai_responses", "deepseek")
def test_state_that_needs_no_earlier_turn_survives_a_cut(desk):
    messages = [*chat(9), user("Go."), *thought(desk, "old")]
    trimmed = desk.package.trim_messages(messages, max_tokens=300)
    assert len(trimmed) < 12 and b"old-secret" in desk.request(trimmed).content


@only("anthropic", "bedrock")
def test_state_that_was_made_after_the_cut_goes_back(desk):
    messages = [user("x" * 9000), said("Yes."), user("Go.")]
    for secret in ("first", "second"):
        request = desk.request(desk.package.trim_messages(messages, max_tokens=900))
        messages += thought(desk, secret, request)
    sent = desk.request(desk.package.trim_messages(messages, max_tokens=900)).content
    assert b"first-secret" in sent and b"second-secret" in sent and b"xxx" not in sent


def test_state_that_is_too_large_to_send_is_dropped(package):
    state = {"origin": "x", "parts": [{"wire": {"found": "page " * 9000}}]}
    messages = [user("Go."), {**said("Done."), "state": state}]
    assert package.trim_messages(messages, 100) == [user("Go."), said("Done.")]


def test_the_estimate_is_as_stated_and_can_be_replaced(package):
    image = package.Image(url="https://example.com/a.png")
    messages = [user("abcdefg"), user(["日本語", image])]
    assert package.estimate_tokens(messages) == (4 + 3) + (4 + 3 + 1600)
    assert package.trim_messages(chat(2), 200) == chat(2)
    assert package.trim_messages(chat(2), 200, count_text=len) == chat(2)[2:]


def test_each_text_is_counted_a_few_times_at_most(package):
    steps = ([calling(package, "a"), results(("a", "r" * 9000))] for _ in range(300))
    messages, lengths = [user("Go."), *itertools.chain(*steps), *chat(3000)], []

    def count(text):
        lengths.append(len(text))
        return len(text)

    package.estimate_tokens(messages, count_text=count)
    once, lengths[:] = list(lengths), []
    package.trim_messages(messages, 2000, count_text=count)
    assert sum(lengths) < 6 * sum(once) and len(lengths) < 2 * len(once)


@pytest.mark.parametrize(
    ("messages", "budget", "words"),
    [
        ([user("a")], -1, "max_tokens"),
        ([user("a")], None, "max_tokens"),
        ("Hello", 5, "must be a list"),
        ([user("a"), {"role": "tool"}], 5, "message 1 .*from_openai"),
        ([user("a"), results(("a", object()))], 5, "message 1 .*not a JSON value"),
    ],
)
def test_bad_input_is_named(package, messages, budget, words):
    with pytest.raises(package.RequestError, match=words):
        package.trim_messages(messages, max_tokens=budget)
