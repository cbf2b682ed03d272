"""Our URL, headers and body are those of each vendor's SDK, in the same environment."""

import contextlib
import datetime
import json

import anthropic
import botocore.auth
import botocore.session
import httpx
import openai
import pytest
from google import genai
from google.oauth2.credentials import Credentials

from ..client.server import HELLO
from .support import AWS_SECRET, Catcher, sent_by, token

KEY = "fixed-key-123"
# These describe the HTTP library or the SDK.
_INCIDENTAL = (
    "accept", "connection", "content-length", "user-agent", "x-stainless", "x-goog-api-client",
    "amz-sdk",
)  # fmt: skip
both_ways = pytest.mark.parametrize("stream", [False, True], ids=["whole", "streamed"])


def essence(request, *left_out):
    headers = {
        name.lower(): value.decode() if isinstance(value, bytes) else value
        for name, value in request.headers.items()
        if not name.lower().startswith((*_INCIDENTAL, *left_out))
    }
    body = request.content if hasattr(request, "content") else request.body
    return str(request.url), headers, json.loads(body)


def claude(client_class, model, stream, **settings):
    caught = Catcher()
    with pytest.raises(anthropic.BadRequestError):
        client_class(http_client=caught.client, **settings).messages.create(
            model=model,
            messages=HELLO,
            max_tokens=99,
            **{"stream": True} if stream else {},
        )
    return caught[0]


def gemini(model, stream, **settings):
    caught = []

    def refuse(request):
        caught.append(request)
        return httpx.Response(400, json={"error": {"message": "stop here"}})

    http = httpx.Client(transport=httpx.MockTransport(refuse))
    client = genai.Client(
        vertexai=True, http_options={"httpx_client": http}, **settings
    )
    models = client.models
    ask = models.generate_content_stream if stream else models.generate_content
    with pytest.raises(genai.errors.ClientError):
        list(ask(model=model, contents="Hello", config={"max_output_tokens": 99}))
    return caught[0]


def responses(client_class, stream, **settings):
    caught = Catcher()
    with pytest.raises(openai.BadRequestError):
        client_class(http_client=caught.client, **settings).responses.create(
            model="m",
            input=HELLO,
            store=False,
            include=["reasoning.encrypted_content"],
            **{"stream": True} if stream else {},
        )
    return caught[0]


@both_ways
@pytest.mark.parametrize(
    ("model", "variables"),
    [
        ("gemini-3", {}),
        ("gemini-3", {"GOOGLE_CLOUD_LOCATION": "eu"}),
        ("google/gemini-3", {"GOOGLE_CLOUD_LOCATION": "europe-west4"}),
        ("publishers/google/models/gemini-3", {"GOOGLE_GENAI_API_VERSION": "v1"}),
        ("projects/7/locations/global/endpoints/8", {"GOOGLE_API_KEY": KEY}),
        ("gemini-3", {"GOOGLE_VERTEX_BASE_URL": "https://gateway.example/under"}),
    ],
)
def test_vertex(shop, accounts, env, stream, model, variables):
    env(GOOGLE_CLOUD_PROJECT="shop", **variables)
    credentials = Credentials(token(1), quota_project_id="billed-project")
    # With a URL of its own, the SDK builds a path only if it is given both of these.
    place = {"project": "shop", "location": "global"}
    place = place if "GOOGLE_VERTEX_BASE_URL" in variables else {}
    theirs = gemini(model, stream, credentials=credentials, **place)
    ours = sent_by(shop, f"vertex:{model}", stream, max_tokens=99)
    assert essence(ours) == essence(theirs)


@pytest.mark.parametrize(
    ("settings", "variables"),
    [
        ({}, {"GOOGLE_API_KEY": KEY}),
        ({"api_key": KEY}, {"GOOGLE_CLOUD_PROJECT": "a", "GOOGLE_CLOUD_LOCATION": "us"}),
        ({"api_key": KEY, "project": "a"}, {"GOOGLE_CLOUD_LOCATION": "us"}),
    ],
)  # fmt: skip
def test_vertex_with_a_key(shop, env, settings, variables):
    env(**variables)
    ours = sent_by(shop, "vertex:m", max_tokens=99, **settings)
    assert essence(ours) == essence(gemini("m", False, **settings))


@both_ways
@pytest.mark.parametrize(
    "variables",
    [
        {},
        {"CLOUD_ML_REGION": "global", "ANTHROPIC_CUSTOM_HEADERS": "A: b: c\nD:e"},
        {"CLOUD_ML_REGION": "us"},
        {"ANTHROPIC_VERTEX_BASE_URL": "https://gateway.example/under"},
    ],
)
def test_vertex_anthropic(shop, accounts, env, stream, variables):
    env(ANTHROPIC_VERTEX_PROJECT_ID="shop", ANTHROPIC_API_KEY=KEY, **variables)
    model = "claude-opus-4-1@20250805"
    theirs = claude(anthropic.AnthropicVertex, model, stream, access_token=token(1))
    ours = sent_by(shop, f"vertex_anthropic:{model}", stream, max_tokens=99)
    assert essence(ours) == essence(theirs)


@both_ways
@pytest.mark.parametrize("name", ["AWS_BEARER_TOKEN_BEDROCK", "ANTHROPIC_AWS_API_KEY"])
def test_bedrock_anthropic_with_a_key(shop, env, stream, name):
    env(AWS_REGION="eu-west-1", ANTHROPIC_API_KEY="other", **{name: KEY})
    theirs = claude(anthropic.AnthropicBedrockMantle, "anthropic.m", stream)
    ours = sent_by(shop, "bedrock_anthropic:anthropic.m", stream, max_tokens=99)
    assert essence(ours) == essence(theirs)


@pytest.fixture
def aws_account(env, monkeypatch):
    env(
        AWS_ACCESS_KEY_ID="AKID",
        AWS_SECRET_ACCESS_KEY=AWS_SECRET,
        AWS_SESSION_TOKEN=token(1),
        AWS_DEFAULT_REGION="eu-west-1",
    )
    now = datetime.datetime(2027, 1, 2, 3, 4, 5)
    monkeypatch.setattr(botocore.auth, "get_current_datetime", lambda: now)


@both_ways
def test_bedrock_anthropic_signed(shop, aws_account, stream):
    """The SDK also signs its own headers, so its signer is run on our request."""
    from anthropic._cloud_clients.aws._auth import get_auth_headers

    theirs = claude(anthropic.AnthropicBedrockMantle, "anthropic.m", stream)
    ours = sent_by(shop, "bedrock_anthropic:anthropic.m", stream, max_tokens=99)
    assert essence(ours, "authorization") == essence(theirs, "authorization")
    unset = ("aws_access_key", "aws_secret_key", "aws_session_token", "profile")
    signed = get_auth_headers(
        method="POST",
        url=str(ours.url),
        headers={"content-type": "application/json"},
        data=ours.content,
        region="eu-west-1",
        service_name="bedrock-mantle",
        **dict.fromkeys(unset),
    )
    assert ours.headers["authorization"] == signed["Authorization"]


class Caught(Exception):
    pass


@pytest.mark.parametrize(
    "variables",
    [
        *({"AWS_DEFAULT_REGION": region} for region in (
            "eu-west-1", "cn-north-1", "eusc-de-east-1", "us-gov-west-1", "us-iso-east-1",
            "us-isob-east-1", "eu-isoe-west-1", "us-isof-south-1",
        )),
        {"AWS_USE_FIPS_ENDPOINT": "True"},
        {"AWS_ENDPOINT_URL": "http://all.example:81/under"},
        {"AWS_ENDPOINT_URL": "http://all.example", "AWS_ENDPOINT_URL_BEDROCK_RUNTIME": "https://own.example"},
        {"AWS_ENDPOINT_URL": "http://all.example", "AWS_IGNORE_CONFIGURED_ENDPOINT_URLS": "true"},
    ],
)  # fmt: skip
def test_bedrock_is_signed_as_by_botocores_client(shop, aws_account, env, variables):
    env(**variables)
    model = "arn:aws:bedrock:eu-west-1:1:inference-profile/eu.amazon.nova-v1:0"
    ours = sent_by(shop, f"bedrock:{model}")

    def use_our_spacing(params, **_):
        assert json.loads(params["body"]) == json.loads(ours.content)
        params["body"] = ours.content

    def catch(request, **_):
        raise Caught(request)

    client = botocore.session.Session().create_client("bedrock-runtime")
    client.meta.events.register("before-call", use_our_spacing)
    client.meta.events.register("before-send", catch)
    with pytest.raises(Caught) as caught:
        client.converse(
            modelId=model, messages=[{"role": "user", "content": [{"text": "Hello"}]}]
        )
    assert essence(ours, "host") == essence(caught.value.args[0])
    assert "Signature=" in ours.headers["authorization"]


@both_ways
@pytest.mark.parametrize("has_key", [True, False])
def test_foundry_anthropic(shop, accounts, env, stream, has_key):
    env(
        ANTHROPIC_API_KEY="other",
        **{"ANTHROPIC_FOUNDRY_API_KEY": KEY} if has_key else {},
    )
    entra = {} if has_key else {"azure_ad_token_provider": lambda: token(1)}
    theirs = claude(anthropic.AnthropicFoundry, "m", stream, **entra)
    ours = sent_by(shop, "foundry_anthropic:m", stream, max_tokens=99)
    assert essence(ours) == essence(theirs)
    assert has_key or "ai.azure.com" in accounts.asked[0]


@both_ways
@pytest.mark.parametrize(
    "variables",
    [
        {},
        {"AZURE_OPENAI_API_KEY": KEY},
        {"AZURE_OPENAI_API_KEY": KEY, "AZURE_OPENAI_AD_TOKEN": "fixed-token"},
    ],
)
def test_azure_responses(shop, accounts, env, stream, variables):
    env(OPENAI_API_KEY="other", **variables)
    entra = {} if variables else {"azure_ad_token_provider": lambda: token(1)}
    base_url = "https://shop.openai.azure.com/openai/v1"
    theirs = responses(
        openai.AzureOpenAI, stream, base_url=base_url, api_version="v1", **entra
    )
    # That class always adds a version, which this route does without.
    theirs.url = theirs.url.copy_remove_param("api-version")
    assert essence(sent_by(shop, "azure_responses:m", stream)) == essence(theirs)
    assert variables or "cognitiveservices.azure.com" in accounts.asked[0]


def test_openais_variables(shop, env):
    env(
        OPENAI_API_KEY=KEY,
        OPENAI_ORG_ID="org-1",
        OPENAI_PROJECT_ID="proj_1",
        OPENAI_CUSTOM_HEADERS="X-Gateway: a\n\nX-Team: b",
    )
    theirs = responses(openai.OpenAI, False)
    assert essence(sent_by(shop, "openai:m")) == essence(theirs)
    assert sent_by(shop, "openai_chat:m").headers["openai-project"] == "proj_1"
    elsewhere = sent_by(shop, "openai:m", base_url="https://other.example")
    assert set(essence(elsewhere)[1]) == {"host", "content-type"}


def test_anthropics_token(shop, env):
    env(ANTHROPIC_AUTH_TOKEN=KEY, ANTHROPIC_BASE_URL="https://gateway.example")
    theirs = claude(anthropic.Anthropic, "m", False)
    assert essence(sent_by(shop, "anthropic:m", max_tokens=99)) == essence(theirs)
    env(ANTHROPIC_API_KEY="outranks-it")
    assert KEY not in repr(sent_by(shop, "anthropic:m").headers.raw)


@pytest.mark.parametrize("ending", ["", "/", "/openai/v1"])
def test_groqs_base_url(shop, env, ending):
    env(GROQ_API_KEY=KEY, GROQ_BASE_URL=f"https://gateway.example/groq{ending}")
    url = "https://gateway.example/groq/openai/v1/chat/completions"
    assert sent_by(shop, "groq:m").url == url


def test_deepseeks_base_url_may_end_in_a_version(build):
    closed = {
        "type": "object",
        "properties": {"a": {"type": "string"}},
        "required": ["a"],
    }
    spec = {"name": "f", "description": "A tool.", "parameters": closed}
    package = build([spec], providers=("deepseek",), strict=("deepseek",))
    for ending in ("", "/v1", "/beta", "/beta/"):
        caught, base = Catcher(), f"https://api.deepseek.com{ending}"
        llm = package.connect("deepseek:m", base_url=base, http_client=caught.client)
        for tools in (package.tools.TOOLS, None):
            with contextlib.suppress(package.ProviderError):
                llm.send(HELLO, tools)
        assert [each.url.path for each in caught] == [
            "/beta/chat/completions",
            f"{ending.rstrip('/')}/chat/completions",
        ]
