"""A handler that returns an instance of a result's class."""

import pytest

from ..schemas.shorthand import TEXT, WHOLE, array, closed
from ..support import build_package
from .test_run import contents

SPECS = [
    {
        "name": "count",
        "result": closed({"n": WHOLE | {"minimum": 0}, "note": TEXT}, "n"),
    },
    {"name": "names", "result": array(TEXT)},
]


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    return build_package(
        tmp_path_factory.mktemp("results"), SPECS, providers=("ollama",)
    )


def run(shop, via, messages, tool, returned):
    llm = shop.ScriptedModel([tool(), "Done"])
    via.run(llm, messages, [shop.handle(tool, lambda args: returned)])
    return contents(messages)[0]


def test_the_model_gets_the_object(shop, via, messages):
    tools = shop.tools
    assert run(shop, via, messages, tools.Count, tools.CountResult(n=2)) == {"n": 2}


def test_the_model_gets_the_bare_value(shop, via, messages):
    tools = shop.tools
    assert run(shop, via, messages, tools.Names, tools.NamesResult(value=["a"])) == [
        "a"
    ]


def test_plain_data_is_not_checked(shop, via, messages):
    assert run(shop, via, messages, shop.tools.Count, {"n": -1}) == {"n": -1}


@pytest.mark.parametrize(
    ("make", "said"),
    [
        (lambda tools: tools.CountResult(n=-1), "breaks its schema: /n must be"),
        (lambda tools: tools.CountResult(n=object()), "is not JSON"),
        (lambda tools: tools.NamesResult(value=[]), "another tool's result"),
    ],
)
def test_a_wrong_instance_is_raised_and_the_call_has_run(
    shop, via, messages, make, said
):
    with pytest.raises(shop.InvalidResult, match=said):
        run(shop, via, messages, shop.tools.Count, make(shop.tools))
    assert contents(messages) == ["It ran, but its result is lost."]
    assert not shop.unanswered_calls(messages)
