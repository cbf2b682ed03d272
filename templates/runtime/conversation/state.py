"""What a provider wants back with its own turn: signatures, reasoning, server work.

A transcript holds it as plain JSON, and the runtime works on the classes here. In each
part, `wire` is the provider's own fields, which go back to it unchanged.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, TypeAlias

from ..json_codec import JsonObject, with_all_digits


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
        match with_all_digits(saved):
            case {"origin": str(origin), "parts": list(entries)}:
                parts = [part for each in entries if (part := _part_from_json(each))]
                if len(parts) == len(entries):
                    return cls(
                        origin,
                        parts,
                        model=saved.get("model"),
                        is_bound="prefix" in saved,
                        prompt_digest=saved.get("prefix"),
                        is_paused=bool(saved.get("paused")),
                    )
        return None


def _part_to_json(part: Part) -> JsonObject:
    if isinstance(part, TextPart):
        return {"text": part.text, "wire": part.wire}
    if isinstance(part, CallPart):
        return {"call": part.id, "wire": part.wire}
    return {"wire": part.wire}


def _part_from_json(saved: Any) -> Part | None:
    match saved:
        case {"text": str(text), "wire": dict(wire)}:
            return TextPart(text, wire)
        case {"call": str(id), "wire": dict(wire)}:
            return CallPart(id, wire)
        case {"wire": dict(wire)} if wire and len(saved) == 1:
            return OpaquePart(wire)
    return None
