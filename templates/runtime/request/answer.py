"""Ask for a typed final answer: in the provider's schema field, or else as a tool."""

from __future__ import annotations

import functools
from collections.abc import Iterator
from typing import Any, NamedTuple

from ..checks.tools import Tool
from ..errors import RequestError
from ..json_codec import JsonObject, decode, encode, with_all_digits
from .declarations import Declaration

ANSWER_TOOL = "final_answer"
_ANSWER_TOOL_PURPOSE = "Give your final answer. This ends your turn."


class AnswerSchema(NamedTuple):
    """What a provider's module puts in its schema field."""

    name: str
    schema: JsonObject
    is_strict: bool
    steps: str  # see `restore`
    cost: tuple[int, ...]  # see `Declaration`

    @property
    def instruction(self) -> str:
        """For a server that enforces the schema without showing it to the model."""
        return f"Answer with JSON that fits this schema:\n{encode(self.schema)}"


class ExpectedAnswer(NamedTuple):
    """What is needed to read the answer in a reply."""

    kind: type[Tool]
    steps: str
    tool_name: str | None = None  # set if it was asked for as a tool


@functools.lru_cache(maxsize=256)
def answer_schema(declaration: Declaration) -> AnswerSchema | None:
    """None if the schema is beyond what the provider's field takes."""
    if not declaration.fits_answer_field:
        return None
    name, text, steps, cost, *_ = declaration.as_answer or declaration
    members = _named_object(with_all_digits(decode(text)))
    schema = next(each for each in _objects(members) if each.get("type") == "object")
    # Most of these fields have no place for a description but the schema itself.
    texts = members.get("description"), schema.get("description")
    if description := "\n".join(filter(None, texts)):
        schema["description"] = description
    return AnswerSchema(name, schema, bool(members.get("strict")), steps, cost)


def as_answer_tool(declaration: Declaration, name: str) -> Declaration:
    """The same tool under another name, and described as the way to answer."""
    entry = decode(declaration.json)
    members = _named_object(entry)
    description = f"{_ANSWER_TOOL_PURPOSE}\n{members.get('description', '')}"
    members.update(name=name, description=description.strip())
    fallback = declaration.fallback and as_answer_tool(declaration.fallback, name)
    return declaration._replace(name=name, json=encode(entry), fallback=fallback)


def _named_object(entry: Any) -> JsonObject:
    """The object in a provider's declaration that holds the name and the schema."""
    for members in _objects(entry):
        if "name" in members:
            return members
    raise RequestError('an answer needs a provider whose tools have a "name"')


def _objects(value: Any) -> Iterator[JsonObject]:
    if isinstance(value, dict):
        yield value
        for each in value.values():
            yield from _objects(each)
