"""Dataclasses that cost nothing to define.

Importing `dataclasses` and generating methods would double this package's import time.
So the methods are written once, here, and a class is handed to `dataclasses` only when
something asks for its fields.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, ClassVar, dataclass_transform


class _FieldsOnDemand:
    def __get__(self, instance: object, owner: type) -> Any:
        import dataclasses

        convert = dataclasses.dataclass(kw_only=True, init=False, repr=False, eq=False)
        for cls in reversed(owner.__mro__):
            if isinstance(vars(cls).get("__dataclass_fields__"), _FieldsOnDemand):
                if "_replaced" in vars(cls):  # see Record
                    cls.__annotations__["_replaced"] = dataclasses.InitVar[Any]
                convert(cls)
        return vars(owner)["__dataclass_fields__"]


@dataclass_transform()
class Value:
    """A subclass that is made often has a faster `__init__` of its own."""

    _fields: ClassVar[tuple[str, ...]] = ()
    _incidental: ClassVar[tuple[str, ...]] = ()  # neither compared nor shown

    if not TYPE_CHECKING:

        def __init_subclass__(cls) -> None:
            annotations = cls.__annotations__.items()
            own = (name for name, kind in annotations if not _is_class_variable(kind))
            cls._fields = tuple(dict.fromkeys((*cls._fields, *own)))
            cls.__match_args__ = cls._fields
            cls.__dataclass_fields__ = _FieldsOnDemand()

    def __init__(self, /, *in_order: Any, **given: Any) -> None:
        cls, count = type(self), len(in_order) + len(given)
        given.update(zip(cls._fields, in_order, strict=False))
        if len(given) < count:
            raise TypeError(f"{cls.__name__} was given too many values")
        if unknown := given.keys() - cls._fields:
            raise TypeError(f"{cls.__name__} has no {sorted(unknown)}")
        if missing := [
            n for n in cls._fields if n not in given and not hasattr(cls, n)
        ]:
            raise TypeError(f"{cls.__name__} needs {missing}")
        self.__dict__ = given

    def _essence(self) -> dict[str, Any]:
        names = (name for name in self._fields if name not in self._incidental)
        return {name: getattr(self, name) for name in names}

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Value) or type(other) is not type(self):
            return False
        return self._essence() == other._essence()

    def __repr__(self) -> str:
        fields = ", ".join(f"{name}={each!r}" for name, each in self._essence().items())
        return f"{type(self).__name__}({fields})"


def _is_class_variable(annotation: object) -> bool:
    return str(annotation).startswith(("ClassVar", "typing.ClassVar"))
