"""One schema while it is lowered. Each keyword is kept, put in words, or left out."""

from dataclasses import dataclass, field
from functools import partial
from typing import Any

from ..schema.effect import is_checked
from ..schema.walk import ANNOTATIONS, Definitions
from .report import Constraint, Report, Rewrite, Status
from .restate import restate
from .spelling import Spelling

NOT_TAKEN = "the provider does not take it"
# These only lead to other schemas, whose own keywords are listed.
_UNLISTED = ANNOTATIONS | {"properties", "items", "$ref"}
_SAYS_NOTHING: tuple[dict[str, Any], ...] = (
    {"additionalProperties": True},
    {"additionalProperties": {}},
    {"uniqueItems": False},
    {"propertyNames": {"type": "string"}},
)


@dataclass
class Ledger:
    """What the sites of one tool share, and the report that they all add to."""

    definitions: Definitions
    spelling: Spelling
    kept: Status  # of a keyword that is sent as it is
    report: Report = field(default_factory=Report)
    losses: int = 0  # how often the wire has become looser than the original

    def lose(self, pointer: str, keyword: str, status: Status) -> None:
        self.losses += 1
        self.report.constraints.append(Constraint(pointer, keyword, status))


class Site:
    def __init__(self, schema: dict[str, Any], pointer: str, ledger: Ledger) -> None:
        self.original = schema
        self.left = dict(schema)  # the keywords not yet dealt with
        self.pointer = pointer
        self.ledger = ledger
        self.wire: dict[str, Any] = {}
        self.words: list[str] = []

    def rewrite(self, rule: str, change: str, reason: str, subject: str = "") -> None:
        rewrite = Rewrite(self.pointer, rule, change, reason, subject)
        self.ledger.report.rewrites.append(rewrite)

    def _status(self, keyword: str, if_checked: Status) -> Status:
        return if_checked if is_checked(keyword, self.original) else "unchecked"

    def keep(self, keyword: str, wire_value: Any) -> None:
        """Send a keyword in the schema."""
        value = self.left.pop(keyword)
        self.wire[keyword] = wire_value
        if keyword == "pattern" and wire_value != value:
            reason = "the provider may refuse the original spelling"
            self.rewrite("pattern-respelled", f"sent as {wire_value}", reason, keyword)
        if keyword not in _UNLISTED and {keyword: value} not in _SAYS_NOTHING:
            is_const = keyword == "enum" and keyword not in self.original
            self.ledger.report.constraints.append(
                Constraint(
                    self.pointer,
                    "const" if is_const else keyword,
                    self._status(keyword, self.ledger.kept),
                )
            )

    def say(self, *keywords: str, reason: str = NOT_TAKEN) -> None:
        """Move keywords from the schema to its description."""
        for keyword in keywords:
            if keyword in self.wire:  # sent before its relatives turned out not to be
                self.left[keyword] = self.original[keyword]
                del self.wire[keyword]
        moved = {key: self.left.pop(key) for key in keywords if key in self.left}
        if not moved or moved in _SAYS_NOTHING:
            return
        ledger, subject = self.ledger, ", ".join(moved)
        if "title" in moved:
            self.rewrite("left-out", "left out", reason, subject)
            return
        words = partial(restate, moved, ledger.definitions, ledger.spelling)
        text = words(with_descriptions=True)
        if not text and (text := words(with_descriptions=False)):
            why = "they are too long to restate"
            self.rewrite("left-out", "left out", why, f"descriptions in {subject}")
        if text:
            self.words.append(text)
            self.rewrite("restated", "moved to the description", reason, subject)
        else:
            reason += ", and it is too long to restate"
            self.rewrite("left-out", "left out", reason, subject)
        for keyword in moved:
            if keyword not in ANNOTATIONS:
                ledger.lose(
                    self.pointer,
                    keyword,
                    self._status(keyword, "told" if text else "local"),
                )


def described(wire: dict[str, Any], words: list[str]) -> dict[str, Any]:
    if words:
        wire["description"] = "\n".join(filter(None, [wire.get("description"), *words]))
    return wire
