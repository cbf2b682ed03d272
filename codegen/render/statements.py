"""The few kinds of statement that checks are made of, and the writer of their lines."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

_INDENT = "    "


@dataclass(frozen=True)
class Call:
    """A call whose first argument is the value that is being checked."""

    function: str
    arguments: Sequence[str] = ()
    subject: str = "value"

    def __str__(self) -> str:
        return f"{self.function}({', '.join([self.subject, *self.arguments])})"


@dataclass(frozen=True)
class AddProblem:
    """Tell `problems` what is wrong with the value, through one of its methods."""

    method: str
    at: str
    detail: str


@dataclass(frozen=True)
class Assign:
    target: str
    expression: Call | str


@dataclass(frozen=True)
class Return:
    expression: Call | str


@dataclass(frozen=True)
class If:
    condition: str
    then: Sequence[Statement]
    otherwise: Sequence[Statement] = ()


Statement: TypeAlias = Call | AddProblem | Assign | Return | If


def assigns(target: str, statements: Iterable[Statement]) -> bool:
    """Whether any of the statements, in any branch, assigns to `target`."""
    return any(
        (isinstance(each, Assign) and each.target == target)
        or (isinstance(each, If) and assigns(target, [*each.then, *each.otherwise]))
        for each in statements
    )


def write(statements: Iterable[Statement], margin: str = "") -> list[str]:
    """The statements as lines of Python, which are not wrapped yet."""
    lines = []
    for statement in statements:
        match statement:
            case Call():
                lines.append(f"{margin}{statement}")
            case AddProblem(method, at, detail):
                lines.append(f"{margin}problems.{method}({at}, value, {detail})")
            case Assign(target, expression):
                lines.append(f"{margin}{target} = {expression}")
            case Return(expression):
                lines.append(f"{margin}return {expression}")
            case If():
                lines += _write_if("if", statement, margin)
    return lines


def _write_if(keyword: str, statement: If, margin: str) -> list[str]:
    lines = [f"{margin}{keyword} {statement.condition}:"]
    lines += write(statement.then, margin + _INDENT)
    match statement.otherwise:
        case []:
            return lines
        case [If() as only]:
            return lines + _write_if("elif", only, margin)
        case several:
            return [*lines, f"{margin}else:", *write(several, margin + _INDENT)]
