"""The code for bounds, patterns, formats and choices, once the JSON type is right."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from ..model.shapes import Array, Scalar
from ..schema.patterns import translate
from .annotations import FORMAT_TYPES
from .literals import literal, raw_literal
from .scope import Scope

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
_FORMATS = {
    "date": ("date", "a date such as 2030-01-31"),
    "date-time": ("date_time", "a date and time such as 2030-01-31T09:30:00Z"),
    "time": ("time", "a time such as 09:30:00Z"),
    "uuid": ("uuid", "a UUID"),
    "email": ("is_email", "an email address"),
    "ipv4": ("is_ipv4", "an IPv4 address"),
    "ipv6": ("is_ipv6", "an IPv6 address"),
}


def indented(lines: list[str]) -> list[str]:
    return [f"    {line}" for line in lines]


@dataclass(frozen=True)
class Limits:
    scope: Scope
    at: str
    hint: str

    def of_array(self, shape: Array) -> list[str]:
        return list(self._sizes(shape.limits))

    def of_scalar(self, shape: Scalar) -> list[str]:
        if shape.kind == "null":
            return []
        if shape.kind == "string" and len(shape.choices) == 1:
            only = literal(shape.choices[0])
            report = f"problems.not_among({self.at}, value, [{only}])"
            return [f"if value != {only}:", f"    {report}"]
        if shape.choices:
            choices = self.scope.constant(
                f"{self.hint}_choices", literal(shape.choices)
            )
            report = f"problems.not_among({self.at}, value, {choices})"
            return [f"if value not in {choices}:", f"    {report}"]
        if shape.kind in ("integer", "number"):
            return list(self._number(shape))
        return [*self._sizes(shape.limits), *self._string(shape.limits)]

    def pattern(self, pattern: str) -> str:
        compiled = f"{self.scope.use('re.compile')}({raw_literal(translate(pattern))})"
        return self.scope.constant(f"{self.hint}_pattern", compiled)

    def _refuse(self, condition: str, rule: str) -> list[str]:
        report = f"problems.add({self.at}, value, {raw_literal(rule)})"
        return [f"if {condition}:", f"    {report}"]

    def _sizes(self, limits: dict[str, Any]) -> Iterator[str]:
        for keyword, (breaks, words, unit) in _SIZES.items():
            if keyword in limits:
                size = int(limits[keyword])
                rule = f"have {words} {size} {unit}{'s' * (size != 1)}"
                yield from self._refuse(f"len(value) {breaks} {size}", rule)

    def _string(self, limits: dict[str, Any]) -> Iterator[str]:
        if pattern := limits.get("pattern"):
            condition = f"not {self.pattern(pattern)}.search(value)"
            yield from self._refuse(condition, f"match {pattern}")
        if name := limits.get("format"):
            function, noun = _FORMATS[name]
            result = f"{self.scope.use(f'formats.{function}')}(value)"
            if name in FORMAT_TYPES:
                # A variable for each format, so that each has one type.
                yield f"{function} = {result}"
                yield from self._refuse(f"{function} is None", f"be {noun}")
                yield f"value = {function}"
            else:
                yield from self._refuse(f"not {result}", f"be {noun}")

    def _number(self, shape: Scalar) -> Iterator[str]:
        if shape.is_money:
            yield f"value = {self.scope.use('to_decimal')}(value)"
        elif shape.kind == "number":
            yield f"value = {self.scope.use('check.as_float')}(value)"
        for keyword, (breaks, words) in _BOUNDS.items():
            if keyword in shape.limits:
                bound = shape.limits[keyword]
                condition = f"value {breaks} {self._exact(bound, shape, keyword)}"
                yield from self._refuse(condition, f"be {words} {bound}")
        if step := shape.limits.get("multipleOf"):
            if shape.kind == "integer" and isinstance(step, int):
                condition = f"value % {step}"
            else:
                is_multiple = self.scope.use("check.is_multiple")
                condition = (
                    f"not {is_multiple}(value, {self._exact(step, shape, 'step')})"
                )
            yield from self._refuse(condition, f"be a multiple of {step}")

    def _exact(self, number: float, shape: Scalar, role: str) -> str:
        """A Decimal compares with a float's binary value, so money gets Decimals."""
        if not shape.is_money or isinstance(number, int):
            return literal(number)
        exact = f"{self.scope.use('Decimal')}({literal(repr(number))})"
        return self.scope.constant(f"{self.hint}_{role}", exact)
