"""What lowering yields."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, TypeAlias

# The provider holds the model to an "enforced" constraint. The model only sees one that
# is "told", and never sees one that is "local". An "unchecked" one is an unknown format,
# or a keyword for another type than the declared one.
Status: TypeAlias = Literal["enforced", "told", "local", "unchecked"]


class Constraint(NamedTuple):
    pointer: str
    keyword: str
    status: Status


class Rewrite(NamedTuple):
    pointer: str
    rule: str
    change: str
    reason: str
    subject: str = ""  # the keywords or properties concerned, if not the whole place


@dataclass
class Report:
    constraints: list[Constraint] = field(default_factory=list)
    rewrites: list[Rewrite] = field(default_factory=list)

    def rewrite(self, pointer: str, rule: str, change: str, reason: str) -> None:
        self.rewrites.append(Rewrite(pointer, rule, change, reason))


@dataclass(frozen=True)
class Lowered:
    description: str
    schema: dict[str, Any]
    steps: str  # for the runtime's `restore`
    report: Report
    is_strict: bool
    cost: tuple[int, ...] = ()
    fallback: Lowered | None = None
    examples: tuple[Any, ...] = ()  # for the provider's own field

    @property
    def why_not_strict(self) -> Rewrite | None:
        """None if the tool is strict, or if no strict mode is in use."""
        return next((r for r in self.report.rewrites if r.rule == "not-strict"), None)

    @property
    def unsent(self) -> list[Rewrite]:
        """The parts of the spec that do not reach the model, even as words."""
        found = [
            each
            for each in dict.fromkeys(self.report.rewrites)
            if each.rule in ("left-out", "expansion-capped") and each.subject != "title"
        ]
        return found or [
            Rewrite(
                pointer, "left-out", "left out", "it is only checked locally", keyword
            )
            for pointer, keyword, status in dict.fromkeys(self.report.constraints)
            if status == "local"
        ]


class Unfit(Exception):
    """Strict mode would change what the schema means, or refuse it."""

    def __init__(self, pointer: str, reason: str) -> None:
        super().__init__(pointer, reason)
        self.pointer = pointer
        self.reason = reason
