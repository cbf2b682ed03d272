"""Which credentials a connection has, and how they get into a request.

Those that come from the environment go only to their vendor, never to a `base_url`
that may be anyone's.
"""

from __future__ import annotations

import os
import time
from collections.abc import Awaitable, Callable, Mapping
from typing import TypeAlias

from ..errors import RequestError
from ..provider import Request
from ..request.facts import Endpoint
from .address import Address, variable
from .clouds import Cloud, Grant, cloud_class
from .headers import checked_headers
from .jobs import NeedsAsync
from .redaction import Redactor, secrets_in
from .transport import OutOfTime
from .waiting import Waits

KeyFunction: TypeAlias = Callable[[], str | Awaitable[str]]


class Credentials:
    def __init__(
        self,
        endpoint: Endpoint,
        address: Address,
        api_key: str | KeyFunction | None,
        headers: Mapping[str, str] | None,
        second_key_header: str | None,
        has_other_auth: bool,
    ) -> None:
        if not (api_key is None or isinstance(api_key, str) or callable(api_key)):
            raise RequestError("api_key must be text, or a function that returns it")
        self._endpoint, self._address = endpoint, address
        self._second_header = second_key_header
        self._given = checked_headers(headers)
        self._function = api_key if callable(api_key) else None
        self._cloud: Cloud | None = None
        has_other_auth = has_other_auth or self._has_key_in(self._given)
        may_look = api_key is None and not has_other_auth
        key, source = api_key.strip() if isinstance(api_key, str) else "", ""
        # A key that stands in for a project yields to a project that is set.
        is_outranked = endpoint.key_replaces_project and address.is_located
        if may_look and not (address.is_given or is_outranked):
            source = next(filter(variable, endpoint.key_variables), "")
            key = variable(source)
        own = self._key_headers(key, source in endpoint.token_variables) if key else {}
        ambient = _variable_headers(endpoint) if address.is_vendors else {}
        # An argument wins over a variable, and a header that is spelled out over a key.
        found = {**own, **ambient} if source else {**ambient, **own}
        self.fixed_headers = {**found, **self._given}
        self.secrets = (key, *secrets_in(self.fixed_headers))
        self.has_key = bool(key or self._function or has_other_auth)
        self.has_key |= self._has_key_in(ambient)
        if endpoint.cloud and may_look and address.is_vendors and not self.has_key:
            self._cloud, self.has_key = _cloud(endpoint, address), True
        if endpoint.needs_key and not (self.has_key or address.is_given):
            raise RequestError(f"{endpoint.name} needs a key: {endpoint.key_advice}")
        if not (self._cloud or (key and endpoint.key_replaces_project)):
            address.require_project(None)

    async def authorize(
        self, request: Request, headers: Mapping[str, str], waits: Waits, until: float
    ) -> tuple[str, dict[str, str]]:
        """The URL and all the headers of one attempt. `headers` are the call's own.

        Raises OutOfTime, RequestError, ProviderError, or what a key function raises.
        """
        grant = Grant({})
        # A key in the call's headers replaces the cloud's credentials.
        if self._cloud and not self._has_key_in(headers):
            grant = await self._cloud.grant(waits, until)
        elif self._function:
            grant = await self._call(self._function, waits, until)
        if self._cloud:
            self._address.require_project(grant.project)
        url = self._address.url(request.path, grant.project)
        given = {**self._given, **headers}
        sent = {**request.headers, **self.fixed_headers, **given}
        sent |= {**grant.sign(url, sent, request.content), **given}
        left_out = self._endpoint.left_out_headers
        return url, {name: sent[name] for name in sent if name not in left_out}

    def redact(self, text: str) -> str:
        """The text with this connection's fixed keys hidden."""
        return Redactor(*self.secrets).text(text)

    def _has_key_in(self, headers: Mapping[str, str]) -> bool:
        names = "authorization", self._endpoint.key_header.lower()
        return any(name in headers for name in names)

    def _key_headers(self, key: str, is_token: bool) -> dict[str, str]:
        own = self._endpoint.key_header, self._endpoint.second_key_header
        names = *(["authorization"] if is_token else own), self._second_header
        return checked_headers(
            {
                name: f"Bearer {key}" if name.lower() == "authorization" else key
                for name in filter(None, names)
            }
        )

    async def _call(self, function: KeyFunction, waits: Waits, until: float) -> Grant:
        """Callers never share a result, since the key may depend on who is asking."""
        if (seconds := until - time.monotonic()) <= 0:
            raise OutOfTime
        job = waits.job_class(function, seconds)
        try:
            await job.begin(is_alone=False)
            await waits.for_one([job])
        finally:
            job.abandon()
        if not job.outcome.done():
            raise OutOfTime
        if isinstance(error := job.outcome.exception(), NeedsAsync):
            raise RequestError(f"api_key: {error}")
        key = job.outcome.result()
        if not (isinstance(key, str) and key.strip()):
            kind = "empty text" if isinstance(key, str) else type(key).__name__
            raise RequestError(f"the api_key function must return a key, not {kind}")
        # On a cloud, what changes from call to call is an access token.
        return Grant(self._key_headers(key.strip(), bool(self._endpoint.cloud)))


def _cloud(endpoint: Endpoint, address: Address) -> Cloud:
    kind = cloud_class(endpoint)
    region = address.region() if kind.needs_region else ""
    try:
        return kind(endpoint, region)
    except ImportError:
        raise RequestError(
            f"{endpoint.name} needs a key, or the library that finds the cloud's "
            f"credentials: pip install '{kind.requirement}', or {endpoint.key_advice}"
        ) from None


def _variable_headers(endpoint: Endpoint) -> dict[str, str]:
    named = (endpoint.header_variables or {}).items()
    headers = {header: variable(name) or None for header, name in named}
    for line in os.environ.get(endpoint.headers_variable, "").split("\n"):
        name, colon, value = line.partition(":")
        if colon:
            headers[name.strip()] = value
    return checked_headers(headers)
