import functools

import pytest

from .support import ROOT, build_package


@pytest.fixture
def build(tmp_path):
    """`build(specs, **settings)` gives the imported package."""
    return functools.partial(build_package, tmp_path)


@pytest.fixture(scope="session")
def shop(tmp_path_factory):
    """The example specs, freshly built for every provider."""
    return build_package(tmp_path_factory.mktemp("shop"), ROOT / "specs")
