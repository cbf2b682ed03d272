"""The functions that run a model's calls, each typed by its tool."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from typing import Any, Generic, TypeVar, overload

from ..checks.tools import Tool
from ..conversation.messages import ToolCall
from ..errors import Error, RequestError, other_runtime, refuse_other_runtime

T = TypeVar("T", bound=Tool)
C = TypeVar("C")
Context_contra = TypeVar("Context_contra", contravariant=True)


class ToolError(Error):
    """Raise this in a handler to tell the model what went wrong."""


def is_tool_error(error: BaseException) -> bool:
    """A handler may raise the ToolError of a package that has another runtime."""
    names = (kind.__name__ for kind in type(error).__mro__)
    is_foreign = other_runtime(error) is not None and "ToolError" in names
    return isinstance(error, ToolError) or is_foreign


class Handler(Generic[Context_contra]):
    """Made by `handle`."""

    def __init__(
        self,
        tool: type[Tool],
        function: Callable[..., object],
        needs_approval: bool | Callable[[Any], bool],
    ) -> None:
        refuse_other_runtime(tool)
        if not (
            isinstance(tool, type) and issubclass(tool, Tool) and callable(function)
        ):
            raise RequestError("handle() takes a tool class and a function")
        self.tool = tool
        self.function = function
        self._needs_approval = needs_approval
        self._needed, self._count = _counts(function)
        if self._needed > 3:
            raise RequestError(
                "a handler takes (args), (args, call) or (args, call, context)"
            )

    def needs_approval(self, call: ToolCall) -> bool:
        rule = self._needs_approval
        return rule(call.args) if callable(rule) else rule

    def arguments(self, call: ToolCall, context: Context_contra) -> tuple[object, ...]:
        # A context that was not given leaves a parameter's default in place.
        count = self._count if context is not None else self._needed
        return (call.args, call, context)[:count]


def _counts(function: Callable[..., object]) -> tuple[int, int]:
    """How many of args, call and context a function needs, and how many it takes."""
    positional = [
        each
        for each in inspect.signature(function).parameters.values()
        if each.kind in (each.POSITIONAL_ONLY, each.POSITIONAL_OR_KEYWORD)
    ]
    needed = max(1, sum(each.default is each.empty for each in positional))
    # A second parameter with a default may be the function's own business.
    if any(
        p.name == "call" or "ToolCall" in str(p.annotation) for p in positional[1:2]
    ):
        needed = max(needed, 2)
    return needed, min(len(positional), 3) if needed > 1 else 1


@overload
def handle(
    tool: type[T],
    function: Callable[[T], object] | Callable[[T, ToolCall], object],
    *,
    needs_approval: bool | Callable[[T], bool] = False,
) -> Handler[object]: ...
@overload
def handle(
    tool: type[T],
    function: Callable[[T, ToolCall, C], object],
    *,
    needs_approval: bool | Callable[[T], bool] = False,
) -> Handler[C]: ...
def handle(
    tool: type[Tool],
    function: Callable[..., object],
    *,
    needs_approval: bool | Callable[[Any], bool] = False,
) -> Handler[Any]:
    """Pair a tool with the function that runs it. What that returns is the result."""
    return Handler(tool, function, needs_approval)
