"""What a provider module read in a reply, before any of it is judged."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ..conversation.messages import RejectedCall, ToolCall
from ..conversation.reply import Outcome, Usage
from ..conversation.state import CallPart, OpaquePart, Part, TextPart
from ..json_codec import JsonObject
from ..request.answer import ExpectedAnswer
from ..request.declarations import Declaration
from ..request.history import History
from ..request.offered_tools import OfferedTools

# Such as <|channel|>, </tool_call> and [ARGS]. A server may cut the last one short.
_CONTROL_TOKEN = r"<[|｜][^<>]*+>?|</?\w++>|\[[A-Z_]++\]"


class RequestContext(NamedTuple):
    """What is known of the request that a reply answers."""

    read: Callable[[JsonObject], Reading]  # the provider's
    origin: str  # the tag for the reply's state
    tools: OfferedTools
    callable: Mapping[str, Declaration]  # none of them if `tool_choice` was "none"
    model: str | None = None
    max_tokens: int | None = None
    history: History | None = None
    answer: ExpectedAnswer | None = None
    requires_call: bool = False
    follows_question: bool = False  # whether the last message is the user's

    def tool_name(self, sent: str) -> str:
        """The canonical name, without control tokens that the server left around it."""
        name = self.tools.canonical_name(sent)
        if name in self.callable or not re.search(_CONTROL_TOKEN, sent):
            return name
        parts = map(str.strip, re.split(_CONTROL_TOKEN, sent))
        first = next(filter(None, parts), "")
        bare = self.tools.canonical_name(first.removeprefix("functions."))
        return bare if bare in self.callable else name


class ReadCall(NamedTuple):
    """A call as the provider sent it."""

    part: CallPart  # its id is empty if the provider gave none
    name: str
    arguments: Any
    is_cut: bool


@dataclass(slots=True)
class Reading:
    """A reply's parts in order. `wire` is what the provider wants back with a part."""

    stop: str | None
    outcome: Outcome  # "done" also when there are calls
    usage: Usage
    capped_tokens: int | None = None  # counted against the cap, if not all output is
    detail: str | None = None  # the provider's reason for a refusal or a failure
    refusal: str | None = None  # a refusal's own words, which stand in for missing text
    reply_id: Any = None  # keeps the call ids that we make up distinct between replies
    is_bound: bool = False  # whether the state is valid only after the same prompt
    text: str = ""
    reasoning: str = ""
    calls: list[ReadCall] = field(default_factory=list)
    parts: list[Part] = field(default_factory=list)
    # The judge sets aside here the calls that give a typed answer.
    answer_calls: Sequence[ToolCall | RejectedCall] = ()
    has_server_work: bool = False
    ends_in_call: bool = False

    def add_text(self, text: str, wire: JsonObject | None = None) -> None:
        self.text += text
        self.ends_in_call = self.ends_in_call and not text.strip()
        self.parts.append(TextPart(text, wire or {}))

    def add_call(
        self,
        id: str | int | None,
        name: str | None,
        arguments: Any,
        wire: JsonObject | None = None,
        is_cut: bool = False,
    ) -> None:
        """`arguments` is JSON text, or the value that the provider decoded."""
        part = CallPart(str(id or ""), wire or {})
        # A call with no proper name is rejected later, so that its siblings are kept.
        self.calls.append(ReadCall(part, str(name or ""), arguments, is_cut))
        self.ends_in_call = True
        self.parts.append(part)

    def add_reasoning(self, text: str, wire: JsonObject | None = None) -> None:
        self.reasoning += text
        if wire:
            self.parts.append(OpaquePart(wire))

    def add_opaque(self, wire: JsonObject) -> None:
        """Something that the server did itself, such as a search."""
        self.has_server_work = True
        self.add_reasoning("", wire)
