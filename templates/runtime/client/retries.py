"""What to do after an attempt has failed."""

from __future__ import annotations

import logging
import math
import random
import re
import time
from collections.abc import Sequence
from typing import Any

from ..conversation.messages import Message
from ..conversation.reply import Reply
from ..errors import RequestError
from ..provider import Provider, Request
from ..response.errors import InvalidAnswer, ProviderError, ReplyError
from ..response.http_errors import error_kind
from ..response.non_answers import NonAnswerError
from .fallback_options import refused_by_server
from .headers import checked_headers
from .turn import Routing, TurnRequest, checked_deadline

FIRST_DELAY = 0.5
MAX_DELAY = 8.0
MAX_HINTED_DELAY = 120.0  # a provider that asks for more is not tried again
DEFAULT_MAX_TOKENS_LIMIT = 32_000
DEFAULT_DEADLINE = 3600.0
_LEAST_RAISE = 1024  # of max_tokens, after a call was cut off
_ABOUT_STATE = re.compile(
    r"signature|thinking|thought|reasoning|encrypted|\brs_", re.IGNORECASE
)
_ABOUT_ANSWER = re.compile(
    r"schema|format|output.?config|mime.?type|structured|grammar|json mode",
    re.IGNORECASE,
)
_jitter = random.SystemRandom()  # neither reads nor moves the program's own seed
# Retries and fallbacks are logged here. Without a handler, Python would print them.
log = logging.getLogger(__name__)
log.addHandler(logging.NullHandler())


def error_type(error: BaseException) -> str:
    """A word for logs and traces. An error's text could quote the conversation."""
    if type(error) is ProviderError:
        if error.timed_out:
            return "timeout"
        if error.status and error.status >= 300:
            return str(error.status)
    return type(error).__name__


class RetryState:
    """What one turn's next attempt on one model sends, and how long it waits first."""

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
        self.routing = turn.routing or Routing()
        options.pop("key", None)
        self.headers = checked_headers(options.pop("headers", None))
        self._limit = options.pop("max_tokens_limit", None) or DEFAULT_MAX_TOKENS_LIMIT
        if type(self._limit) is not int:
            raise RequestError("max_tokens_limit must be an integer")
        if (most := provider.facts.max_unstreamed_tokens) and not turn.is_streamed:
            self._limit = min(self._limit, most)
        seconds = checked_deadline(options.pop("deadline", None)) or math.inf
        # When the turn must have ended, on the clock of `time.monotonic`.
        self.ends_at = min(self.routing.ends_at, time.monotonic() + seconds)
        if self.ends_at == math.inf:
            self.ends_at = time.monotonic() + DEFAULT_DEADLINE
        self.replay_state = options.pop("replay_state", True)
        self.is_state_refused = False
        self.is_answer_field_refused = False
        self.fill_reasoning = False
        self.delay = 0.0
        self._turn = turn
        self._provider = provider
        self._preset = preset
        self._max_retries = max_retries
        self._retries = 0
        self._first_failed_at = math.inf
        self._due_at = 0.0
        self._has_asked_again = False

    def revise(self, error: ProviderError | ReplyError, request: Request) -> str | None:
        """Prepare the next attempt and say how it differs, or return None to give up.

        This also marks on the error what the provider's profile says of it.
        """
        self.delay = 0.0
        facts = self._provider.facts
        if isinstance(error, ProviderError):
            error.kind = error.kind or error_kind(facts, error.body)
        elif error.reply.stop in facts.retry_codes:
            error.retryable = True
        if self._turn.is_committed or time.monotonic() >= self.ends_at:
            return None
        if isinstance(error, ReplyError):
            return self._after_bad_reply(error, request)
        if error.retryable:
            return self._wait(error.retry_after, error.timed_out)
        return self._after_refusal(error, request)

    def resumed(self) -> RetryState:
        """Take up a postponed retry. Time spent on other routes counts as waiting."""
        self.delay = max(0.0, self._due_at - time.monotonic())
        return self

    def _after_bad_reply(self, error: ReplyError, request: Request) -> str | None:
        reply = error.reply
        if isinstance(error, InvalidAnswer):
            return self._correct_answer(error, request)
        if reply.rejected and not reply.tool_calls and self._may_ask_again():
            is_cut = any(call.kind == "truncated" for call in reply.rejected)
            return self._make_room(reply, request) if is_cut else self._correct(reply)
        if error.retryable:
            return self._wait()
        # A withheld call and a turn that is no answer both leave nothing to correct.
        is_bad_call = reply.stop in self._provider.facts.bad_call_codes
        is_lost = is_bad_call or isinstance(error, NonAnswerError)
        return "asking again" if is_lost and self._may_ask_again() else None

    def _after_refusal(self, error: ProviderError, request: Request) -> str | None:
        if error.kind == "bad_call":
            return "asking again" if self._may_ask_again() else None
        if error.kind == "missing_reasoning" and not self.fill_reasoning:
            self.fill_reasoning = True
            return "trying with a placeholder for missing reasoning"
        if error.kind or error.status not in (400, 404, 422):
            return None
        option = refused_by_server(error.message, self.options)
        if option and self.routing.is_fallback:
            del self.options[option]
            return f"left out {option}"
        answer = request.context.answer
        is_in_field = answer and not (
            answer.tool_name or self.options.get("output_as_tool")
        )
        if is_in_field and _ABOUT_ANSWER.search(error.message):
            self.options["output_as_tool"] = self.is_answer_field_refused = True
            return "asking for the answer as a tool"
        history = request.context.history
        if history and history.has_state and _ABOUT_STATE.search(error.message):
            self.replay_state, self.is_state_refused = False, True
            return "trying without reasoning state"
        return None

    def _may_ask_again(self) -> bool:
        """A model gets one second chance in a turn, whatever it did wrong."""
        may, self._has_asked_again = not self._has_asked_again, True
        return may

    def _wait(self, hint: float | None = None, timed_out: bool = False) -> str | None:
        if self._retries >= self._max_retries or (hint or 0) > MAX_HINTED_DELAY:
            return None
        backoff = min(FIRST_DELAY * 2 ** min(self._retries, 16), MAX_DELAY)
        # Waits vary, since clients that failed together would otherwise retry together.
        spread = _jitter.random()
        self.delay = (
            backoff * (1 - spread / 2) if hint is None else hint * (1 + spread / 4)
        )
        self._due_at = time.monotonic() + self.delay
        if self._due_at >= self.ends_at:
            self._turn.totals.notes.append(
                f"did not retry, since a wait of {self.delay:.1f} s passes the deadline"
            )
            return None
        self._retries += 1
        # The time in the queue for a connection counts too.
        self._first_failed_at = min(self._first_failed_at, time.monotonic())
        waited, patience = self._due_at - self._first_failed_at, self.routing.patience
        if patience is not None and (timed_out or waited >= patience):
            self.routing.postponed = self
            return None
        return f"trying again after {self.delay:.1f} s"

    def _make_room(self, reply: Reply, request: Request) -> str:
        """Allow more tokens for a call that was cut off."""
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

    def _correct_answer(self, error: InvalidAnswer, request: Request) -> str | None:
        """A model that is done with its tools may answer in words, not by the answer tool.

        It is then asked for the answer alone, which is not yet its second chance.
        """
        answer = request.context.answer
        has_tools = answer and answer.tool_name and len(request.context.callable) > 1
        if error.is_missing and has_tools:
            self.options["tool_choice"] = "none"
        elif not self._may_ask_again():
            return None
        self.messages = [*self.messages, *error.correction()]
        return "asking for the answer again"

    def _correct(self, reply: Reply) -> str:
        """Tell the model what was wrong with its calls, in a copy of the transcript."""
        results = [call.result() for call in reply.rejected]
        feedback: Message = {"role": "tool_results", "results": results}
        self.messages = [*self.messages, reply.message, feedback]
        return "sending the problems back"
