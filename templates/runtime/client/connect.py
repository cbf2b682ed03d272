"""`connect`, which makes a model from a name such as "provider:model"."""

from __future__ import annotations

import functools
import importlib
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Unpack

from ..errors import RequestError
from .address import Address
from .attempts import Exchange
from .connection import Connection
from .model import Model
from .turn import SendOptions

if TYPE_CHECKING:
    import httpx2


def connect(
    spec: str,
    *,
    base_url: str | None = None,
    api_key: str | None = None,
    headers: Mapping[str, str] | None = None,
    second_key_header: str | None = None,
    auth: httpx2.Auth | Callable[[httpx2.Request], httpx2.Request] | None = None,
    http_client: httpx2.Client | httpx2.AsyncClient | None = None,
    timeout: float | None = None,
    max_retries: int = 2,
    max_connections: int | None = None,
    on_exchange: Callable[[Exchange], object] | None = None,
    **options: Unpack[SendOptions],
) -> Model:
    """A model, such as "anthropic:claude-opus-5". `options` are defaults for each turn.

    A key from the environment goes only to its vendor. With `base_url`, only `api_key`
    is sent. `second_key_header` repeats the key, for a proxy that strips the first.
    `auth` signs each request in place of a key. `http_client` stays yours to close.
    """
    providers = importlib.import_module("...providers", __package__)
    name, _, model = spec.strip().partition(":")
    if name not in providers.NAMES or not model:
        known = ", ".join(providers.NAMES)
        fault = (
            "names no model"
            if name in providers.NAMES
            else "names no provider of this package"
        )
        raise RequestError(
            f'{spec!r} {fault}: write "PROVIDER:MODEL", with one of {known}'
        )
    if any(limit is not None and limit <= 0 for limit in (timeout, max_connections)):
        raise RequestError("timeout and max_connections must be positive")
    module, preset = providers.NAMES[name]
    provider = importlib.import_module(f".{module}", providers.__name__).PROVIDER
    has_auth = bool(auth or (http_client and http_client.auth))
    address = Address(
        provider.endpoint(preset),
        base_url,
        api_key,
        headers or {},
        second_key_header,
        has_auth,
    )
    try:
        from .httpx_transport import HttpxTransport
    except ModuleNotFoundError as error:
        raise RequestError(
            f"connect() needs {error.name}: pip install httpx2"
        ) from None
    return Connection(
        spec.strip(),
        provider,
        model,
        preset=preset,
        headers=headers,
        address=address,
        new_transport=functools.partial(
            HttpxTransport, given=http_client, auth=auth, timeout=timeout
        ),
        max_connections=max_connections,
        max_retries=max_retries,
        on_exchange=on_exchange,
        defaults=options,
    )
