"""What each provider is sent for the schemas that trouble them, and the way back."""

import json

import pytest

from codegen.explanation import explain
from codegen.load import load_specs
from codegen.profiles import load_profiles
from codegen.settings import Settings

from .conftest import build_quickly
from .provider_rules import claude_cost, faults, unpack
from .shorthand import (
    NULLABLE_TEXT,
    TEXT,
    WHOLE,
    array,
    closed,
    defining,
    nested,
    problems_of,
    record,
    ref,
    tools,
)
from .wire import OPTIONALLY_STRICT, QUESTION, Offered, declarations_in, providers_of

ODD_KEYS = ["price<", "price>", "price_", "sort[by]", "k" * 65, "k" * 66]
KEYWORDS = ["title", "default", "type", "$ref", "const", "required", "properties"]
LITERAL = {"title": "x", "const": 1, "oneOf": []}
PAGE = closed({"size": WHOLE | {"default": 50}, "after": NULLABLE_TEXT}, "after")
TREE = record({"leaf": TEXT, "left": ref("Tree"), "right": ref("Tree")})
SCHEMAS = {
    **{
        union: record(
            {"sku": TEXT, "ean": TEXT},
            **{union: [{"required": ["sku"]}, {"required": ["ean"]}]},
        )
        for union in ("anyOf", "oneOf")
    },
    "branches": {
        "type": "object",
        "oneOf": [closed({"sku": TEXT}, "sku"), closed({"ean": WHOLE}, "ean")],
    },
    "months": closed({"term": WHOLE | {"enum": [3, 6, 12]}}, "term"),
    "tree": defining(record({"left": ref("Tree")}), Tree=TREE),
    "odd_keys": closed(
        {"in": array(closed(dict.fromkeys(ODD_KEYS, WHOLE), "price>"))}, "in"
    ),
    "keywords": record(
        {**dict.fromkeys(KEYWORDS, TEXT), "x": {"enum": [LITERAL]}}, "title", title="T"
    ),
    "pages": closed({"one": PAGE, "many": array(PAGE), "query": TEXT}, "many"),
    "clearable": closed({"owner": NULLABLE_TEXT}),
    "map": closed({"counts": {"type": "object", "additionalProperties": WHOLE}}),
    "untyped": closed(
        {"x": {"anyOf": [array(TEXT), TEXT], "items": {"maxLength": 2}}}, "x"
    ),
    "capped": record(
        {"gift": closed({"unit": {"const": "kg"}, "mass": WHOLE | {"maximum": 30}})}
    ),
    "padded": closed({"by": array({"enum": ["air ", " sea", "rail", "rail "]})}, "by"),
    "stray": closed({"x": WHOLE | {"enum": [1, {}, "a"]}}, "x"),
    "endless": defining(
        record({"x": ref("Map")}), Map=record({}, "k", additionalProperties=ref("Map"))
    ),
    "long_rule": record(
        {"x": TEXT | {"not": {"enum": [f"word{n}" for n in range(400)]}}}
    ),
    "described": defining(
        closed({"x": {"anyOf": [ref("Page") | {"description": "Paged."}, TEXT]}}, "x"),
        Page=PAGE,
    ),
    **{f"wide{n}": closed(dict.fromkeys("abcdefghij", TEXT)) for n in range(3)},
    **{f"tiny{n}": closed({"a": TEXT}, "a") for n in range(129)},
}


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    path = tmp_path_factory.mktemp("lowering") / "tools.json"
    path.write_text(json.dumps(tools(**SCHEMAS)))
    return path


@pytest.fixture(scope="module")
def package(path):
    return build_quickly(path.parent, path)


@pytest.fixture(scope="module")
def strict(path):
    return build_quickly(path.parent, path, strict=OPTIONALLY_STRICT)


@pytest.fixture(scope="module")
def explained(path):
    specs = load_specs([path])

    def explained(name, provider):
        [[each]] = explain(
            specs, load_profiles(Settings(providers=(provider,))), [name]
        )
        return each

    return explained


def rules_in(explanation):
    return {(each.pointer, each.rule, each.subject) for each in explanation.rewrites}


def everywhere(package, name):
    return [Offered(package, provider, name) for provider in providers_of(package)]


def request_with(package, provider, names):
    chosen = [package.tools.by_name(name) for name in names]
    return getattr(package.providers, provider).build_request(
        "model", QUESTION, tools=chosen
    )


@pytest.mark.parametrize("union", ["anyOf", "oneOf"])
def test_a_rule_at_the_root_moves_to_the_description(package, explained, union):
    for offer in everywhere(package, union):
        assert union not in offer.schema and list(offer.schema["properties"]) == [
            "sku",
            "ean",
        ]
        assert '[{"required":["sku"]},{"required":["ean"]}]' in offer.description
        assert ("", "restated", union) in rules_in(explained(union, offer.provider))
        assert offer.call({"ean": "4"}).tool_calls[0].args.ean == "4"
        with pytest.raises(package.ReplyError, match="/sku is required"):
            offer.call({})


def test_the_root_declares_the_properties_of_its_alternatives(package):
    offer = Offered(package, "anthropic", "branches")
    assert offer.schema["properties"] == {"sku": TEXT, "ean": WHOLE}
    assert offer.call({"ean": 4}).tool_calls[0].args.ean == 4


def test_an_integer_enum_stays_one(package):
    for offer in everywhere(package, "months"):
        assert offer.schema["properties"]["term"]["enum"] == [3, 6, 12]
        assert offer.call({"term": 6}).tool_calls[0].args.term == 6
        with pytest.raises(package.ReplyError, match="one of 3, 6, 12"):
            offer.call({"term": 7})


def test_recursion_is_kept_or_capped_and_always_checked(package, explained):
    for offer in everywhere(package, "tree"):
        rules = {rewrite.rule for rewrite in explained("tree", offer.provider).rewrites}
        assert ("$defs" in offer.schema) == (offer.provider != "ollama")
        assert ("expansion-capped" in rules) == (offer.provider == "ollama")
        with pytest.raises(package.ReplyError, match="/leaf must be a string"):
            offer.call(nested({"leaf": 1}, 12, "right", "left"))


@pytest.mark.parametrize("provider", ["anthropic", "bedrock"])
def test_refused_property_names_are_mapped_there_and_back(package, provider):
    offer = Offered(package, provider, "odd_keys")
    item = offer.schema["properties"]["in"]["items"]
    names = list(item["properties"])
    assert faults(provider, offer.declaration) == []
    assert (len(names), names[2], item["required"]) == (
        len(ODD_KEYS),
        "price_",
        [names[1]],
    )
    sent = {"in": [{name: number for number, name in enumerate(names)}]}
    reply = offer.call(sent)
    assert reply.tool_calls[0].arguments == {
        "in": [{k: n for n, k in enumerate(ODD_KEYS)}]
    }
    results = {"role": "tool_results", "results": [{"id": "c1", "content": "ok"}]}
    replay = getattr(package.providers, provider).build_request(
        "model", [*QUESTION, reply.message, results], tools=[package.tools.OddKeys]
    )
    assert json.dumps(sent) in json.dumps(replay.body)


def test_a_keyword_is_one_only_where_it_stands_as_one(package):
    for offer in everywhere(package, "keywords"):
        properties = offer.schema["properties"]
        assert properties.pop("x") == {"enum": [LITERAL]}
        assert list(properties.values()) == [TEXT] * len(KEYWORDS)


@pytest.mark.parametrize("provider", ["openai_chat", "openai_responses", "deepseek"])
def test_null_means_left_out_only_where_strict_mode_made_it_so(strict, provider):
    offer, page = Offered(strict, provider, "pages"), {"size": None, "after": None}
    reply = offer.call({"one": page, "many": [page], "query": ""})
    [call] = reply.tool_calls
    assert offer.is_strict and reply.notes == []
    assert call.arguments == {
        "one": {"after": None},
        "many": [{"after": None}],
        "query": "",
    }
    assert call.args.one.size == 50


@pytest.mark.parametrize(
    ("name", "pointer", "reason"),
    [
        ("clearable", "/properties/owner", "null or left out"),
        ("map", "/properties/counts", "undeclared properties"),
        ("untyped", "/properties/x", "no type"),
    ],
)
def test_strict_mode_is_off_where_it_would_change_the_meaning(
    package, explained, name, pointer, reason
):
    assert Offered(package, "openai_responses", name).declaration["strict"] is False
    [rewrite] = [
        r
        for r in explained(name, "openai_responses").rewrites
        if r.rule == "not-strict"
    ]
    assert rewrite.pointer == pointer and reason in rewrite.reason


def test_strict_mode_sends_no_enum_member_of_another_type(strict):
    assert Offered(strict, "anthropic", "stray").schema["properties"]["x"]["enum"] == [
        1
    ]


def test_a_loop_with_no_exit_is_cut(package):
    assert "$defs" not in Offered(package, "gemini", "endless").schema


def test_closing_an_object_is_reported(explained):
    assert ("", "closed", "") in rules_in(explained("capped", "openai_chat"))


def test_the_description_of_a_referenced_branch_is_sent(package):
    assert all(
        b"Paged." in each.request.content for each in everywhere(package, "described")
    )


def test_what_a_server_would_drop_is_restated_and_checked(package, explained):
    offer = Offered(package, "ollama", "capped")
    gift = offer.schema["properties"]["gift"]
    assert gift["description"] == "No other properties."
    assert gift["properties"] == {
        "unit": {"enum": ["kg"]},
        "mass": WHOLE | {"description": "At most 30."},
    }
    place = "/properties/gift/properties/mass"
    assert (place, "restated", "maximum") in rules_in(explained("capped", "ollama"))
    wrong = {"gift": {"unit": "lb", "mass": 31, "rush": True}}
    with pytest.raises(package.ReplyError) as raised:
        offer.call(wrong)
    paths = [problem.path for problem in raised.value.reply.rejected[0].problems]
    assert paths == ["/gift/unit", "/gift/mass", "/gift/rush"]


def test_what_is_too_long_to_restate_is_reported_as_local(package, explained):
    assert ("/properties/x", "not", "local") in explained(
        "long_rule", "gemini"
    ).lowered.report.constraints
    assert len(problems_of(package, "long_rule", {"x": "word7"})) == 1


def test_padded_enum_members_are_trimmed_and_mapped_back(package, explained):
    offer = Offered(package, "deepseek", "padded")
    assert offer.schema["properties"]["by"]["items"]["enum"] == ["air", "sea", "rail"]
    [call] = offer.call({"by": ["air", "sea", "rail"]}).tool_calls
    assert call.args.by == ["air ", " sea", "rail"]
    [rewrite] = explained("padded", "deepseek").rewrites
    assert "become one" in rewrite.change


def strict_flags(request):
    return [bool(unpack(each)[0].get("strict")) for each in declarations_in(request)]


@pytest.mark.parametrize("provider", OPTIONALLY_STRICT)
def test_optional_strict_mode_is_a_setting(package, strict, provider):
    assert strict_flags(request_with(package, provider, ["months"])) == [False]
    assert strict_flags(request_with(strict, provider, ["months"])) == [True]


def test_strict_tools_stay_within_the_limits_of_a_request(strict):
    tiny = request_with(strict, "anthropic", [f"tiny{n}" for n in range(22)])
    assert strict_flags(tiny) == [True] * 20 + [False] * 2
    wide = request_with(strict, "anthropic", ["wide0", "wide1", "wide2", "tiny0"])
    assert claude_cost(declarations_in(wide)[0]["input_schema"]) == (10, 0)
    assert strict_flags(wide) == [True, True, False, True]
    assert "wide2 is not strict" in wide.notes[0]


def test_strict_mode_that_is_all_or_none(strict):
    assert strict_flags(request_with(strict, "deepseek", ["months", "map"])) == [
        False,
        False,
    ]


def test_too_many_tools_are_refused_before_sending(package):
    names = [f"tiny{n}" for n in range(129)]
    assert len(declarations_in(request_with(package, "openai_chat", names[1:]))) == 128
    with pytest.raises(package.RequestError, match="128"):
        request_with(package, "openai_chat", names)
