"""The base of the typed argument classes.

An instance's `__dict__` holds just the fields that were given. Defaults live on the
class, so they can be read but never end up in `to_dict()`.
"""

from __future__ import annotations

import enum
from collections.abc import Callable, Mapping
from typing import (
    TYPE_CHECKING,
    Any,
    ClassVar,
    Final,
    Literal,
    Self,
    TypeVar,
    dataclass_transform,
)

from . import check
from .errors import InvalidArguments, Problem
from .jsontext import simplify
from .problems import JsonObject, JsonPath, Problems
from .values import Value

T = TypeVar("T")
_EXTRAS = "additional_properties"
_new = object.__new__


class Unset(enum.Enum):
    """The type of a field that was left out, where null would mean something else."""

    UNSET = enum.auto()

    def __bool__(self) -> Literal[False]:
        return False

    def __repr__(self) -> str:
        return "UNSET"


UNSET: Final = Unset.UNSET

if TYPE_CHECKING:

    def fresh_default(make: Callable[[], T]) -> T: ...

else:

    class fresh_default:
        """A default that is made anew on each read, so that no call can change it."""

        def __init__(self, make: Callable[[], Any]) -> None:
            self.make = make

        def __get__(self, instance: object, owner: type) -> Any:
            return self if instance is None else self.make()


@dataclass_transform(kw_only_default=True)
class Record(Value):
    """A JSON object with declared properties, as a keyword-only dataclass."""

    # Attribute to property name, where the two differ.
    _json_names: ClassVar[Mapping[str, str]] = {}
    # Attributes that default to None although null is a value of theirs.
    _nullable: ClassVar[tuple[str, ...]] = ()
    _attributes: ClassVar[dict[str, str]]  # by property name
    _plain_keys: ClassVar[frozenset[str]]

    if not TYPE_CHECKING:
        # Makes `dataclasses.replace` pass `__init__` the instance that it copies.
        _replaced = property(lambda self: self)

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        names = [name for name in cls._fields if name != _EXTRAS]
        cls._attributes = {cls._json_names.get(name, name): name for name in names}
        cls._plain_keys = frozenset(names).difference(cls._json_names)

    def __init__(self, /, *, _replaced: Record | None = None, **given: Any) -> None:
        if _replaced is not None:  # its defaults have come along as if they were given
            given = {
                name: value
                for name, value in given.items()
                if name in vars(_replaced) or value != getattr(_replaced, name, UNSET)
            }
        super().__init__(**given)

    @classmethod
    def _read(cls, data: Any, at: JsonPath = (), outer: Problems | None = None) -> Any:
        """Check `data` exactly, with no repairs, or raise InvalidArguments.

        Within another value, add the problems to `outer` instead.
        """
        problems = Problems() if outer is None else outer
        record = _new(cls)
        try:
            if isinstance(data, dict):
                fields = {**data}
                cls._check(fields, at, problems)
                if not cls._plain_keys.issuperset(fields):
                    fields = cls._by_attribute(fields, at, problems)
                record.__dict__ = fields
            else:
                problems.expected(at, data, "an object")
        except RecursionError:
            if outer is not None:
                raise
            raise InvalidArguments([Problem("", check.TOO_DEEP)]) from None
        if outer is None and problems:
            raise InvalidArguments(problems)
        return record

    if TYPE_CHECKING:

        @classmethod
        def from_dict(cls, data: object) -> Self:
            """Check `data` exactly, with no repairs, or raise InvalidArguments."""
            ...

    else:
        from_dict = _read  # a call in between would take a sixth of the time

    def to_dict(self) -> dict[str, Any]:
        """The fields that were given, as JSON values under their property names."""
        cls = type(self)
        data: dict[str, Any] = {}
        for name, value in vars(self).items():
            if name == _EXTRAS:
                data.update(_to_json(value))
            elif name in self._fields and value is not UNSET:
                means_absent = value is None and getattr(cls, name, UNSET) is None
                if not means_absent or name in self._nullable:
                    data[self._json_names.get(name, name)] = _to_json(value)
        return data

    def __eq__(self, other: object) -> bool:
        # Two defaults are not compared, since a recursive one has no end.
        return type(other) is type(self) and all(
            getattr(self, name) == getattr(other, name)
            for name in {*vars(self), *vars(other)}.intersection(self._fields)
        )

    def __repr__(self) -> str:
        given = (name for name in self._fields if name in vars(self))
        fields = ", ".join(f"{name}={getattr(self, name)!r}" for name in given)
        return f"{type(self).__name__}({fields})"

    @classmethod
    def _by_attribute(
        cls, fields: JsonObject, at: JsonPath, problems: Problems
    ) -> JsonObject:
        attributes = cls._attributes
        named = {attributes[k]: v for k, v in fields.items() if k in attributes}
        if len(named) < len(fields):
            reader = cls._read_other if _EXTRAS in cls._fields else cls._refuse_other
            named[_EXTRAS] = check.entries(fields, at, problems, reader, attributes)
        return named

    @staticmethod
    def _check(fields: JsonObject, at: JsonPath, problems: Problems) -> None:
        """Check the declared properties and put their typed forms in place."""

    @staticmethod
    def _read_other(value: Any, at: JsonPath, problems: Problems) -> Any:
        return check.anything(value, at, problems)

    @classmethod
    def _refuse_other(cls, value: Any, at: JsonPath, problems: Problems) -> None:
        allowed = ", ".join(cls._attributes) or "none"
        problems.note(at, f"is not allowed (the properties here are: {allowed})")


class Tool(Record):
    """The arguments of one tool. The class itself stands for the tool."""

    if TYPE_CHECKING:
        tool_name: ClassVar[str]


def _to_json(value: Any) -> Any:
    if isinstance(value, (str, int, float)) or value is None:
        return value
    if isinstance(value, (list, tuple)):
        return [_to_json(item) for item in value]
    if isinstance(value, dict):
        return {key: _to_json(each) for key, each in value.items()}
    return simplify(value)
