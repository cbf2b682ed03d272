"""The headers that a caller gives, and those of a response that a caller may see."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

from ..errors import RequestError
from .redaction import Redactor, secrets_in

_NAME = re.compile(r"[!#$%&'*+.^_`|~0-9A-Za-z-]+")
_VALUE = re.compile(r"[\t -~]*")
# This spares names such as "x-ratelimit-remaining-tokens".
_PRIVATE_NAME = re.compile("cookie|authorization|secret|(key|token)$")


def checked_headers(headers: Any) -> dict[str, str]:
    """The headers with their names in lower case, and without those that are None."""
    if not headers:
        return {}
    if not isinstance(headers, Mapping):
        raise RequestError("headers must be a dict")
    lowered = {str(name).lower(): value for name, value in headers.items()}
    checked = {k: str(v).strip() for k, v in lowered.items() if v is not None}
    for name, value in checked.items():
        if not (_NAME.fullmatch(name) and _VALUE.fullmatch(value)):
            shown = name if _NAME.fullmatch(name) else "with an illegal name"
            raise RequestError(
                f"the header {shown} cannot be sent: look for a line break or a non-ASCII character in it, or in the key"
            )
    return checked


class ResponseHeaders(Mapping[str, str]):
    """A response's headers, by names in any case, without cookies and credentials.

    Looking for keys takes longer than the rest of a call, so it waits for the first read.
    """

    def __init__(self, headers: Callable[[], dict[str, str]]) -> None:
        self._source = headers

    @classmethod
    def of(
        cls,
        received: Mapping[str, str],
        sent: Mapping[str, str],
        secrets: Iterable[str],
    ) -> ResponseHeaders:
        def cleaned() -> dict[str, str]:
            hide = Redactor(*secrets, *secrets_in(sent)).text
            return {
                hide(name).lower(): hide(value)
                for name, value in received.items()
                if not _PRIVATE_NAME.search(name.lower())
            }

        return cls(cleaned)

    def _read(self) -> dict[str, str]:
        headers = self._source()
        self._source = lambda: headers
        return headers

    def __getitem__(self, name: str) -> str:
        return self._read()[name.lower()]

    def __iter__(self) -> Iterator[str]:
        return iter(self._read())

    def __len__(self) -> int:
        return len(self._read())

    def __repr__(self) -> str:
        return repr(self._read())

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (self._read(),)
