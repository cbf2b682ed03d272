"""The base of the generated dataclasses, which remember the fields that were given."""

from __future__ import annotations

import dataclasses
import enum
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, ClassVar, Final, Literal, Self

from ..errors import InvalidArguments, Problem
from ..json_codec import JsonObject, identity, simplify
from . import check
from .problems import JsonPath, Problems

_EXTRAS = "additional_properties"


class Unset(enum.Enum):
    """The type of a field that was left out, where null would mean something else."""

    UNSET = "UNSET"

    def __bool__(self) -> Literal[False]:
        return False

    def __repr__(self) -> str:
        return "UNSET"


UNSET: Final = Unset.UNSET


class Record:
    """A JSON object with declared properties. Each subclass is a keyword-only dataclass."""

    # The names of the fields that were given. A slot keeps it out of `vars()`.
    __slots__ = ("_given",)
    _given: frozenset[str]
    # The property's name for each attribute that is spelled differently.
    _json_names: ClassVar[Mapping[str, str]] = {}
    # The attributes that default to None although null is one of their values.
    _nullable: ClassVar[tuple[str, ...]] = ()
    # Whether the class stands for its one field, `value`, since that is no object.
    _wraps_value: ClassVar[bool] = False
    # In the class of a tool's result, that tool.
    _result_of: ClassVar[type[Record] | None] = None
    __dataclass_fields__: ClassVar[dict[str, dataclasses.Field[Any]]]
    _attributes: ClassVar[dict[str, str]]  # by property name; see `_attribute_names`

    # With these in sight, a type checker would accept any argument or attribute.
    if not TYPE_CHECKING:

        def __new__(cls, /, *_: object, **given: object) -> Self:
            record = super().__new__(cls)
            # `dataclasses.replace` names every field, so then the names say nothing.
            names_all = len(given) == len(dataclasses.fields(cls))
            record._given = frozenset(() if names_all else given)
            return record

        def __setattr__(self, name: str, value: object) -> None:
            if name in vars(self):  # `__init__` has set it, so the caller is giving it
                self._given = frozenset({name, *getattr(self, "_given", ())})
            super().__setattr__(name, value)

    @classmethod
    def from_dict(cls, data: object) -> Self:
        """Check `data` exactly, with no repairs, or raise InvalidArguments."""
        problems = Problems()
        try:
            record: Self = cls._read(data, (), problems)
        except RecursionError:
            raise InvalidArguments([Problem("", check.TOO_DEEP)]) from None
        if problems:
            raise InvalidArguments(problems)
        return record

    def to_dict(self) -> JsonObject:
        """The fields that were given, as JSON values under their property names."""
        data: JsonObject = {}
        for name, value in self._given_values().items():
            if name == _EXTRAS:
                data.update(_to_json(value))
            elif value is not UNSET:
                means_absent = (
                    value is None and getattr(type(self), name, UNSET) is None
                )
                if not means_absent or name in self._nullable:
                    data[self._json_names.get(name, name)] = _to_json(value)
        return data

    def __repr__(self) -> str:
        given = (f"{name}={each!r}" for name, each in self._given_values().items())
        return f"{type(self).__name__}({', '.join(given)})"

    def _given_values(self) -> dict[str, Any]:
        """A field also counts as given once it differs from its default."""
        given = getattr(self, "_given", ())  # msgspec makes instances without `__new__`
        values = ((f, getattr(self, f.name)) for f in dataclasses.fields(self))
        return {
            field.name: value
            for field, value in values
            if field.name in given or not _is_default(value, field)
        }

    @classmethod
    def _attribute_names(cls) -> dict[str, str]:
        if "_attributes" not in vars(cls):
            names = (f.name for f in dataclasses.fields(cls) if f.name != _EXTRAS)
            cls._attributes = {cls._json_names.get(name, name): name for name in names}
        return cls._attributes

    @classmethod
    def _read(cls, data: Any, at: JsonPath, problems: Problems) -> Any:
        """An instance for `data`, or None after adding to `problems`."""
        if not isinstance(data, dict):
            problems.expected(at, data, "an object")
            return None
        earlier, values = len(problems), dict(data)
        cls._check(values, at, problems)
        attributes = cls._attribute_names()
        given = {attributes[k]: v for k, v in values.items() if k in attributes}
        if len(given) < len(values):
            is_open = _EXTRAS in cls.__dataclass_fields__
            reader = cls._read_other if is_open else cls._refuse_other
            given[_EXTRAS] = check.entries(values, at, problems, reader, attributes)
        if len(problems) > earlier:
            return None
        record = cls(**given)
        record._given = frozenset(given)
        return record

    @staticmethod
    def _check(fields: JsonObject, at: JsonPath, problems: Problems) -> None:
        """Check the declared properties and put their typed forms in place."""

    @staticmethod
    def _read_other(value: Any, at: JsonPath, problems: Problems) -> Any:
        return check.anything(value, at, problems)

    @classmethod
    def _refuse_other(cls, value: Any, at: JsonPath, problems: Problems) -> None:
        allowed = ", ".join(cls._attribute_names()) or "none"
        problems.note(at, f"is not allowed (the properties here are: {allowed})")


def _to_json(value: Any) -> Any:
    if isinstance(value, (str, int, float)) or value is None:
        return value
    if isinstance(value, (list, tuple)):
        return [_to_json(item) for item in value]
    if isinstance(value, dict):
        return {key: _to_json(each) for key, each in value.items()}
    simple = simplify(value)
    return simple if isinstance(value, Record) else _to_json(simple)


def _is_default(value: Any, field: dataclasses.Field[Any]) -> bool:
    make = field.default_factory
    default = field.default if make is dataclasses.MISSING else make()
    if value is default or value != default:
        return value is default
    # Python takes True for 1, and a record for its equal whatever each was given.
    return identity(_to_json(value)) == identity(_to_json(default))
