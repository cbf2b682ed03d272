"""The generated tools, each imported only when it is first needed."""

from __future__ import annotations

import importlib
from collections.abc import Mapping, Sequence
from typing import Any, TypeVar, overload

from .errors import Error

T = TypeVar("T")


class UnknownTool(Error, KeyError):
    """No generated tool has this name."""


class ToolSet(Sequence[T]):
    """A sequence of tool classes. Offering it in a request imports none of them."""

    def __init__(self, package: str, homes: Mapping[str, tuple[str, str]]) -> None:
        self.names = tuple(homes)
        self._package = package
        self._homes = homes
        self._loaded: dict[str, T] = {}

    def by_name(self, name: str) -> T:
        """The tool with this canonical name, or KeyError."""
        tool = self._loaded.get(name)
        if tool is None:
            if name not in self._homes:
                raise UnknownTool(f"no tool is named {name!r}")
            tool = self._loaded[name] = self.load(*self._homes[name])
        return tool

    def load(self, module: str, name: str) -> Any:
        return getattr(importlib.import_module(f".{module}", self._package), name)

    @overload
    def __getitem__(self, index: int) -> T: ...
    @overload
    def __getitem__(self, index: slice) -> list[T]: ...
    def __getitem__(self, index: int | slice) -> T | list[T]:
        if isinstance(index, slice):
            return [self.by_name(name) for name in self.names[index]]
        return self.by_name(self.names[index])

    def __len__(self) -> int:
        return len(self.names)

    def __repr__(self) -> str:
        return f"ToolSet({', '.join(self.names)})"
