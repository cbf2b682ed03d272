"""Estimate how many tokens messages take, with no tokenizer."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from typing import Any

from ..errors import RequestError
from ..json_codec import NotJson, encode, to_bytes
from .media import Document, Media, media_in
from .messages import Message, ToolCall
from .state import OpaquePart, state_of
from .transcript import check_transcript

_BYTES_PER_TOKEN = 3  # English prose has about four, and JSON and Chinese about three
_IMAGE_TOKENS = 1600
_PAGE_TOKENS = 2500  # a page is read both as text and as a picture
_PAGE_BYTES = 50_000  # for a document whose pages cannot be counted
_PDF_PAGE = re.compile(rb"/Type\s{0,4}/Page\b")
_FRAME_TOKENS = 4  # for the markers around each message, call and result


def estimate_text(text: str) -> int:
    return -(-len(to_bytes(text)) // _BYTES_PER_TOKEN)


def estimate_attachment(attachment: Media) -> int:
    if not isinstance(attachment, Document):
        return _IMAGE_TOKENS
    pages = len(_PDF_PAGE.findall(attachment.data))
    return _PAGE_TOKENS * (pages or len(attachment.data) // _PAGE_BYTES + 1)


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
    if isinstance(content, str):
        return content, []
    if not media_in(content):
        return encode(content), []
    texts: list[str] = []
    attachments: list[Any] = []
    for part in content if isinstance(content, list | tuple) else [content]:
        if isinstance(part, Document) and part.is_text:
            texts.append(part.marked_text)
        elif isinstance(part, str):
            texts.append(part)
        else:
            attachments.append(part)
    return "\n".join(texts), attachments
