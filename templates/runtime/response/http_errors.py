"""Read any provider's error response."""

from __future__ import annotations

import contextlib
import math
import re
import time
from collections.abc import Collection, Iterator, Mapping
from typing import Any

from ..errors import shorten
from ..json_codec import NotJson, encode
from ..request.facts import Facts
from .errors import ContextOverflow, ErrorKind, ProviderError

_MAX_MESSAGE = 4000
_CODE_KEYS = ("code", "type", "status", "status_code", "error_code")
_COUNT = re.compile(r"\{(tokens|limit)\}")  # in a phrase, this stands for a number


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
    message, kind = shorten(_message(body), _MAX_MESSAGE), error_kind(facts, body)
    # A limit on tokens a minute may be worded much like the limit on one prompt.
    if kind in (None, "final") and status != 429 and _is_overflow(facts, body, message):
        counts = _counts(facts.overflow_codes, f"{message} {_as_text(body)}")
        return ContextOverflow(message, status=status, body=body, **counts)
    if kind:
        retryable = False
    elif status and status >= 300:
        retryable = status in facts.retry_statuses or _has_phrase(
            body, facts.retry_codes
        )
    else:  # an error inside a 200 may give the status that it stands for as its code
        retryable = _matches(
            body, {*facts.retry_codes, *map(str, facts.retry_statuses)}
        )
    if headers.get("x-should-retry") in ("true", "false"):
        retryable = headers["x-should-retry"] == "true"
    wait = _retry_after(body, headers)
    error = ProviderError(
        message, status=status, retryable=retryable, body=body, retry_after=wait
    )
    error.kind = kind
    return error


def error_kind(facts: Facts, body: Any) -> ErrorKind | None:
    """Why waiting will not cure this error, if the provider's profile knows."""
    # Bad calls come first, since their errors may quote any phrase that a model wrote.
    if _matches(body, facts.bad_call_codes):
        return "bad_call"
    if _matches(body, facts.missing_reasoning_codes):
        return "missing_reasoning"
    if _matches(body, facts.quota_codes):
        return "quota"
    return "final" if _matches(body, facts.final_codes) else None


def _is_overflow(facts: Facts, body: Any, message: str) -> bool:
    listed = facts.overflow_codes
    return _matches(body, listed) or bool(_counts(listed, message))


def _counts(phrases: Collection[str], text: str) -> dict[str, int]:
    """The numbers that `text` has where the phrases have {tokens} and {limit}.

    Those of one name in one phrase are added up. Between phrases, the largest wins.
    """
    counts: dict[str, int] = {}
    for phrase in phrases:
        pieces = _COUNT.split(phrase)
        words, names = pieces[::2], pieces[1::2]
        pattern = r"(\d[\d,]{0,14})".join(map(re.escape, words))
        if names and (found := re.search(pattern, text, re.IGNORECASE)):
            numbers = [int(each.replace(",", "")) for each in found.groups()]
            for name in names:
                own = (n for n, of in zip(numbers, names, strict=True) if of == name)
                counts[name] = max(counts.get(name, 0), sum(own))
    return counts


def advise_on_effort(error: ProviderError) -> None:
    """Say what to use, if this error may be a refusal to turn reasoning off."""
    # Gemini may say no more than that the request has an invalid argument.
    about = r"thinking|reasoning|effort|invalid argument"
    if error.status in (400, 422) and re.search(about, error.message, re.IGNORECASE):
        advice = 'use reasoning_effort="low", or leave that option out'
        error.args = (f"{error} (If this model cannot turn reasoning off, {advice}.)",)


def _matches(body: Any, listed: Collection[str]) -> bool:
    """Whether the error has one of the listed codes, types, statuses or phrases."""
    values = (layer.get(key) for layer in _layers(body) for key in _CODE_KEYS)
    # The type "error" only marks the body as an error. It is not the stop word "error".
    codes = {str(each) for each in values if isinstance(each, (str, int))} - {"error"}
    return not codes.isdisjoint(listed) or _has_phrase(body, listed)


def _has_phrase(body: Any, listed: Collection[str]) -> bool:
    message = _message(body).lower()
    return any(" " in each and each.lower() in message for each in listed)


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
    return _as_text(body).strip() or "the response gives no reason"


def _as_text(body: Any) -> str:
    try:
        return body if isinstance(body, str) else encode(body)
    except NotJson:
        return ""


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
        # These are imported late, since they are slow to import.
        from datetime import UTC
        from email.utils import parsedate_to_datetime

        with contextlib.suppress(OverflowError, ValueError):
            moment = parsedate_to_datetime(headers["retry-after"])
            moment = moment.replace(tzinfo=moment.tzinfo or UTC)  # not the local zone
            return max(0.0, moment.timestamp() - time.time())
    return None
