"""Stored Chat histories become transcripts, and nothing in them is lost unseen."""

import copy
import json
import re

import pytest

from . import recordings
from .desk import Desk, results, system, user
from .rules import CHECKERS

PNG = "data:image/png;base64,cGljdHVyZQ=="


def call(id, name, arguments):
    function = {"name": name, "arguments": arguments}
    return {"id": id, "type": "function", "function": function}


def asking(*calls, **more):
    return {"role": "assistant", "content": None, "tool_calls": list(calls), **more}


def answer(id, content):
    return {"role": "tool", "tool_call_id": id, "content": content}


def text(words):
    return {"type": "text", "text": words}


def picture(url, **more):
    return {"type": "image_url", "image_url": {"url": url, **more}}


HISTORY = [
    {"role": "developer", "content": [text("Be brief."), text("Be kind.")]},
    {
        "role": "user",
        "name": "ada",
        "content": [text("See"), picture(PNG, detail="low")],
    },
    asking(
        call("a", "ticket", '{"n": 1}'),
        call("b", "ticket", '{"n": 1,'),
        call("c", "gone tool", ""),
        refusal=None,
        annotations=[],
    ),
    answer("c", None),
    {**answer("a", [text("open")]), "name": "ticket"},
    answer("b", "Bad JSON."),
    {"role": "assistant", "function_call": {"name": "status", "arguments": "{}"}},
    {"role": "function", "name": "status", "content": "up"},
    {"role": "assistant", "content": None, "refusal": "I cannot."},
    user("Why?"),
    {"role": "assistant", "content": [{"type": "refusal", "refusal": "Rules."}]},
    user("Fine."),
]


def test_every_kind_of_message_is_read(package):
    before = copy.deepcopy(HISTORY)
    messages = package.from_openai(HISTORY)
    assert before == HISTORY
    assert package.load_messages(package.dump_messages(messages)) == messages
    good, broken, gone = messages[2].pop("tool_calls")
    assert (good.args.n, gone.name, gone.arguments) == (1, "gone tool", {})
    assert (broken.kind, broken.raw_arguments) == ("malformed", '{"n": 1,')
    legacy = package.ToolCall("function_call_6", "status", {})
    assert messages == [
        system("Be brief.\nBe kind."),
        user(["[ada] See", package.Image(b"picture", "image/png")]),
        {"role": "assistant", "content": ""},
        results(("c", ""), ("a", "open"), ("b", "Bad JSON.")),
        {"role": "assistant", "content": "", "tool_calls": [legacy]},
        results((legacy.id, "up")),
        {"role": "assistant", "content": "I cannot."},
        user("Why?"),
        {"role": "assistant", "content": "Rules."},
        user("Fine."),
    ]


def test_the_history_goes_on_at_any_provider(desk):
    CHECKERS[desk.name](desk.request(desk.package.from_openai(HISTORY)).body)


@pytest.mark.parametrize(
    "arguments", ["[1]", '{"n": NaN}', '{"n": 1e99999999999999999999}']
)
def test_other_broken_arguments_are_kept_as_rejected(package, arguments):
    (turn,) = package.from_openai([asking(call("a", "ticket", arguments))])
    assert turn["tool_calls"][0].raw_arguments == arguments


def test_the_sdks_objects_are_read_as_their_dicts(package):
    chat = pytest.importorskip("openai.types.chat")
    turn = chat.ChatCompletionMessage.model_validate(HISTORY[2])
    mixed = {**HISTORY[2], "tool_calls": turn.tool_calls}
    for form in (turn, turn.model_dump(), mixed):
        assert package.from_openai([form]) == package.from_openai([HISTORY[2]])
    thinking = chat.ChatCompletionMessage(role="assistant", reasoning_content="Hm.")
    with pytest.raises(package.TranscriptError, match="'reasoning_content'"):
        package.from_openai([thinking])


@pytest.mark.parametrize(
    ("message", "words"),
    [
        ("Hello", "must be a dict, not str"),
        ({"role": "human"}, "'human' is no role"),
        (user(5), "must be a list, not int"),
        (user([{"type": "input_audio", "input_audio": {}}]), "'input_audio' part"),
        (user([{"type": "text"}]), "needs 'text'"),
        (user([picture("data:image/png;base64,@")]), "base64 is damaged"),
        (user([picture("data:application/pdf;base64,AAAA")]), "use a Document"),
        (user([{"type": "file", "file": {"file_id": "f"}}]), "uploaded file"),
        (user([picture("")]), "needs either data"),
        (system([picture(PNG)]), "only text"),
        (
            {**user("a"), "tool_calls": [call("a", "t", "")]},
            "no place for 'tool_calls'",
        ),
        (asking(audio={"id": "audio_1"}), r"ignore=\['audio'\]"),
        (asking({"id": "a", "type": "custom", "custom": {}}), "'custom' call"),
        (asking(call(None, "t", "")), "needs 'id'"),
        (answer("z", "ok"), "'z' answers no waiting call"),
        ({"role": "function", "name": "f", "content": ""}, "'f' answers no waiting"),
    ],
)
def test_what_cannot_be_held_is_an_error_that_names_its_message(
    package, message, words
):
    with pytest.raises(package.TranscriptError, match=f"message 1: .*{words}"):
        package.from_openai([user("Hi"), message])


def test_keys_are_left_out_only_on_request(package):
    stored = [{**user("Hi"), "id": 0}]
    with pytest.raises(package.TranscriptError, match="'id'"):
        package.from_openai(stored)
    messages = package.from_openai([*stored, HISTORY[2]], ignore=["id"])
    assert messages == [user("Hi"), *package.from_openai([HISTORY[2]])]


@pytest.mark.parametrize("position", [0, 1, 2, 3, 10])
def test_a_history_that_was_not_converted_gets_a_hint(package, position):
    with pytest.raises(package.RequestError, match=r"from_openai\(messages\)"):
        Desk(package, "anthropic").request([HISTORY[position]])


def test_recorded_histories_are_read_and_sent_again(package):
    desk, read, refused = Desk(package, "openai_chat"), 0, []
    extras = ["reasoning", "reasoning_content", "reasoning_details", "extra_content"]
    for each in recordings.exchanges("openai_chat"):
        if each["status"] != 200:
            continue
        stored = each["request"]["messages"]
        try:
            messages = package.from_openai(stored, ignore=extras)
        except package.TranscriptError as error:
            refused.append(str(error))
            continue
        if each["provider"] == "openrouter":  # which alone fetches a file's URL
            body = (
                Desk(package, "compatible").request(messages, preset="openrouter").body
            )
        else:
            body = desk.request(messages).body
        CHECKERS["openai_chat"](body)
        texts = (m["content"] for m in stored if isinstance(m.get("content"), str))
        sent = json.dumps(body)
        assert all(json.dumps(words.strip())[1:-1] in sent for words in texts)
        read += 1
    assert read > 800
    assert all(
        re.search("hold a '\\w+' part|uploaded file", error) for error in refused
    )


@pytest.mark.parametrize(
    "text", ['[{"role": "user", "content": "Hi"}]', "null", '"Hi"']
)
def test_loading_other_json_points_to_it(package, text):
    with pytest.raises(package.TranscriptError, match="dump_messages.*from_openai"):
        package.load_messages(text)
