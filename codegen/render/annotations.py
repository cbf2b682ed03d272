"""The type annotation for a shape."""

from collections.abc import Iterator

from ..diagnostics import TooComplex
from ..model import shapes
from ..model.shapes import Shape
from .literals import literal
from .scope import Scope

MAX_UNION_TYPES = 2500  # Python cannot compile a chain of about 3,000 `|`.
_PLAIN = {
    "string": "str",
    "number": "float",
    "integer": "int",
    "boolean": "bool",
    "null": "None",
}
# What a value can be when nothing is said of its type.
_UNCONSTRAINED: tuple[Shape, ...] = (
    shapes.Map(shapes.ANYTHING),
    shapes.Array(shapes.ANYTHING, (), {}),
    *(shapes.Scalar(kind) for kind in _PLAIN if kind != "integer"),
)
FORMAT_TYPES = {
    "date": "dt.date",
    "date-time": "dt.datetime",
    "time": "dt.time",
    "uuid": "UUID",
}


def annotation(shape: Shape, scope: Scope, *extra: str) -> str:
    leaves = list(_alternatives(shape))
    if shapes.ANYTHING in leaves:
        return scope.use("Any")
    # Linters want all of a union's choices in one Literal.
    choices = dict.fromkeys(choice for leaf in leaves for choice in _choices(leaf))
    one_literal = f"{scope.use('Literal')}[{', '.join(choices)}]" if choices else ""
    written = (
        one_literal if _choices(leaf) else _member(leaf, scope) for leaf in leaves
    )
    members = dict.fromkeys([*written, *extra])
    if len(members) > MAX_UNION_TYPES:
        raise TooComplex
    ordered = sorted(members, key=lambda member: member == "None")
    return " | ".join(ordered) or scope.use("Never")


def _alternatives(shape: Shape) -> Iterator[Shape]:
    """The shapes that a union of any sort comes down to."""
    match shape:
        case shapes.Guarded(inner):
            parts = [inner]
        case shapes.ByKey(patterns, otherwise):
            parts = [*patterns.values(), otherwise]
        case shapes.Tagged(_, by_tag):
            parts = list(by_tag.values())
        case shapes.Alternatives(branches):
            parts = list(branches)
        case shapes.ByKind(cases, is_open):
            parts = list(cases)
            if is_open:
                covered = shapes.ByKind(cases).kinds
                parts += [each for each in _UNCONSTRAINED if not each.kinds & covered]
        case _:
            yield shape
            return
    for part in parts:
        yield from _alternatives(part)


def _choices(shape: Shape) -> list[str]:
    if isinstance(shape, shapes.Scalar) and shape.kind != "null":
        return list(map(literal, shape.choices))
    return []


def _member(shape: Shape, scope: Scope) -> str:
    match shape:
        case shapes.Scalar():
            return _scalar(shape, scope)
        case shapes.Array(item, ()):
            return f"list[{annotation(item, scope)}]"
        case shapes.Array():
            return f"tuple[{_positions(shape, scope)}]"
        case shapes.Map(entry):
            return f"dict[str, {annotation(entry, scope)}]"
    assert isinstance(shape, shapes.Named)
    return scope.type_name(shape)


def _scalar(shape: shapes.Scalar, scope: Scope) -> str:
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
