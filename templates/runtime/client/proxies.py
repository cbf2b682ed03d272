"""Which proxy the environment names for a URL, by the rules that httpx2 follows.

aiohttp's own `trust_env` ignores ALL_PROXY, sends passwords from ~/.netrc, and uses two
threads for each request.
"""

from __future__ import annotations

import contextlib
import ipaddress
from urllib.parse import urlsplit
from urllib.request import getproxies

import httpx2


def proxy_for(url: httpx2.URL) -> str | None:
    named = getproxies()
    proxy = named.get(url.scheme) or named.get("all")
    exceptions = (entry.strip().lower() for entry in named.get("no", "").split(","))
    if not proxy or any(_covers(entry, url) for entry in exceptions if entry):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"


def _covers(entry: str, url: httpx2.URL) -> bool:
    """An entry of NO_PROXY is "*", a network, or a domain with any scheme and port."""
    with contextlib.suppress(ValueError):
        network = ipaddress.ip_network(entry, strict=False)
        return ipaddress.ip_address(url.host) in network
    try:
        parts = urlsplit(entry if "://" in entry else f"all://{entry}")
        domain, port = parts.hostname or "", parts.port
    except ValueError:
        return False
    if parts.scheme not in ("all", url.scheme) or port not in (None, url.port):
        return False
    if domain.startswith((".", "*.")):
        return url.host.endswith(domain.removeprefix("*"))
    return domain in ("*", url.host) or url.host.endswith(f".{domain}")
