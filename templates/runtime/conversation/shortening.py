"""Shorten tool results, with a mark that tells the model what is missing."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from .messages import Message, ToolResult
from .token_counts import TokenCounter, split_content


def with_short_results(
    messages: list[Message], room: int, counter: TokenCounter
) -> list[Message]:
    """If the messages pass `room`, their results get half of what the rest leaves.

    The other half lets later turns fit beside them.
    """
    excess = sum(counter.each(messages)) - room
    if excess <= 0:
        return messages
    lists = (m["results"] for m in messages if m["role"] == "tool_results")
    sizes = [counter.content(result["content"]) for each in lists for result in each]
    most = _fair_share(sizes, (sum(sizes) - excess) // 2)
    short: list[Message] = []
    for message in messages:
        if message["role"] == "tool_results":
            results = [_shortened(each, most, counter) for each in message["results"]]
            short.append({"role": "tool_results", "results": results})
        else:
            short.append(message)
    return short


def _fair_share(sizes: Sequence[int], room: int) -> int:
    """The size to cut the larger ones to, so that all fit and the small stay whole."""
    for done, size in enumerate(sorted(sizes)):
        if size > (share := room // (len(sizes) - done)):
            return max(share, 0)
        room -= size
    return max(sizes, default=0)


def _shortened(result: ToolResult, most: int, counter: TokenCounter) -> ToolResult:
    size = counter.content(result["content"])
    if size <= most:
        return result
    text, attachments = split_content(result["content"])
    kept: list[Any] = []
    room, for_text = most, min(most // 2, counter.text(text) + most // 10)
    for attachment in attachments:
        if (needed := counter.attachment(attachment)) <= room - for_text:
            kept.append(attachment)
            room -= needed
    lost = len(attachments) - len(kept)
    ending = f"\n[{lost} of {len(attachments)} attachments left out]" if lost else ""
    text = _text_within(text, ending, room, counter)
    content = [text, *kept] if kept else text
    # The mark alone may be longer than a small result.
    return {**result, "content": content} if counter.content(content) < size else result


def _text_within(text: str, ending: str, room: int, counter: TokenCounter) -> str:
    """As much of the text's start and end as fits, and then `ending`."""
    short, length = text + ending, len(text)
    while length and (size := counter.text(short)) > room:
        # Each round drops a tenth at least, so all rounds together take linear time.
        length = max(0, min(length * room // max(size, 1), length * 9 // 10))
        start, end = text[: length - length // 4], text[len(text) - length // 4 :]
        mark = f"[Result shortened: {len(text) - length} characters left out]"
        short = f"{start}\n{mark}\n{end}{ending}"
    return short
