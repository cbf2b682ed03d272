import socket

import pytest

from ..client.conftest import (  # noqa: F401
    no_vendor_settings,
    pytest_generate_tests,
    serve,
    via,
    waits,
)
from .support import Accounts


@pytest.fixture(autouse=True)
def only_loopback(monkeypatch):
    """A library that looked for another host would be stopped, and fail the test."""
    real, refused = socket.getaddrinfo, []

    def look_up(host, *arguments, **options):
        if host not in ("127.0.0.1", b"127.0.0.1"):
            refused.append(host)
            raise RuntimeError(f"a test tried to reach {host}")
        return real(host, *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", look_up)
    yield
    assert refused == []


@pytest.fixture
def env(monkeypatch):
    def set_variables(**variables):
        for name, value in variables.items():
            monkeypatch.setenv(name, value)

    return set_variables


@pytest.fixture
def accounts(env, tmp_path):
    """An account on each cloud, whose tokens come from a loopback server."""
    server = Accounts(tmp_path)
    env(**server.variables)
    yield server
    server.may_answer.set()
    server.shutdown()
    server.server_close()
