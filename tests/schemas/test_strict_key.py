"""A spec's own `strict`, and the preset that is sent another provider's strict tools."""

import json

import pytest

from codegen.diagnostics import Failure
from codegen.load import load_specs

from ..support import tool
from .conftest import build_quickly
from .provider_rules import faults
from .shorthand import NULLABLE_TEXT, TEXT, array, closed, defining, ref
from .wire import OPTIONALLY_STRICT, QUESTION, Offered, declarations_in

OR_NONE = {"anyOf": [TEXT, {"type": "null"}], "default": None}
SEARCH = defining(
    closed(
        {"query": NULLABLE_TEXT, "after": OR_NONE, "pages": array(ref("Page"))}, "query"
    ),
    Page=closed({"cursor": ref("Cursor")}),
    Cursor=NULLABLE_TEXT,
)
SPECS = [
    tool("unsaid", SEARCH),
    tool("settled", SEARCH) | {"strict": True},
    tool("loose", closed({"a": TEXT})) | {"strict": False},
    tool("plain", closed({"a": TEXT, "b": TEXT}, "a")),
]
NULLS = {"query": None, "after": None, "pages": [{"cursor": None}]}


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    folder = tmp_path_factory.mktemp("strict")
    return build_quickly(folder, SPECS, strict=OPTIONALLY_STRICT)


@pytest.fixture
def load(tmp_path):
    def load(form):
        (tmp_path / "t.json").write_text(json.dumps(form))
        return load_specs([tmp_path / "t.json"])[0]

    return load


@pytest.mark.parametrize("strict", [True, False, None])
def test_every_form_carries_the_key(load, strict):
    head, key = {"name": "t"}, {"strict": strict}
    forms = [
        head | key,
        head | key | {"parameters": SEARCH},
        head | key | {"input_schema": SEARCH},
        {"tools": [head | key | {"inputSchema": SEARCH}]},
        {"type": "function", "function": head | key},
        {"type": "function", "function": head} | key,
        {"toolSpec": head | key | {"inputSchema": {"json": SEARCH}}},
        {"functionDeclarations": [head | key]},
        SEARCH | key,
    ]
    assert [load(form).strict for form in forms] == [strict] * len(forms)


def test_the_key_must_be_true_or_false(load):
    with pytest.raises(Failure, match="/strict: 'strict' must be true or false"):
        load({"name": "t", "strict": "false"})


@pytest.mark.parametrize("provider", ["openai_chat", "openai_responses", "deepseek"])
def test_only_the_key_lets_null_be_read_as_left_out(package, provider):
    unsaid, settled = (Offered(package, provider, n) for n in ("unsaid", "settled"))
    assert not unsaid.is_strict and unsaid.call(NULLS).tool_calls[0].arguments == NULLS
    assert settled.is_strict and faults(provider, settled.declaration) == []
    assert settled.call(NULLS).tool_calls[0].arguments == {"query": None, "pages": [{}]}


@pytest.mark.parametrize("provider", ["anthropic", "gemini"])
def test_null_stays_where_a_property_can_be_left_out(package, provider):
    reply = Offered(package, provider, "settled").call(NULLS)
    assert reply.tool_calls[0].arguments == NULLS


@pytest.mark.parametrize("provider", ["openai_responses", *OPTIONALLY_STRICT])
def test_false_is_honoured(package, provider):
    assert Offered(package, provider, "plain").is_strict
    assert not Offered(package, provider, "loose").is_strict


def test_true_turns_on_no_mode_that_is_on_request(build):
    package = build(SPECS, providers=OPTIONALLY_STRICT)
    assert not any(Offered(package, p, "settled").is_strict for p in OPTIONALLY_STRICT)


@pytest.mark.parametrize("providers", [(), ("azure",), ("compatible",)])
def test_azure_is_sent_the_strict_tools_of_openai(build, package, providers):
    own = build(SPECS, providers=providers)
    compatible = own.providers.compatible
    azure, groq = (
        compatible.build_request("m", QUESTION, [own.tools.Plain], preset=preset)
        for preset in ("azure", "groq")
    )
    expected = Offered(package, "openai_chat", "plain").declaration
    assert declarations_in(azure) == [expected] and expected["function"]["strict"]
    assert b"strict" not in groq.content

    function = {"name": "plain", "arguments": '{"a": "x", "b": null}'}
    message = {"tool_calls": [{"id": "c1", "function": function}]}
    payload = {"choices": [{"message": message, "finish_reason": "tool_calls"}]}
    reply = azure.parse(payload)
    assert (reply.tool_calls[0].arguments, reply.notes) == ({"a": "x"}, [])
    assert compatible.parse_response(payload).tool_calls[0].arguments == {"a": "x"}


def test_state_that_azure_gave_earlier_still_goes_back(package):
    """The origin is as the last release saved it."""
    compatible = package.providers.compatible
    message = {"content": "Yes.", "reasoning_content": "Thought."}
    payload = {"choices": [{"message": message, "finish_reason": "stop"}]}
    reply = compatible.build_request("m", QUESTION, preset="azure").parse(payload)
    assert reply.message["state"]["origin"] == "azure"
    messages = [*QUESTION, reply.message, *QUESTION]
    again = compatible.build_request(
        "m", messages, [package.tools.Plain], preset="azure"
    )
    assert again.body["messages"][1]["reasoning_content"] == "Thought."
