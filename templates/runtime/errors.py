"""The base errors, and how bad data is told from a bug. See also `response.errors`."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias

Repair: TypeAlias = Literal["omit", "decode"] | None
_MAX_LISTED = 20
# What reading data of the wrong shape can raise. So can a bug: see `is_bug`.
SHAPE_ERRORS = (
    ArithmeticError,
    AttributeError,
    LookupError,
    RecursionError,
    TypeError,
    ValueError,
)
_DATA_TYPES = (Mapping, list, tuple, str, bytes, int, float, type(None))
_DATA_METHODS = frozenset(dir(dict) + dir(list) + dir(str))
_WRONG_CALL = r"(keyword|keyword-only|positional) argument|is not callable"
_PACKAGE = __name__.rpartition(".runtime.")[0]
# The classes whose objects users hand to the runtime.
_HANDED_IN = "Handler Media Model Record RejectedCall Route ToolCall ToolError ToolSet"


@dataclass(frozen=True)
class Problem:
    """One way in which arguments break their schema. `path` is a JSON pointer."""

    path: str
    message: str
    # The repair that could not change the meaning here, if there is one.
    repair: Repair = field(default=None, compare=False, repr=False)

    def __str__(self) -> str:
        return f"{self.path or 'the arguments'} {self.message}"


def list_problems(problems: Sequence[Problem]) -> str:
    listed = "; ".join(map(str, problems[:_MAX_LISTED]))
    left_out = len(problems) - _MAX_LISTED
    return f"{listed}; and {left_out} more" if left_out > 0 else listed


def shorten(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[:limit] + "..."


class Error(Exception):
    """The base of this package's errors."""

    usage: Any = None  # if it ended a run, the `Usage` of that run so far

    def __reduce__(self) -> tuple[Any, ...]:
        # Lets an error be pickled. The default would pass __init__ the message alone.
        return type(self).__new__, (type(self), *self.args), self.__dict__


class InvalidArguments(Error, ValueError):
    """Arguments do not satisfy their tool's schema."""

    def __init__(self, problems: Sequence[Problem]) -> None:
        self.problems = list(dict.fromkeys(problems))
        super().__init__(list_problems(self.problems))


class RequestError(Error):
    """The request cannot be made as asked. Nothing was sent."""


def is_bug(error: BaseException) -> bool:
    """Whether one of `SHAPE_ERRORS` comes from a slip in the code, not from the data.

    `.get` on a list is the data's fault. A method that no JSON value has, an attribute
    that one of our objects lacks, or a call with the wrong parameters is not.
    """
    if isinstance(error, AttributeError):
        return not (isinstance(error.obj, _DATA_TYPES) and error.name in _DATA_METHODS)
    return type(error) is TypeError and bool(re.search(_WRONG_CALL, str(error)))


def other_runtime(value: object) -> str | None:
    """The package whose separate copy of the runtime a class or an object comes from."""
    for kind in (value if isinstance(value, type) else type(value)).__mro__:
        package, found, _ = kind.__module__.rpartition(".runtime.")
        if found and package != _PACKAGE and kind.__name__ in _HANDED_IN.split():
            return package
    return None


def refuse_other_runtime(*values: object) -> None:
    """Raise, with the remedy, if one of these comes from another copy of the runtime."""
    for value in values:
        if package := other_runtime(value):
            name = (value if isinstance(value, type) else type(value)).__name__
            raise RequestError(
                f"this {name} uses the separate runtime of the package {package}. "
                f"To use it with {_PACKAGE}, build {package} with "
                f"`--runtime {_PACKAGE}`, and import all but its tools from {_PACKAGE}."
            )
