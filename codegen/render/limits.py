"""The statements for bounds, patterns, formats and choices, once the JSON type is right."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from ..model.shapes import NUMERIC, Array, Scalar
from ..schema.patterns import Timed, timed_form, translate
from .annotations import FORMAT_TYPES
from .literals import literal, raw_literal
from .scope import Scope
from .statements import AddProblem, Assign, Call, If, Statement

# For each keyword, the comparison that breaks it and the words for keeping it.
_BOUNDS = {
    "minimum": ("<", "at least"),
    "exclusiveMinimum": ("<=", "more than"),
    "maximum": (">", "at most"),
    "exclusiveMaximum": (">=", "less than"),
}
_SIZES = {
    "minLength": ("<", "at least", "character"),
    "maxLength": (">", "at most", "character"),
    "minItems": ("<", "at least", "item"),
    "maxItems": (">", "at most", "item"),
}
# For each format, its function in the runtime and the words for a valid value.
_FORMATS = {
    "date": ("date", "a date such as 2030-01-31"),
    "date-time": ("date_time", "a date and time such as 2030-01-31T09:30:00Z"),
    "time": ("time", "a time such as 09:30:00Z"),
    "uuid": ("uuid", "a UUID"),
    "email": ("is_email", "an email address"),
    "ipv4": ("is_ipv4", "an IPv4 address"),
    "ipv6": ("is_ipv6", "an IPv6 address"),
}


def pattern_constant(pattern: str, scope: Scope, hint: str) -> str:
    """The name of a constant that holds the compiled pattern."""
    if timed := timed_form(pattern):
        return timed_constant(timed, scope, hint)
    compiled = f"{scope.use('re.compile')}({raw_literal(translate(pattern))})"
    return scope.constant(f"{hint}_pattern", compiled)


def timed_constant(timed: Timed, scope: Scope, hint: str) -> str:
    option = ", is_too_large=True" if timed.is_too_large else ""
    compiled = (
        f"{scope.use('patterns.TimedPattern')}({raw_literal(timed.source)}{option})"
    )
    return scope.constant(f"{hint}_pattern", compiled)


@dataclass(frozen=True)
class LimitChecks:
    scope: Scope
    at: str  # the code for the value's path
    hint: str  # what new constants are named after

    def of_array(self, shape: Array) -> list[Statement]:
        return list(self._sizes(shape.limits))

    def of_scalar(self, shape: Scalar) -> list[Statement]:
        if shape.kind == "null":
            return []
        if shape.choices:
            return [self._choices(shape)]
        if shape.kind in NUMERIC:
            return list(self._number(shape))
        return [*self._sizes(shape.limits), *self._string(shape.limits)]

    def _refuse(self, condition: str, rule: str) -> If:
        """When `condition` holds, report that the value must keep `rule`."""
        return If(condition, [AddProblem("add", self.at, raw_literal(rule))])

    def _choices(self, shape: Scalar) -> If:
        if shape.kind == "string" and len(shape.choices) == 1:
            only = literal(shape.choices[0])
            return If(
                f"value != {only}", [AddProblem("not_among", self.at, f"[{only}]")]
            )
        choices = self.scope.constant(f"{self.hint}_choices", literal(shape.choices))
        return If(
            f"value not in {choices}", [AddProblem("not_among", self.at, choices)]
        )

    def _sizes(self, limits: dict[str, Any]) -> Iterator[Statement]:
        for keyword, (breaks, words, unit) in _SIZES.items():
            if keyword in limits:
                size = int(limits[keyword])
                rule = f"have {words} {size} {unit}{'s' * (size != 1)}"
                yield self._refuse(f"len(value) {breaks} {size}", rule)

    def _string(self, limits: dict[str, Any]) -> Iterator[Statement]:
        if pattern := limits.get("pattern"):
            constant = pattern_constant(pattern, self.scope, self.hint)
            arguments = [self.at, "problems"] if timed_form(pattern) else []
            search = Call(f"{constant}.search", arguments)
            yield self._refuse(f"not {search}", f"match {pattern}")
        if name := limits.get("format"):
            yield from self._format(name)

    def _format(self, name: str) -> Iterator[Statement]:
        function, noun = _FORMATS[name]
        call = Call(self.scope.use(f"formats.{function}"))
        if name in FORMAT_TYPES:
            # Each format has its own variable, so that each variable has one type.
            yield Assign(function, call)
            yield self._refuse(f"{function} is None", f"be {noun}")
            yield Assign("value", function)
        else:
            yield self._refuse(f"not {call}", f"be {noun}")

    def _number(self, shape: Scalar) -> Iterator[Statement]:
        if shape.kind == "number":
            convert = "to_decimal" if shape.is_money else "check.as_float"
            yield Assign("value", Call(self.scope.use(convert)))
        for keyword, (breaks, words) in _BOUNDS.items():
            if keyword in shape.limits:
                bound = shape.limits[keyword]
                condition = f"value {breaks} {self._exact(bound, shape, keyword)}"
                yield self._refuse(condition, f"be {words} {bound}")
        if step := shape.limits.get("multipleOf"):
            condition = self._has_remainder(step, shape)
            yield self._refuse(condition, f"be a multiple of {step}")

    def _has_remainder(self, step: float, shape: Scalar) -> str:
        if shape.kind == "integer" and isinstance(step, int):
            return f"value % {step}"
        is_multiple = self.scope.use("check.is_multiple")
        return f"not {is_multiple}(value, {self._exact(step, shape, 'step')})"

    def _exact(self, number: float, shape: Scalar, role: str) -> str:
        """A Decimal compares with a float's binary value, so money gets Decimals."""
        if not shape.is_money or isinstance(number, int):
            return literal(number)
        exact = f"{self.scope.use('Decimal')}({literal(repr(number))})"
        return self.scope.constant(f"{self.hint}_{role}", exact)
