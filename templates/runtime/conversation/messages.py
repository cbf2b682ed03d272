"""The transcript: plain data that is valid for every provider."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, Literal, NotRequired, TypeAlias, TypedDict, cast

from ..checks.argument_text import checked_copy
from ..checks.tools import Offered_co, Tool, find_tool
from ..errors import Problem, list_problems
from ..json_codec import JsonObject
from .media import Document, Image

RejectionKind: TypeAlias = Literal["truncated", "malformed", "invalid", "unknown_tool"]
CallStatus: TypeAlias = Literal["waiting", "started", "ended"]


@dataclass
class ToolCall(Generic[Offered_co]):
    """A call that satisfies its tool's schema, if it came from a reply."""

    id: str
    name: str
    arguments: JsonObject
    state: JsonObject | None = field(default=None, compare=False, repr=False)
    # The tool loop sets these two. `key` is random, and serves as an idempotency key.
    key: str = field(default="", compare=False, repr=False)
    status: CallStatus | None = field(default=None, compare=False, repr=False)

    def __post_init__(self) -> None:
        self.is_id_made_up = False  # the provider gave none; this is not saved
        self._args: Tool | None = None
        self._checked: JsonObject | None = None  # the arguments that `_args` came from

    @property
    def args(self) -> Offered_co:
        """The typed form of `arguments`, which are checked again if they have changed."""
        if self._checked != self.arguments:
            self.check_as(type(self._args) if self._args else find_tool(self.name))
        return cast(Offered_co, self._args)

    @property
    def has_started(self) -> bool:
        return self.status in ("started", "ended")

    def check_as(self, tool: type[Tool]) -> None:
        """Make `args` an instance of this class, or raise InvalidArguments."""
        arguments = checked_copy(self.arguments)
        self._args, self._checked = tool.from_dict(arguments), arguments

    def has_edited_args(self) -> bool:
        """Whether `args` was changed, which does not change what the transcript says."""
        args = self._args
        return args is not None and args != type(args).from_dict(self._checked)


@dataclass
class RejectedCall:
    """A call that must not run. Answer it with `result()` to go on."""

    id: str
    name: str
    raw_arguments: str
    kind: RejectionKind
    problems: list[Problem]
    state: JsonObject | None = field(default=None, compare=False, repr=False)

    def result(self) -> ToolResult:
        """The error result that tells the model what to correct."""
        content = f"This call was not run: {list_problems(self.problems)}."
        return {"id": self.id, "content": content, "is_error": True}


class ToolResult(TypedDict):
    id: str
    # Text, any JSON value, an Image, a Document, or a list of those two and text.
    content: Any
    is_error: NotRequired[bool]


class SystemMessage(TypedDict):
    role: Literal["system"]
    content: str


class UserMessage(TypedDict):
    role: Literal["user"]
    content: str | Sequence[str | Image | Document]


class AssistantMessage(TypedDict):
    role: Literal["assistant"]
    content: str
    tool_calls: NotRequired[Sequence[ToolCall | RejectedCall]]
    state: NotRequired[JsonObject]  # see state.py
    # The origin that refused the state of earlier turns, which is not sent there again.
    state_refused_by: NotRequired[str]


class ResultsMessage(TypedDict):
    role: Literal["tool_results"]
    results: Sequence[ToolResult]


Message: TypeAlias = SystemMessage | UserMessage | AssistantMessage | ResultsMessage
