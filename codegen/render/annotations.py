"""The type annotation for a shape."""

from collections.abc import Iterable, Iterator

from ..model import shapes
from ..model.shapes import Shape
from .literals import literal
from .scope import Scope

_PLAIN = {
    "object": "dict[str, Any]",
    "array": "list[Any]",
    "string": "str",
    "number": "float",
    "integer": "int",
    "boolean": "bool",
    "null": "None",
}
FORMAT_TYPES = {
    "date": "dt.date",
    "date-time": "dt.datetime",
    "time": "dt.time",
    "uuid": "UUID",
}


def annotation(shape: Shape, scope: Scope, *extra: str) -> str:
    members = dict.fromkeys([*_members(shape, scope), *extra])
    if "Any" in members:
        return scope.use("Any")
    ordered = sorted(members, key=lambda member: member == "None")
    return " | ".join(ordered) or scope.use("Never")


def _members(shape: Shape, scope: Scope) -> Iterator[str]:
    match shape:
        case shapes.Anything():
            yield "Any"
        case shapes.Scalar():
            yield _scalar(shape, scope)
        case shapes.Array(item, ()):
            yield f"list[{annotation(item, scope)}]"
        case shapes.Array():
            yield f"tuple[{_positions(shape, scope)}]"
        case shapes.Map(entry):
            yield f"dict[str, {annotation(entry, scope)}]"
        case shapes.Named():
            yield scope.type_name(shape)
        case shapes.Guarded(inner):
            yield from _members(inner, scope)
        case shapes.ByKey(patterns, otherwise):
            yield from _of_all([*patterns.values(), otherwise], scope)
        case shapes.Tagged(_, by_tag):
            yield from _of_all(by_tag.values(), scope)
        case shapes.Alternatives(branches):
            yield from _of_all(branches, scope)
        case shapes.ByKind(cases, is_open):
            yield from _of_all(cases, scope)
            if is_open:
                scope.use("Any")
                covered = shapes.ByKind(cases).kinds | {"integer"}
                yield from (_PLAIN[kind] for kind in _PLAIN if kind not in covered)


def _of_all(parts: Iterable[Shape], scope: Scope) -> Iterator[str]:
    return (member for part in parts for member in _members(part, scope))


def _scalar(shape: shapes.Scalar, scope: Scope) -> str:
    if shape.choices and shape.kind != "null":
        return f"{scope.use('Literal')}[{', '.join(map(literal, shape.choices))}]"
    if shape.is_money:
        return scope.use("Decimal")
    if standard := FORMAT_TYPES.get(shape.limits.get("format", "")):
        return scope.use(standard)
    return _PLAIN[shape.kind]


def _positions(shape: shapes.Array, scope: Scope) -> str:
    count = len(shape.first)
    is_closed = shape.item == shapes.NOTHING or shape.limits.get("maxItems") == count
    if is_closed and shape.limits.get("minItems", 0) >= count:
        return ", ".join(annotation(each, scope) for each in shape.first)
    parts = shape.first if is_closed else (*shape.first, shape.item)
    return f"{annotation(shapes.ByKind(parts), scope)}, ..."
