"""Calls whose streamed fragments are misaddressed, repeated or left unfinished."""

import json
import random
import sys

import pytest

from . import hostile, servers
from .desk import Desk, only
from .servers import CHAT, STREAMS_TEXT, call, chat_chunk
from .test_streams import fragment

PATH = '{"path":"/a"}'
DONE = b"data: [DONE]\n\n"
chat = only(*CHAT, fixture="files")


def chunks(fragments):
    return [chat_chunk(tool_calls=[fragment(*each)]) for each in fragments]


def streamed(files, fragments):
    return files.stream([*chunks(fragments), chat_chunk("tool_calls")])


def runnable(ending):
    return [(each.name, each.arguments) for each in ending.reply.tool_calls]


def shown(package, ending):
    """The name and argument text of each call, according to the events."""
    calls = []
    for event in ending.events:
        if isinstance(event, package.CallStarted):
            calls.append([event.name, ""])
        elif isinstance(event, package.ArgumentsDelta):
            calls[event.index][1] += event.text
    return calls


HEAD = (0, "a", "ls", "")
HALVES = [(0, None, None, '{"path":'), (0, None, None, '"/a"}')]
ONE_CALL = {
    "new id": [HEAD, (0, "b", None, '{"path":'), (0, "b", None, '"/a"}')],
    "new id each time": [HEAD, (0, "b", None, '{"path":'), (0, "c", None, '"/a"}')],
    "new id, name again": [(0, "a", "ls", '{"path":'), (0, "b", "ls", '"/a"}')],
    "new id, no index": [HEAD, (None, "b", None, PATH)],
    "new index": [HEAD, (1, None, None, '{"path":'), (2, None, None, '"/a"}')],
    "new index, name again": [HEAD, (1, "a", "ls", PATH)],
    "again": [HEAD, *HALVES, (0, None, None, PATH)],
    "again with the id": [HEAD, *HALVES, (0, "a", None, PATH)],
    "again with a new id": [HEAD, *HALVES, (0, "b", None, PATH)],
    "again with the name": [HEAD, *HALVES, (0, None, "ls", PATH)],
    "again with both": [HEAD, *HALVES, (0, "a", "ls", PATH)],
    "again at a new index": [HEAD, *HALVES, (1, "a", "ls", PATH)],
    "again, respaced": [HEAD, *HALVES, (0, None, None, '{"path": "/a"}')],
    "again, encoded twice": [HEAD, *HALVES, (0, "a", "ls", json.dumps(PATH))],
    "again in pieces": [HEAD, *HALVES, HEAD, *HALVES],
    "the name again": [HEAD, *HALVES, (0, None, "ls", "")],
    "the start again": [HEAD, HALVES[0], *HALVES],
    "all so far": [HEAD, *((0, None, None, PATH[:n]) for n in (4, 10, 13))],
    "all so far, named": [(0, "a", "ls", PATH[:n]) for n in (1, 8, 13, 13)],
    "the name so far": [(0, "a", "l", ""), (0, "a", "ls", PATH)],
    "placeholder after": [HEAD, *HALVES, (0, "a", "ls", "{}")],
    "placeholder before": [(0, "a", "ls", "{}"), *HALVES],
}


@chat
@pytest.mark.parametrize("case", ONE_CALL)
def test_a_stream_with_one_reading_gives_one_call(files, case):
    ending = streamed(files, ONE_CALL[case])
    assert (ending.error, runnable(ending)) == (None, [("ls", {"path": "/a"})])
    assert ending.calls[0].id == "a"
    if case not in ("placeholder before", "the name so far"):
        assert shown(files.package, ending) == [["ls", PATH]]


OTHER = (1, "b", "rm", "")
NO_CALL = {
    "unknown index": [HEAD, OTHER, (7, None, None, PATH)],
    "no index": [HEAD, OTHER, (None, None, None, PATH)],
    "unknown index and id": [HEAD, (7, "z", None, PATH)],
    "index and id disagree": [HEAD, OTHER, (0, "b", None, PATH)],
    "unknown id, one index": [HEAD, (0, "b", "rm", ""), (0, "z", None, PATH)],
    "a lost middle": [(0, "a", "ls", '{"path":"/'), (7, "z", None, "{a"), (0, None, None, '"}')],
    "two objects": [HEAD, *HALVES, (0, None, None, '{"path":"/b"}')],
    "the index stays behind": [HEAD, *HALVES, OTHER, (0, None, None, '{"limit":1}')],
    "the name comes last": [HEAD, (1, None, None, PATH), OTHER],
}  # fmt: skip


@chat
@pytest.mark.parametrize("case", NO_CALL)
def test_no_call_runs_that_a_stray_fragment_might_belong_to(files, case):
    ending = streamed(files, [(9, "whole", "ls_all", '{"limit":3}'), *NO_CALL[case]])
    assert runnable(ending) == [("ls_all", {"limit": 3})]
    assert ending.reply.rejected
    assert files.parse(ending.reply.raw).reply == ending.reply


@chat
def test_an_empty_call_that_a_new_id_may_have_replaced_does_not_run(files):
    ending = streamed(files, [HEAD, (0, "b", "ls", PATH)])
    assert runnable(ending) == [("ls", {"path": "/a"})]


@chat
@pytest.mark.parametrize(
    "fragments",
    [
        [(0, "a", "ls", PATH), (0, "b", "ls", PATH)],
        [(0, None, "ls", PATH), (1, None, "ls", PATH)],
        [(None, None, "ls", PATH), (None, None, "ls", PATH)],
        [(0, None, "ls", ""), (0, None, "rm", PATH)],
        [(0, "a", "ls", ""), (1, "b", "ls", "")],
    ],
)
def test_calls_that_can_be_told_apart_stay_two(files, fragments):
    ending = streamed(files, fragments)
    assert (ending.error, len(ending.calls)) == (None, 2)


def test_a_call_that_repeats_an_id_with_its_name_and_arguments_is_one_call(files):
    calls = [call("a", "ls", {"limit": 1, "deep": True}), call("b", "ls", {})]
    calls.append(call("a", "ls", {"deep": True, "limit": 1}))
    ending = files.answer("", calls, "secret")
    assert [each.id for each in ending.calls] == ["a", "b"]
    assert "edited" not in str(files.request(with_results(ending)).notes)
    assert len(files.answer("", [call("", "ls", {})] * 2).calls) == 2


def with_results(ending):
    results = [{"id": each.id, "content": "ok"} for each in ending.calls]
    return [ending.reply.message, {"role": "tool_results", "results": results}]


@only(*STREAMS_TEXT, fixture="files")
@pytest.mark.parametrize(
    "pieces", [[PATH[:8], PATH[8:], PATH], [PATH[:4], PATH[:10], PATH], ["{}", PATH]]
)
def test_repeated_text_is_read_once_in_every_format(files, monkeypatch, pieces):
    monkeypatch.setattr(servers, "_pieces", lambda sent: pieces if sent else [])
    ending = files.stream(servers.events(files.name, "", [call("a", "ls", PATH)]))
    assert (ending.error, runnable(ending)) == (None, [("ls", {"path": "/a"})])


@chat
def test_a_nested_object_is_not_taken_for_a_repeat(files):
    start = [HEAD, (0, None, None, '{"where":'), (0, None, None, '{"where":1}')]
    ending = streamed(files, [*start, (0, None, None, "}")])
    assert shown(files.package, ending) == [["ls", '{"where":{"where":1}}']]
    assert runnable(ending) == [("ls", {"where": {"where": 1}})]
    assert (
        runnable(files.stream([*chunks([*start, OTHER]), chat_chunk("length")])) == []
    )


@chat
@pytest.mark.parametrize("text", ["", None, '{"path":'])
def test_an_unfinished_call_with_no_finish_reason_is_truncated(files, text):
    events = chunks([(0, "w", "rm", PATH), (1, "a", "ls", text)])
    ending = files.feed([*servers.framed(files.name, events), DONE])
    assert [each.id for each in ending.reply.tool_calls] == ["w"]
    assert (ending.calls[1].kind, ending.reply.outcome) == ("truncated", "truncated")
    assert text or files.parse(ending.reply.raw).reply == ending.reply
    assert files.feed([*servers.framed(files.name, events[:1]), DONE]).error is None


@only("openai_responses", fixture="files")
def test_an_item_that_ends_with_no_arguments_has_those_that_were_streamed(files):
    events = servers.events(files.name, "", [call("a", "ls", PATH)])
    created, added, *deltas, done, completed = events
    done["item"]["arguments"] = ""
    assert runnable(files.stream(events)) == [("ls", {"path": "/a"})]
    whole = {"type": "response.function_call_arguments.done", "output_index": 0}
    events = [created, added, {**whole, "arguments": PATH}, done, completed]
    assert runnable(files.stream(events)) == [("ls", {"path": "/a"})]
    added["item"]["arguments"], completed["response"]["output"] = "", []
    assert files.stream([created, added, completed]).calls[0].kind == "truncated"


@only("anthropic", "bedrock", fixture="files")
def test_arguments_sent_to_a_block_that_is_no_call_are_an_error(files):
    events = servers.events(files.name, "Hi", [call("a", "ls", PATH)])
    moved = json.dumps(events).replace('ndex": 1, "delta"', 'ndex": 0, "delta"')
    ending = files.stream(json.loads(moved))
    assert "is no call" in str(ending.error) and runnable(ending) == []


@pytest.mark.parametrize("seed", range(4))
def test_hostile_streams_give_only_the_calls_that_were_made(open_package, seed):
    files, seeded = Desk(open_package, CHAT[seed % 4]), random.Random(seed)
    unambiguous = 0
    for _ in range(750):
        calls, habits = hostile.known_calls(seeded), hostile.Habits.choose(seeded)
        events = hostile.events(calls, habits, seeded)
        whole = files.stream([*events, chat_chunk("tool_calls")])
        part = servers.framed(files.name, events[: seeded.randint(0, len(events))])
        for ending in (whole, files.feed(part), files.feed([*part, DONE])):
            left = list(calls)
            for found in runnable(ending):
                assert found in left, (habits, events)
                left.remove(found)
        if habits.is_unambiguous():
            unambiguous += 1
            assert (whole.error, runnable(whole)) == (None, calls), (habits, events)
    assert unambiguous > 500


LONG_STREAMS = {
    "objects": lambda n: [(0, "a", "ls", '{"where":['), *[(0, "a", "ls", "{},")] * n],
    "braces in text": lambda n: [(0, "a", "ls", '{"path":"'), *[(0, "a", "ls", "{}")] * n],
    "strays": lambda n: [f for i in range(n) for f in [(i, f"c{i}", "ls", "{"), (None, None, None, " ")]],
    "copies": lambda n: [(0, "a", "ls", PATH)] * n,
    "ids": lambda n: [HEAD, *((0, f"c{i}", None, " ") for i in range(n))],
}  # fmt: skip


@pytest.mark.parametrize("case", LONG_STREAMS)
def test_twice_the_fragments_take_twice_the_work(open_package, case):
    def work(count):
        """The calls that are made, and the characters that string methods are given."""
        total = 0

        def count_work(frame, event, function):
            nonlocal total
            text = getattr(function, "__self__", None) if event == "c_call" else None
            total += 1 + (len(text) if isinstance(text, str) else 0)

        sys.setprofile(count_work)
        try:
            streamed(Desk(open_package, "compatible"), LONG_STREAMS[case](count))
        finally:
            sys.setprofile(None)
        return total

    assert work(2000) < 2.2 * work(1000)
