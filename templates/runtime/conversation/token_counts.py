"""Estimate how many tokens messages take, with no tokenizer."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from ..errors import RequestError
from ..json_codec import NotJson, encode, to_bytes
from .messages import Message, ToolCall
from .state import OpaquePart, State
from .transcript import check_transcript

_BYTES_PER_TOKEN = 3  # English prose has about four, and JSON and Chinese about three
_ATTACHMENT_TOKENS = 1600
_FRAME_TOKENS = 4  # for the markers around each message, call and result


def estimate_text(text: str) -> int:
    return -(-len(to_bytes(text)) // _BYTES_PER_TOKEN)


def estimate_attachment(attachment: Any) -> int:
    return _ATTACHMENT_TOKENS


def estimate_tokens(
    messages: Sequence[Message],
    *,
    count_text: Callable[[str], int] = estimate_text,
    count_attachment: Callable[[Any], int] = estimate_attachment,
) -> int:
    """The size that `trim_messages` goes by. It leaves out the tools' declarations."""
    check_transcript(messages)
    return sum(TokenCounter(count_text, count_attachment).each(messages))


class TokenCounter:
    def __init__(
        self, text: Callable[[str], int], attachment: Callable[[Any], int]
    ) -> None:
        self.text = text
        self.attachment = attachment

    def each(self, messages: Sequence[Message]) -> list[int]:
        sizes: list[int] = []
        try:
            for message in messages:
                sizes.append(self.message(message))
        except NotJson as error:
            raise RequestError(f"message {len(sizes)} is not valid: {error}") from None
        return sizes

    def message(self, message: Message) -> int:
        if message["role"] == "tool_results":
            results = message["results"]
            return sum(_FRAME_TOKENS + self.content(r["content"]) for r in results)
        if message["role"] != "assistant":
            return _FRAME_TOKENS + self.content(message["content"])
        size = _FRAME_TOKENS + self.text(message.get("content") or "")
        for call in message.get("tool_calls") or ():
            sent = call.arguments if isinstance(call, ToolCall) else call.raw_arguments
            size += _FRAME_TOKENS + self.text(call.name) + self.content(sent)
        if state := state_of(message):
            hidden = (p.wire for p in state.parts if isinstance(p, OpaquePart))
            size += sum(self.text(str(wire)) for wire in hidden)
        return size

    def content(self, content: Any) -> int:
        text, attachments = split_content(content)
        return self.text(text) + sum(map(self.attachment, attachments))


def split_content(content: Any) -> tuple[str, list[Any]]:
    """The text that a model reads of any content, and the parts that are not text."""
    parts = content if isinstance(content, list | tuple) else [content]
    attachments = [part for part in parts if _is_attachment(part)]
    if attachments or isinstance(content, str):
        return "\n".join(part for part in parts if isinstance(part, str)), attachments
    return encode(content), []


def _is_attachment(part: Any) -> bool:
    return hasattr(part, "media_type") and isinstance(getattr(part, "data", 0), bytes)


def state_of(message: Message) -> State | None:
    """A turn's state, which its calls carry too."""
    if message["role"] != "assistant":
        return None
    calls = message.get("tool_calls")
    return State.from_json(message.get("state") or (calls[0].state if calls else None))
