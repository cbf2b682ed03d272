"""Send a document as text, or refuse it, where a provider has no part for it."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Sequence
from typing import TypeAlias

from ..conversation.media import Document
from .turns import Result, Results, Turn, User

TakesDocument: TypeAlias = Callable[[Document], bool]


def refusal_of(document: Document) -> str:
    """What the provider cannot do, and the remedy."""
    if not document.url:
        return f"take a document of the type {document.media_type}: give its text"
    return "fetch this document from its URL: give its data"


def with_text_for_others(turn: Turn, takes: TakesDocument) -> Turn:
    """The turn with the text of each document that is not taken, in its place."""
    if isinstance(turn, Results):
        return Results([_result_with_text(result, takes) for result in turn.results])
    if not isinstance(turn, User) or isinstance(turn.content, str):
        return turn
    parts = [
        part.marked_text if isinstance(part, Document) and not takes(part) else part
        for part in turn.content
    ]
    # Servers of text models may take no list of parts, so text alone is joined.
    texts = [part for part in parts if isinstance(part, str)]
    is_text = parts != turn.content and len(texts) == len(parts)
    return User("\n\n".join(texts) if is_text else parts)


def _result_with_text(result: Result, takes: TakesDocument) -> Result:
    kept = [each for each in result.documents if takes(each)]
    if len(kept) == len(result.documents):
        return result
    text = joined(result.text, [each for each in result.documents if not takes(each)])
    return dataclasses.replace(result, value=text, text=text, documents=kept)


def joined(text: str, documents: Sequence[Document]) -> str:
    return "\n".join(filter(None, [text, *(each.marked_text for each in documents)]))
