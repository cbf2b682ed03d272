"""Any name or text in a spec gives valid code, and stays what it was."""

import dataclasses
import sys
import typing
import warnings
from pathlib import Path

import pytest

from codegen.diagnostics import Failure

from ..support import tool
from .conftest import build_quickly
from .linters import LINTERS, with_pyright
from .provider_rules import faults
from .random_schemas import HOSTILE_NAMES, HOSTILE_TEXT
from .samples import FORMATTED
from .shorthand import TEXT, array, closed, defining, record, ref
from .wire import QUESTION, Offered, providers_of

TOOL_NAMES = [
    *[
        "cart.add",
        "cart_add",
        "cart-add",
        "CartAdd",
        "cartAdd",
        "CART_ADD",
        "cart/add",
        "9lives",
        "查询",
        "搜索",
    ],
    *[
        "class",
        "list",
        "str",
        "tuple",
        "globals",
        "by_name",
        "TOOLS",
        "AnyTool",
        "__init__",
        "con",
        "NUL",
        "typing",
    ],
    *["shared", "add to cart", "y" * 200, "y" * 201],
]


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    sharing = defining(closed({"x": ref("Shared")}), Shared=record({"y": TEXT}))
    kinds = [
        TEXT | {"format": "date", "default": "2030-01-31"},
        array(closed({"x": TEXT}), default=[{}]),
        {"type": ["number", "null"], "multipleOf": 0.5},
        TEXT | {"enum": HOSTILE_NAMES + HOSTILE_TEXT},
    ]
    specs = [tool(name, sharing) for name in TOOL_NAMES]
    specs.append(
        tool("formats", record({name: TEXT | {"format": name} for name in FORMATTED}))
    )
    nest = {"anyOf": [TEXT, array(ref("Nest"))]}
    specs.append(tool("nest", defining(closed({"x": ref("Nest")}), Nest=nest)))
    for number, kind in enumerate(kinds):
        specs.append(tool(f"keys{number}", record(dict.fromkeys(HOSTILE_NAMES, kind))))
    for number, text in enumerate(HOSTILE_TEXT):
        inner = record(
            {text: TEXT | {"description": text, "default": text}}, title=text
        )
        specs.append(
            tool(f"text{number}", record({"x": inner | {"description": text}}), text)
        )
    return build_quickly(tmp_path_factory.mktemp("names"), specs)


@pytest.mark.parametrize("linter", [*LINTERS, with_pyright])
def test_the_code_is_clean(package, linter, tmp_path):
    assert linter([package], tmp_path) == ""


def test_tools_with_like_names_stay_apart(package):
    classes = [package.tools.by_name(name) for name in TOOL_NAMES]
    assert [each.tool_name for each in classes] == TOOL_NAMES
    assert [getattr(package.tools, each.__name__) for each in classes] == classes
    assert set(typing.get_args(package.tools.AnyTool)) > set(classes)
    files = [path.stem for path in Path(package.tools.__file__).parent.glob("*.py")]
    assert len({name.casefold() for name in files}) == len(files)
    assert not {"con", "nul"} & set(files)
    assert package.tools.CartAdd.tool_name == "cart_add"


def test_a_call_reaches_the_tool_that_it_names(package):
    for provider, module in providers_of(package).items():
        offers = [Offered(package, provider, name) for name in TOOL_NAMES]
        assert [o.call({}).tool_calls[0].name for o in offers] == TOOL_NAMES
        assert len({offer.name for offer in offers}) == len(offers)
        assert not any(faults(provider, offer.declaration) for offer in offers)
        offer = offers[TOOL_NAMES.index("cart/add")]
        reply, chosen = offer.call({}), package.tools.by_name("cart/add")
        results = {
            "role": "tool_results",
            "results": [{"id": reply.tool_calls[0].id, "content": "ok"}],
        }
        choice = "auto" if provider == "ollama" else chosen
        request = module.build_request(
            "model",
            [*QUESTION, reply.message, results],
            tools=[chosen],
            tool_choice=choice,
        )
        assert b"cart/add" not in request.content
        assert request.content.count(offer.name.encode()) >= 2


def test_every_property_name_round_trips(package):
    given = {
        name: f"20{number + 10}-01-31" for number, name in enumerate(HOSTILE_NAMES)
    }
    keys = package.tools.Keys0.from_dict(given)
    assert keys.to_dict() == given
    assert package.tools.Keys0(**vars(keys)) == keys
    assert len(dataclasses.fields(keys)) == len(given) + 1
    for name in ("self", "date", "type", "größe", "a_b", "from_", "fi"):
        assert getattr(keys, name).isoformat() == given[name]
    assert keys.class_.isoformat() == given["class"]


def test_every_enum_member_stays_itself(package):
    for member in HOSTILE_NAMES + HOSTILE_TEXT:
        assert package.tools.Keys3.from_dict({"type": member}).type == member


@pytest.mark.parametrize("number", range(len(HOSTILE_TEXT)))
def test_text_stays_text(package, number):
    text, typed = HOSTILE_TEXT[number], package.tools.by_name(f"text{number}")
    module = sys.modules[typed.__module__]
    with warnings.catch_warnings(action="error"):
        compile(Path(module.__file__).read_text("utf-8"), "module", "exec")
    assert not hasattr(module, "os")
    if text.strip():  # a dataclass with no docstring is given its signature
        assert typed.__doc__.split() == text.split()
    assert list(dataclasses.asdict(typed.from_dict({"x": {}}).x).values())[0] == text
    for provider in providers_of(package):
        offer = Offered(package, provider, typed.tool_name)
        assert offer.description == text
        assert text in offer.schema["properties"]["x"]["description"]


def test_yaml_words_stay_words(build, tmp_path):
    path = tmp_path / "poll.yaml"
    path.write_text(
        "name: poll\nparameters: {properties: {no: {enum: [Yes, NO, On, off, y]}}}"
    )
    hints = typing.get_type_hints(build(path).tools.Poll)
    assert hints["no"] == typing.Literal["Yes", "NO", "On", "off", "y"] | None


def test_a_repeated_key_stops_the_build(build, tmp_path):
    path = tmp_path / "tip.yaml"
    path.write_text(
        "name: tip\nparameters:\n  properties:\n    sum: {maximum: 9}\n    sum: {}\n"
    )
    with pytest.raises(Failure, match=r"tip\.yaml:5.*sum"):
        build(path)
