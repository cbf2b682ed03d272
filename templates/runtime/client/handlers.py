"""The functions that run a model's calls, each typed by its tool."""

from __future__ import annotations

import functools
import inspect
import math
from collections.abc import Awaitable, Callable
from inspect import Parameter
from typing import Any, Generic, TypeAlias, TypeVar, overload

from ..checks.tools import Tool
from ..conversation.messages import ToolCall
from ..errors import Error, RequestError, other_runtime, refuse_other_runtime

T = TypeVar("T", bound=Tool)
C = TypeVar("C")
Context_contra = TypeVar("Context_contra", contravariant=True)
_Verdict: TypeAlias = bool | Awaitable[bool]
_POSITIONAL = (Parameter.POSITIONAL_ONLY, Parameter.POSITIONAL_OR_KEYWORD)
_VARIADIC = (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD)


class ToolError(Error):
    """Raise this in a handler to tell the model what went wrong."""


class InvalidResult(Error, TypeError):
    """A handler ran, but what it returned cannot be sent. Its call has ended."""


def is_tool_error(error: BaseException) -> bool:
    """A handler may raise the ToolError of a package that has another runtime."""
    names = (kind.__name__ for kind in type(error).__mro__)
    is_foreign = other_runtime(error) is not None and "ToolError" in names
    return isinstance(error, ToolError) or is_foreign


class Callback:
    """A function of the user's, and which of args, call and context it takes where."""

    def __init__(self, function: Callable[..., object]) -> None:
        self._function = function
        kinds = function, type(function).__call__
        if any(map(_yields, kinds)):
            raise RequestError(f"{function!r} must return its result, not yield it")
        try:
            signature = inspect.signature(function)
        except ValueError:  # some built-in functions have none
            signature = inspect.signature(lambda args: None)
        parameters = [
            each for each in signature.parameters.values() if each.kind not in _VARIADIC
        ]
        self._by_position = _roles_by_position(parameters)
        self._by_name = {
            each.name: role
            for each in parameters[len(self._by_position) :]
            if (role := _named_role(each))
            and (role == "context" or each.default is each.empty)
            and each.name not in getattr(function, "keywords", ())  # of a partial
        }
        by_position = zip(signature.parameters, self._by_position, strict=False)
        self._is_context_optional = all(
            signature.parameters[name].default is not Parameter.empty
            for name, role in (*by_position, *self._by_name.items())
            if role == "context"
        )
        try:
            signature.bind(*self._by_position, **self._by_name)
        except TypeError as error:
            raise RequestError(
                "a handler takes (args), (args, call) or (args, call, context), "
                f"but {function!r} does not: {error}"
            ) from None

    def bind(self, call: ToolCall, context: object) -> Callable[[], Any]:
        values = {"args": call.args, "call": call, "context": context}
        if context is None and self._is_context_optional:
            del values["context"]  # which leaves the parameter's default in place
        by_position = [values[role] for role in self._by_position if role in values]
        by_name = {n: values[r] for n, r in self._by_name.items() if r in values}
        return functools.partial(self._function, *by_position, **by_name)


def _yields(function: object) -> bool:
    return inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function)


def _named_role(parameter: Parameter) -> str | None:
    if parameter.name == "call" or "ToolCall" in str(parameter.annotation):
        return "call"
    return "context" if parameter.name in ("context", "ctx") else None


def _roles_by_position(parameters: list[Parameter]) -> list[str]:
    rest = [each for each in parameters if each.kind in _POSITIONAL][1:3]
    # A second parameter with a default is left alone, unless it is plainly for the call.
    if not rest or not (
        rest[0].default is rest[0].empty or _named_role(rest[0]) == "call"
    ):
        return ["args"]
    if _named_role(rest[0]) == "context":
        has_call = rest[1:] and rest[1].default is rest[1].empty
        return ["args", "context", "call"] if has_call else ["args", "context"]
    return ["args", "call", "context"][: 1 + len(rest)]


class Handler(Generic[Context_contra]):
    """Made by `handle`."""

    def __init__(
        self,
        tool: type[Tool],
        function: Callable[..., object],
        needs_approval: bool | Callable[..., _Verdict] = False,
        idempotent: bool = False,
        timeout: float | None = None,
    ) -> None:
        refuse_other_runtime(tool)
        is_tool = isinstance(tool, type) and issubclass(tool, Tool)
        if not (is_tool and callable(function)):
            raise RequestError("handle() takes a tool class and a function")
        if timeout is not None and not (
            isinstance(timeout, int | float) and 0 < timeout < math.inf
        ):
            raise RequestError(
                "a handler's timeout must be a positive number of seconds"
            )
        self.tool = tool
        self.function = function
        self.idempotent = idempotent
        self.timeout = timeout
        self._callback = Callback(function)
        self._rule = (
            Callback(needs_approval) if callable(needs_approval) else needs_approval
        )

    def bind(self, call: ToolCall, context: Context_contra) -> Callable[[], Any]:
        return self._callback.bind(call, context)

    def needs_approval(self, call: ToolCall, context: Context_contra) -> Any:
        """True or false, or an awaitable of that."""
        rule = self._rule
        return rule.bind(call, context)() if isinstance(rule, Callback) else rule


@overload
def handle(
    tool: type[T],
    function: Callable[[T], object] | Callable[[T, ToolCall], object],
    *,
    needs_approval: bool | Callable[[T], _Verdict] = False,
    idempotent: bool = False,
    timeout: float | None = None,
) -> Handler[object]: ...
@overload
def handle(
    tool: type[T],
    function: Callable[[T, ToolCall, C], object],
    *,
    needs_approval: bool | Callable[[T], _Verdict] = False,
    idempotent: bool = False,
    timeout: float | None = None,
) -> Handler[C]: ...
@overload
def handle(
    tool: type[T],
    function: (
        Callable[[T], object]
        | Callable[[T, ToolCall], object]
        | Callable[[T, ToolCall, C], object]
    ),
    *,
    needs_approval: (
        Callable[[T, ToolCall, C], _Verdict] | Callable[[T, ToolCall], _Verdict]
    ),
    idempotent: bool = False,
    timeout: float | None = None,
) -> Handler[C]: ...
def handle(
    tool: type[Tool],
    function: Callable[..., object],
    *,
    needs_approval: bool | Callable[..., _Verdict] = False,
    idempotent: bool = False,
    timeout: float | None = None,
) -> Handler[Any]:
    """Pair a tool with the function that runs it. What that returns is the result.

    `idempotent` says that running a call twice does no harm. `timeout` ends the wait
    for the function, but not what it is doing, so the call's outcome is then unknown.
    """
    return Handler(tool, function, needs_approval, idempotent, timeout)
