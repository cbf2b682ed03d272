"""A provider's template reads like the module that it gives."""

import re

import pytest

from codegen.profiles import load_profiles
from codegen.render.environment import Templates
from codegen.render.formatting import format_module
from codegen.render.literals import LINE_LENGTH
from codegen.render.provider_module import view_provider
from codegen.settings import Settings

from ..support import ROOT
from .recordings import COHERE
from .servers import PROVIDERS

TEMPLATES = [*ROOT.glob("templates/providers/*.jinja"), *COHERE.glob("*.jinja")]
_TAG = re.compile(r"(.*?)\{%(?s:.*?)%\}(.*)")
each_template = pytest.mark.parametrize("path", TEMPLATES, ids=lambda path: path.name)


@each_template
def test_no_line_is_too_long(path):
    lines = path.read_text("utf-8").splitlines()
    assert [line for line in lines if len(line) > LINE_LENGTH] == []


@each_template
def test_each_tag_has_a_line_of_its_own(path):
    tags = list(_TAG.finditer(path.read_text("utf-8")))
    assert tags
    assert [tag[0] for tag in tags if tag[1] or tag[2]] == []


@pytest.mark.parametrize("name", [*PROVIDERS, "cohere"])
def test_black_changes_nothing(name):
    (profile,) = load_profiles(Settings(providers=(name,), templates=COHERE))
    context = {"provider": view_provider(profile)}
    written = Templates(COHERE).render(f"providers/{name}.py.jinja", False, context)
    assert written == format_module(written)
