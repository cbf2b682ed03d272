"""Generated code passes the tools that its users run on their own."""

import dataclasses
import sys

import pytest

from .laws import hints_of
from .linters import LINTERS
from .shorthand import TEXT, array, closed, tools


def test_annotations_resolve(subjects):
    packages = tuple({f"{each.package.__name__}.tools." for each in subjects})
    modules = [m for name, m in sys.modules.items() if name.startswith(packages)]
    found = (value for module in modules for value in vars(module).values())
    classes = list(filter(dataclasses.is_dataclass, found))
    assert len(classes) > len(subjects)
    for each in classes:
        assert hints_of(each).keys() >= {f.name for f in dataclasses.fields(each)}


@pytest.mark.parametrize("linter", LINTERS)
def test_a_linter_finds_nothing(subjects, linter, tmp_path):
    assert linter([each.package for each in subjects], tmp_path) == ""


def test_what_linters_would_rewrite_is_not_written(build, tmp_path_factory):
    fields = {
        "from": TEXT,
        "l": array(TEXT, default=[]),
        "map": {"type": "object", "default": {}},
        "mixed": {"enum": ["a", 1, True]},
    }
    package = build(tools(t=closed(fields), u=closed({})))
    for linter in LINTERS:
        assert linter([package], tmp_path_factory.mktemp("lint")) == ""
