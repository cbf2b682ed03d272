"""Streams: odd groupings, cuts, errors in the middle, and limits."""

import importlib
import json
import random

import pytest

from . import servers
from .damage import check_survives, damage_value
from .desk import only
from .reading import bytewise
from .servers import CHAT, call, chat_chunk

TWO_CALLS = [
    call("a", "ticket", {"n": 12}),
    call("b", "ticket", {"n": 345, "memo": "{}"}),
]


def fragment(index=None, id=None, name=None, text=None):
    return {"index": index, "id": id, "function": {"name": name, "arguments": text}}


@only(*CHAT)
@pytest.mark.parametrize(
    "fragments",
    [
        [(0, "a", "ticket", '{"n":1}'), (0, "b", "ticket", '{"n":2}')],
        [(None, "a", "ticket", '{"n":'), (None, None, None, "1}"), (None, "b", "ticket", '{"n":2}')],
        [(None, "", "ticket", '{"n":1}'), (None, "", "ticket", '{"n":2}')],
        [(0, "a", "ticket", '{"n":1}'), (1, "a", "ticket", '{"n":2}')],
        [(0, "a", "ticket", '{"n":1}'), (0, "a", "ticket", '{"n":2}')],
        [(0, "a", "ticket", ""), (1, "b", "ticket", '{"n"'), (0, None, None, '{"n":1}'), (1, None, None, ":2}")],
        [(0, "a", "ticket", '{"n":'), (0, "b", "ticket", '{"n":'), (0, "a", None, "1}"), (0, "b", None, "2}")],
        [(0, "a", "ticket", '{"n":'), (0, "a", "ticket", "1}"), (0, "a", "ticket", ""), (1, "b", "ticket", {"n": 2})],
        [(0, "a", "tic", None), (0, None, "ket", '{"n":1}'), (1, None, "ticket", ""), (1, "b", None, '{"n":2}')],
    ],
    ids=["one index", "no index", "no index or id", "one id", "one index and id", "interleaved", "interleaved by id", "repeated name", "late name and id"],
)  # fmt: skip
def test_chat_fragments_find_their_call_however_they_are_grouped(desk, fragments):
    fragments = [fragment(*each) for each in fragments]
    for groups in (
        [fragments],
        [[each] for each in fragments],
        [fragments[:2], fragments[2:]],
    ):
        chunks = [chat_chunk(tool_calls=group) for group in groups]
        ending = desk.stream([*chunks, chat_chunk("stop")])
        assert ending.error is None
        assert [each.arguments for each in ending.calls] == [{"n": 1}, {"n": 2}]


def test_events_show_the_turn_in_order(desk):
    events, package = desk.answer("Hi", TWO_CALLS).events, desk.package
    assert events[:2] == [
        package.TextDelta("Hi"),
        package.CallStarted(0, "a", "ticket"),
    ]
    for index, (_, _, sent) in enumerate(TWO_CALLS):
        start, *deltas, end = (e for e in events if getattr(e, "index", None) == index)
        assert (type(start), type(end)) == (package.CallStarted, package.CallEnded)
        assert json.loads("".join(delta.text for delta in deltas)) == json.loads(sent)


def test_only_real_line_ends_end_a_line(desk):
    text = "süß\u2028\u2029\x85\x0b\x1c 🙂"
    data = b"".join(servers.framed(desk.name, servers.events(desk.name, text)))
    for end in [b"\r\n"] if desk.name == "bedrock" else [b"\r\n", b"\n", b"\r"]:
        assert desk.feed(bytewise(data.replace(b"\r\n", end))).reply.text == text


def test_a_stream_cut_at_any_byte_is_no_success_and_alters_no_call(desk):
    frames = servers.framed(desk.name, servers.events(desk.name, "Hi", TWO_CALLS))
    data, whole = b"".join(frames), desk.feed(frames)
    # Bedrock's usage follows its end; elsewhere only the last line end is spare.
    end = len(data) - len(frames[-1]) if desk.name == "bedrock" else len(data.rstrip())
    for length in range(end):
        ending = desk.feed([data[:length]])
        assert isinstance(ending.error, desk.package.ReplyError), length
        assert ending.reply.outcome == "truncated"
        assert ending.reply.tool_calls in ([], whole.calls[:1])
    assert desk.feed([data[:end]]).calls == whole.calls


@only("ollama")
def test_a_lone_line_that_is_not_done_is_a_cut_stream(desk):
    ending = desk.feed([b'{"message": {"content": "Your"}, "done": false}'])
    assert (
        isinstance(ending.error, desk.package.ReplyError)
        and ending.reply.text == "Your"
    )


_OVERLOADED = {"code": 503, "message": "too busy"}
_ERRORS = [
    *((name, b"data: %b\n\n" % json.dumps({"error": _OVERLOADED}).encode()) for name in CHAT),
    ("compatible", b"data: %b\n\n" % json.dumps({"choices": [{"error": _OVERLOADED}]}).encode()),
    ("anthropic", b'event: error\ndata: {"type":"error","error":{"type":"overloaded_error","message":"too busy"}}\n\n'),
    ("openai_responses", b'data: {"type":"error","code":"server_error","message":"too busy"}\n\n'),
    ("openai_responses", b'data: {"type":"response.failed","response":{"status":"failed","error":{"code":"server_error","message":"too busy"}}}\n\n'),
    ("gemini", json.dumps({"error": _OVERLOADED}, indent=2).encode()),
    ("ollama", b'{"error":"too busy"}\n'),
    ("bedrock", servers.amazon_frame({":message-type": "exception", ":exception-type": "throttlingException"}, {"message": "too busy"})),
]  # fmt: skip


@pytest.mark.parametrize(
    ("desk", "error"), _ERRORS, indirect=["desk"], ids=[n for n, _ in _ERRORS]
)
def test_an_error_in_a_stream_keeps_what_came_before(desk, error):
    frames = servers.framed(desk.name, servers.events(desk.name, "Hi", TWO_CALLS))
    unsent = 4 if desk.name in servers.STREAMS_TEXT else 1
    ending = desk.feed([*frames[:-unsent], error])
    assert isinstance(ending.error, desk.package.ProviderError)
    assert (ending.error.message, ending.error.retryable) == (
        "too busy",
        desk.name != "ollama",
    )
    assert [each.id for each in ending.reply.tool_calls] == ["a"]
    assert [(each.id, each.kind) for each in ending.reply.rejected] == [
        ("b", "truncated")
    ]


@only("anthropic")
def test_running_totals_replace_earlier_ones(desk):
    events = servers.events("anthropic", "Hi")
    events[0]["message"]["usage"]["cache_read_input_tokens"] = 60
    events[-2]["usage"].update(input_tokens=12, cache_read_input_tokens=None)
    assert list(desk.stream(events).reply.usage.values())[:4] == [72, 7, 79, 60]
    assert list(desk.stream(events[:-2]).reply.usage.values())[:4] == [71, 1, 72, 60]


@only("gemini")
@pytest.mark.parametrize(("total", "output"), [(31, 20), (38, 27)])
def test_an_omitted_count_stays_only_if_the_total_includes_it(desk, total, output):
    events = servers.events("gemini", "Hi")
    events[-1]["usageMetadata"] = {
        "promptTokenCount": 11,
        "thoughtsTokenCount": 20,
        "totalTokenCount": total,
    }
    assert desk.stream(events).reply.usage["output_tokens"] == output


@only("anthropic")
def test_blocks_that_arrive_whole_in_the_first_event_are_kept(desk):
    message = servers.reply("anthropic", "Hi", TWO_CALLS)
    ending = desk.stream(
        [{"type": "message_start", "message": message}, {"type": "message_stop"}]
    )
    assert ending.calls == desk.parse(message).calls
    assert desk.package.ArgumentsDelta(0, '{"n":12}') in ending.events


def test_a_server_that_ignores_the_stream_flag_is_still_read(desk):
    payload = servers.reply(desk.name, "Hi", TWO_CALLS)
    padded = desk.name not in ("ollama", "bedrock")
    text = (
        "\n \n\n\n" + json.dumps(payload, indent=1) if padded else json.dumps(payload)
    )
    assert desk.feed(bytewise(text.encode())).calls == desk.parse(payload).calls


@only("bedrock")
def test_any_damaged_byte_of_a_frame_is_an_error(desk):
    data = b"".join(servers.framed("bedrock", servers.events("bedrock", "Hi")))
    for at in range(len(data)):
        ending = desk.feed([data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :]])
        assert "checksum" in str(ending.error), at


def test_events_of_the_wrong_shape_never_jam(desk):
    seeded = random.Random(desk.name)
    for _ in range(150):
        turn = desk.name, "Hi", TWO_CALLS, "secret"
        for ending in (
            desk.stream(damage_value(servers.events(*turn), seeded)),
            desk.parse(damage_value(servers.reply(*turn), seeded)),
        ):
            check_survives(desk.package, desk.name, ending)


@pytest.mark.parametrize(
    ("module", "cap"), [("framing", "MAX_EVENT_BYTES"), ("stream", "MAX_STREAM_BYTES")]
)
def test_buffers_have_a_cap(desk, monkeypatch, module, cap):
    data = b"".join(
        servers.framed(
            desk.name, servers.events(desk.name, "", [call("a", "x" * 3000, {})])
        )
    )
    monkeypatch.setattr(
        importlib.import_module(f"{desk.package.__name__}.runtime.response.{module}"),
        cap,
        2000,
    )
    for chunks in ([data], bytewise(data)):
        assert "than 2000 bytes" in str(desk.feed(chunks).error)
