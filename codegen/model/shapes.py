"""What a schema means to generated code: a type, and how a value becomes one."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, TypeAlias

from ..schema.kinds import ALL_KINDS

NUMERIC = frozenset({"integer", "number"})
NO_DEFAULT: Any = object()


@dataclass(frozen=True)
class Anything:
    kinds = ALL_KINDS


@dataclass(frozen=True)
class Scalar:
    kind: str
    limits: dict[str, Any] = field(default_factory=dict)
    choices: tuple[Any, ...] = ()

    @property
    def kinds(self) -> frozenset[str]:
        return NUMERIC if self.kind in NUMERIC else frozenset({self.kind})

    @property
    def is_money(self) -> bool:
        return self.kind == "number" and self.limits.get("multipleOf", 1) % 1 != 0


@dataclass(frozen=True)
class Array:
    item: Shape
    first: tuple[Shape, ...]  # a tuple's positions
    limits: dict[str, Any]
    kinds = frozenset({"array"})


@dataclass(frozen=True)
class Map:
    entry: Shape
    kinds = frozenset({"object"})


@dataclass(frozen=True)
class ByKey:
    """An entry whose shape depends on the patterns that its key matches."""

    patterns: dict[str, Shape]
    otherwise: Shape
    kinds = ALL_KINDS


@dataclass(frozen=True)
class ByKind:
    """Cases that a value's JSON type tells apart. With none, nothing is allowed."""

    cases: tuple[Shape, ...]
    is_open: bool = False  # values of the other types pass

    @property
    def kinds(self) -> frozenset[str]:
        each = (case.kinds for case in self.cases)
        return ALL_KINDS if self.is_open else frozenset().union(*each)


@dataclass(frozen=True)
class Tagged:
    key: str
    by_tag: dict[str, Shape]
    kinds = frozenset({"object"})


@dataclass(frozen=True)
class Alternatives:
    """A union that can only be read by trying its branches."""

    branches: tuple[Shape, ...]
    is_exclusive: bool
    kinds: frozenset[str]


@dataclass(frozen=True)
class Rule:
    """A call to a runtime function. Shapes among its arguments become readers."""

    function: str
    arguments: tuple[Any, ...] = ()


@dataclass(frozen=True)
class Guarded:
    shape: Shape
    rules: tuple[Rule, ...]

    @property
    def kinds(self) -> frozenset[str]:
        return self.shape.kinds


@dataclass(frozen=True)
class Named:
    """A class or a type alias, of this module or of `module`."""

    name: str
    kinds: frozenset[str]
    is_record: bool
    module: str = ""


Shape: TypeAlias = (
    Anything
    | Scalar
    | Array
    | Map
    | ByKey
    | ByKind
    | Tagged
    | Alternatives
    | Guarded
    | Named
)
ANYTHING = Anything()
NOTHING = ByKind(())


@dataclass(frozen=True)
class Field:
    key: str
    shape: Shape
    description: str
    is_required: bool
    is_nullable: bool
    is_loose: bool  # some alternative of the object lets it hold anything
    default: Any


@dataclass(frozen=True)
class Record:
    name: str
    description: str
    fields: tuple[Field, ...]
    others: Shape
    rules: tuple[Rule, ...]
    tool_name: str | None = None
    base: Named | None = None  # a class that has all its fields and rules


@dataclass(frozen=True)
class Alias:
    name: str
    shape: Shape
