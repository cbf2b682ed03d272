"""When a provider's own state may go back to it, and where in a turn it belongs."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from .facts import Endpoint
from .jsontext import encode, to_bytes
from .messages import RejectedCall, State, ToolCall
from .names import fingerprint
from .turns import Assistant, Results, Turn, User


def origin_of(endpoint: Endpoint, base_url: str) -> str:
    """The tag for state from this address. It is saved, so it holds no secret."""
    if base_url.rstrip("/") == endpoint.url:
        return endpoint.name
    place = base_url.partition("://")[2].partition("?")[0].rstrip("/")
    authority, _, path = place.partition("/")
    origin = f"{endpoint.name}@{authority.rpartition('@')[2].lower()}"
    return f"{origin}/{fingerprint(path, 6)}" if path else origin


class Prefix:
    """A digest of a growing prompt, for state that is valid only after that prompt."""

    def __init__(self, system: str, tools: bytes) -> None:
        import hashlib  # late: most requests need none

        self._hash = hashlib.sha256(to_bytes(encode(system)) + tools)
        self._count = 0

    def digest(self, turns: Sequence[Turn]) -> str:
        for turn in turns[self._count :]:
            self._hash.update(to_bytes(encode(_outline(turn))))
        self._count = len(turns)
        return self._hash.hexdigest()[:32]


def _outline(turn: Turn) -> list[Any]:
    if isinstance(turn, Assistant):
        calls = [[call.id, call.name, call.arguments] for call in turn.calls]
        return ["assistant", turn.text, calls, bool(turn.parts)]
    if isinstance(turn, Results):
        each = [
            [r.text, r.is_error, [i.as_url for i in r.images]] for r in turn.results
        ]
        return ["results", each]
    parts = turn.parts if isinstance(turn, User) else [turn.text]
    return ["user", [p if isinstance(p, str) else p.as_url for p in parts]]


def weave(
    turn: Assistant, text: str, given: Sequence[ToolCall | RejectedCall], state: State
) -> None:
    """Put the state's parts around the message's text and calls, which are the truth."""
    positions = {call.id: position for position, call in enumerate(given)}
    parts = state["parts"]
    has_same_text = text == "".join(part.get("text", "") for part in parts)
    woven: list[dict[str, Any]] = []
    for part in parts:
        if "call" in part:
            if (position := positions.get(part["call"])) is not None:
                turn.calls[position].wire = part["wire"]
                woven.append({"call": position})
        elif "text" not in part or (
            has_same_text and (part["text"].strip() or part["wire"])
        ):
            woven.append(part)
    order = [part["call"] for part in woven if "call" in part]
    turn.is_edited = (
        not has_same_text
        or order != list(range(len(given)))
        or len(order) != sum("call" in part for part in parts)
    )
    if turn.is_edited:
        if not (turn.text or given):
            return  # reasoning cannot stand alone
        woven = [part for part in woven if part.keys() == {"wire"}]
        if turn.text:
            woven.append({"text": turn.text, "wire": {}})
        woven += [{"call": position} for position in range(len(given))]
    turn.parts = woven
    turn.is_paused = state.get("paused", False) and not given
