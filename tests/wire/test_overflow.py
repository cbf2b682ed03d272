"""Each server's way of saying that a prompt is too long, in each format that it speaks."""

import json
import pickle

import pytest

from codegen.diagnostics import Failure
from codegen.profiles import load_profiles
from codegen.settings import Settings

from . import recordings, servers
from .desk import Desk, only

GATEWAYS = ("anthropic", "compatible", "openai_chat", "openai_responses")
LIMIT = "This model's maximum context length is 4096 tokens"
LLAMA = {"type": "exceed_context_size_error", "n_prompt_tokens": 5000, "n_ctx": 4096}
# The error or its message, and the two counts, by the provider that has it first hand.
SAID = {
    "anthropic": [
        ("prompt is too long: 5000 tokens > 4096 maximum", 5000, 4096),
        ("input length and `max_tokens` exceed context limit: 4000 + 1000 > 4096, decrease", 5000, 4096),
        ("Prompt is too long", None, None),
    ],
    "bedrock": [
        ("Input is too long for requested model.", None, None),
        ("The model returned the following errors: prompt is too long: 5000 tokens > 4096 maximum", 5000, 4096),
        (f"{LIMIT}. However, you requested 1000 output tokens and your prompt contains at least 4000 input tokens, for a total of at least 5000 tokens.", 5000, 4096),
    ],
    "compatible": [
        ({"message": "the request exceeds the available context size", **LLAMA}, 5000, 4096),
        ("request (5000 tokens) exceeds the available context size (4096 tokens), try", 5000, 4096),
        ("Trying to keep the first 5000 tokens when context the overflows. However, the model is loaded with context length of only 4096 tokens", 5000, 4096),
        ("The number of tokens to keep from the initial prompt is greater than the context length (n_keep: 5000 >= n_ctx: 4096).", 5000, 4096),
        ("Cannot truncate prompt with n_keep (5000) >= n_ctx (4096)", 5000, 4096),
        (f"{LIMIT}. However, your request has 5000 input tokens.", 5000, 4096),
        (f"'max_tokens' is too large: 1000. {LIMIT} and your request has 4000 input tokens (1000 > 4096 - 4000).", 5000, 4096),
        ("You passed 4000 input tokens and requested 1000 output tokens. However, the model's context length is only 4096 tokens", 5000, 4096),
        ("The decoder prompt (length 5000) is longer than the maximum model length of 4096.", 5000, 4096),
        ("The input (5,000 tokens) is longer than the model's context length (4,096 tokens).", 5000, 4096),
        ("This endpoint's maximum context length is 4096 tokens. However, you requested about 5000 tokens (4000 of text input, 1000 in the output).", 5000, 4096),
        ({"message": "Provider returned error", "metadata": {"raw": '{"message": "prompt is too long: 5000 tokens > 4096 maximum"}'}}, 5000, 4096),
        ("Please reduce the length of the messages or completion.", None, None),
        ("This model's maximum prompt length is 4096 but the request contains 5000 tokens.", 5000, 4096),
        ("Your request exceeded model token limit: 4096 (requested: 5000)", 5000, 4096),
    ],
    "deepseek": [
        (f"{LIMIT}. However, you requested 5000 tokens (4000 in the messages, 1000 in the completion).", 5000, 4096),
    ],
    "gemini": [
        ("The input token count (5000) exceeds the maximum number of tokens allowed (4096).", 5000, 4096),
        ("The input token count exceeds the maximum number of tokens allowed 4096.", None, 4096),
        ("Unable to submit request because the input token count is 5000 but model only supports up to 4096.", 5000, 4096),
    ],
    "mistral": [
        ("Prompt contains 5000 tokens and 0 draft tokens, too large for model with 4096 maximum context length", 5000, 4096),
        ({"message": "No.", "code": "3059"}, None, None),
    ],
    "ollama": [
        ("the input length exceeds the context length", None, None),
        ("prompt too long; exceeded max context length by 904 tokens", None, None),
        (json.dumps({"error": {"message": "request (5000 tokens) exceeds the available context size (4096 tokens)", **LLAMA}}), 5000, 4096),
    ],
    "openai_chat": [
        (f"{LIMIT}. However, your messages resulted in 5000 tokens.", 5000, 4096),
        ("Input tokens exceed the configured limit of 4096 tokens. Your messages resulted in 5000 tokens.", 5000, 4096),
        ("Your input exceeds the context window of this model.", None, None),
        ({"message": "No.", "code": "context_length_exceeded"}, None, None),
    ],
}  # fmt: skip
NOT_OVERFLOWS = [
    (413, "Request too large for model `m` on tokens per minute (TPM): Limit 6000, Requested 14810, please reduce your message size and try again."),
    (429, "Request too large for m on tokens per min (TPM): Limit 30000, Requested 342389. The input or output tokens must be reduced"),
    (429, "Too many tokens, please wait before trying again."),
    (429, "Too many input tokens a minute. Please reduce the length of the messages."),
    (400, "max_tokens: 100000 > 64000, which is the maximum allowed number of output tokens"),
    (400, "Invalid 'tools': array too long. Expected an array with maximum length 128"),
]  # fmt: skip


def as_body(said):
    return {"error": {"message": said} if isinstance(said, str) else said}


def as_stream(provider, body):
    if provider != "bedrock":
        return servers.framed(provider, [body])
    headers = {":message-type": "exception", ":exception-type": "validationException"}
    return [servers.amazon_frame(headers, body["error"])]


@pytest.mark.parametrize("source", SAID)
def test_an_overflow_is_known_whole_and_streamed_with_its_counts(package, source):
    for name in {source, *GATEWAYS}:
        desk = Desk(package, name)
        for said, tokens, limit in SAID[source]:
            body = as_body(said)
            again = {"x-should-retry": "true"}
            for ending in (
                desk.parse(json.dumps(body), status=400),
                desk.parse(body, status=500, headers=again),
                desk.parse(body),
                desk.feed(as_stream(name, body)),
            ):
                error = pickle.loads(pickle.dumps(ending.error))
                assert type(error) is package.ContextOverflow, (name, said)
                assert (error.tokens, error.limit) == (tokens, limit), (name, said)
                assert (error.retryable, error.kind) == (False, "overflow")


@pytest.mark.parametrize(("status", "said"), NOT_OVERFLOWS)
def test_other_limits_are_no_overflow(desk, status, said):
    error = desk.parse(as_body(said), status=status).error
    assert type(error) is desk.package.ProviderError
    assert error.retryable == (status == 429)


@only("ollama", "compatible")
def test_a_bad_call_that_quotes_the_words_is_no_overflow(desk):
    said = "error parsing tool call: raw='the input length exceeds the context length'"
    error = desk.parse({"error": said}, status=500).error
    assert type(error) is desk.package.ProviderError


@only("openai_responses")
def test_a_failed_response_may_be_an_overflow(desk):
    error = {"code": "context_length_exceeded", "message": "No."}
    failed = {"status": "failed", "output": [], "error": error}
    for ending in (
        desk.parse(failed),
        desk.stream([{"type": "response.failed", "response": failed}]),
        desk.stream([{"type": "error", **error}]),
    ):
        assert isinstance(ending.error, desk.package.ContextOverflow)


def test_only_the_recorded_overflows_are_taken_for_one(package):
    found = {}
    for wire in {*recordings.FORMATS} & {*servers.PROVIDERS}:
        for each in recordings.exchanges(wire):
            if each["status"] >= 400:
                error = (
                    Desk(package, wire)
                    .parse(each["bytes"], status=each["status"])
                    .error
                )
                if isinstance(error, package.ContextOverflow):
                    found[each["id"]] = error.tokens, error.limit
    assert found == {"4558860de86f": (2009, 512), "dcf6611ba843": (2009, 512)}


def test_codes_from_an_unknown_profile_are_refused(tmp_path):
    own = 'extends = "gemini"\n[errors]\noverflow_codes_from = ["olama"]\n'
    (tmp_path / "gemini.toml").write_text(own)
    with pytest.raises(Failure) as raised:
        load_profiles(Settings(templates=tmp_path))
    (fault,) = raised.value.diagnostics
    assert (fault.place.line, fault.remedy) == (3, "Did you mean 'ollama'?")
