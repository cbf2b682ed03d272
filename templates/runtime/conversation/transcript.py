"""Look over a whole transcript: is it well formed, and which calls have no result?"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from ..errors import RequestError, refuse_other_runtime
from .media import Media, media_in
from .messages import Message, RejectedCall, ToolCall, ToolResult

_MAPPING = (dict, Mapping)  # a dict is recognised much faster than a Mapping
_FROM_OPENAI = "from_openai(messages) converts a history in OpenAI's format"
UNKNOWN_OUTCOME = (
    "Outcome unknown: this call may or may not have run. Do not assume either."
)


def check_transcript(messages: Sequence[Message]) -> None:
    """Raise a RequestError that names the first malformed message, if there is one."""
    for position, message in enumerate(messages):
        if fault := _fault_in(message):
            raise RequestError(f"message {position} is not valid: {fault}")


def _fault_in(message: Any) -> str | None:
    if not isinstance(message, _MAPPING):
        return f"it must be a dict, not a {type(message).__name__}"
    role, content = message.get("role"), message.get("content")
    if role == "system":
        if isinstance(content, str):
            return None
        return f"it needs 'content', as text{_hint_for_parts(content)}"
    if role == "user":
        if isinstance(content, str) or _is_list_of(content, str, Media):
            return None
        hint = _hint_for_parts(content)
        return (
            f"it needs 'content', as text or a list of text, Images and Documents{hint}"
        )
    if role == "assistant":
        if not isinstance(content or "", str):
            return f"its 'content' must be text{_hint_for_parts(content)}"
        return _fault_in_calls(message.get("tool_calls") or ())
    if role == "tool_results":
        return _fault_in_results(message.get("results"))
    hint = f". {_FROM_OPENAI}" if role in ("tool", "function", "developer") else ""
    return f"its 'role' must be system, user, assistant or tool_results{hint}"


def _hint_for_parts(content: Any) -> str:
    has_dicts = isinstance(content, list) and dict in map(type, content)
    return f". {_FROM_OPENAI}" if has_dicts else ""


def _fault_in_calls(calls: Any) -> str | None:
    if not _is_list_of(calls, ToolCall, RejectedCall):
        return (
            "'tool_calls' must be a list of ToolCall(id, name, arguments), not of a "
            "provider's own dicts. Append `reply.message` to keep a reply. "
            + _FROM_OPENAI
        )
    for call in calls:
        if not (isinstance(call.id, str) and isinstance(call.name, str)):
            return "a call's id and name must be text"
        if isinstance(call, ToolCall) and not isinstance(call.arguments, dict):
            return f"the arguments of call {call.id!r} must be a dict"
    return None


def _fault_in_results(results: Any) -> str | None:
    if not _is_list_of(results, *_MAPPING):
        return "it needs 'results', as a list of dicts"
    for result in results:
        if not isinstance(result.get("id"), str) or "content" not in result:
            return "each result needs 'id', as text, and 'content'"
        if fault := fault_in_result(result["content"]):
            return fault
    return None


def fault_in_result(content: Any) -> str | None:
    is_mixed = isinstance(content, (list, tuple)) and media_in(content)
    if is_mixed and not _is_list_of(content, str, Media):
        return "a list that has an Image or a Document may have only text beside it"
    return None


def _is_list_of(value: Any, *kinds: type) -> bool:
    if not isinstance(value, (list, tuple)):
        return False
    if others := [each for each in value if not isinstance(each, kinds)]:
        refuse_other_runtime(*others)
    return not others


def unanswered_by_position(
    messages: Sequence[Message],
) -> dict[int, list[ToolCall | RejectedCall]]:
    """The calls with no result, by the position of their message."""
    check_transcript(messages)
    found: dict[int, list[ToolCall | RejectedCall]] = {}
    # A result answers the last turn with calls before it, as providers reuse ids.
    later_results: defaultdict[str, int] = defaultdict(int)
    for position in reversed(range(len(messages))):
        message = messages[position]
        if message["role"] == "tool_results":
            for result in message["results"]:
                later_results[result["id"]] += 1
        elif message["role"] == "assistant" and (calls := message.get("tool_calls")):
            for call in calls:
                later_results[call.id] -= 1
                if later_results[call.id] < 0:
                    found.setdefault(position, []).append(call)
            later_results.clear()
    return dict(reversed(found.items()))


def unanswered_calls(messages: Sequence[Message]) -> list[ToolCall | RejectedCall]:
    by_position = unanswered_by_position(messages)
    return [call for calls in by_position.values() for call in calls]


def close_unanswered(
    messages: list[Message], calls: Collection[ToolCall | RejectedCall] | None = None
) -> None:
    """Give each unanswered call, or each of `calls`, a result without running it.

    The model is told that the outcome is unknown, unless the call is known not to have
    started.
    """
    calls = None if calls is None else list(calls)
    if not all(isinstance(call, ToolCall | RejectedCall) for call in calls or ()):
        raise RequestError("close_unanswered takes the calls themselves, not their ids")
    for position, found in reversed(unanswered_by_position(messages).items()):
        chosen = [call for call in found if calls is None or call in calls]
        position += 1
        while position < len(messages) and messages[position]["role"] == "tool_results":
            position += 1
        if results := [_close(call) for call in chosen]:
            messages.insert(position, {"role": "tool_results", "results": results})


def _close(call: ToolCall | RejectedCall) -> ToolResult:
    if isinstance(call, RejectedCall):
        return call.result()
    if call.status == "waiting":
        return {"id": call.id, "content": "This call was not run.", "is_error": True}
    return {"id": call.id, "content": UNKNOWN_OUTCOME}
