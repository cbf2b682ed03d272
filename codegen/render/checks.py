"""Compile shapes to straight Python that checks a value and gives it its type.

The statements for a shape find the value in `value` and leave its typed form there.
`at` is the code for the value's path, and `hint` is what new functions and constants
are named after.
"""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from ..model import shapes
from ..model.shapes import ANYTHING, NOTHING, Field, Rule, Scalar, Shape
from ..schema.patterns import Timed
from .json_types import describe_types, type_test
from .limits import LimitChecks, pattern_constant, timed_constant
from .literals import literal
from .scope import Scope
from .statements import AddProblem, Assign, Call, If, Return, Statement, assigns, write

_READERS_IN_RUNTIME = (
    (ANYTHING, "check.anything"),
    (NOTHING, "check.nothing"),
    (Scalar("string"), "check.string"),
)


class Checks:
    """The public methods give lines of code, or an expression, for one module."""

    def __init__(self, scope: Scope) -> None:
        self.scope = scope

    def field(self, field: Field) -> list[str]:
        """Check one property, and put its typed form in `fields`."""
        key = literal(field.key)
        if field.is_loose:
            arguments = key, self.reader(field.shape, field.key)
            call = self._call("check.if_it_fits", "at", *arguments)
            return write([replace(call, subject="fields")])
        slot = f"fields[{key}]"
        statements = self._check(field.shape, f"(at, {key})", field.key)
        statements = _storing_in(slot, statements)
        if field.is_required:
            given = f"fields.get({key}, {self.scope.use('MISSING')})"
            return write(_reading_from(given, statements))
        return write([If(f"{key} in fields", _reading_from(slot, statements))])

    def body(self, shape: Shape, hint: str) -> list[str]:
        """The body of a reader: a function that checks a value and returns it typed."""
        return write(_returning(self._check(shape, "at", hint)))

    def reader(self, shape: Shape, hint: str) -> str:
        """An expression for the reader of `shape`."""
        if isinstance(shape, shapes.Named):
            return self.scope.reader_of(shape)
        for known, name in _READERS_IN_RUNTIME:
            if shape == known:
                return self.scope.use(name)
        return self.scope.function(hint, self.body(shape, hint))

    def rules(
        self, rules: Iterable[Rule], subject: str, at: str, hint: str
    ) -> list[str]:
        """Check the variable `subject` against rules that leave its type alone."""
        calls = self._rule_calls(rules, at, hint)
        return write(replace(call, subject=subject) for call in calls)

    def _check(self, shape: Shape, at: str, hint: str) -> list[Statement]:
        """Check a value of any JSON type."""
        match shape:
            case shapes.Guarded(inner, rules):
                calls = self._rule_calls(rules, at, hint)
                return [*calls, *self._check(inner, at, hint)]
            case shapes.ByKind(cases=()):
                return [self._call("check.nothing", at)]
            case shapes.ByKind(cases, is_open):
                return self._branch_on_type(cases, is_open, at, hint)
            case Scalar("string", _, choices) if choices:
                # Nothing but a string equals one, so the type needs no test.
                return self._check_contents(shape, at, hint)
            case Scalar() | shapes.Array() | shapes.Map() | shapes.Tagged():
                return self._branch_on_type((shape,), False, at, hint)
        # The other shapes are read by a function that tests the type itself.
        return self._check_contents(shape, at, hint)

    def _branch_on_type(
        self, cases: tuple[Shape, ...], is_open: bool, at: str, hint: str
    ) -> list[Statement]:
        """Check the value by the case that has its JSON type."""
        before: list[Statement] = []
        if any(isinstance(case, Scalar) and case.kind == "integer" for case in cases):
            before.append(Assign("value", Call(self.scope.use("check.as_int"))))
        bodies = [(case, self._check_contents(case, at, hint)) for case in cases]
        rest: list[Statement]  # for a value that no case has taken so far
        if is_open:
            rest = self._check_contents(ANYTHING, at, hint)
        else:
            rest = [AddProblem("expected", at, literal(describe_types(cases)))]
            if len(cases) == 1:
                [(case, body)] = bodies
                is_wrong = type_test(case, self.scope, negated=True)
                return [*before, If(is_wrong, rest, body)]
        # A case with nothing to check gets no branch, and is only kept from the last.
        if unchecked := [case for case, body in bodies if not body]:
            tests = (type_test(case, self.scope, negated=True) for case in unchecked)
            rest = [If(" and ".join(tests), rest)]
        for case, body in reversed(bodies):
            if body:
                rest = [If(type_test(case, self.scope), body, rest)]
        return before + rest

    def _check_contents(self, shape: Shape, at: str, hint: str) -> list[Statement]:
        """Check a value that is known to have the right JSON type."""
        limits = LimitChecks(self.scope, at, hint)
        if isinstance(shape, Scalar):
            return limits.of_scalar(shape)
        sizes = limits.of_array(shape) if isinstance(shape, shapes.Array) else []
        return [*sizes, Assign("value", self._reading_call(shape, at, hint))]

    def _reading_call(self, shape: Shape, at: str, hint: str) -> Call:
        """The call that returns the typed form of a value that is no scalar."""
        match shape:
            case shapes.Array(item, first=()):
                return self._call("check.items", at, self.reader(item, f"{hint}_item"))
            case shapes.Array(item, first):
                readers = self._arguments([list(first), item], f"{hint}_item")
                return self._call("check.positions", at, *readers)
            case shapes.Map(entry):
                reader = self.reader(entry, f"{hint}_entry")
                return self._call("check.entries", at, reader)
            case shapes.Tagged(key, by_tag):
                arguments = self._arguments([key, by_tag], hint)
                return self._call("check.tagged", at, *arguments)
            case shapes.Alternatives(branches, is_exclusive):
                function = "check.one_of" if is_exclusive else "check.any_of"
                readers = self._arguments(branches, f"{hint}_option")
                return self._call(function, at, *readers)
            case shapes.ByKey(patterns, otherwise):
                pairs = ", ".join(
                    f"({pattern_constant(pattern, self.scope, hint)}, {self.reader(each, hint)})"
                    for pattern, each in patterns.items()
                )
                reader = self.reader(otherwise, hint)
                return self._call("check.by_key", at, f"[{pairs}]", reader)
        return Call(self.reader(shape, hint), [at, "problems"])

    def _rule_calls(self, rules: Iterable[Rule], at: str, hint: str) -> list[Call]:
        hint = f"{hint}_rule"
        return [
            self._call(rule.function, at, *self._arguments(rule.arguments, hint))
            for rule in rules
        ]

    def _call(self, function: str, at: str, *arguments: str) -> Call:
        """A call to one of the runtime's checks."""
        return Call(self.scope.use(function), [at, "problems", *arguments])

    def _arguments(self, values: Iterable[Any], hint: str) -> list[str]:
        return [self._argument(value, hint) for value in values]

    def _argument(self, value: Any, hint: str) -> str:
        """The value as a literal, with a reader in the place of each shape."""
        if isinstance(value, Shape):
            return self.reader(value, hint)
        if isinstance(value, Timed):
            return timed_constant(value, self.scope, hint)
        if isinstance(value, list):
            return f"[{', '.join(self._arguments(value, hint))}]"
        if isinstance(value, dict):
            pairs = (f"{literal(k)}: {self._argument(v, k)}" for k, v in value.items())
            return f"{{{', '.join(pairs)}}}"
        return literal(value)


def _reading_from(source: str, statements: list[Statement]) -> list[Statement]:
    """Begin with `source` as the value. An opening conversion takes it directly."""
    match statements:
        case [Assign(target, Call() as call), *rest]:
            return [Assign(target, replace(call, subject=source)), *rest]
    return [Assign("value", source), *statements]


def _storing_in(target: str, statements: list[Statement]) -> list[Statement]:
    """End with the typed form in `target`, unless it is always the value as it came."""
    match statements:
        case [*rest, Assign("value", typed)]:
            return [*rest, Assign(target, typed)]
    if assigns("value", statements):
        return [*statements, Assign(target, "value")]
    return statements


def _returning(statements: list[Statement]) -> list[Statement]:
    """End by returning the typed form."""
    match statements:
        case [*rest, Assign("value", typed)]:
            return [*rest, Return(typed)]
    return [*statements, Return("value")]
