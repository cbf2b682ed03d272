"""`connect`, which makes a model from a name such as "provider:model"."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, Literal, Unpack

from ..errors import RequestError
from ..lazy import IMPORT_LOCK, import_late
from .address import Address
from .attempts import Exchange
from .connection import Connection
from .credentials import Credentials, KeyFunction
from .jobs import is_async
from .model import Model
from .transport import Transport
from .turn import TurnOptions

if TYPE_CHECKING:
    import httpx2


def connect(
    spec: str,
    *,
    base_url: str | None = None,
    api_key: str | KeyFunction | None = None,
    region: str | None = None,
    project: str | None = None,
    headers: Mapping[str, str] | None = None,
    second_key_header: str | None = None,
    auth: httpx2.Auth | Callable[[httpx2.Request], httpx2.Request] | None = None,
    http_client: httpx2.Client | httpx2.AsyncClient | None = None,
    transport: Literal["httpx2", "aiohttp"] = "httpx2",
    timeout: float | None = None,
    max_retries: int = 2,
    max_connections: int | None = None,
    on_exchange: Callable[[Exchange], object] | None = None,
    **options: Unpack[TurnOptions],
) -> Model:
    """A model, such as "anthropic:claude-opus-5". `options` are defaults for each turn.

    Credentials from the environment go only to their vendor. To any other `base_url`,
    only `api_key` is sent, which may be a function that gives it for each attempt.
    `region` and `project` are for the clouds. `second_key_header` repeats the key, for
    a proxy that strips the first. `auth` signs each request in place of a key.
    `http_client` stays yours to close. With `transport="aiohttp"`, async calls go
    through that library, which takes less CPU time.
    """
    providers = import_late("...providers", __package__)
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
    for unknown in sorted(options.keys() - TurnOptions.__annotations__.keys()):
        raise RequestError(
            f"{unknown} is no option of connect(). A provider's own fields go in extra."
        )
    module, preset = providers.NAMES[name]
    provider = import_late(f".{module}", providers.__name__).PROVIDER
    if callable(auth) and is_async(auth):
        raise RequestError(
            "auth cannot be an async function. To fetch a key or a token, pass the "
            "function as api_key=. To sign, pass an httpx2.Auth with async_auth_flow."
        )
    has_auth = bool(auth or (http_client and http_client.auth))
    endpoint = provider.endpoint(preset)
    is_key_given = isinstance(api_key, str) and bool(api_key.strip())
    address = Address(endpoint, base_url, region, project, is_key_given)
    credentials = Credentials(
        endpoint, address, api_key, headers, second_key_header, has_auth
    )
    return Connection(
        spec.strip(),
        provider,
        model,
        preset=preset,
        headers=credentials.fixed_headers,
        address=address,
        credentials=credentials,
        new_transport=_transports(transport, http_client, auth, timeout),
        max_connections=max_connections,
        max_retries=max_retries,
        on_exchange=on_exchange,
        defaults=options,
    )


def _transports(
    name: str, http_client: Any, auth: Any, timeout: float | None
) -> Callable[[bool], Transport]:
    """A function that makes a transport, for async calls if it is given True."""
    if name not in ("httpx2", "aiohttp"):
        raise RequestError(f'transport must be "httpx2" or "aiohttp", not {name!r}')
    if name == "aiohttp" and (auth or http_client):
        raise RequestError(
            'auth= and http_client= belong to httpx2, so transport="aiohttp" cannot use '
            "them. For a key that changes, pass a function as api_key=."
        )
    try:
        with IMPORT_LOCK:
            from .httpx_transport import HttpxTransport
    except ModuleNotFoundError as error:
        raise RequestError(
            f"connect() needs {error.name}: pip install httpx2"
        ) from None
    new_aiohttp: Callable[[float | None], Transport] | None = None
    if name == "aiohttp":
        try:
            with IMPORT_LOCK:
                from .aiohttp_transport import AiohttpTransport
            new_aiohttp = AiohttpTransport
        except ModuleNotFoundError as error:
            raise RequestError(
                f'transport="aiohttp" needs {error.name}: pip install "aiohttp>=3.14"'
            ) from None

    def new_transport(is_async: bool) -> Transport:
        if is_async and new_aiohttp:
            return new_aiohttp(timeout)
        return HttpxTransport(is_async, http_client, auth, timeout)

    return new_transport
