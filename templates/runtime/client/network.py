"""The settings that the connections of every transport have.

The unused imports are those that a first request would make. Here they are made under
the lock that a fork waits for.
"""

from __future__ import annotations

import contextlib
import encodings.idna  # noqa: F401
import functools
import socket
import ssl

import httpcore2  # noqa: F401
import httpx2

from ..errors import RequestError
from .forks import LOCK, in_child

DEFAULT_TIMEOUT = 600.0  # seconds of silence, as a model may think for minutes
CONNECT_TIMEOUT = 10.0
OWN_HEADERS = {"accept-encoding": "gzip", "user-agent": "toolcall-codegen"}
# Probes keep a router from forgetting a silent connection, and find a dead one in two
# minutes. macOS calls the first setting TCP_KEEPALIVE.
_KEEPALIVE = {
    "TCP_KEEPIDLE": 60,
    "TCP_KEEPALIVE": 60,
    "TCP_KEEPINTVL": 15,
    "TCP_KEEPCNT": 4,
}

_tls = functools.cache(httpx2.create_ssl_context)
in_child(_tls.cache_clear)  # another thread may have held a lock inside the context


def tls_context() -> ssl.SSLContext:
    """It trusts SSL_CERT_FILE or SSL_CERT_DIR, or else the system's certificates."""
    with LOCK:
        return _tls()


@functools.lru_cache(maxsize=256)
def parsed_url(url: str) -> httpx2.URL:
    """Escapes stay as they are, since a cloud's signature covers them."""
    try:
        return httpx2.URL(url)
    except httpx2.InvalidURL:
        raise RequestError("the base URL is not valid") from None


def keep_alive(opened: socket.socket) -> None:
    with contextlib.suppress(OSError):  # some systems lack some settings
        opened.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        for name, value in _KEEPALIVE.items():
            if option := getattr(socket, name, None):
                opened.setsockopt(socket.IPPROTO_TCP, option, value)


def invalid_proxy(schemes: str) -> RequestError:
    """The address is not quoted, since it may hold a password."""
    return RequestError(
        "a proxy in the environment (see ALL_PROXY, HTTPS_PROXY, HTTP_PROXY and "
        f"NO_PROXY) is no valid {schemes} address"
    )
