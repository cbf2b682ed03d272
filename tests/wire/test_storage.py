"""A saved transcript loads with nothing lost, in this release and all later ones."""

import datetime
import json
import uuid
from decimal import Decimal

import pytest

from generated.runtime.conversation.long_json import LARGE, json_pieces

from .desk import Desk, results, system, user
from .rules import CHECKERS

# Never edit this: it stands for the files that users have saved.
FORMAT_1 = r"""{"format":1,"messages":[
{"role":"system","content":"Be brief."},
{"role":"user","content":["Look",{"$type":"image","value":["cGljdHVyZQ==","image/png",""]}]},
{"role":"assistant","content":"Looking.","state":{"origin":"gemini","parts":[
{"text":"Looking.","wire":{}},{"call":"a","wire":{"thoughtSignature":"c2ln"}},{"call":"b","wire":{}}]},
"tool_calls":[{"id":"a","name":"ticket","arguments":{"n":1}},
{"id":"b","name":"retired","raw_arguments":"{\"n\":","kind":"malformed","problems":[["","is cut"]]}]},
{"role":"tool_results","results":[{"id":"a","content":[
{"$type":"decimal","value":"1.10"},{"$type":"date","value":"2030-01-02"},
{"$type":"datetime","value":"2030-01-02 03:04:00+00:00"},{"$type":"time","value":"03:04:00"},
{"$type":"uuid","value":"00000000-0000-0000-0000-000000000007"},
{"$type":"object","value":{"$type":"date"}}]},
{"id":"b","content":"No.","is_error":true}]}]}"""


def test_the_first_format_loads_continues_and_saves_the_same(package):
    messages = package.load_messages(FORMAT_1)
    assert messages[:2] == [
        system("Be brief."),
        user(["Look", package.Image(b"picture", "image/png")]),
    ]
    assert messages[2]["tool_calls"] == [
        package.ToolCall("a", "ticket", {"n": 1}),
        package.RejectedCall(
            "b", "retired", '{"n":', "malformed", [package.Problem("", "is cut")]
        ),
    ]
    moment = datetime.datetime(2030, 1, 2, 3, 4, tzinfo=datetime.UTC)
    assert messages[3]["results"][0]["content"] == [
        Decimal("1.10"),
        moment.date(),
        moment,
        moment.time(),
        uuid.UUID(int=7),
        {"$type": "date"},
    ]
    assert (
        b'"thoughtSignature":"c2ln"'
        in Desk(package, "gemini").request(messages).content
    )
    assert package.dump_messages(messages) == FORMAT_1.replace("\n", "")


def test_a_transcript_continues_in_a_package_with_other_tools(shop, desk):
    messages = shop.load_messages(FORMAT_1)
    CHECKERS[desk.name](Desk(shop, desk.name).request(messages).body)


def test_the_digest_of_a_prompt_is_the_same_in_every_release(package):
    desk = Desk(package, "anthropic")
    messages = [
        system("Be brief."),
        user("Hi"),
        desk.turn("a"),
        results(("a", {"n": 1})),
    ]
    reply = desk.answer(
        "Hi", secret="s", request=desk.request(messages, tools=None)
    ).reply
    assert reply.message["state"]["prefix"] == "a484e8f59fa142091d7c2b5082efc126"


@pytest.mark.parametrize(
    "value",
    [
        "\ud800",
        10**30,
        0.1,
        float("inf"),
        {"$type": {"$type": 1}},
        {"a": [None, True]},
        Decimal("1E+2"),
    ],
)
def test_values_keep_their_type(package, value):
    text = package.dump_messages([results(("a", value))])
    (message,) = package.load_messages(text.encode())
    assert repr(message["results"][0]["content"]) == repr(value)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('"format":1', '"format":3'), ('"messages"', '"turns"'), ('"system"', '"tool"'),
        ('"1.10"', '"ten"'), ('"uuid"', '"pickle"'), ('"kind"', '"sort"'), ("]}]}", ""),
        ('["cGljdHVyZQ==","image/png",""]', "[]"), ('"cGljdHVyZQ=="', '""'),
        ("cGljdHVyZQ==", "cGlj!dHVyZQ=="), ("cGljdHVyZQ==", "cGljdHVyZ"),
        ('"name":"ticket"', '"name":"ticket","status":"lost"'),
    ],
)  # fmt: skip
def test_a_damaged_file_is_refused(package, old, new):
    with pytest.raises(package.TranscriptError, match="cannot load"):
        package.load_messages(FORMAT_1.replace(old, new))


def test_what_is_no_data_cannot_be_saved(package):
    with pytest.raises(package.TranscriptError, match="object is not a JSON value"):
        package.dump_messages([results(("a", object()))])


def test_only_the_message_with_a_large_file_is_written_in_pieces():
    talk = [{"role": "user", "content": [{"text": "é", "n": n}]} for n in range(100)]
    file = {"role": "user", "content": [{"data": "A" * (3 * LARGE)}]}
    body = {"messages": [*talk, file]}
    pieces = list(json_pieces(body))
    assert json.loads("".join(pieces)) == body
    assert max(map(len, pieces)) == LARGE
    assert len(pieces) < 3 * len(talk)
