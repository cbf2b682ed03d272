"""Let the caller's `prepare` function decide what one turn of a run sends."""

from __future__ import annotations

import copy
from collections.abc import Awaitable, Callable, Sequence
from typing import Any, TypeAlias

from ..conversation.messages import Message, RejectedCall, ToolCall
from ..errors import RequestError
from .waiting import Waits

Prepare: TypeAlias = Callable[
    [list[Message]], Sequence[Message] | Awaitable[Sequence[Message]]
]


async def prepared(
    messages: list[Message], prepare: Prepare | None, waits: Waits
) -> Sequence[Message]:
    if prepare is None:
        return messages
    if not callable(prepare):
        raise RequestError("prepare must be a function of the transcript")
    sent = await waits.call(prepare, _copied(messages))
    if not isinstance(sent, list | tuple):
        raise RequestError(
            f"prepare must return a list of messages, not {type(sent).__name__}"
        )
    return sent


def _copied(value: Any) -> Any:
    """Lists, dicts and calls are new, so that editing them leaves the original alone."""
    if type(value) in (list, tuple):
        return type(value)(map(_copied, value))
    if isinstance(value, dict):
        return {key: _copied(each) for key, each in value.items()}
    if isinstance(value, ToolCall | RejectedCall):
        value = copy.copy(value)
        if isinstance(value, ToolCall):
            value.arguments = _copied(value.arguments)
    return value
