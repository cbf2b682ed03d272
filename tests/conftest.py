import functools
import os
import signal

import pytest

from .support import NO_CLOUD_SEARCH, ROOT, build_package


@pytest.fixture
def build(tmp_path):
    """`build(specs, **settings)` gives the imported package."""
    return functools.partial(build_package, tmp_path)


@pytest.fixture(scope="session")
def shop(tmp_path_factory):
    """The example specs, freshly built for every provider."""
    return build_package(tmp_path_factory.mktemp("shop"), ROOT / "specs")


@pytest.fixture(autouse=True, scope="session")
def ctrl_c_interrupts():
    """A shell starts a background job with SIGINT ignored, and several tests send it."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True, scope="session")
def private_cache(tmp_path_factory):
    """Keep the command's cache out of the user's home."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(autouse=True, scope="session")
def no_cloud_search():
    """No test, and no program that one starts, finds real credentials or probes for any."""
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith(("AWS_", "AZURE_", "GOOGLE_", "IDENTITY_", "MSI_")):
                patch.delenv(name)
        for name, value in NO_CLOUD_SEARCH.items():
            patch.setenv(name, value)
        yield
