"""The clouds' recorded exchanges, through `connect` and a mock transport."""

import re
from urllib.parse import unquote

import httpx2
import pytest

from ..wire import test_recordings as plain
from ..wire.recordings import QUESTION, Packages, called_schemas, exchanges
from ..wire.servers import reply

# The format, the recorded provider, our name, and whether we use the recorded route.
ROUTES = [
    ("gemini", "vertex", "vertex", True),
    ("bedrock", "bedrock", "bedrock", True),
    ("openai_responses", "azure", "azure_responses", True),
    ("openai_chat", "azure", "azure", False),
    ("anthropic", "bedrock", "bedrock_anthropic", False),
]


def model_and_place(exchange):
    url = exchange["url"]
    if found := re.search(r"/locations/(.*?)/.*/models/(.*):", url):
        return found[2], {"project": "PROJECT", "region": found[1]}
    if found := re.search(r"runtime\.(.*?)\..*/model/(.*)/", url):
        return unquote(found[2]), {"region": found[1]}
    return exchange["request"]["model"], {}


@pytest.mark.parametrize(("wire", "provider", "name", "is_same_route"), ROUTES)
def test_recordings_replay(
    accounts, env, tmp_path, wire, provider, name, is_same_route
):
    env(AZURE_OPENAI_ENDPOINT="https://RESOURCE.openai.azure.com")
    packages, count = Packages(tmp_path, wire), 0
    for exchange in (each for each in exchanges(wire) if each["provider"] == provider):
        module = "compatible" if name == "azure" else wire
        package, request = packages.request(exchange, module)
        tools = [package.tools.by_name(each) for each in called_schemas(exchange)]
        sent = []

        def play(request, exchange=exchange, sent=sent):
            sent.append(request)
            return httpx2.Response(exchange["status"], content=exchange["bytes"])

        model, place = model_and_place(exchange)
        client = httpx2.Client(transport=httpx2.MockTransport(play))
        llm = package.connect(f"{name}:{model}", http_client=client, **place)
        try:
            if exchange["stream"]:
                got = llm.stream([QUESTION], tools).finish()
            else:
                got = llm.send([QUESTION], tools)
        except (package.ProviderError, package.ReplyError) as error:
            got = error.reply or error
        expected = plain.read(exchange, package, request)
        if expected.reply:
            assert gist(got) == gist(expected.reply), exchange["id"]
            assert got.message.get("state", {"origin": name})["origin"].startswith(name)
        else:
            assert (got.status, got.message) == (
                exchange["status"],
                expected.error.message,
            )
        if is_same_route:
            assert unquote(str(sent[0].url)).lower() == unquote(exchange["url"]).lower()
        count += 1
    print(f"{name}: {count} exchanges")
    assert count


def gist(reply):
    calls = [(call.name, call.arguments) for call in reply.tool_calls]
    return reply.text, reply.stop, reply.reasoning, calls


@pytest.mark.parametrize(
    ("module", "preset"),
    [
        ("gemini", "vertex"),
        ("anthropic", "vertex_anthropic"),
        ("anthropic", "bedrock_anthropic"),
        ("anthropic", "foundry_anthropic"),
        ("openai_responses", "azure_responses"),
    ],
)
def test_state_returns_only_to_its_own_cloud(shop, module, preset):
    build = getattr(shop.providers, module).build_request
    for source in (preset, None):
        first = build("m", [QUESTION], preset=source)
        message = first.parse(reply(module, "Hi", secret="c2VhbGVk")).message
        for target in (preset, None):
            request = build("m", [QUESTION, message, QUESTION], preset=target)
            assert (b"c2VhbGVk" in request.content) == (source == target)
