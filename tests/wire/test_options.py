"""Options are spelled one way, and what a provider cannot do is an error."""

import pytest

from ..support import build_package, tool
from .desk import Desk, only, results
from .recordings import QUESTION
from .rules import CHECKERS
from .servers import CHAT


def added(desk, **options):
    plain, body = desk.request().body, desk.request(**options).body
    CHECKERS[desk.name](body)
    return {key: value for key, value in body.items() if plain.get(key) != value}


def test_only_what_is_required_or_safe_is_sent_unasked(desk):
    body = desk.request(
        tools=None, tool_choice="auto", parallel_tool_calls=False, max_tokens=None
    ).body
    unasked = {
        k: v
        for k, v in body.items()
        if k not in ("model", "messages", "contents", "input")
    }
    assert unasked == {
        "anthropic": {"max_tokens": 16384},
        "bedrock": {"inferenceConfig": {"maxTokens": 16384}},
        "openai_responses": {
            "store": False,
            "include": ["reasoning.encrypted_content"],
        },
        "ollama": {"stream": False, "truncate": False, "shift": False},
    }.get(desk.name, {})


_CLAUDE = "additionalModelRequestFields"
_SPELLINGS = [
    ({"max_tokens": 99}, {
        **dict.fromkeys(("deepseek", "mistral", "compatible", "anthropic"), {"max_tokens": 99}),
        "openai_chat": {"max_completion_tokens": 99},
        "openai_responses": {"max_output_tokens": 99},
        "gemini": {"generationConfig": {"maxOutputTokens": 99}},
        "ollama": {"options": {"num_predict": 99}},
        "bedrock": {"inferenceConfig": {"maxTokens": 99}},
    }),
    ({"temperature": 0}, {
        **dict.fromkeys((*CHAT, "openai_responses"), {"temperature": 0}),
        "gemini": {"generationConfig": {"temperature": 0}},
        "ollama": {"options": {"temperature": 0}},
        "bedrock": {"inferenceConfig": {"maxTokens": 16384, "temperature": 0}},
    }),
    ({"top_p": 0.5}, {
        **dict.fromkeys((*CHAT, "openai_responses"), {"top_p": 0.5}),
        "gemini": {"generationConfig": {"topP": 0.5}},
        "ollama": {"options": {"top_p": 0.5}},
        "bedrock": {"inferenceConfig": {"maxTokens": 16384, "topP": 0.5}},
    }),
    ({"seed": 0}, {
        **dict.fromkeys(("openai_chat", "compatible"), {"seed": 0}),
        "mistral": {"random_seed": 0},
        "gemini": {"generationConfig": {"seed": 0}},
        "ollama": {"options": {"seed": 0}},
    }),
    *(({"stop": stop}, {
        **dict.fromkeys(CHAT, {"stop": ["END"]}),
        "anthropic": {"stop_sequences": ["END"]},
        "gemini": {"generationConfig": {"stopSequences": ["END"]}},
        "ollama": {"options": {"stop": ["END"]}},
        "bedrock": {"inferenceConfig": {"maxTokens": 16384, "stopSequences": ["END"]}},
    }) for stop in ("END", ["END"])),
    ({"show_reasoning": True}, {
        **dict.fromkeys(("deepseek", "mistral", "compatible", "ollama"), {}),
        "openai_responses": {"reasoning": {"summary": "auto"}},
        "anthropic": {"thinking": {"type": "adaptive", "display": "summarized"}},
        "gemini": {"generationConfig": {"thinkingConfig": {"includeThoughts": True}}},
        "bedrock": {_CLAUDE: {"thinking": {"type": "adaptive", "display": "summarized"}}},
    }),
    ({"reasoning_effort": "low"}, {
        **dict.fromkeys(CHAT, {"reasoning_effort": "low"}),
        "openai_responses": {"reasoning": {"effort": "low"}},
        "anthropic": {"thinking": {"type": "adaptive"}, "output_config": {"effort": "low"}},
        "gemini": {"generationConfig": {"thinkingConfig": {"thinkingLevel": "LOW"}}},
        "ollama": {"think": "low"},
        "bedrock": {"outputConfig": {"effort": "low"}, _CLAUDE: {"thinking": {"type": "adaptive"}}},
    }),
    ({"reasoning_effort": "none"}, {
        **dict.fromkeys(CHAT, {"reasoning_effort": "none"}),
        **dict.fromkeys(("deepseek", "anthropic"), {"thinking": {"type": "disabled"}}),
        "openai_responses": {"reasoning": {"effort": "none"}},
        "gemini": {"generationConfig": {"thinkingConfig": {"thinkingBudget": 0}}},
        "ollama": {"think": False},
        "bedrock": {_CLAUDE: {"thinking": {"type": "disabled"}}},
    }),
    ({"parallel_tool_calls": False}, {
        **dict.fromkeys((*CHAT, "openai_responses"), {"parallel_tool_calls": False}),
        "anthropic": {"tool_choice": {"type": "auto", "disable_parallel_tool_use": True}},
        "bedrock": {_CLAUDE: {"tool_choice": {"type": "auto", "disable_parallel_tool_use": True}}},
    }),
]  # fmt: skip


@pytest.mark.parametrize(("options", "spellings"), _SPELLINGS)
def test_an_option_is_translated_or_refused(desk, options, spellings):
    if desk.name in spellings:
        assert added(desk, **options) == spellings[desk.name]
    else:
        with pytest.raises(desk.package.RequestError, match=f"{desk.name} cannot"):
            desk.request(**options)


@pytest.mark.parametrize(
    ("desk", "expected"),
    [
        (
            "openai_chat",
            b'"tool_choice":{"type":"function","function":{"name":"ticket"}}',
        ),
        ("openai_responses", b'"tool_choice":{"type":"function","name":"ticket"}'),
        ("anthropic", b'"tool_choice":{"type":"tool","name":"ticket"}'),
        ("gemini", b'{"mode":"ANY","allowedFunctionNames":["ticket"]}'),
        ("bedrock", b'"toolChoice":{"tool":{"name":"ticket"}}'),
        ("compatible", b'"tool_choice":"required"'),
    ],
    indirect=["desk"],
)
def test_a_named_choice(desk, expected):
    request = desk.request(tool_choice=desk.package.tools.Ticket)
    assert expected in request.content
    assert (
        (b"merge" not in request.content)
        == bool(request.notes)
        == (desk.name == "compatible")
    )


@pytest.mark.parametrize(
    ("desk", "options"),
    [
        ("ollama", {"tool_choice": "required"}), ("ollama", {"reasoning_effort": "xhigh"}),
        ("anthropic", {"reasoning_effort": "minimal"}), ("gemini", {"reasoning_effort": "max"}),
        ("openai_responses", {"max_tokens": 15}), ("bedrock", {"tool_choice": "none"}),
        ("bedrock", {"parallel_tool_calls": False}), ("bedrock", {"reasoning_effort": "none"}),
    ],
    indirect=["desk"],
)  # fmt: skip
def test_what_a_provider_lacks_is_refused(desk, options):
    with pytest.raises(desk.package.RequestError, match=f"{desk.name} cannot"):
        desk.request(
            [QUESTION, desk.turn("a"), results(("a", 1))], "amazon.nova", **options
        )


def test_the_parallel_switch_is_moot_when_no_call_is_allowed(desk):
    assert (
        desk.request(tool_choice="none", parallel_tool_calls=False).body
        == desk.request(tool_choice="none").body
    )


@only("anthropic")
@pytest.mark.parametrize(
    "options",
    [
        {"max_token": 5}, {"max_tokens": 0}, {"max_tokens": True}, {"tool_choice": "ticket"},
        {"tool_choice": "required", "tools": []}, {"tools": ["ticket"]}, {"tools": [{}]},
        {"reasoning_effort": "lots"}, {"extra": []}, {"extra": {"x": object()}}, {"model": ""},
        {"preset": "groq"}, {"stop": ""}, {"stop": [1]}, {"top_p": 2}, {"seed": 1.5},
    ],
)  # fmt: skip
def test_a_bad_option_is_the_callers_error(desk, options):
    with pytest.raises(desk.package.RequestError):
        desk.request(**options)


def test_a_choice_must_be_among_the_tools(desk):
    tools = desk.package.tools
    with pytest.raises(desk.package.RequestError, match="ticket, which is not among"):
        desk.request(tools=[tools.Merge], tool_choice=tools.Ticket)


def test_caching_is_asked_for_where_it_must_be(desk):
    expected = {
        "anthropic": {"cache_control": {"type": "ephemeral"}},
        "bedrock": {
            "messages": [
                {
                    "role": "user",
                    "content": [{"text": "Hello"}, {"cachePoint": {"type": "default"}}],
                }
            ]
        },
    }
    assert added(desk, cache=True) == expected.get(desk.name, {})


@only("compatible")
def test_presets_have_their_own_spellings(desk):
    shown = added(desk, preset="groq", show_reasoning=True)
    assert shown == {"reasoning_format": "parsed"}
    options = {"max_tokens": 9, "reasoning_effort": "low", "cache": True}
    assert added(desk, preset="groq", **options) == {
        "max_completion_tokens": 9,
        "reasoning_effort": "low",
    }
    assert added(desk, preset="openrouter", **options) == {
        "max_tokens": 9,
        "reasoning": {"effort": "low"},
        "cache_control": {"type": "ephemeral"},
    }


@only("gemini")
def test_extra_merges_deeply_adds_tools_and_may_set_the_cap(desk):
    extra = {
        "generationConfig": {"maxOutputTokens": 7},
        "tools": [{"googleSearch": {}}],
    }
    request = desk.request(temperature=1, extra=extra)
    assert request.body["generationConfig"] == {"temperature": 1, "maxOutputTokens": 7}
    assert request.body["tools"] == [
        *desk.request().body["tools"],
        {"googleSearch": {}},
    ]
    assert desk.answer("Hi", request=request).reply.outcome == "truncated"


@pytest.mark.parametrize(
    ("desk", "path"),
    [
        ("bedrock", "/model/a%3A1%2Fb/converse-stream"),
        ("gemini", "/v1beta/models/a%3A1%2Fb:streamGenerateContent?alt=sse"),
    ],
    indirect=["desk"],
)
def test_a_model_in_a_path_is_quoted(desk, path):
    assert desk.request(model="a:1/b", stream=True).path == path


@pytest.fixture(scope="module")
def many(tmp_path_factory):
    def closed(**more):
        return {
            "type": "object",
            "properties": {"a": {"type": "string"}},
            "additionalProperties": False,
            **more,
        }

    specs = [tool(f"t{number:03}", closed(required=["a"])) for number in range(129)]
    specs.append(
        tool("map", {"type": "object", "additionalProperties": {"type": "string"}})
    )
    names = ("anthropic", "deepseek")
    return build_package(
        tmp_path_factory.mktemp("many"), specs, providers=names, strict=names
    )


def numbered(many, count):
    return [many.tools.by_name(f"t{number:03}") for number in range(count)]


def test_too_many_tools_are_refused(many):
    desk = Desk(many, "deepseek")
    assert len(desk.request(tools=numbered(many, 128)).body["tools"]) == 128
    with pytest.raises(many.RequestError, match="129 tools: its limit is 128"):
        desk.request(tools=numbered(many, 129))


def test_tools_beyond_the_strict_budget_are_sent_plain_and_noted(many):
    request = Desk(many, "anthropic").request(tools=numbered(many, 22))
    assert [each.get("strict") for each in request.body["tools"]] == [True] * 20 + [
        None
    ] * 2
    assert [note.split()[0] for note in request.notes] == ["t020", "t021"]


def test_deepseek_is_strict_for_all_tools_or_none(many):
    desk, tools = Desk(many, "deepseek"), numbered(many, 2)
    strict, mixed = desk.request(tools=tools), desk.request(
        tools=[*tools, many.tools.by_name("map")]
    )
    assert (strict.path, strict.content.count(b'"strict":true')) == (
        "/beta/chat/completions",
        2,
    )
    assert (mixed.path, mixed.content.count(b'"strict"'), len(mixed.notes)) == (
        "/chat/completions",
        0,
        2,
    )
