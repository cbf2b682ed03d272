"""The checkers of providers' rules can fail, each for its own reason."""

import pytest

from .provider_rules import faults
from .shorthand import TEXT, WHOLE, array, closed, defining, record, ref


def holding(schema):
    return closed({"a": schema}, "a")


def deep(levels):
    return holding(deep(levels - 1)) if levels else TEXT


LOOP = defining(holding(ref("L")), L=holding(ref("L")))
EITHER = {**holding(TEXT), "anyOf": [{"required": ["a"]}]}
MANY = {f"p{number}": TEXT for number in range(25)}
BREACHES = [
    ("mistral", False, TEXT, "root is no object"),
    ("mistral", False, holding({"minimum": "1"}), "not JSON Schema"),
    ("mistral", False, holding(ref("Gone")), "dangling reference"),
    ("mistral", False, holding({"$id": "a"}), "$schema or $id"),
    ("compatible", False, EITHER, "anyOf at the root"),
    ("openai_chat", False, holding({"type": "array"}), "array without items"),
    ("openai_chat", True, closed({"a": TEXT}), "optional property"),
    ("openai_chat", True, record({"a": TEXT}, "a"), "open object"),
    ("openai_chat", True, holding({}), "no type"),
    (
        "openai_chat",
        True,
        holding(array(TEXT, uniqueItems=True)),
        "keyword uniqueItems",
    ),
    ("openai_chat", True, holding(TEXT | {"format": "uri"}), "format"),
    ("openai_chat", True, holding(TEXT | {"pattern": "(?=a)"}), "pattern"),
    ("openai_chat", True, deep(11), "too deep"),
    (
        "openai_chat",
        True,
        holding(WHOLE | {"enum": [*range(1001)]}),
        "too many enum values",
    ),
    (
        "openai_chat",
        True,
        defining(holding(ref("A") | TEXT), A=TEXT),
        "keyword beside $ref",
    ),
    (
        "openai_chat",
        False,
        holding({"pattern": r"\p{Cc}"}),
        "pattern that Python refuses",
    ),
    (
        "mistral",
        False,
        {"patternProperties": {"(?<a>b)": {}}},
        "pattern that Python refuses",
    ),
    ("deepseek", False, holding({"pattern": r"[a[\]]"}), "pattern that Rust refuses"),
    (
        "openai_chat",
        True,
        holding(TEXT | {"const": "a\n"}),
        "literal that needs an escape",
    ),
    ("openai_chat", True, closed({'"': TEXT}, '"'), "literal that needs an escape"),
    ("compatible", False, holding(array(TEXT, maxItems=2000)), "too many repetitions"),
    (
        "compatible",
        False,
        holding({"pattern": "^(a{1,50}b){40}$"}),
        "too many repetitions",
    ),
    ("compatible", False, holding({"pattern": r"^[a\-z]$"}), "unknown escape"),
    ("compatible", False, record({}), "required without properties"),
    ("deepseek", False, holding({"enum": ["a "]}), "padded enum member"),
    ("deepseek", False, holding({"enum": ["a", "a"]}), "repeated enum member"),
    ("deepseek", True, holding(closed({})), "empty object"),
    ("deepseek", True, holding(TEXT | {"maxLength": 1}), "keyword maxLength"),
    (
        "deepseek",
        True,
        holding({"type": ["array", "null"]}),
        "container in a type list",
    ),
    ("deepseek", True, holding({"anyOf": [{"anyOf": [TEXT]}]}), "untyped branch"),
    ("anthropic", False, EITHER, "anyOf at the root"),
    ("bedrock", False, record({"a[0]": TEXT}), "property name"),
    ("anthropic", True, LOOP, "recursion"),
    ("anthropic", True, holding(WHOLE | {"minimum": 1}), "keyword minimum"),
    ("anthropic", True, holding(array(TEXT, minItems=2)), "minItems over 1"),
    ("anthropic", True, holding(TEXT | {"anyOf": [TEXT]}), "keyword beside anyOf"),
    ("anthropic", True, closed(MANY), "over the limits of a request"),
    ("gemini", False, record({}, "a"), "required names an undeclared property"),
    ("gemini", False, LOOP, "reference loop with no exit"),
    ("ollama", False, record({"a": TEXT | {"pattern": "a"}}), "drops pattern"),
    ("ollama", False, record({"a": True}), "boolean schema"),
]


@pytest.mark.parametrize(("provider", "is_strict", "schema", "fault"), BREACHES)
def test_a_breach_is_found(provider, is_strict, schema, fault):
    declaration = {"name": "t", "parameters": schema, "strict": is_strict}
    assert fault in faults(provider, declaration)


def test_the_envelope_is_checked():
    declaration = {"name": "a.b", "description": "", "parameters": holding(TEXT)}
    assert faults("gemini", declaration) == []
    assert faults("bedrock", declaration) == ["tool name", "empty description"]
    assert faults("openai_responses", declaration) == [
        "tool name",
        "strict left unsaid",
    ]
