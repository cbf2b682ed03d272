"""Compile shapes to straight Python that checks a value and gives it its type.

The code for a shape finds the value in `value` and leaves its typed form there.
"""

from collections.abc import Iterable
from typing import Any

from ..model import shapes
from ..model.shapes import ANYTHING, NOTHING, NUMERIC, Field, Rule, Scalar, Shape
from .limits import Limits, indented
from .literals import literal
from .scope import Scope

_NOUNS = {
    "object": "an object",
    "array": "an array",
    "string": "a string",
    "number": "a number",
    "integer": "an integer",
    "boolean": "a boolean",
    "null": "null",
}
_CLASSES = {"object": "dict", "array": "list", "string": "str", "boolean": "bool"}
# These check a value's JSON type themselves, in a function of their own.
_CALLED = (shapes.Anything, shapes.Named, shapes.Alternatives, shapes.ByKey)


class Checks:
    def __init__(self, scope: Scope) -> None:
        self.scope = scope

    def field(self, field: Field) -> list[str]:
        """Check one property, and put its typed form in `fields`."""
        key, hint = literal(field.key), field.key
        at, slot = f"(at, {key})", f"fields[{key}]"
        if field.is_loose:
            reader = self.reader(field.shape, hint)
            return [
                f"{self.scope.use('check.if_it_fits')}(fields, at, problems, {key}, {reader})"
            ]
        given = (
            f"fields.get({key}, {self.scope.use('MISSING')})"
            if field.is_required
            else slot
        )
        first, *rest = self.statements(field.shape, at, hint)
        if first.startswith("value = "):  # a call, which can take the value directly
            lines = [first.replace("(value", f"({given}", 1), *rest]
        else:
            lines = [f"value = {given}", first, *rest]
        if any(line.lstrip().startswith("value = ") for line in (first, *rest)):
            if lines[-1].startswith("value = "):
                lines[-1] = slot + lines[-1].removeprefix("value")
            else:
                lines.append(f"{slot} = value")
        return (
            lines if field.is_required else [f"if {key} in fields:", *indented(lines)]
        )

    def body(self, shape: Shape, hint: str) -> list[str]:
        """The body of a reader function."""
        lines = self.statements(shape, "at", hint)
        if lines[-1].startswith("value = "):
            return [*lines[:-1], "return " + lines[-1].removeprefix("value = ")]
        return [*lines, "return value"]

    def reader(self, shape: Shape, hint: str) -> str:
        """An expression for the function that reads `shape`."""
        if isinstance(shape, shapes.Named):
            return self.scope.reader_of(shape)
        for stock, name in (
            (ANYTHING, "anything"),
            (NOTHING, "nothing"),
            (Scalar("string"), "string"),
        ):
            if shape == stock:
                return self.scope.use(f"check.{name}")
        return self.scope.function(hint, self.body(shape, hint))

    def rules(
        self, rules: Iterable[Rule], subject: str, at: str, hint: str
    ) -> list[str]:
        return [
            self.call(
                rule.function, at, f"{hint}_rule", *rule.arguments, subject=subject
            )
            for rule in rules
        ]

    def call(
        self, function: str, at: str, hint: str, *arguments: Any, subject: str = "value"
    ) -> str:
        written = "".join(f", {self.argument(each, hint)}" for each in arguments)
        return f"{self.scope.use(function)}({subject}, {at}, problems{written})"

    def argument(self, value: Any, hint: str) -> str:
        if isinstance(value, Shape):
            return self.reader(value, hint)
        if isinstance(value, list):
            return f"[{', '.join(self.argument(each, hint) for each in value)}]"
        if isinstance(value, dict):
            pairs = (f"{literal(k)}: {self.argument(v, k)}" for k, v in value.items())
            return f"{{{', '.join(pairs)}}}"
        return literal(value)

    def statements(self, shape: Shape, at: str, hint: str) -> list[str]:
        match shape:
            case shapes.Guarded(inner, rules):
                return self.rules(rules, "value", at, hint) + self.statements(
                    inner, at, hint
                )
            case Scalar("string", _, choices) if choices:
                # Nothing but a string equals one, so the type needs no test.
                return Limits(self.scope, at, hint).of_scalar(shape)
            case shapes.ByKind(cases, is_open) if cases:
                return self.dispatch(cases, is_open, at, hint)
            case shapes.ByKind():
                return [self.call("check.nothing", at, hint)]
        if isinstance(shape, _CALLED):
            return self.once_typed(shape, at, hint)
        return self.dispatch((shape,), False, at, hint)

    def dispatch(
        self, cases: tuple[Shape, ...], is_open: bool, at: str, hint: str
    ) -> list[str]:
        """Branch on the value's JSON type."""
        lines = []
        if any(isinstance(case, Scalar) and case.kind == "integer" for case in cases):
            lines.append(f"value = {self.scope.use('check.as_int')}(value)")
        bodies = [(case, self.once_typed(case, at, hint)) for case in cases]
        *others, last = (_NOUNS[kind] for case in cases for kind in _kinds(case))
        nouns = f"{', '.join(others)} or {last}" if others else last
        mismatch = [f"problems.expected({at}, value, {literal(nouns)})"]
        if is_open:
            mismatch = self.once_typed(ANYTHING, at, hint)
        elif len(cases) == 1:
            lines += [f"if {self.test(cases[0], False)}:", *indented(mismatch)]
            return lines + _otherwise(bodies[0][1])
        opener = "if"
        for case, body in bodies:
            if body:
                lines += [f"{opener} {self.test(case, True)}:", *indented(body)]
                opener = "elif"
        unchecked = " and ".join(
            self.test(case, False) for case, body in bodies if not body
        )
        return [
            *lines,
            f"{opener} {unchecked}:" if unchecked else "else:",
            *indented(mismatch),
        ]

    def test(self, case: Shape, is_match: bool) -> str:
        """Whether the value has, or lacks, one of the case's JSON types."""
        tests = []
        negation, identity = ("", "is") if is_match else ("not ", "is not")
        if classes := [_CLASSES[kind] for kind in _kinds(case) if kind in _CLASSES]:
            written = f"({', '.join(classes)})" if classes[1:] else classes[0]
            tests.append(f"{negation}isinstance(value, {written})")
        for kind in _kinds(case):
            if kind == "null":
                tests.append(f"value {identity} None")
            elif kind == "integer":
                tests.append(f"type(value) {identity} int")
            elif kind == "number":
                tests.append(f"{negation}{self.scope.use('check.is_number')}(value)")
        return (" or " if is_match else " and ").join(tests)

    def once_typed(self, shape: Shape, at: str, hint: str) -> list[str]:
        """What is left to do for a value that has the right JSON type."""
        limits = Limits(self.scope, at, hint)
        lines: list[str] = []
        match shape:
            case Scalar():
                return limits.of_scalar(shape)
            case shapes.Array(item, first):
                lines = limits.of_array(shape)
                parts = [list(first), item] if first else [item]
                function = "check.positions" if first else "check.items"
                typed = self.call(function, at, f"{hint}_item", *parts)
            case shapes.Map(entry):
                typed = self.call("check.entries", at, f"{hint}_entry", entry)
            case shapes.Tagged(key, by_tag):
                typed = self.call("check.tagged", at, hint, key, by_tag)
            case shapes.Alternatives(branches, is_exclusive):
                function = "check.one_of" if is_exclusive else "check.any_of"
                typed = self.call(function, at, f"{hint}_option", *branches)
            case shapes.ByKey(patterns, otherwise):
                pairs = ", ".join(
                    f"({limits.pattern(pattern)}, {self.reader(each, hint)})"
                    for pattern, each in patterns.items()
                )
                by_key = self.scope.use("check.by_key")
                typed = f"{by_key}(value, {at}, problems, [{pairs}], {self.reader(otherwise, hint)})"
            case _:
                typed = f"{self.reader(shape, hint)}(value, {at}, problems)"
        return [*lines, f"value = {typed}"]


def _kinds(case: Shape) -> list[str]:
    if isinstance(case, Scalar):
        return [case.kind]
    kinds = case.kinds | NUMERIC if case.kinds & NUMERIC else case.kinds
    return [kind for kind in _NOUNS if kind in kinds and kind != "integer"]


def _otherwise(body: list[str]) -> list[str]:
    """An `else` clause, as `elif` when the body is one `if`."""
    statements = [line for line in body if not line.startswith((" ", "el"))]
    if len(statements) == 1 and body[0].startswith("if "):
        return ["el" + body[0], *body[1:]]
    return ["else:", *indented(body)] if body else []
