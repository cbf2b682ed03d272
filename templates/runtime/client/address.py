"""Where requests go."""

from __future__ import annotations

import os
import re
from urllib.parse import SplitResult, quote, urlsplit

from ..errors import RequestError
from ..request.facts import Endpoint
from .clouds import cloud_class

_VERSION = re.compile(r"/v\d\w*(?=/)")
_HOST_LABEL = re.compile("[A-Za-z0-9-]+")


def variable(*names: str) -> str:
    """The first of these environment variables that is set and not blank."""
    return next(filter(None, (os.environ.get(n, "").strip() for n in names)), "")


class Address:
    def __init__(
        self,
        endpoint: Endpoint,
        base_url: str | None,
        region: str | None,
        project: str | None,
        is_key_given: bool,
    ) -> None:
        if region and not endpoint.region_variables:
            raise RequestError(f"{endpoint.name} takes no region=")
        if project and not endpoint.project_variables:
            raise RequestError(f"{endpoint.name} takes no project=")
        self._endpoint = endpoint
        self._urls: dict[tuple[str, str | None], str] = {}  # a model has only a few
        self._region, self._project = region or "", project or ""
        # A key that stands in for a project outranks the variables, but not arguments.
        if region or project or not (is_key_given and endpoint.key_replaces_project):
            self._region = region or variable(*endpoint.region_variables)
            self._project = project or variable(*endpoint.project_variables)
        self.is_located = bool(self._region or self._project)
        self._version = variable(endpoint.version_variable)
        self.is_given = base_url is not None
        # This is None when requests go to the vendor's own address.
        self.custom_url = (
            _from_variable(endpoint) if base_url is None else base_url.strip()
        )
        self._url = _split(
            self._own_url() if self.custom_url is None else self.custom_url
        )
        own_hosts = endpoint.own_hosts or re.escape(urlsplit(endpoint.url).netloc)
        own = re.fullmatch(own_hosts, self.host.lower())
        # Whether what the environment holds for the vendor may be sent here.
        self.is_vendors = not self.is_given or bool(own and self._url.scheme == "https")
        if own and not region:
            self._region = next(filter(None, own.groupdict().values()), self._region)
        if own and self.is_given and not self._url.path.strip("/"):
            self._url = self._url._replace(path=endpoint.url_suffix)

    @property
    def host(self) -> str:
        return self._url.netloc

    def region(self) -> str:
        endpoint = self._endpoint
        self._region = self._region or endpoint.default_region
        if endpoint.cloud and not self._region:
            self._region = cloud_class(endpoint).configured_region() or ""
        if not _HOST_LABEL.fullmatch(self._region):
            raise RequestError(
                f"{endpoint.name} needs a region, in letters, digits and hyphens: "
                f"set {endpoint.region_variables[0]}, or pass region="
            )
        return self._region

    def require_project(self, found: str | None) -> None:
        """`found` is the project that the credentials belong to."""
        endpoint = self._endpoint
        if self._adds_project and not (self._project or found):
            raise RequestError(
                f"{endpoint.name} needs a project: "
                f"set {endpoint.project_variables[0]}, or pass project="
            )

    @property
    def _adds_project(self) -> bool:
        start = self._endpoint.project_path.partition("{")[0]
        return bool(start) and start not in self._url.path

    def url(self, path: str, found_project: str | None = None) -> str:
        if (key := (path, found_project)) not in self._urls:
            self._urls[key] = self._joined(path, found_project)
        return self._urls[key]

    def _joined(self, path: str, found_project: str | None) -> str:
        endpoint, base = self._endpoint, self._url.path.rstrip("/")
        version = match[0] if (match := _VERSION.match(path)) else ""
        path = path.removeprefix(version)
        # Google's SDK reads "beta" as the version that is used here anyway.
        if version and self._version not in ("", "beta"):
            version = f"/{quote(self._version, safe='')}"
        if endpoint.project_path and not self._adds_project:
            version = ""  # it comes before the project, which the base URL has
        elif path and (project := self._project or found_project):
            path = self._within(project, path)
        # A base URL may already end in the version, such as "/v1", that starts the path.
        if not base.endswith(version):
            path = version + path
        if path.startswith(endpoint.url_versions):
            for each in endpoint.url_versions:
                base = base.removesuffix(each)
        path, _, query = path.partition("?")
        query = "&".join(filter(None, (query, self._url.query)))
        return self._url._replace(path=base + path, query=query, fragment="").geturl()

    def _within(self, project: str, path: str) -> str:
        """The path under the project, unless the model's full name has put it there."""
        pattern = self._endpoint.project_path
        if path.startswith(pattern.partition("{")[0]):
            return path
        return pattern.format(project=quote(project, ":"), region=self.region()) + path

    def _own_url(self) -> str:
        endpoint = self._endpoint
        url, resource = endpoint.url, variable(endpoint.resource_variable)
        if not url or ("{resource}" in url and not _HOST_LABEL.fullmatch(resource)):
            names = filter(None, (endpoint.resource_variable, endpoint.url_variable))
            advice = "".join(f"set {name}, or " for name in names)
            raise RequestError(
                f"{endpoint.name} needs an address: {advice}pass base_url="
            )
        region = self.region() if endpoint.region_variables else ""
        for regions, own in (endpoint.regional_urls or {}).items():
            if re.fullmatch(regions, region):
                url = own
        fips = "-fips" if _is_on(endpoint.fips_variable) else ""
        for name, value in {
            "region": region,
            "resource": resource,
            "fips": fips,
        }.items():
            url = url.replace(f"{{{name}}}", value)
        return url


def _is_on(name: str) -> bool:
    return variable(name).lower() == "true"


def _from_variable(endpoint: Endpoint) -> str | None:
    """The base URL in the vendor's variable, which may lack its scheme, host or port."""
    url = variable(endpoint.url_variable, endpoint.shared_url_variable).rstrip("/")
    if not url or _is_on(endpoint.ignore_urls_variable):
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
