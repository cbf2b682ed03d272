"""What to do after an attempt has failed."""

from __future__ import annotations

import random
import re
import time
from collections.abc import Sequence
from typing import Any

from ..conversation.messages import Message
from ..conversation.reply import Reply
from ..errors import RequestError
from ..provider import Provider, Request
from ..response.errors import ProviderError, ReplyError
from ..response.http_errors import error_codes
from .turn import TurnRequest

FIRST_DELAY = 0.5
MAX_DELAY = 8.0
MAX_HINTED_DELAY = 120.0  # a provider that asks for more is not tried again
DEFAULT_MAX_TOKENS_LIMIT = 32_000
DEFAULT_DEADLINE = 3600.0
_LEAST_RAISE = 1024
_ABOUT_STATE = re.compile(
    r"signature|thinking|thought|reasoning|encrypted|\brs_", re.IGNORECASE
)
_jitter = random.SystemRandom()  # neither reads nor moves the program's own seed


class RetryState:
    """The next attempt's request. Each remedy but waiting is tried once."""

    def __init__(
        self,
        turn: TurnRequest,
        options: dict[str, Any],
        provider: Provider,
        preset: str | None,
        max_retries: int,
    ) -> None:
        self.messages: Sequence[Message] = turn.messages
        self.options = options
        options.pop("key", None)
        self._limit = options.pop("max_tokens_limit", None) or DEFAULT_MAX_TOKENS_LIMIT
        if type(self._limit) is not int:
            raise RequestError("max_tokens_limit must be an integer")
        # When the turn must have ended, on the clock of `time.monotonic`.
        self.ends_at = time.monotonic() + (
            options.pop("deadline", None) or DEFAULT_DEADLINE
        )
        self.replay_state = True
        self.delay = 0.0
        self._turn = turn
        self._provider = provider
        self._preset = preset
        self._max_retries = max_retries
        self._retries = 0
        self._has_asked_again = False

    def revise(self, error: ProviderError | ReplyError, request: Request) -> str | None:
        """Say what the next attempt does differently; None if there is to be none."""
        self.delay = 0.0
        if self._turn.is_committed:
            return None
        bad_call_codes = self._provider.facts.bad_call_codes
        if isinstance(error, ReplyError):
            reply = error.reply
            if reply.rejected and not reply.tool_calls and self._may_ask_again():
                is_cut = any(call.kind == "truncated" for call in reply.rejected)
                return (
                    self._make_room(reply, request) if is_cut else self._correct(reply)
                )
            if reply.stop in self._provider.facts.retry_codes:
                error.retryable = True
                return self._wait(None)
            is_bad_call = reply.stop in bad_call_codes
        elif error.retryable:
            return self._wait(error.retry_after)
        elif self._refuses_state(error, request):
            self.replay_state = False
            return "trying without reasoning state"
        else:
            is_bad_call = bool(bad_call_codes & error_codes(error.body))
        # The provider caught the bad call itself, and kept it.
        return "asking again" if is_bad_call and self._may_ask_again() else None

    def _may_ask_again(self) -> bool:
        may, self._has_asked_again = not self._has_asked_again, True
        return may

    def _wait(self, hint: float | None) -> str | None:
        if self._retries >= self._max_retries or (hint or 0) > MAX_HINTED_DELAY:
            return None
        backoff = min(FIRST_DELAY * 2 ** min(self._retries, 16), MAX_DELAY)
        # Spread out, or all who failed together would come back together.
        spread = _jitter.random()
        self.delay = (
            backoff * (1 - spread / 2) if hint is None else hint * (1 + spread / 4)
        )
        self._retries += 1
        return f"trying again after {self.delay:.1f} s"

    def _make_room(self, reply: Reply, request: Request) -> str:
        remedy = "asking again"
        cap = request.context.max_tokens or reply.usage["output_tokens"]
        if cap and cap < self._limit:
            raised = min(max(2 * cap, cap + _LEAST_RAISE), self._limit)
            self.options["max_tokens"] = raised
            remedy += f" with max_tokens {raised}"
        endpoint = self._provider.endpoint(self._preset).name
        is_free = (
            self.options.get("tool_choice") in (None, "auto")
            and request.context.callable
        )
        if is_free and self._provider.can_always_require_tool(endpoint):
            self.options["tool_choice"] = "required"
            remedy += ", requiring a call"
        return remedy

    def _correct(self, reply: Reply) -> str:
        results = [call.result() for call in reply.rejected]
        feedback: Message = {"role": "tool_results", "results": results}
        self.messages = [*self.messages, reply.message, feedback]
        return "sending the problems back"

    def _refuses_state(self, error: ProviderError, request: Request) -> bool:
        history = request.context.history
        return bool(
            history
            and history.has_state
            and error.status in (400, 404, 422)
            and _ABOUT_STATE.search(error.message)
        )
