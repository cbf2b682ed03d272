"""Read any provider's error response."""

from __future__ import annotations

import contextlib
import math
import time
from collections.abc import Iterator, Mapping
from typing import Any

from ..errors import shorten
from ..json_codec import NotJson, encode
from ..request.facts import Facts
from .errors import ProviderError

_MAX_MESSAGE = 4000
_CODE_KEYS = ("code", "type", "status", "status_code", "error_code")


def is_error(body: Any) -> bool:
    """Whether a body that came with HTTP 200 reports an error all the same."""
    if isinstance(body, list):
        return bool(body) and is_error(body[0])
    return isinstance(body, dict) and bool(
        body.get("error") or "error" in (body.get("object"), body.get("type"))
    )


def provider_error(
    facts: Facts,
    body: Any,
    status: int | None,
    headers: Mapping[str, str] | None = None,
) -> ProviderError:
    """`body` is decoded JSON, or the response's text if that was not JSON."""
    headers = {name.lower(): value for name, value in (headers or {}).items()}
    codes = error_codes(body)
    if status and status >= 300:
        retryable = status in facts.retry_statuses
    else:
        numbers = {int(code) for code in codes if code.isdecimal() and len(code) == 3}
        retryable = bool(codes & facts.retry_codes or numbers & facts.retry_statuses)
    retryable = retryable and not codes & facts.final_codes
    return ProviderError(
        shorten(_message(body), _MAX_MESSAGE),
        status=status,
        retryable={"true": True, "false": False}.get(
            headers.get("x-should-retry", ""), retryable
        ),
        body=body,
        retry_after=_retry_after(body, headers),
    )


def error_codes(body: Any) -> set[str]:
    """Every code, type and status that an error's body gives."""
    values = (layer.get(key) for layer in _layers(body) for key in _CODE_KEYS)
    return {str(value) for value in values if isinstance(value, (str, int))}


def _layers(body: Any, depth: int = 6) -> Iterator[dict[str, Any]]:
    """The objects that an error may be wrapped in, outermost first."""
    if isinstance(body, list) and depth:
        for item in body:
            yield from _layers(item, depth - 1)
    elif isinstance(body, dict) and depth:
        yield body
        for key in ("data", "error", "details", "metadata"):
            yield from _layers(body.get(key), depth - 1)


def _message(body: Any) -> str:
    keys = ("message", "Message", "error", "detail", "raw")
    said = [layer.get(key) for layer in _layers(body) for key in keys]
    if texts := [text for text in said if isinstance(text, str) and text]:
        return ": ".join(dict.fromkeys(texts))
    try:
        text = body if isinstance(body, str) else encode(body)
    except NotJson:
        text = ""
    return text.strip() or "the response gives no reason"


def _retry_after(body: Any, headers: Mapping[str, str]) -> float | None:
    hints: list[tuple[Any, float]] = [
        (headers.get("retry-after-ms"), 0.001),
        (headers.get("x-amz-retry-after"), 0.001),
        (headers.get("retry-after"), 1),
        *(
            (str(layer.get("retryDelay")).removesuffix("s"), 1)
            for layer in _layers(body)
        ),
    ]
    for hint, unit in hints:
        try:
            if 0 <= (seconds := float(hint) * unit) < math.inf:
                return seconds
        except (TypeError, ValueError):
            continue
    if "retry-after" in headers:
        from email.utils import parsedate_to_datetime  # slow to import, so done late

        with contextlib.suppress(OverflowError, ValueError):
            moment = parsedate_to_datetime(headers["retry-after"])
            return max(0.0, moment.timestamp() - time.time())
    return None
