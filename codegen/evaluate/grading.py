"""Judge one turn against its case."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from .cases import Case
from .expectations import Expectation, differences
from .package import Package
from .prices import ListPrice, OwnPrice
from .results import Answer, Turn

NO_CALL = "(no call)"
UNKNOWN_TOOL = "(unknown tool)"


class Fault(NamedTuple):
    tool: str
    path: str  # a JSON pointer, with * for each array index
    kind: str
    message: str


@dataclass
class Grade:
    """A verdict is None where the turn is no part of that rate's denominator."""

    case: Case
    tool: str  # the one expected, or else the one called
    is_asked: bool = False
    error: str | None = None
    called: str | None = None  # the tool whose schema the first answer is held to
    valid_first_try: bool | None = None
    valid_after_retry: bool | None = None
    right_tool: bool | None = None
    right_arguments: bool | None = None
    passed: bool | None = False
    seconds: float | None = None
    tokens: tuple[int, int] | None = None  # in and out
    cost: float | None = None
    faults: list[Fault] = field(default_factory=list)


def grade(
    case: Case, turn: Turn | None, price: OwnPrice | ListPrice, package: Package
) -> Grade:
    """By the right answer that the turn comes closest to, or else by the first."""
    answers: list[Expectation | None] = [*case.expected] or [None]
    grades = (_grade(case, each, turn, price, package) for each in answers)
    return max(grades, key=_closeness)


def _closeness(result: Grade) -> tuple[bool, bool, int]:
    return bool(result.passed), bool(result.right_tool), -len(result.faults)


def _grade(
    case: Case,
    expected: Expectation | None,
    turn: Turn | None,
    price: OwnPrice | ListPrice,
    package: Package,
) -> Grade:
    answers = turn.answers if turn else []
    called = _called(answers[0], expected, package) if answers else None
    tool = (expected.tool if expected else called) or NO_CALL
    result = Grade(case, tool, turn is not None, turn.error if turn else None, called)
    for answer in answers:
        result.faults += _schema_faults(answer, called, package)
    if called:
        result.valid_first_try = not answers[0].is_faulty
        # Giving up on the call, or getting no retry through, is no valid call.
        result.valid_after_retry = bool(answers[-1].calls) and not answers[-1].is_faulty
    if not answers or result.error:
        return result
    if expected:
        _hold_to(expected, answers[-1], result, package)
        is_right = result.right_tool and result.right_arguments is not False
        result.passed = bool(is_right) and not answers[-1].is_faulty
    else:
        result.passed = result.valid_after_retry
    _measure(answers, price, result)
    return result


def _called(
    answer: Answer, expected: Expectation | None, package: Package
) -> str | None:
    if answer.lost:
        return (expected.tool if expected else None) or UNKNOWN_TOOL
    calls = [call for call in answer.calls if call.rejection] or answer.calls
    return _known(calls[0].name, package) if calls else None


def _known(name: str, package: Package) -> str:
    return name if name in package.properties else UNKNOWN_TOOL


def _schema_faults(
    answer: Answer, called: str | None, package: Package
) -> Iterator[Fault]:
    if answer.lost:
        yield Fault(called or UNKNOWN_TOOL, "", *answer.lost)
    for call in answer.calls:
        tool = _known(call.name, package)
        for path, message in call.problems:
            yield _fault(tool, path, call.rejection or "", message, package)


def _fault(tool: str, path: str, kind: str, message: str, package: Package) -> Fault:
    names = package.properties.get(tool, set())
    folded = re.sub(r"(?<=/)\d+(?=/|$)", lambda n: n[0] if n[0] in names else "*", path)
    return Fault(tool, folded, kind, f"{path or 'the arguments'} {message}")


def _hold_to(
    expected: Expectation, last: Answer, result: Grade, package: Package
) -> None:
    names = [call.name for call in last.calls]
    wanted = {expected.tool} if expected.tool else set()
    result.right_tool = set(names) == wanted and not last.lost
    if set(names) != wanted and not last.lost:
        message = f"called {', '.join(names) or 'no tool'}"
        result.faults.append(Fault(result.tool, "", "wrong_tool", message))
    if expected.arguments is None:
        return
    result.right_arguments = False
    if result.right_tool and not last.is_faulty:
        found = (
            differences(expected, last.calls[0].arguments, package)
            if len(names) == 1
            else [("", f"came in {len(names)} calls, and one was expected")]
        )
        result.right_arguments = not found
        for path, message in found:
            fault = _fault(result.tool, path, "wrong_arguments", message, package)
            result.faults.append(fault)


def _measure(answers: list[Answer], price: OwnPrice | ListPrice, result: Grade) -> None:
    result.seconds = sum(answer.seconds for answer in answers)
    inputs = _sum([answer.usage.get("input_tokens") for answer in answers])
    outputs = _sum([answer.usage.get("output_tokens") for answer in answers])
    if inputs is not None and outputs is not None:
        result.tokens = int(inputs), int(outputs)
        result.cost = _sum([price.cost(answer.usage) for answer in answers])


def _sum(parts: list[float | None]) -> float | None:
    """Unknown if any part is."""
    return None if None in parts else sum(filter(None, parts))
