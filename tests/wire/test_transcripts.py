"""Any transcript is put in the order and spelling that a provider takes, or refused."""

import copy

import pytest

from .desk import history_of, only, results, system, user
from .recordings import QUESTION, objects_in
from .rules import CHECKERS


def legal(desk, messages, **options):
    before = copy.deepcopy(messages)
    request = desk.request(messages, **options)
    CHECKERS[desk.name](request.body)
    assert messages == before
    assert desk.request(messages, **options).content == request.content
    return request


def in_order(request, *texts):
    places = [request.content.index(text.encode()) for text in texts]
    return places == sorted(places)


def noted(request, text):
    return any(text in note for note in request.notes)


@only("mistral", "openai_chat", "anthropic", "bedrock")
def test_foreign_ids_become_legal_and_keep_their_results(desk):
    ids = ["toolu.0123456789" * 5 + end for end in "12"]
    request = legal(
        desk,
        [QUESTION, desk.turn(*ids), results((ids[1], "second"), (ids[0], "first"))],
    )
    sent = [
        each[key]
        for each in objects_in(history_of(request.body))
        for key in ("id", "tool_call_id", "tool_use_id", "toolUseId")
        if key in each
    ]
    assert sent[:2] == sent[2:] and len(set(sent)) == 2
    assert in_order(request, "first", "second") and all(
        noted(request, id) for id in ids
    )


def test_an_id_may_recur_in_later_turns(desk):
    first, second = (
        [desk.turn("0"), results(("0", text))] for text in ("first", "second")
    )
    assert in_order(legal(desk, [QUESTION, *first, *second]), "first", "second")


def test_results_are_grouped_and_put_in_call_order(desk):
    request = legal(
        desk,
        [
            QUESTION,
            desk.turn("a", "b"),
            results(("b", "second")),
            results(("a", "first")),
        ],
    )
    assert in_order(request, "first", "second") and noted(request, "order")
    if desk.name in ("anthropic", "bedrock", "gemini"):
        assert len(history_of(request.body)) == 3


def test_words_between_a_call_and_its_result_follow_the_result(desk):
    request = legal(
        desk, [QUESTION, desk.turn("a"), user("Stop that"), results(("a", "finished"))]
    )
    assert in_order(request, "finished", "Stop that") and noted(
        request, "message 2: moved"
    )
    assert noted(request, "filler") == (
        desk.name in ("mistral", "bedrock", "compatible")
    )


def test_an_unanswered_call_is_named_and_can_be_closed(desk):
    package = desk.package
    for ending in ([], [user("Well?")], [{"role": "assistant", "content": "Hm."}]):
        messages = [QUESTION, desk.turn("lost", "b"), results(("b", "open")), *ending]
        with pytest.raises(package.RequestError, match="'lost'.*close_unanswered"):
            desk.request(messages)
        assert [call.id for call in package.unanswered_calls(messages)] == ["lost"]
        package.close_unanswered(messages)
        request = legal(desk, messages)
        assert b"Outcome unknown" in request.content and b"rror" not in request.content
        assert not package.unanswered_calls(messages)


def test_an_orphan_or_second_result_is_named(desk):
    for before in ([], [desk.turn("x"), results(("x", 1))]):
        with pytest.raises(desk.package.RequestError, match="result for 'x'"):
            desk.request([QUESTION, *before, results(("x", 2))])


def test_empty_turns_and_odd_orders_are_legal(desk):
    empty, greeting = ({"role": "assistant", "content": text} for text in (" ", "Hi"))
    assert noted(legal(desk, [QUESTION, empty, user("")]), "empty assistant turn")
    for messages in (
        [system("Be brief.")],
        [greeting],
        [greeting, greeting, QUESTION],
        [desk.turn("a"), results(("a", ""))],
    ):
        legal(desk, messages)
    assert in_order(
        legal(desk, [QUESTION, greeting, system("Be kind."), user("Go")]),
        '"Hi"',
        "Be kind.",
        '"Go"',
    )


@pytest.mark.parametrize(
    "messages",
    [
        [], "Hello", QUESTION, [None], [{"role": "tool", "content": "x"}], [{"role": "user"}],
        [user(5)], [user([{"type": "text"}])], [system(" ")], [{"role": "assistant", "content": ""}],
        [{"role": "assistant", "content": "", "tool_calls": [{"id": "a"}]}],
        [{"role": "assistant", "content": ["Hi"]}], [system(None)],
        [{"role": "tool_results", "results": [5]}], [{"role": "tool_results"}],
    ],
)  # fmt: skip
def test_a_bad_transcript_is_the_callers_error(desk, messages):
    with pytest.raises(desk.package.RequestError):
        desk.request(messages)


@pytest.mark.parametrize("content", [object(), float("nan"), b"bytes", {(1, 2): 3}])
def test_a_result_that_is_no_json_is_the_callers_error(desk, content):
    with pytest.raises(desk.package.RequestError, match="message 2"):
        desk.request([QUESTION, desk.turn("a"), results(("a", content))])


def test_an_error_result_says_so(desk):
    failed = results(("a", "no such ticket"))
    failed["results"][0]["is_error"] = True
    marks = {
        "anthropic": b'"is_error":true',
        "bedrock": b'"status":"error"',
        "gemini": b'{"error":"no such',
    }
    assert (
        marks.get(desk.name, b"Error: no such")
        in legal(desk, [QUESTION, desk.turn("a"), failed]).content
    )


def test_images_reach_every_provider(desk):
    shown, returned = (
        desk.package.Image(data, "image/png") for data in (b"shown", b"returned")
    )
    request = legal(
        desk,
        [user(["Look", shown]), desk.turn("a"), results(("a", ["A scan", returned]))],
    )
    assert in_order(request, shown.base64, "A scan", returned.base64)
    assert noted(request, "moved the images") == (
        desk.name not in ("anthropic", "openai_responses")
    )


def test_an_image_by_url_is_passed_on_or_refused(desk):
    messages = [user([desk.package.Image(url="https://pictures.invalid/a.png")])]
    if desk.name in ("ollama", "bedrock"):
        with pytest.raises(desk.package.RequestError, match="URL"):
            desk.request(messages)
    else:
        assert b"https://pictures.invalid/a.png" in legal(desk, messages).content


def test_history_goes_on_when_its_tools_are_gone(desk):
    turn = {
        "role": "assistant",
        "content": "",
        "tool_calls": [desk.package.ToolCall("a", "old/tool", {"x": 1})],
    }
    assert noted(
        legal(desk, [QUESTION, turn, results(("a", 1))], tools=None), "'old/tool'"
    )
