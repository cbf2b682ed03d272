"""What a provider wants back with its own turn: signatures, reasoning, server work.

A transcript holds it as plain JSON, and the runtime works on the classes here. In each
part, `wire` is the provider's own fields, which go back to it unchanged.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, TypeAlias

from ..json_codec import JsonObject, with_all_digits
from .messages import Message


@dataclass(slots=True)
class TextPart:
    text: str
    wire: JsonObject


@dataclass(slots=True)
class CallPart:
    """Marks the place of the message's call that has this id."""

    id: str
    wire: JsonObject


@dataclass(slots=True)
class OpaquePart:
    """Reasoning, or something that the server did itself."""

    wire: JsonObject


Part: TypeAlias = TextPart | CallPart | OpaquePart


@dataclass(slots=True)
class State:
    origin: str  # the provider, preset and address that it came from
    parts: list[Part]  # the whole turn, in its order
    model: str | None = None  # set if no other model may have it
    is_bound: bool = False  # whether it is valid only after the same prompt
    prompt_digest: str | None = None  # unknown for a reply read without its request
    is_paused: bool = False

    @property
    def is_only_ids(self) -> bool:
        """Whether it only records which model made the calls' ids."""
        for part in self.parts:
            if part.wire:
                return False
        return not self.is_paused

    def to_json(self) -> JsonObject:
        parts = [_part_to_json(part) for part in self.parts]
        saved: JsonObject = {"origin": self.origin, "parts": parts}
        if self.model:
            saved["model"] = self.model
        if self.is_bound:
            saved["prefix"] = self.prompt_digest
        if self.is_paused:
            saved["paused"] = True
        return saved

    @classmethod
    def from_json(cls, saved: Any) -> State | None:
        """None if it is damaged."""
        if not isinstance(saved, dict):
            return None
        origin, entries = saved.get("origin"), saved.get("parts")
        if not (isinstance(origin, str) and isinstance(entries, list)):
            return None
        parts = []
        for entry in entries:
            if (part := _part_from_json(entry)) is None:
                return None
            parts.append(part)
        model, digest = saved.get("model"), saved.get("prefix")
        is_bound, is_paused = "prefix" in saved, bool(saved.get("paused"))
        return cls(origin, parts, model, is_bound, digest, is_paused)


def state_of(message: Message) -> State | None:
    """A turn's state, which its calls carry too."""
    if message["role"] != "assistant":
        return None
    calls = message.get("tool_calls")
    return State.from_json(message.get("state") or (calls[0].state if calls else None))


def _part_to_json(part: Part) -> JsonObject:
    if isinstance(part, TextPart):
        return {"text": part.text, "wire": part.wire}
    if isinstance(part, CallPart):
        return {"call": part.id, "wire": part.wire}
    return {"wire": part.wire}


def _part_from_json(saved: Any) -> Part | None:
    if not (isinstance(saved, dict) and isinstance(wire := saved.get("wire"), dict)):
        return None
    wire = with_all_digits(wire)
    if isinstance(text := saved.get("text"), str):
        return TextPart(text, wire)
    if isinstance(id := saved.get("call"), str):
        return CallPart(id, wire)
    return OpaquePart(wire) if wire and len(saved) == 1 else None
