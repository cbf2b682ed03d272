import collections
import functools
import json
from unittest import mock

import pytest

from codegen import compiler
from codegen.diagnostics import Failure
from codegen.load import load_specs

from ..support import build_package, corpus
from .laws import Subject
from .random_schemas import random_tools
from .wire import OPTIONALLY_STRICT

_caches = collections.defaultdict(dict)
_compile = compiler.compile_package


def _compile_with_cache(settings):
    return _compile(settings, _caches[settings.providers, settings.strict])


def build_quickly(folder, specs, **settings):
    """`build_package`, without formatting the same provider modules again."""
    with mock.patch.object(compiler, "compile_package", _compile_with_cache):
        return build_package(folder, specs, **settings)


def subjects_of(folder, path, count, exclude=(), **settings):
    package = build_quickly(folder, path, exclude=exclude, **settings)
    return [Subject(package, spec, count) for spec in load_specs([path], exclude)]


@pytest.fixture
def build(tmp_path):
    return functools.partial(build_quickly, tmp_path)


@pytest.fixture(scope="session")
def random_subjects(tmp_path_factory):
    """Most with every strict mode on, the others with the default settings."""
    folder = tmp_path_factory.mktemp("random")
    subjects = []
    for seed, count, strict in (1, 240, OPTIONALLY_STRICT), (2, 60, ()):
        path = folder / f"{seed}.json"
        path.write_text(json.dumps(random_tools(seed, count)))
        subjects += subjects_of(folder, path, 24, strict=strict)
    return subjects


@pytest.fixture(scope="session")
def corpus_subjects(tmp_path_factory):
    """Each file built on its own, less the tools that have a dangling reference."""
    folder = tmp_path_factory.mktemp("corpus")
    subjects = []
    for path in sorted(corpus("tools").glob("*.json")):
        try:
            subjects += subjects_of(folder, path, 4, strict=OPTIONALLY_STRICT)
        except Failure as failure:
            assert {fault.rule for fault in failure.diagnostics} == {"dangling-ref"}
            tools = json.loads(path.read_text("utf-8"))["tools"]
            places = {int(d.place.pointer.split("/")[2]) for d in failure.diagnostics}
            broken = tuple(tools[place]["name"] for place in places)
            subjects += subjects_of(folder, path, 4, broken, strict=OPTIONALLY_STRICT)
    return subjects


@pytest.fixture(params=["random", "corpus"])
def subjects(request):
    return request.getfixturevalue(f"{request.param}_subjects")
