"""How generated code tests a value's JSON type, and what it calls each type."""

from collections.abc import Iterable

from ..model.shapes import NUMERIC, Scalar, Shape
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


def describe_types(shapes: Iterable[Shape]) -> str:
    """The shapes' types in words, such as "an array, a string or null"."""
    *others, last = (_NOUNS[kind] for shape in shapes for kind in _kinds(shape))
    return f"{', '.join(others)} or {last}" if others else last


def type_test(shape: Shape, scope: Scope, *, negated: bool = False) -> str:
    """The condition that `value` has one of the shape's types, or has none of them."""
    negation, identity = ("not ", "is not") if negated else ("", "is")
    kinds, tests = _kinds(shape), []
    if classes := [_CLASSES[kind] for kind in kinds if kind in _CLASSES]:
        written = f"({', '.join(classes)})" if classes[1:] else classes[0]
        tests.append(f"{negation}isinstance(value, {written})")
    if "number" in kinds:
        tests.append(f"{negation}{scope.use('check.is_number')}(value)")
    if "integer" in kinds:
        tests.append(f"type(value) {identity} int")
    if "null" in kinds:
        tests.append(f"value {identity} None")
    return (" and " if negated else " or ").join(tests)


def _kinds(shape: Shape) -> list[str]:
    """Only a scalar is tested for being an integer; any other shape takes a number."""
    if isinstance(shape, Scalar):
        return [shape.kind]
    kinds = shape.kinds | NUMERIC if shape.kinds & NUMERIC else shape.kinds
    return [kind for kind in _NOUNS if kind in kinds and kind != "integer"]
