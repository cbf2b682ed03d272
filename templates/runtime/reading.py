"""What a provider module read in a reply, before any of it is judged."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

from .declarations import Declaration
from .facts import Facts
from .history import History
from .jsontext import encode_exactly
from .problems import JsonObject
from .reply import Outcome, Usage


class Context(NamedTuple):
    """What is known of the request that a reply answers."""

    facts: Facts
    origin: str
    offered: Mapping[str, Declaration]
    model: str | None = None
    max_tokens: int | None = None
    history: History | None = None


class Reading:
    """A reply's parts in order. `wire` is what the provider wants back with a part."""

    def __init__(self, stop: str | None, outcome: Outcome, usage: Usage) -> None:
        self.stop = stop
        self.outcome: Outcome = outcome  # "done" also when there are calls
        self.usage = usage
        self.capped_tokens = usage["output_tokens"]  # those that count against the cap
        self.detail: str | None = None  # why the turn was refused, or failed
        self.refusal: str | None = None  # the same in words, to stand in for text
        self.reply_id: Any = None  # makes the ids that we make up distinct
        self.is_bound = False  # whether the state is valid only after the same prompt
        self.text = ""
        self.reasoning = ""
        self.calls: list[tuple[JsonObject, str, Any, bool]] = []
        self.parts: list[JsonObject] = []
        self.has_state = False
        self.has_server_work = False
        self.ends_in_call = False

    def add_text(self, text: str, wire: JsonObject | None = None) -> None:
        self.text += text
        self.ends_in_call = self.ends_in_call and not text.strip()
        self._add({"text": text}, wire)

    def add_call(
        self,
        id: str | int | None,
        name: str | None,
        arguments: Any,
        wire: JsonObject | None = None,
        is_cut: bool = False,
    ) -> None:
        """`arguments` is JSON text, or the value that the provider decoded."""
        # A call with no proper name is rejected later, so that its siblings are kept.
        part = {"call": str(id) if id else None}
        self.calls.append((part, str(name or ""), arguments, is_cut))
        self.ends_in_call = True
        self._add(part, wire)

    def add_reasoning(self, text: str, wire: JsonObject | None = None) -> None:
        self.reasoning += text
        if wire:
            self._add({}, wire)

    def add_opaque(self, wire: JsonObject) -> None:
        """Something the server did itself, such as a search."""
        self.has_server_work = True
        self._add({}, wire)

    def _add(self, part: JsonObject, wire: JsonObject | None) -> None:
        part["wire"] = wire or {}
        self.parts.append(part)
        if wire:
            self.has_state = True


def as_text(sent: Any) -> str:
    """Arguments as text, whether the provider sent text or a value."""
    if isinstance(sent, str) or sent is None:
        return sent or ""
    try:
        return encode_exactly(sent)
    except (TypeError, ValueError, RecursionError):  # NaN, or nested past all limits
        return "(not JSON)"
