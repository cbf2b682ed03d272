"""A typed final answer: how each provider is asked for it, and how it is read."""

import json

import pytest

from ..schemas.shorthand import TEXT, WHOLE, array, closed, defining, ref
from ..support import build_package
from . import reading, servers
from .desk import SPECS, Desk, only, user
from .recordings import QUESTION, objects_in
from .rules import CHECKERS
from .test_sdks import _CHECKERS as SDK_CHECKERS

VERDICT = closed({"stars": {**WHOLE, "maximum": 5}, "why[0]": TEXT}, "stars")
ANSWERS = {
    "verdict": VERDICT,
    "labels": array(TEXT),
    "tree": defining(closed({"up": ref("T")}), T=closed({"up": ref("T")})),
}
# Where the schema goes, and whether it may stand beside tools.
FIELDS = {
    "openai_chat": ("response_format/json_schema/schema", True),
    "openai_responses": ("text/format/schema", True),
    "anthropic": ("output_config/format/schema", True),
    "gemini": ("generationConfig/responseJsonSchema", True),
    "bedrock": ("outputConfig/textFormat/structure/jsonSchema/schema", True),
    "mistral": ("response_format/json_schema/schema", False),
    "compatible": ("response_format/json_schema/schema", False),
    "ollama": ("format", False),
    "deepseek": ("response_format", None),
}


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    answers = [
        {"name": name, "description": "Your verdict.", "output": schema}
        for name, schema in ANSWERS.items()
    ]
    return build_package(tmp_path_factory.mktemp("answers"), SPECS + answers)


def schema_in(name, body):
    for key in FIELDS[name][0].split("/"):
        body = body.get(key) or {}
    return json.loads(body) if isinstance(body, str) else body


def offered(request):
    tools = [request.body.get("tools"), request.body.get("toolConfig")]
    return [e["name"] for e in objects_in(tools) if isinstance(e.get("name"), str)]


def ask(desk, kind="Verdict", **options):
    return desk.request(output=getattr(desk.package.tools, kind), **options)


def answered(desk, request, value, *calls, text="", **turn):
    """The model answers as it was asked to, whole and streamed."""
    sent = value if isinstance(value, str) else json.dumps(value)
    if "final_answer" in offered(request):
        calls = (servers.call("answer123", "final_answer", sent), *calls)
        return desk.answer(text, calls, request=request, **turn)
    return desk.answer(sent, calls, request=request, **turn)


@pytest.fixture(params=["alone", "beside tools", "as a tool"])
def request_(request, desk):
    options = {"tools": None} if request.param == "alone" else {}
    return ask(desk, output_as_tool=request.param == "as a tool", **options)


@pytest.mark.parametrize("has_tools", [False, True])
def test_the_schema_field_is_used_where_it_works(desk, has_tools):
    effort = {} if desk.name == "deepseek" else {"reasoning_effort": "low"}
    tools = [desk.package.tools.Ticket] if has_tools else None
    messages = [{"role": "system", "content": "Be brief."}, QUESTION]
    request = ask(desk, messages=messages, tools=tools, **effort)
    beside_tools = FIELDS[desk.name][1]
    is_native = beside_tools or (beside_tools is False and not has_tools)
    schema = schema_in(desk.name, request.body)
    assert ("stars" in schema.get("properties", ())) == bool(is_native)
    assert ("final_answer" in offered(request)) != bool(is_native)
    assert b"Your verdict." in request.content and b"Be brief." in request.content
    assert not effort or b"low" in request.content.lower()
    SDK_CHECKERS[desk.name]()(request.body)
    CHECKERS[desk.name](request.body)


def test_an_answer_is_checked_and_leaves_a_transcript_for_everyone(desk, request_):
    ending = answered(desk, request_, {"stars": 4}, secret="c2VjcmV0")
    reply = ending.reply
    assert (ending.error, reply.output) == (None, desk.package.tools.Verdict(stars=4))
    assert (reply.outcome, reply.wants_tool, ending.calls) == ("done", False, [])
    shown = [e for e in ending.events if type(e).__name__ != "ReasoningDelta"]
    assert json.loads("".join(event.text for event in shown)) == {"stars": 4}
    assert json.loads(reply.text) == {"stars": 4}
    for name in servers.PROVIDERS:
        later = Desk(desk.package, name).request(
            [QUESTION, reply.message, user("Why?")]
        )
        CHECKERS[name](later.body)
        assert b"final_answer" not in later.content


def test_an_answer_is_restored_from_the_providers_spelling(desk, request_):
    [names] = [
        e["properties"]
        for e in objects_in(_decoded(request_.body))
        if "stars" in e.get("properties", ())
    ]
    why = next(name for name in names if name != "stars")
    for sent, kept in (("Good.", {"why[0]": "Good."}), (None, {})):
        output = answered(desk, request_, {"stars": 4, why: sent}).reply.output
        assert output.to_dict() == {"stars": 4, **kept}


def _decoded(body):
    """Bedrock takes the schema as JSON text."""
    return [body, schema_in("bedrock", body)]


@pytest.mark.parametrize(
    ("sent", "words"), [({"stars": 9}, "/stars must be at most 5"), ({}, "required")]
)
def test_a_bad_answer_raises_and_can_be_sent_back(desk, request_, sent, words):
    error = answered(desk, request_, sent).error
    assert isinstance(error, desk.package.InvalidAnswer) and words in str(error)
    assert error.reply.output is None
    again = desk.request([QUESTION, *error.correction()])
    CHECKERS[desk.name](again.body)
    assert words.encode() in again.content


@pytest.mark.parametrize(
    "text", ["Four stars.", "[4]", '{"stars": 4} or so', '{"stars": 4, "stars": 1}']
)
def test_words_are_no_answer(desk, text):
    error = desk.answer(text, request=ask(desk)).error
    assert isinstance(error, desk.package.InvalidAnswer) and error.is_missing


@pytest.mark.parametrize("text", ['{"stars": 4}', '```json\n{"stars": 4}\n```\n'])
def test_json_text_is_an_answer_however_it_was_asked_for(desk, request_, text):
    if b"final_answer" in request_.content and len(offered(request_)) == 1:
        request_ = ask(desk, output_as_tool=True)  # where a call is not required
    assert desk.answer(text, request=request_).reply.output.stars == 4


def test_a_cut_answer_raises_even_if_it_parses(desk, request_):
    ending = answered(desk, request_, {"stars": 4}, is_cut=True)
    assert "cut off" in str(ending.error)
    assert (ending.reply.output, ending.calls) == (None, [])


def test_a_cut_stream_has_no_answer_and_no_call(desk):
    calls = [servers.call("answer123", "final_answer", {"stars": 4})]
    events = servers.events(desk.name, "", calls)
    request = ask(desk, output_as_tool=True)
    for count in range(len(events)):
        chunks = servers.framed(desk.name, events[:count])
        ending = reading.stream(desk.package, request, chunks)
        assert ending.calls == [] and bool(ending.error) != bool(ending.reply.output)


@only("openai_chat")
def test_a_refusal_raises(desk):
    message = {"content": None, "refusal": "I cannot judge that."}
    payload = {"choices": [{"message": message, "finish_reason": "stop"}]}
    with pytest.raises(desk.package.ReplyError, match="refused: I cannot judge"):
        ask(desk).parse(payload)


@pytest.mark.parametrize("as_tool", [False, True])
def test_a_call_beside_an_answer_is_not_lost(desk, as_tool):
    call = servers.call("ticket123", "ticket", {"n": 1})
    request = ask(desk, output_as_tool=as_tool)
    ending = answered(desk, request, {"stars": 4}, call, secret="c2VjcmV0")
    assert (ending.error, ending.reply.output) == (None, None)
    assert [call.name for call in ending.calls] == ["ticket"]
    starts = [e for e in ending.events if isinstance(e, desk.package.CallStarted)]
    assert [(each.index, each.name) for each in starts] == [(0, "ticket")]
    later = ask(desk, messages=[QUESTION, *reading.with_results(ending.reply.message)])
    CHECKERS[desk.name](later.body)


@pytest.mark.parametrize(("second", "is_taken"), [(4, True), (1, False)])
def test_two_answers_must_agree(desk, second, is_taken):
    again = servers.call("answer456", "final_answer", {"stars": second})
    ending = answered(desk, ask(desk, output_as_tool=True), {"stars": 4}, again)
    assert (ending.error is None) == is_taken


def test_a_root_that_is_no_object_is_its_classs_value(desk):
    request = ask(desk, "Labels", tools=None)
    assert answered(desk, request, {"value": ["a"]}).reply.output.value == ["a"]
    if desk.name != "deepseek":
        assert answered(desk, request, ["a"]).reply.output.value == ["a"]


def test_a_tool_can_be_on_offer_and_be_the_answer(desk):
    request = ask(desk, "Ticket", output_as_tool=True)
    call = servers.call("ticket123", "ticket", {"n": 1})
    assert desk.answer("", [call], request=request).reply.tool_calls[0].args.n == 1
    assert answered(desk, request, {"n": 2}).reply.output.n == 2


@only("anthropic", "bedrock")
def test_a_schema_that_the_field_cannot_take_is_asked_for_as_a_tool(desk):
    request = ask(desk, "Tree", tools=None)
    assert (schema_in(desk.name, request.body), offered(request)) == (
        {},
        ["final_answer"],
    )


@only("compatible", "bedrock")
def test_a_server_or_model_that_refuses_the_field_gets_the_tool(desk):
    groq = {"preset": "groq", "stream": True, "tools": None}
    options = groq if desk.name == "compatible" else {"model": "amazon.nova"}
    assert "final_answer" in offered(ask(desk, **options))


@only("ollama", "mistral")
def test_the_tool_choice_decides_what_a_turn_is_for(desk):
    request = ask(desk, tool_choice="none")
    assert schema_in(desk.name, request.body) and offered(request) == []
    if desk.name == "mistral":
        assert "final_answer" not in offered(ask(desk, tool_choice="required"))


@only("openai_responses")
def test_commentary_before_the_answer_does_not_spoil_it(desk):
    def message(text, phase):
        content = [{"type": "output_text", "text": text}]
        return {"type": "message", "phase": phase, "content": content}

    output = [
        message("Weighing it.", "commentary"),
        message('{"stars":4}', "final_answer"),
    ]
    assert ask(desk).parse({"status": "completed", "output": output}).output.stars == 4


@only("gemini")
def test_an_answer_that_is_paused_in_the_middle_is_joined(desk):
    def turn(text, **end):
        return {"candidates": [{"content": {"parts": [{"text": text}]}, **end}]}

    first = ask(desk).parse(
        turn('{"sta', finishReason="CONTINUATION", continuationToken="t")
    )
    request = ask(desk, messages=[QUESTION, first.message])
    assert first.output is None
    assert request.parse(turn('rs":4}', finishReason="STOP")).output.stars == 4


def test_an_answer_is_no_tool(package):
    assert "verdict" not in package.tools.TOOLS.names
    payload = servers.reply("ollama", "", [servers.call("a", "verdict", {"stars": 1})])
    with pytest.raises(package.ReplyError, match="unknown_tool"):
        package.providers.ollama.parse_response(payload)
    with pytest.raises(package.RequestError, match="output must be a generated class"):
        Desk(package, "ollama").request(output=dict)


@pytest.mark.parametrize(
    ("name", "model", "preset", "is_the_vendors"),
    [
        ("openai_chat", "openai/gpt-5.6", None, True),
        ("openai_chat", "qwen3:8b", None, False),
        ("openai_responses", "o3", None, True),
        ("openai_responses", "olmo2", None, False),
        ("openai_responses", "gpt-oss:20b", None, False),
        ("openai_responses", "my-deployment", "azure_responses", True),
        ("anthropic", "claude-opus-5", None, True),
        ("anthropic", "qwen3:8b", None, False),
    ],
)
def test_a_local_server_in_a_vendors_format_gets_no_schema_beside_tools(
    package, name, model, preset, is_the_vendors
):
    provider = getattr(package.providers, name)
    options = {"output": package.tools.Verdict, "preset": preset}
    options["base_url"] = "http://127.0.0.1:1/v1"
    alone = provider.build_request(model, [QUESTION], **options)
    assert schema_in(name, alone.body)
    assert (b"Answer with JSON" in alone.content) != is_the_vendors
    beside = provider.build_request(model, [QUESTION], package.tools.TOOLS, **options)
    assert bool(schema_in(name, beside.body)) == is_the_vendors
    assert ("final_answer" in offered(beside)) != is_the_vendors
