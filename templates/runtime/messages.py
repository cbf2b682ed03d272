"""The transcript: plain data that is valid for every provider."""

from __future__ import annotations

import binascii
from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Literal, NotRequired, TypeAlias, TypedDict

from ..tools import by_name
from .errors import Problem, RequestError, list_problems
from .values import Value

if TYPE_CHECKING:
    from ..tools import AnyTool

RejectionKind: TypeAlias = Literal["truncated", "malformed", "invalid", "unknown_tool"]
# What a provider wants back with its own turn, tagged with its origin. JSON throughout.
State: TypeAlias = dict[str, Any]


class Image(Value):
    """A picture: either `data` with its `media_type`, or a `url`."""

    data: bytes = b""
    media_type: str = ""
    url: str = ""

    def __init__(self, data: bytes = b"", media_type: str = "", url: str = "") -> None:
        if bool(url) == bool(data) or (data and not media_type):
            raise RequestError("an Image needs either data and media_type, or url")
        self.data, self.media_type, self.url = data, media_type, url

    def __repr__(self) -> str:
        return f"Image({self.url or self.media_type!r})"

    @property
    def base64(self) -> str:
        return binascii.b2a_base64(self.data, newline=False).decode()

    @property
    def as_url(self) -> str:
        return self.url or f"data:{self.media_type};base64,{self.base64}"


class ToolCall(Value):
    """A call that satisfies its tool's schema, if it came from a reply."""

    id: str
    name: str
    arguments: dict[str, Any]
    state: State | None = None
    _incidental = ("state",)

    def __init__(
        self, id: str, name: str, arguments: dict[str, Any], state: State | None = None
    ) -> None:
        self.id, self.name, self.arguments, self.state = id, name, arguments, state

    @property
    def args(self) -> AnyTool:
        """The typed arguments. A call made by hand is checked on first use."""
        if "args" not in vars(self):
            vars(self)["args"] = by_name(self.name).from_dict(self.arguments)
        args: AnyTool = vars(self)["args"]
        return args


class RejectedCall(Value):
    """A call that must not run. Answer it with `result()` to go on."""

    id: str
    name: str
    raw_arguments: str
    kind: RejectionKind
    problems: list[Problem]
    state: State | None = None
    _incidental = ("state",)

    def result(self) -> ToolResult:
        """The error result that tells the model what to correct."""
        content = f"This call was not run: {list_problems(self.problems)}."
        return {"id": self.id, "content": content, "is_error": True}


class ToolResult(TypedDict):
    id: str
    # Text, any JSON value, an Image, or a list of text and Images.
    content: Any
    is_error: NotRequired[bool]


class SystemMessage(TypedDict):
    role: Literal["system"]
    content: str


class UserMessage(TypedDict):
    role: Literal["user"]
    content: str | Sequence[str | Image]


class AssistantMessage(TypedDict):
    role: Literal["assistant"]
    content: str
    tool_calls: NotRequired[Sequence[ToolCall | RejectedCall]]
    state: NotRequired[State]


class ResultsMessage(TypedDict):
    role: Literal["tool_results"]
    results: Sequence[ToolResult]


Message: TypeAlias = SystemMessage | UserMessage | AssistantMessage | ResultsMessage


def _unanswered(
    messages: Sequence[Message],
) -> dict[int, list[ToolCall | RejectedCall]]:
    """The calls with no result, by the position of their message."""
    answered: dict[int, Counter[str]] = {}
    ids: Counter[str] = Counter()
    calls = {}
    for position, message in enumerate(messages):
        if message["role"] == "assistant" and (made := message.get("tool_calls")):
            calls[position] = made
            ids = answered[position] = Counter()
        elif message["role"] == "tool_results":
            ids.update(result["id"] for result in message["results"])
    found: dict[int, list[ToolCall | RejectedCall]] = {}
    for position, made in calls.items():
        for call in made:
            answered[position][call.id] -= 1
            if answered[position][call.id] < 0:
                found.setdefault(position, []).append(call)
    return found


def unanswered_calls(messages: Sequence[Message]) -> list[ToolCall | RejectedCall]:
    return [call for calls in _unanswered(messages).values() for call in calls]


def close_unanswered(messages: list[Message]) -> None:
    """Give each unanswered call a result that says its outcome is unknown."""
    unknown = (
        "Outcome unknown: this call may or may not have run. Do not assume either."
    )
    for position, calls in reversed(_unanswered(messages).items()):
        results: list[ToolResult] = [
            (
                call.result()
                if isinstance(call, RejectedCall)
                else {"id": call.id, "content": unknown}
            )
            for call in calls
        ]
        position += 1
        while position < len(messages) and messages[position]["role"] == "tool_results":
            position += 1
        messages.insert(position, {"role": "tool_results", "results": results})
