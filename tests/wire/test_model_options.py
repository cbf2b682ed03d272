"""Options whose spelling depends on the model, the server or the API's version."""

import json

import pytest

from . import servers
from .desk import only, results, user
from .recordings import QUESTION, exchanges

NATIVE = "additionalModelRequestFields"
ARN = "arn:aws:bedrock:us-east-1:0:application-inference-profile/m"


@only("bedrock")
@pytest.mark.parametrize(
    ("model", "limit"),
    [
        ("us.anthropic.claude-sonnet-5", 16384),
        ("us.anthropic.claude-3-7-sonnet-20250219-v1:0", 16384),
        ("anthropic.claude-3-haiku-20240307-v1:0", None),
        ("amazon.nova-lite-v1:0", None),
    ],
)
def test_claude_on_bedrock_is_sent_a_limit(desk, model, limit):
    assert desk.request(model=model).context.max_tokens == limit
    assert desk.request(model=model, max_tokens=9).context.max_tokens == 9


@only("bedrock")
@pytest.mark.parametrize(
    ("id", "model"),
    [("463513f67f8a", "openai.gpt-oss-120b-1:0"), ("a74c10c26ebf", "qwen.qwen3-32b")],
)
def test_effort_on_bedrock_goes_where_it_was_accepted(desk, id, model):
    (recorded,) = [each["request"] for each in exchanges("bedrock") if each["id"] == id]
    body = desk.request(model=model, reasoning_effort="high").body
    assert body[NATIVE] == recorded[NATIVE] and "outputConfig" not in body


@only("bedrock")
def test_effort_on_bedrock_for_other_makers(desk):
    nova = desk.request(model="us.amazon.nova-2-lite-v1:0", reasoning_effort="low").body
    assert nova[NATIVE]["reasoningConfig"]["maxReasoningEffort"] == "low"
    unknown = desk.request(model=ARN, reasoning_effort="low").body
    assert unknown["outputConfig"] == {"effort": "low"} and NATIVE not in unknown


@only("bedrock")
@pytest.mark.parametrize(
    ("model", "places"),
    [
        ("us.anthropic.claude-sonnet-5", [2]),
        (ARN, [2]),
        ("us.amazon.nova-lite-v1:0", [0]),
        ("us.meta.llama4-maverick-17b-instruct-v1:0", []),
        ("arn:aws:bedrock:us-east-1::foundation-model/mistral.mistral-large", []),
    ],
)
def test_a_cache_point_goes_only_where_it_is_taken(desk, model, places):
    messages = [QUESTION, desk.turn("a"), results(("a", 1))]
    request = desk.request(messages, model, cache=True)
    sent = enumerate(request.body["messages"])
    assert [n for n, each in sent if "cachePoint" in each["content"][-1]] == places
    assert bool(request.notes) == (not places)


def test_no_reasoning_is_asked_for_when_it_is_off(desk):
    off = desk.request(reasoning_effort="none")
    assert desk.request(reasoning_effort="none", show_reasoning=True).body == off.body


@only("anthropic")
def test_anthropic_takes_a_temperature_where_it_is_legal(desk):
    tuning = {"temperature": 0, "top_p": 0.5}
    older = desk.request(headers={"Anthropic-Version": "2023-06-01"}, **tuning)
    assert older.headers["anthropic-version"] == "2023-06-01"
    elsewhere = desk.request(base_url="http://a.test", **tuning)
    assert tuning.items() <= older.body.items() and older.body == elsewhere.body
    with pytest.raises(desk.package.RequestError, match="2023-06-01"):
        desk.request(base_url="https://api.anthropic.com/", **tuning)


@only("anthropic", "gemini", "bedrock", "openai_responses")
@pytest.mark.parametrize(
    ("said", "is_about_it"),
    [
        ('"thinking.type.disabled" is not supported for this model.', True),
        ("Budget 0 is invalid. This model only works in thinking mode.", True),
        ("Request contains an invalid argument.", True),
        ("The image is too large.", False),
    ],
)
def test_a_refusal_to_stop_reasoning_says_what_to_use(desk, said, is_about_it):
    for effort in ("none", "high"):
        with pytest.raises(desk.package.ProviderError) as caught:
            request = desk.request(reasoning_effort=effort)
            request.parse({"error": {"message": said}}, 400)
        is_advised = 'reasoning_effort="low"' in str(caught.value)
        assert is_advised == (is_about_it and effort == "none")


CONTAINER = {"id": "container_1", "expires_at": "2030-01-01T00:00:00Z"}
RUN = {"type": "server_tool_use", "id": "s", "name": "code_execution", "input": {}}


def in_container(desk, stop, *blocks):
    reply = {"stop_reason": stop, "content": blocks, "container": CONTAINER}
    return desk.request().parse(json.dumps(reply)).message


@only("anthropic")
def test_paused_work_goes_on_in_its_container(desk):
    package, paused = desk.package, in_container(desk, "pause_turn", RUN)
    messages = package.load_messages(package.dump_messages([QUESTION, paused]))
    body = desk.request(messages).body
    assert body["container"] == "container_1"
    assert body["messages"][-1]["content"] == [RUN]
    body = desk.request(messages, extra={"container": {"skills": []}}).body
    assert body["container"] == {"id": "container_1", "skills": []}
    done = in_container(desk, "end_turn", {"type": "text", "text": "4"})
    for later in ([user("Stop.")], [done, user("Thanks.")]):
        assert b"container" not in desk.request([*messages, *later]).content
    assert b"container" not in desk.request(messages, base_url="http://a.test").content


@only("anthropic")
@pytest.mark.parametrize("event", ["message_start", "message_delta"])
def test_a_streamed_call_is_answered_in_its_container(desk, event):
    events = list(servers.events("anthropic", "", [servers.call("a", "status", {})]))
    for each in events:
        if each["type"] in ("message_start", "message_delta"):
            changes = each.get("message") or each["delta"]
            changes["container"] = CONTAINER if each["type"] == event else None
    messages = [QUESTION, desk.stream(events).reply.message, results(("a", 1))]
    assert desk.request(messages).body["container"] == "container_1"


def test_a_scripted_model_takes_every_option(package):
    options = {"top_p": 0.5, "seed": 7, "stop": "END", "show_reasoning": True}
    pdf = package.Document(b"%PDF-1.4", "application/pdf")
    assert package.ScriptedModel(["Hi"]).send([user([pdf])], **options).text == "Hi"
