"""The functions that run a model's calls, each typed by its tool."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from typing import Any, Generic, TypeVar, overload

from ..errors import Error, RequestError
from ..messages import ToolCall
from ..records import Tool

T = TypeVar("T", bound=Tool)
C = TypeVar("C")
Context_contra = TypeVar("Context_contra", contravariant=True)


class ToolError(Error):
    """Raise this in a handler to tell the model what went wrong."""


class Handler(Generic[Context_contra]):
    """Made by `handle`."""

    def __init__(
        self,
        tool: type[Tool],
        function: Callable[..., object],
        needs_approval: bool | Callable[[Any], bool],
    ) -> None:
        if not (
            isinstance(tool, type) and issubclass(tool, Tool) and callable(function)
        ):
            raise RequestError("handle() takes a tool class and a function")
        self.tool = tool
        self.function = function
        self._needs_approval = needs_approval
        parameters = inspect.signature(function).parameters.values()
        self._count = sum(
            p.default is p.empty
            and p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)
            for p in parameters
        )
        if self._count > 3:
            raise RequestError(
                "a handler takes (args), (args, call) or (args, call, context)"
            )

    def needs_approval(self, call: ToolCall) -> bool:
        rule = self._needs_approval
        return rule(call.args) if callable(rule) else rule

    def arguments(self, call: ToolCall, context: Context_contra) -> tuple[object, ...]:
        return (call.args, call, context)[: self._count or 1]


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
