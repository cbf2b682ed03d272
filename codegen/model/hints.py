"""Names for the classes that a schema needs but does not name."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from ..schema.kinds import members_of
from ..schema.objects import object_branches
from ..schema.walk import Definitions, Schema
from .names import class_name, identifier

_COMFORTABLE_LENGTH = 40
_NOT_PLURAL = ("ss", "us", "is", "ses", "eries")


@dataclass(frozen=True)
class Hint:
    """The way to a schema: its tool or definition, then a word for each step down."""

    words: tuple[str, ...]

    @property
    def name(self) -> str:
        """The words in a row, less the outer steps that repeat or make it too long."""
        first, *steps = self.words
        while steps[1:] and (
            first.endswith(steps[0])
            or len(first + "".join(steps)) > _COMFORTABLE_LENGTH
        ):
            del steps[0]
        return identifier(first + "".join(steps), "")

    def below(self, text: str) -> Hint:
        return Hint((*self.words, class_name(f"x {text}", "")[1:] or "Field"))

    def item(self) -> Hint:
        *way, last = self.words
        if last.endswith(_NOT_PLURAL) or not last.endswith("s"):
            return Hint((*way, f"{last}Item"))
        return Hint((*way, last[:-3] + "y" if last.endswith("ies") else last[:-1]))

    def titled(self, schema: dict[str, Any]) -> Hint:
        """Only a class's title counts. Others tend to repeat the property's name."""
        if "title" in schema and "properties" in schema:
            return Hint((class_name(schema["title"], self.name),))
        return self

    def branch(self, schema: Schema, definitions: Definitions) -> Hint:
        """With the constant that sets a union's branch apart, if it has one."""
        for flat in object_branches([schema], definitions):
            for child in flat.get("properties", {}).values():
                members = members_of(child) if isinstance(child, dict) else None
                if members and len(members) == 1 and isinstance(members[0], str):
                    return self.below(members[0])
        return self
