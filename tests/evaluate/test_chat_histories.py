"""A case's messages may be in OpenAI's format."""

import json

from .conftest import ORDER

FUNCTION = {"name": "lookup_order", "arguments": json.dumps(ORDER)}
CALL = {"id": "c1", "type": "function", "function": FUNCTION}
QUESTION = {"role": "user", "content": [{"type": "text", "text": "a"}]}


def test_a_chat_history_is_sent(project):
    asking = {"role": "assistant", "content": None, "tool_calls": [CALL]}
    answer = {"role": "tool", "tool_call_id": "c1", "content": "shipped"}
    project.write({"messages": [QUESTION, asking, answer], "tool": None})
    assert project.run().exit_code == 0
    question, turn, result = project.server.bodies[0]["messages"]
    assert (question["content"], result) == ("a", answer)
    assert json.loads(turn["tool_calls"][0]["function"]["arguments"]) == ORDER


def test_a_fault_in_one_names_its_line_and_its_message(project):
    audio = {"role": "user", "content": [{"type": "input_audio"}]}
    project.write({"prompt": "a"}, {"messages": [QUESTION, audio]})
    (finding,) = project.report()["findings"]
    assert (finding["line"], finding["rule"]) == (2, "bad-transcript")
    assert "message 1: a transcript cannot hold" in finding["message"]
