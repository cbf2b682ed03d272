"""From a response's body to a reply: decode it, have the provider read it, judge it."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, TypeAlias

from ..conversation.reply import Reply
from ..errors import SHAPE_ERRORS, is_bug
from ..json_codec import decode_reply
from .errors import ProviderError
from .http_errors import is_error, provider_error
from .judging import accept, judge
from .reading import RequestContext

Payload: TypeAlias = bytes | bytearray | str | Mapping[str, Any]


def parse(
    payload: Payload,
    context: RequestContext,
    status: int = 200,
    headers: Mapping[str, str] | None = None,
) -> Reply:
    """Raises ProviderError or ReplyError."""
    facts = context.tools.facts
    raw: Any = payload
    if isinstance(payload, (bytes, bytearray, str)):
        try:
            raw = decode_reply(
                payload if isinstance(payload, str) else payload.decode()
            )
        except ValueError as cause:
            text = raw if isinstance(raw, str) else raw.decode(errors="replace")
            error = provider_error(facts, text, status, headers)
            if status >= 300:
                raise error from None
            raise _unreadable("it is not JSON", error) from cause
    body = unwrap(raw)
    if status >= 300 or is_error(body):
        raise provider_error(facts, raw, status, headers)
    try:
        reading = context.read(body)
    except SHAPE_ERRORS as cause:
        if is_bug(cause):
            raise
        reason = f"{type(cause).__name__}: {cause}"
        raise _unreadable(reason, provider_error(facts, raw, status)) from cause
    return accept(judge(reading, raw, context), reading, context)


def unwrap(body: Any) -> Any:
    """Some gateways put the provider's reply under "data"."""
    inner = body.get("data") if isinstance(body, dict) else None
    return inner if isinstance(inner, dict) and not is_error(body) else body


def _unreadable(reason: str, error: ProviderError) -> ProviderError:
    message = f"the reply cannot be read ({reason}): {error.message[:300]}"
    body = error.body
    # A proxy whose server is down answers with no explanation, so that is retried.
    is_explained = isinstance(body, dict) and ("message" in body or "detail" in body)
    return ProviderError(
        message, status=error.status, retryable=not is_explained, body=body
    )
