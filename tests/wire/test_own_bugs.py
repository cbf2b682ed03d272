"""A slip in a template is raised as itself; a reply of the wrong shape is not."""

import copy
import random

import pytest

from ..client.server import Server, chat
from ..support import build_package
from . import servers
from .damage import damage_value
from .desk import SPECS, Desk, only, user
from .reading import with_results
from .recordings import QUESTION

SLIPS = {
    "reading.add_txt('')": AttributeError,
    "reading.detial = ''": AttributeError,
    "message.gett('content')": AttributeError,
    "reading.add_text('', wires=None)": TypeError,
    "reading.add_text()": TypeError,
    "reading.text()": TypeError,
    "mesage.get('content')": NameError,
}


def with_block(folder, block, line):
    templates = folder / "own"
    templates.mkdir()
    (templates / "deepseek.py.jinja").write_text(
        '{% extends "builtin/providers/deepseek.py.jinja" %}\n'
        f"{{% block {block} %}}\n{{{{ super() }}}}\n{line}\n{{% endblock %}}\n"
    )
    package = build_package(folder, SPECS, providers=("deepseek",), templates=templates)
    return Desk(package, "deepseek")


@pytest.mark.parametrize(("line", "kind"), SLIPS.items())
def test_a_slip_in_read_is_raised_and_not_retried(tmp_path, line, kind):
    desk = with_block(tmp_path, "read_content", f"    {line}")
    events = servers.framed("deepseek", servers.events("deepseek", "Hi"))
    for chunks in (events, events[:-3]):
        with pytest.raises(kind):
            desk.feed(chunks)
    with Server([chat("Hi")] * 3) as server:
        llm = desk.package.connect("deepseek:m", base_url=server.url)
        with llm, pytest.raises(kind):
            llm.send([QUESTION])
        server.shutdown()
    assert len(server.received) == 1


@pytest.mark.parametrize(
    ("line", "kind"),
    [("turn.opaqe", AttributeError), ("[s['x'] for s in turn.opaque]", KeyError)],
)
def test_a_slip_in_replay_state_does_not_drop_the_reasoning(tmp_path, line, kind):
    desk = with_block(tmp_path, "replay_state", f"    if turn.parts: {line}")
    turn = desk.parse(servers.reply("deepseek", "Hi", secret="SECRET")).reply.message
    with pytest.raises(kind):
        desk.request([QUESTION, turn, user("And?")])


@only("openai_chat")
@pytest.mark.parametrize(
    ("payload", "cause"),
    [
        ({"choices": []}, IndexError),
        ({"choices": [{}]}, KeyError),
        ({"choices": [{"message": "Hi"}]}, AttributeError),
        ({"choices": [{"message": {"content": 5}}]}, TypeError),
        (b"<html>", ValueError),
    ],
)
def test_a_reply_of_the_wrong_shape_has_its_cause(desk, payload, cause):
    error = desk.parse(payload).error
    assert isinstance(error, desk.package.ProviderError)
    assert isinstance(error.__cause__, cause)


DAMAGE = [5, {"parts": 1}, {"parts": [5]}, {"parts": [{"wire": 5}]}, {"origin": None}]


@pytest.mark.parametrize("damage", DAMAGE)
def test_state_of_the_wrong_shape_is_left_out_with_a_note(desk, damage):
    state = {"origin": desk.name, "parts": [], **damage} if damage != 5 else damage
    turn = {"role": "assistant", "content": "Hi", "state": state}
    notes = desk.request([QUESTION, turn, user("And?")]).notes
    assert notes == ["message 1: left out reasoning state, which is damaged"]


_SERVER_CALL = {"type": "server_tool_use", "id": "s", "name": "search", "input": {}}
_TURNS_WITH_STATE = [
    *(
        (name, servers.reply(name, "Hi", [servers.call("a", "status", {})], "SECRET"))
        for name in servers.HAS_STATE
    ),
    ("anthropic", {"stop_reason": "pause_turn", "content": [_SERVER_CALL]}),
    (
        "anthropic",
        {
            "stop_reason": "end_turn",
            "content": [_SERVER_CALL, {"type": "result", "tool_use_id": "s"}],
        },
    ),
    (
        "gemini",
        {"candidates": [{"finishReason": "CONTINUATION", "continuationToken": "t"}]},
    ),
]


@pytest.mark.parametrize(("desk", "payload"), _TURNS_WITH_STATE, indirect=["desk"])
def test_damage_anywhere_in_saved_state_never_stops_a_request(desk, payload):
    message = desk.parse(payload).reply.message
    seeded = random.Random(desk.name)
    for _ in range(300):
        state = damage_value(copy.deepcopy(message["state"]), seeded)
        turn, after = with_results({**message, "state": state})
        assert desk.request([QUESTION, turn, after]).content
        if "tool_calls" not in turn:
            assert desk.request([QUESTION, turn]).content


@only("gemini")
def test_a_paused_turn_that_has_lost_its_token_is_asked_for_again(desk):
    parts = [{"text": "Hi", "wire": {}}]
    state = {"origin": "gemini", "parts": parts, "paused": True}
    turn = {"role": "assistant", "content": "Hi", "state": state}
    assert desk.request([QUESTION, turn]).content == desk.request([QUESTION]).content
