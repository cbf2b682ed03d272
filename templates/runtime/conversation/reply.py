"""A model's turn, in the same form for every provider."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias, TypedDict

from ..checks.tools import Offered_co, Output_co, Typed
from .messages import AssistantMessage, RejectedCall, ToolCall

Outcome: TypeAlias = Literal[
    "done", "tool_calls", "truncated", "refused", "paused", "failed"
]
_NO_OUTPUT: Any = None


class Usage(TypedDict):
    """Token counts that mean the same on every provider. None is "not reported"."""

    input_tokens: int | None  # with cached ones
    output_tokens: int | None  # with reasoning
    total_tokens: int | None
    cached_tokens: int | None
    cache_write_tokens: int | None
    reasoning_tokens: int | None


def usage(
    input: Any = None,
    output: Any = None,
    cached: Any = None,
    cache_write: Any = None,
    reasoning: Any = None,
) -> Usage:
    input = None if input is None else int(input)
    output = None if output is None else int(output)
    return {
        "input_tokens": input,
        "output_tokens": output,
        "total_tokens": None if input is None or output is None else input + output,
        "cached_tokens": None if cached is None else int(cached),
        "cache_write_tokens": None if cache_write is None else int(cache_write),
        "reasoning_tokens": None if reasoning is None else int(reasoning),
    }


def total(*counts: Any) -> Any:
    """The sum of the counts that were reported, if any were."""
    reported = [count for count in counts if count is not None]
    return sum(reported) if reported else None


@dataclass(repr=False)
class Reply(Typed[Output_co, Offered_co]):
    text: str
    tool_calls: list[ToolCall[Offered_co]]  # each satisfies its spec
    rejected: list[RejectedCall]
    stop: str | None  # the provider's own word
    outcome: Outcome
    usage: Usage
    reasoning: str
    message: AssistantMessage  # ready to append
    notes: list[str]
    raw: Mapping[str, Any]
    # The checked answer. It is None if none was asked for, or if the turn goes on.
    output: Output_co = _NO_OUTPUT
    # Filled in by the client.
    model: str | None = field(default=None, compare=False)
    latency: float | None = field(default=None, compare=False)  # seconds, all attempts
    attempts: int = field(default=1, compare=False)
    # The response's headers, without cookies and credentials.
    headers: Mapping[str, str] = field(default_factory=dict, compare=False)

    @property
    def wants_tool(self) -> bool:
        return bool(self.tool_calls or self.rejected)

    def __repr__(self) -> str:
        shown = ("outcome", "stop", "text", "tool_calls", "rejected")
        return f"Reply({', '.join(f'{n}={getattr(self, n)!r}' for n in shown)})"
