"""When a provider's own state may go back to it, and where in a turn it belongs."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from ..conversation.long_json import json_pieces
from ..conversation.media import Document, Media
from ..conversation.messages import RejectedCall, ToolCall
from ..conversation.state import CallPart, OpaquePart, State, TextPart
from ..json_codec import encode, to_bytes
from .facts import Endpoint
from .names import fingerprint
from .turns import Assistant, Call, Results, Turn, User


class Target(NamedTuple):
    """Where a request goes, and whether state that came from there goes back."""

    endpoint: Endpoint
    origin: str
    model: str
    replays_state: bool
    headers: Mapping[str, str]  # the caller's own, with names in lower case

    def made(self, state: State) -> bool:
        return state.origin == self.origin and state.model in (None, self.model)


def origin_of(endpoint: Endpoint, base_url: str) -> str:
    """The tag for state from this address. It is saved, so it holds no secret."""
    if base_url.rstrip("/") == endpoint.url:
        return endpoint.name
    place = base_url.partition("://")[2].partition("?")[0].rstrip("/")
    authority, _, path = place.partition("/")
    origin = f"{endpoint.name}@{authority.rpartition('@')[2].lower()}"
    return f"{origin}/{fingerprint(path, 6)}" if path else origin


class PromptDigest:
    """A digest of a growing prompt, for state that is valid only after that prompt."""

    def __init__(self, system: str, tools: bytes) -> None:
        import hashlib  # imported late, since most requests need no hash

        self._hash = hashlib.sha256(to_bytes(encode(system)) + tools)
        self._count = 0

    def up_to(self, turns: Sequence[Turn]) -> str:
        """`turns` must begin with the turns of the call before."""
        for turn in turns[self._count :]:
            outline = _outline(turn)
            for piece in (
                json_pieces(outline) if _has_media(turn) else [encode(outline)]
            ):
                self._hash.update(to_bytes(piece))
        self._count = len(turns)
        return self._hash.hexdigest()[:32]


def _outline(turn: Turn) -> list[Any]:
    if isinstance(turn, Assistant):
        calls = [[call.id, call.name, call.arguments] for call in turn.calls]
        return ["assistant", turn.text, calls, bool(turn.parts)]
    if isinstance(turn, Results):
        each = [
            [r.text, r.is_error, [_source(each) for each in (*r.images, *r.documents)]]
            for r in turn.results
        ]
        return ["results", each]
    parts = turn.parts if isinstance(turn, User) else [turn.text]
    return ["user", [p if isinstance(p, str) else _source(p) for p in parts]]


def _has_media(turn: Turn) -> bool:
    if isinstance(turn, Results):
        return any(result.images or result.documents for result in turn.results)
    return isinstance(turn, User) and not isinstance(turn.content, str)


def _source(media: Media) -> Iterator[str]:
    """The pieces of its `as_url`, and a document's name."""
    yield media.url or f"data:{media.media_type};base64,"
    yield from media.base64_pieces()
    if isinstance(media, Document) and media.name:
        yield f" {media.name}"


def place_state(
    turn: Assistant, text: str, calls: Sequence[ToolCall | RejectedCall], state: State
) -> None:
    """Set `turn.parts` from the state, and from the message's `text` and `calls`.

    If the caller has edited those, the edits win, and only the opaque parts are kept.
    """
    own_ids = [call.id for call in calls]
    by_id = dict(zip(own_ids, turn.calls, strict=True))
    said, ids = "", []
    parts: list[TextPart | Call | OpaquePart] = []
    for part in state.parts:
        if isinstance(part, CallPart):
            ids.append(part.id)
            if part.id in by_id:
                by_id[part.id].wire = part.wire
                parts.append(by_id[part.id])
        elif isinstance(part, TextPart):
            said += part.text
            if part.text.strip() or part.wire:
                parts.append(part)
        else:
            parts.append(part)
    turn.is_edited = said != text or ids != own_ids
    if turn.is_edited:
        if not (turn.text or calls):
            return  # providers refuse a turn that has only reasoning
        parts = [part for part in parts if isinstance(part, OpaquePart)]
        if turn.text:
            parts.append(TextPart(turn.text, {}))
        parts += turn.calls
    turn.parts = parts
    turn.is_paused = state.is_paused and not calls
