"""The options of a request, spelled one way for every provider."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypeAlias, TypedDict, get_args

from ..checks.tools import Tool, is_tool_class
from ..errors import RequestError, refuse_other_runtime

Effort: TypeAlias = Literal["none", "minimal", "low", "medium", "high", "xhigh", "max"]
ToolChoice: TypeAlias = Literal["auto", "none", "required"] | type[Tool]
Tools: TypeAlias = Sequence[type[Tool]]


class Options(TypedDict, total=False):
    """None is the same as leaving an option out."""

    tool_choice: ToolChoice | None
    parallel_tool_calls: bool | None
    max_tokens: int | None
    temperature: float | None
    top_p: float | None
    seed: int | None
    stop: str | Sequence[str] | None
    reasoning_effort: Effort | None
    show_reasoning: bool | None
    cache: bool | None
    output_as_tool: bool | None  # ask for a typed answer as a tool, on any provider
    extra: Mapping[str, Any] | None


def _is_choice(value: Any) -> bool:
    return is_tool_class(value) or value in ("auto", "none", "required")


def _is_stop(value: Any) -> bool:
    texts = value if isinstance(value, (list, tuple)) else [value]
    return all(isinstance(text, str) and text for text in texts)


_EFFORTS = get_args(Effort)
_RULES: dict[str, tuple[Any, str]] = {
    "tool_choice": (_is_choice, '"auto", "none", "required" or a tool class'),
    "parallel_tool_calls": (lambda v: type(v) is bool, "True or False"),
    "max_tokens": (lambda v: type(v) is int and v > 0, "a positive integer"),
    "temperature": (
        lambda v: type(v) in (int, float) and 0 <= v < 1e9,
        "a number from 0",
    ),
    "top_p": (
        lambda v: type(v) in (int, float) and 0 <= v <= 1,
        "a number from 0 to 1",
    ),
    "seed": (lambda v: type(v) is int, "an integer"),
    "stop": (_is_stop, "text that is not empty, or a list of such texts"),
    "reasoning_effort": (_EFFORTS.__contains__, f"one of {', '.join(_EFFORTS)}"),
    "show_reasoning": (lambda v: type(v) is bool, "True or False"),
    "cache": (lambda v: type(v) is bool, "True or False"),
    "output": (is_tool_class, "a generated class"),
    "output_as_tool": (lambda v: type(v) is bool, "True or False"),
    "extra": (lambda v: isinstance(v, Mapping), "a dict"),
}


def check_options(options: Mapping[str, Any]) -> None:
    for name, value in options.items():
        if name not in _RULES:
            raise RequestError(
                f"{name} is no option; there are {', '.join(_RULES)}. "
                "A provider's own fields go in extra."
            )
        is_valid, wanted = _RULES[name]
        if value is not None and not is_valid(value):
            refuse_other_runtime(value)
            raise RequestError(f"{name} must be {wanted}")


def merge(base: Mapping[str, Any], extra: Mapping[str, Any]) -> dict[str, Any]:
    """Objects merge and other values replace, but tools add to those on offer."""
    merged = dict(base)
    for key, value in extra.items():
        old = merged.get(key)
        if isinstance(old, Mapping) and isinstance(value, Mapping):
            value = merge(old, value)
        elif key == "tools" and isinstance(old, list) and isinstance(value, list):
            value = old + value
        merged[key] = value
    return merged
