"""The errors that a response can cause: the provider's, or the model's."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Literal, TypeAlias

from ..conversation.messages import Message
from ..conversation.reply import Reply
from ..errors import Error, Problem, list_problems

ErrorKind: TypeAlias = Literal[
    "bad_call", "final", "missing_reasoning", "overflow", "quota"
]


class ProviderError(Error):
    """The provider reported an error, sent nonsense or could not be reached.

    `status` is None when there was no response. `reply` holds what a stream had
    delivered before the error. `timed_out` is true when the server stayed silent,
    could not be connected to in time, or had not finished by the deadline.
    """

    def __init__(
        self,
        message: str,
        *,
        status: int | None = None,
        retryable: bool = False,
        body: Any = None,
        retry_after: float | None = None,
        timed_out: bool = False,
    ) -> None:
        super().__init__(f"HTTP {status}: {message}" if status else message)
        self.message = message
        self.status = status
        self.retryable = retryable
        self.body = body
        self.retry_after = retry_after
        self.kind: ErrorKind | None = None
        self.timed_out = timed_out
        self.reply: Reply | None = None
        self.headers: Mapping[str, str] = {}  # the response's, filled in by the client


class ContextOverflow(ProviderError):
    """The prompt is too long for the model. See `trim_messages`.

    `tokens` is what the server counted, and `limit` is the most that it allows. Some
    servers count the room for the answer too. Each is None if the server did not say.
    """

    def __init__(
        self,
        message: str,
        *,
        status: int | None = None,
        body: Any = None,
        tokens: int | None = None,
        limit: int | None = None,
    ) -> None:
        super().__init__(message, status=status, body=body)
        self.kind = "overflow"
        self.tokens = tokens
        self.limit = limit


class ReplyError(Error):
    """A rejected call, a failed turn or a cut stream. `reply` keeps what arrived."""

    retryable = False  # whether the turn failed because the provider was overloaded

    def __init__(self, message: str, reply: Reply) -> None:
        super().__init__(message)
        self.reply = reply


class InvalidAnswer(ReplyError):
    """A typed answer breaks its schema, or the turn is plain text and has none."""

    def __init__(self, problems: list[Problem], reply: Reply, is_missing: bool) -> None:
        self.problems = problems
        self.is_missing = is_missing
        super().__init__(f"invalid answer: {self._listed()}", reply)

    def correction(self) -> list[Message]:
        """Send these after the transcript, to have the model answer again."""
        text = "Give your final answer in the required format."
        if not self.is_missing:
            text = f"That answer is not valid: {self._listed()}. {text}"
        return [self.reply.message, {"role": "user", "content": text}]

    def _listed(self) -> str:
        named = [Problem(p.path or "the answer", p.message) for p in self.problems]
        return list_problems(named)
