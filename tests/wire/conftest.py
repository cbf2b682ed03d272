import functools

import pytest

from ..support import build_package
from .desk import OPEN_SPECS, SPECS, Desk
from .recordings import Packages
from .servers import PROVIDERS


@pytest.fixture(scope="session")
def recorded(tmp_path_factory):
    """`recorded(wire)` gives the packages for that format's recordings."""
    folder = tmp_path_factory.mktemp("recorded")
    return functools.cache(functools.partial(Packages, folder))


@pytest.fixture(scope="session")
def package(tmp_path_factory):
    return build_package(tmp_path_factory.mktemp("desk"), SPECS)


@pytest.fixture(scope="session")
def open_package(tmp_path_factory):
    return build_package(tmp_path_factory.mktemp("open"), OPEN_SPECS)


@pytest.fixture(params=PROVIDERS)
def files(request, open_package):
    """Like `desk`, with tools for which `{}` and many wrong readings are valid too."""
    return Desk(open_package, request.param)


@pytest.fixture(params=PROVIDERS)
def desk(request, package):
    """Every provider in turn, unless the test is marked with `only`."""
    return Desk(package, request.param)
