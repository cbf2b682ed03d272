"""The reference names all that is public, and nothing that does not exist."""

import importlib
import inspect
import re
import typing

import pytest

import generated
from generated.providers import anthropic

from .support import ROOT

PAGE = (ROOT / "docs" / "reference.md").read_text("utf-8")
# Only the runtime itself uses these.
INTERNAL = {
    "Model": {"take_turn"},
    "Problem": {"repair"},
    "ProviderError": {"usage"},  # listed under Error
    "Request": {"context"},
    "ToolCall": {"check_as", "has_edited_args"},
}
# The classes that set their attributes in `__init__`.
INSTANCES = {
    "ProviderError": generated.ProviderError("down"),
    "Request": anthropic.build_request("m", [{"role": "user", "content": "Hi"}]),
}
INHERITED = {"SendOptions": generated.Options, "RunOptions": generated.SendOptions}


def entries(section):
    """The parameters, if any are shown, of each name in the first column of a table."""
    rows = re.findall(r"^\| Name \|.*\n.*\n((?:\|.*\n)+)", section, re.M)
    cells = re.findall(r"^\|(.*?)\|", "".join(rows), re.M)
    found = re.finditer(r"`(\w+)(?:\((.*?)\))?`", " ".join(cells))
    return {each[1]: each[2] for each in found}


_, *_parts = re.split(r"^#{2,3} `(.+)`$", PAGE, flags=re.M)
SECTIONS = dict(zip(_parts[::2], map(entries, _parts[1::2]), strict=True))
CLASSES = [name for name in SECTIONS if name[0].isupper()]


def owner(heading):
    if heading in CLASSES:
        return getattr(generated, heading)
    return importlib.import_module(heading)


def members(cls):
    own = [each for each in cls.__mro__ if each.__module__.startswith("generated")]
    names = {n for each in own for n in [*vars(each), *inspect.get_annotations(each)]}
    return {name for name in names if not name.startswith("_")}


def parameters(function):
    if typing.is_typeddict(function):
        return ", ".join(inspect.get_annotations(function))
    shown = []
    for each in inspect.signature(function).parameters.values():
        if each.kind is each.KEYWORD_ONLY and "*" not in shown:
            shown.append("*")
        shown.append(f"**{each.name}" if each.kind is each.VAR_KEYWORD else each.name)
    return ", ".join(name for name in shown if name != "self")


def test_it_lists_what_each_package_exports():
    listed = {*SECTIONS["generated"], *CLASSES, "tools"}
    assert listed == set(generated.__all__)
    assert set(SECTIONS["codegen"]) == set(owner("codegen").__all__)
    tools = generated.tools
    assert set(SECTIONS["generated.tools"]) == {
        name for name in tools.__all__ if not inspect.isclass(getattr(tools, name))
    }


@pytest.mark.parametrize("name", CLASSES)
def test_it_lists_the_members_of_a_class(name):
    expected = members(owner(name)) - INTERNAL.get(name, set())
    if name in INSTANCES:
        expected |= {each for each in vars(INSTANCES[name]) if each[0] != "_"}
        expected -= INTERNAL[name]
    if name in INHERITED:
        expected -= members(INHERITED[name])
    assert set(SECTIONS[name]) == expected


@pytest.mark.parametrize("heading", SECTIONS)
def test_signatures_are_the_real_ones(heading):
    shown = {name: text for name, text in SECTIONS[heading].items() if text is not None}
    assert shown == {name: parameters(getattr(owner(heading), name)) for name in shown}


def test_errors_have_the_bases_that_it_shows():
    shown = dict(re.findall(r"^\| `(\w+)` \| ?`?(\w*)`? \|.+\|$", PAGE, re.M))
    exported = [getattr(generated, name) for name in generated.__all__]
    errors = [e for e in exported if inspect.isclass(e) and issubclass(e, Exception)]
    assert shown == {
        error.__name__: error.__bases__[-1].__name__.removeprefix("Error")
        for error in errors
    }
