"""The vendors' own SDKs accept our requests, and we read what they return."""

import json

import httpx2
import pydantic
import pytest

from . import servers
from .desk import Desk, only, results, system, user
from .servers import PROVIDERS

_CALL = servers.call("Ab3dE6gH9", "search_sku", {"query": "kettle"})


def requests(shop, name):
    """A conversation with every kind of turn, under each option that is honoured."""
    desk, image = Desk(shop, name), shop.Image(b"picture", "image/png")
    messages = [system("Be brief."), user(["What is this?", image])]
    calls = [_CALL, servers.call("b", "search_sku", '{"query":')]
    reply = desk.answer(
        "Looking.", calls, "c2VjcmV0", request=desk.request(messages)
    ).reply
    answers = [
        {"id": _CALL[0], "content": ["Found", image]},
        reply.rejected[0].result(),
    ]
    messages += [reply.message, {"role": "tool_results", "results": answers}]
    messages += [
        {"role": "assistant", "content": "A kettle."},
        system("Be kind."),
        user("And?"),
    ]
    messages += [desk.turn("c"), results(("c", {"open": True}))]
    choices = ("auto", "none", "required", shop.tools.SearchSku)
    for options in [
        *({"tool_choice": choice} for choice in choices),
        *({"reasoning_effort": effort} for effort in ("none", "low", "high")),
        {"max_tokens": 64, "cache": True}, {"temperature": 0.5}, {"parallel_tool_calls": False},
        {"stream": True}, {"tools": None}, {"top_p": 0.5}, {"seed": 7}, {"stop": "END"},
        {"show_reasoning": True}, {"show_reasoning": True, "reasoning_effort": "low"},
    ]:  # fmt: skip
        try:
            yield desk.request(messages, **options).body
        except shop.RequestError as error:
            assert f"{name} cannot" in str(error)


def check_kept(body, kept):
    """SDK types ignore unknown keys, so what they kept must be all that was sent."""
    if isinstance(body, dict):
        for key, value in body.items():
            assert value is None or key in kept, f"the SDK knows no {key}"
            check_kept(value, kept.get(key))
    elif isinstance(body, list):
        for ours, theirs in zip(body, kept, strict=True):  # which validates lazily
            check_kept(ours, theirs)


def typed_dict_checker(plain, streaming):
    config = {"arbitrary_types_allowed": True}
    adapter = pydantic.TypeAdapter(plain | streaming, config=config)
    return lambda body: check_kept(body, adapter.validate_python(body))


def openai_chat():
    from openai.types.chat import completion_create_params as types

    return typed_dict_checker(
        types.CompletionCreateParamsNonStreaming, types.CompletionCreateParamsStreaming
    )


def compatible():
    """Chat, and the fields for reasoning that such servers add to it."""
    check_chat = openai_chat()

    def check(body):
        body.pop("thinking", None)
        for message in body["messages"]:
            message.pop("reasoning_content", None)
        check_chat(body)

    return check


def openai_responses():
    from openai.types.responses import response_create_params as types

    return typed_dict_checker(
        types.ResponseCreateParamsNonStreaming, types.ResponseCreateParamsStreaming
    )


def anthropic():
    from anthropic.types import message_create_params as types

    return typed_dict_checker(
        types.MessageCreateParamsNonStreaming, types.MessageCreateParamsStreaming
    )


def mistral():
    from mistralai.client.models import ChatCompletionRequest

    return lambda body: check_kept(
        body, ChatCompletionRequest.model_validate(body).model_dump(by_alias=True)
    )


def gemini():
    from google.genai import types

    class Body(pydantic.BaseModel, extra="forbid"):
        contents: list[types.Content]
        systemInstruction: types.Content | None = None
        tools: list[types.Tool] = []
        toolConfig: types.ToolConfig | None = None
        generationConfig: types.GenerationConfig | None = None

    return lambda body: Body.model_validate_json(json.dumps(body))


def ollama():
    from ollama._types import ChatRequest, Message

    def check(body):
        # The client drops ids and schema keywords, and takes images in a wrapper.
        for message in body["messages"]:
            message["images"] = [
                {"value": image} for image in message.get("images", ())
            ]
            Message.model_validate(message)
        request = ChatRequest.model_validate(body)
        assert body.keys() - request.model_fields_set <= {"truncate", "shift"}

    return check


def bedrock():
    import botocore.session
    import botocore.validate

    service = botocore.session.Session().get_service_model("bedrock-runtime")
    shape = service.operation_model("Converse").input_shape
    return lambda body: botocore.validate.validate_parameters(
        {"modelId": "m", **body}, shape
    )


_CHECKERS = {
    each.__name__: each
    for each in (
        openai_chat,
        compatible,
        openai_responses,
        anthropic,
        mistral,
        gemini,
        ollama,
        bedrock,
    )
}
_CHECKERS["deepseek"] = compatible


@pytest.mark.filterwarnings("error::UserWarning:google")
@pytest.mark.parametrize("name", PROVIDERS)
def test_requests_fit_the_sdks_types(shop, name):
    check, bodies = _CHECKERS[name](), list(requests(shop, name))
    assert len(bodies) >= 9
    for body in bodies:
        check(body)
    body = next(requests(shop, name))
    with pytest.raises(Exception, match="(?i)valid|knows no"):
        key = next(key for key in ("messages", "input", "contents") if key in body)
        check({**body, key: [{"role": [], "content": []}]})


def sdk_method(name, handler):
    import anthropic
    import openai

    settings = {
        "api_key": "key",
        "base_url": "http://sdk.invalid",
        "http_client": httpx2.Client(transport=httpx2.MockTransport(handler)),
    }
    if name == "anthropic":
        return anthropic.Anthropic(**settings).messages.create
    client = openai.OpenAI(**settings)
    return (
        client.chat.completions if name == "openai_chat" else client.responses
    ).create


@only("openai_chat", "openai_responses", "anthropic")
def test_a_conversation_goes_through_the_sdk(desk):
    answer = servers.reply(
        desk.name, "Looking.", [servers.call("a", "ticket", {"n": 4})], "secret"
    )
    seen = []

    def handler(sent):
        seen.append((sent.url.path, json.loads(sent.content)))
        return httpx2.Response(200, json=answer)

    messages = [system("Be brief."), user("Ticket 4?")]
    request = desk.request(messages, max_tokens=64)
    response = sdk_method(desk.name, handler)(**request.body)
    assert seen == [(request.path, request.body)]

    def next_request(payload):
        reply = request.parse(payload)
        assert (
            reply.text,
            reply.tool_calls[0].args.n,
            reply.usage["total_tokens"],
        ) == ("Looking.", 4, 18)
        return desk.request([*messages, reply.message, results(("a", "open"))]).body

    for payload in (
        response.model_dump(),
        response.to_dict(),
        response.model_dump_json(),
    ):
        assert next_request(payload) == next_request(answer)
