"""Every exception that the package raises, split by who is at fault."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

from .values import Value

if TYPE_CHECKING:
    from .reply import Reply

Repair: TypeAlias = Literal["omit", "decode"] | None
_MAX_LISTED = 20
# What reading data of the wrong shape can raise.
SHAPE_ERRORS = (
    ArithmeticError,
    AttributeError,
    LookupError,
    RecursionError,
    TypeError,
    ValueError,
)


class Problem(Value):
    """One way in which arguments break their schema. `path` is a JSON pointer."""

    path: str
    message: str
    # The repair that could not change the meaning here, if there is one.
    repair: Repair = None
    _incidental = ("repair",)

    def __init__(self, path: str, message: str, repair: Repair = None) -> None:
        self.path, self.message, self.repair = path, message, repair

    def __hash__(self) -> int:
        return hash((self.path, self.message))

    def __str__(self) -> str:
        return f"{self.path or 'the arguments'} {self.message}"


def list_problems(problems: Sequence[Problem]) -> str:
    listed = "; ".join(map(str, problems[:_MAX_LISTED]))
    left_out = len(problems) - _MAX_LISTED
    return f"{listed}; and {left_out} more" if left_out > 0 else listed


class Error(Exception):
    """The base of this package's errors."""

    def __reduce__(self) -> tuple[Any, ...]:
        # The default would call __init__ with the message alone.
        return type(self).__new__, (type(self), *self.args), self.__dict__


class InvalidArguments(Error, ValueError):
    """Arguments do not satisfy their tool's schema."""

    def __init__(self, problems: Sequence[Problem]) -> None:
        self.problems = list(dict.fromkeys(problems))
        super().__init__(list_problems(self.problems))


class RequestError(Error):
    """The request cannot be made as asked. Nothing was sent."""


class ProviderError(Error):
    """The provider reported an error, sent nonsense or could not be reached.

    `status` is None when there was no response. `reply` holds what a stream had
    delivered before the error.
    """

    def __init__(
        self,
        message: str,
        *,
        status: int | None = None,
        retryable: bool = False,
        body: Any = None,
        retry_after: float | None = None,
    ) -> None:
        super().__init__(f"HTTP {status}: {message}" if status else message)
        self.message = message
        self.status = status
        self.retryable = retryable
        self.body = body
        self.retry_after = retry_after
        self.reply: Reply | None = None


class ReplyError(Error):
    """A rejected call, a failed turn or a cut stream. `reply` keeps what arrived."""

    retryable = False  # whether the turn failed for want of capacity

    def __init__(self, message: str, reply: Reply) -> None:
        super().__init__(message)
        self.reply = reply
