"""Where requests go, and which credentials may go there."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from urllib.parse import SplitResult, urlsplit

from ..errors import RequestError
from ..request.facts import Endpoint
from .redaction import Redactor, secrets_in

_HEADER_NAME = re.compile(r"[!#$%&'*+.^_`|~0-9A-Za-z-]+")
_HEADER_VALUE = re.compile(r"[\t -~]*")
_VERSION = re.compile(r"/v\d\w*(?=/)")


class Address:
    def __init__(
        self,
        endpoint: Endpoint,
        base_url: str | None,
        api_key: str | None,
        headers: Mapping[str, str],
        second_key_header: str | None,
        has_other_auth: bool,
    ) -> None:
        # This is None when requests go to the vendor's own address.
        self.custom_url = (
            _from_variable(endpoint) if base_url is None else base_url.strip()
        )
        self._url = _split(
            _own_url(endpoint) if self.custom_url is None else self.custom_url
        )
        given = {name.lower(): value for name, value in headers.items()}
        key_header = endpoint.key_header.lower()
        has_other_auth = (
            has_other_auth or key_header in given or "authorization" in given
        )
        key = (api_key or "").strip()
        # A key from the environment is never sent to a `base_url`, which may be anyone's.
        if api_key is None and base_url is None and not has_other_auth:
            values = (
                os.environ.get(name, "").strip() for name in endpoint.key_variables
            )
            key = next(filter(None, values), "")
        if endpoint.needs_key and not (key or has_other_auth or base_url):
            names = " or ".join(endpoint.key_variables)
            raise RequestError(
                f"{endpoint.name} needs a key: set {names}, or pass api_key="
            )
        self.has_key = bool(key) or has_other_auth
        self.headers: dict[str, str] = {}
        for name in filter(None, (key_header, second_key_header) if key else ()):
            self.headers[name.lower()] = (
                f"Bearer {key}" if name.lower() == "authorization" else key
            )
        self.headers.update({name: str(value).strip() for name, value in given.items()})
        for name, value in self.headers.items():
            if not (_HEADER_NAME.fullmatch(name) and _HEADER_VALUE.fullmatch(value)):
                shown = name if _HEADER_NAME.fullmatch(name) else "with an illegal name"
                raise RequestError(
                    f"the header {shown} cannot be sent: look for a line break or a non-ASCII character in it, or in the key"
                )
        self.secrets = (key, *secrets_in(self.headers))

    @property
    def host(self) -> str:
        return self._url.netloc

    def url(self, path: str) -> str:
        base = self._url.path.rstrip("/")
        # A base URL may already end in the version, such as "/v1", that starts the path.
        if (version := _VERSION.match(path)) and base.endswith(version[0]):
            path = path[version.end() :]
        path, _, query = path.partition("?")
        query = "&".join(filter(None, (query, self._url.query)))
        return self._url._replace(path=base + path, query=query, fragment="").geturl()

    def redact(self, text: str) -> str:
        """The text with this address's keys hidden."""
        return Redactor(*self.secrets).text(text)


def _from_variable(endpoint: Endpoint) -> str | None:
    """The base URL in the vendor's variable, which may lack its scheme, host or port."""
    url = os.environ.get(endpoint.url_variable, "").strip().rstrip("/")
    if not url:
        return None
    if "://" not in url:
        default = urlsplit(endpoint.url)
        host, slash, path = url.partition("/")
        if default.port and not re.search(r":\d+$", host):
            host += f":{default.port}"
        if host.startswith(":"):
            host = f"{default.hostname}{host}"
        url = f"{default.scheme or 'https'}://{host}{slash}{path}"
    return url.removesuffix(endpoint.url_suffix) + endpoint.url_suffix


def _own_url(endpoint: Endpoint) -> str:
    if not endpoint.url:
        variable = f"set {endpoint.url_variable}, or " if endpoint.url_variable else ""
        raise RequestError(
            f"{endpoint.name} needs an address: {variable}pass base_url="
        )
    if not endpoint.region_variables:
        return endpoint.url
    region = next(
        filter(None, map(os.environ.get, endpoint.region_variables)), ""
    ).strip()
    if not re.fullmatch("[a-z0-9-]+", region):
        raise RequestError(
            f"{endpoint.name} needs a region: set {endpoint.region_variables[0]} to one such as us-east-1"
        )
    return endpoint.url.replace("{region}", region)


def _split(url: str) -> SplitResult:
    """Check a base URL. Errors do not quote it, in case a key was pasted into it."""
    try:
        parts = urlsplit(url)
        is_whole = (
            parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        )
    except ValueError:
        is_whole, parts = False, urlsplit("")
    if not is_whole or re.search(r"[\x00-\x20]", url):
        raise RequestError("the base URL must read http://HOST[:PORT][/PATH], or https")
    if parts.username is not None or re.search(
        r"(?i)(^|&)[\w-]*(key|token)=", parts.query
    ):
        raise RequestError(
            "credentials do not belong in the base URL: pass api_key= or headers="
        )
    return parts
