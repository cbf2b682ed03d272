"""The one record for anything the generator has to say about a place in a file."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

_SHOWN_PER_RULE = 3
_SHOWN_NAMES = 5


@dataclass(frozen=True, order=True)
class Place:
    file: str
    line: int = 0  # 0 when the whole file is meant
    pointer: str = ""

    def __str__(self) -> str:
        where = f"{self.file}:{self.line}" if self.line else self.file
        return f"{where}: {self.pointer}" if self.pointer else where


@dataclass(frozen=True, order=True)
class Diagnostic:
    place: Place
    rule: str  # stable, in kebab-case
    message: str
    remedy: str = ""

    def __str__(self) -> str:
        finding = f"{self.place}: {self.message} [{self.rule}]"
        return f"{finding}\n  {self.remedy}" if self.remedy else finding


class Oddity(NamedTuple):
    """A warning whose line is not looked up yet, as that takes a scan of its file."""

    locate: Callable[[str], Place]
    pointer: str
    rule: str
    message: str
    remedy: str


def summarise(oddities: Iterable[Oddity]) -> list[Diagnostic]:
    """The first few of each rule. The last of them counts the rest."""
    by_rule: dict[str, list[Oddity]] = defaultdict(list)
    for oddity in dict.fromkeys(oddities):
        by_rule[oddity.rule].append(oddity)
    warnings = []
    for rule, found in by_rule.items():
        shown = found[:_SHOWN_PER_RULE]
        for each in shown:
            rest = len(found) - len(shown) if each is shown[-1] else 0
            message = each.message + (f" (and {rest:,} more like it)" if rest else "")
            place = each.locate(each.pointer)
            warnings.append(Diagnostic(place, rule, message, each.remedy))
    return warnings


def untyped_result(tool: str, fault: Diagnostic) -> Oddity:
    """A fault in the schema of a result is a warning, since the tool works without."""
    message = f"the result of {tool!r} gets no class: {fault.message}"
    return Oddity(lambda _: fault.place, "", "untyped-result", message, fault.remedy)


def some_of(names: Sequence[str]) -> str:
    """The first few names, and a count of the rest."""
    rest = len(names) - _SHOWN_NAMES
    return ", ".join(names[:_SHOWN_NAMES]) + f" and {rest:,} more" * (rest > 0)


class Failure(Exception):
    """Stops a command, with everything that was found wrong."""

    def __init__(self, diagnostics: Iterable[Diagnostic]) -> None:
        self.diagnostics = sorted(set(diagnostics))
        super().__init__(self.diagnostics)

    @classmethod
    def of(cls, place: Place, rule: str, message: str, remedy: str = "") -> Self:
        """A failure with one finding."""
        return cls([Diagnostic(place, rule, message, remedy)])

    def __str__(self) -> str:
        return "\n".join(map(str, self.diagnostics))


class TooComplex(Exception):
    """Expanding a schema does not come to an end within the limits."""

    @staticmethod
    def at(
        place: Place, remedy: str = "Simplify the schema, or --exclude the tool."
    ) -> Diagnostic:
        message = "its references, allOf members and unions combine into too much"
        return Diagnostic(place, "too-complex", message, remedy)
