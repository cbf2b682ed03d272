"""A turn that is no answer raises, is asked for once more, and is never recorded."""

import json

import pytest

from ..client.server import Server, chat
from . import servers
from .desk import Desk, only, results, system
from .recordings import QUESTION
from .servers import CHAT, PROVIDERS, call

MARKUP = [
    "<tool_call>\n<function=ls>\n<parameter=path>\n/a\n</parameter>\n</function>\n</tool_call>\n",
    '<tool_call>{"name": "ls", "arguments": {"path": "/a"}}</tool_call>',
    '\n<tool_call>\n{"arguments": {"path": "/a"}, "name": "ls"}',
    "<tool_call>ls\n<arg_key>path</arg_key><arg_value>/a</arg_value></tool_call>",
    '<function=ls>{"path": "/a"}</function>',
    '<function=ls{"path": "/a"}</function>',
    '<function_calls>\n<invoke name="ls">\n</invoke>\n</function_calls>',
    '<minimax:tool_call><invoke name="ls"></invoke></minimax:tool_call>',
    '[TOOL_CALLS]ls[ARGS]{"path": "/a"}',
    '[TOOL_CALLS] [{"name": "ls", "arguments": {}}]',
    '<|python_tag|>{"type": "function", "name": "ls", "parameters": {}}',
    "<|tool_calls_section_begin|><|tool_call_begin|>functions.ls:0<|tool_call_argument_begin|>{}<|tool_call_end|>",
    "<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>function<｜tool▁sep｜>ls\n```json\n{}\n```<｜tool▁call▁end｜>",
    '<｜DSML｜function_calls>\n<｜DSML｜invoke name="ls">\n</｜DSML｜invoke>',
    '<|start|>assistant<|channel|>commentary to=functions.ls <|constrain|>json<|message|>{"path":"/a"}',
    'commentary to=functions.ls json{"path":"/a"}',
    '<|tool_call>call:ls{path:<|"|>/a<|"|>}<tool_call|>',
    '<|tool_call_start|>[ls(path="/a")]<|tool_call_end|>',
    '<TOOLCALL>[{"name": "ls", "arguments": {}}]</TOOLCALL>',
    '```tool_code\nprint(default_api.ls(path="/a"))\n```',
    '```tool_code\nls(path="/a")\n```',
    '```json\n{\n  "name": "ls",\n  "arguments": {}\n}\n```',
    '{"name": "ls", "parameters": {"path": "/a"}}',
    '[{"type": "function", "function": {"name": "ls", "arguments": "{}"}}]',
    'functools[{"name": "ls", "arguments": {}}]',
    '[ls(path="/a")]',
]  # fmt: skip
ANSWERS = [
    "Qwen writes a call as <tool_call><function=ls></function></tool_call>",
    "<tool_call><function=ls></function></tool_call> is how Qwen calls it (in XML)",
    "<tool_call> opens a call to ls, which ends with </tool_call>",
    "```xml\n<tool_call><function=ls></function></tool_call>\n```",
    "<tool_call><function=cat></function></tool_call>",
    '{"name": "ls", "description": "Lists files.", "parameters": {}}',
    '{"name": "ls"}',
    "<b>ls</b>",
    '["ls", "rm"]',
    "ls() takes a path (optional)",
]


def refusal(ending):
    assert type(ending.error).__name__ == "NonAnswerError"
    assert (ending.reply.outcome, ending.calls) == ("failed", [])
    return str(ending.error)


def test_call_markup_is_no_answer(files):
    for text in MARKUP:
        assert "tool parser" in refusal(files.answer(text)), text


def test_an_answer_that_mentions_markup_is_an_answer(files):
    for text in ANSWERS:
        assert files.answer(text).reply.outcome == "done", text
    for request in (files.request(tools=None), files.request(tool_choice="none")):
        assert files.answer(MARKUP[0], request=request).error is None


@pytest.mark.parametrize(
    ("files", "old", "new"),
    [
        *((name, '"stop"', '"tool_calls"') for name in CHAT),
        *((name, '"end_turn"', '"tool_use"') for name in ("anthropic", "bedrock")),
    ],
    indirect=["files"],
)
def test_a_stop_word_that_promises_a_call_needs_one(files, old, new):
    def changed(value):
        return json.loads(json.dumps(value).replace(old, new))

    assert new[1:-1] in refusal(files.parse(changed(servers.reply(files.name, "Hm"))))
    assert refusal(files.stream(changed(servers.events(files.name, "Hm"))))


@only(*(name for name in PROVIDERS if name != "ollama"), fixture="files")
def test_a_required_call_must_come(files):
    for choice in ("required", files.package.tools.Ls):
        request = files.request(tool_choice=choice)
        assert "tool_choice" in refusal(files.answer("Hm", request=request))
        assert not files.answer("", [call("a", "ls", {})], request=request).error
        assert not files.answer("Hm", is_cut=True, request=request).error


@pytest.mark.parametrize("turn", [{}, {"text": " \n"}, {"secret": "thought"}])
def test_an_empty_turn_is_no_answer_to_a_question(desk, turn):
    for messages in ([QUESTION], [QUESTION, system("Be brief.")]):
        assert "empty" in refusal(desk.answer(request=desk.request(messages), **turn))
    picture = desk.package.Image(b"x", "image/png")
    for content in ("ok", picture):
        request = desk.request([QUESTION, desk.turn("a"), results(("a", content))])
        assert desk.answer(request=request, **turn).reply.outcome == "done"


@only("gemini")
def test_a_picture_is_an_answer(desk):
    payload = servers.reply("gemini")
    payload["candidates"][0]["content"]["parts"] = [{"inlineData": {"data": "eA=="}}]
    assert desk.parse(payload).error is None


@pytest.mark.parametrize(
    "bad", [chat(MARKUP[0]), chat("Hm", stop="tool_calls"), chat()]
)
def test_the_client_asks_once_more_and_a_run_records_nothing(open_package, bad):
    handlers = [open_package.handle(open_package.tools.Ls, pytest.fail)]
    with Server([bad, chat("Hi"), bad, bad, chat("Too late")]) as server:
        with open_package.connect("compatible:m", base_url=server.url) as llm:
            messages = [QUESTION]
            assert llm.run(messages, handlers).attempts == 2
            assert [each["content"] for each in messages] == ["Hello", "Hi"]
            messages = [QUESTION]
            with pytest.raises(open_package.ReplyError):
                llm.run(messages, handlers)
        server.shutdown()
    assert messages == [QUESTION]
    assert [each.body for each in server.received] == [server.received[0].body] * 4


@pytest.mark.parametrize("piece", ["<tool_call>", " ", "[", '{"function":', ">a", "<"])
def test_a_long_text_that_looks_like_markup_is_judged(open_package, piece):
    for start in ("", "<tool_call>"):
        payload = servers.reply("compatible", start + piece * 200_000 + ">")
        assert Desk(open_package, "compatible").parse(payload).error is None
