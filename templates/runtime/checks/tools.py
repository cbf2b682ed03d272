"""A tool's class, and the set of tools that one generated package holds."""

from __future__ import annotations

import weakref
from collections.abc import Mapping, Sequence
from types import GenericAlias, MappingProxyType
from typing import (
    TYPE_CHECKING,
    Any,
    ClassVar,
    Generic,
    Never,
    TypeVar,
    Union,
    overload,
)

from ..errors import Error
from ..lazy import import_late
from .records import Record

T = TypeVar("T")
_toolsets: set[weakref.ref[ToolSet[Any]]] = set()  # all that use this runtime


class UnknownTool(Error, KeyError):
    """A name stands for no generated tool, or for more than one."""

    def __str__(self) -> str:
        return str(self.args[0])  # KeyError would put it in quotes


class Tool(Record):
    """The arguments of one tool, or an answer. The class itself stands for the tool."""

    tool_name: ClassVar[str]
    # What the spec's author says of the tool, such as {"destructiveHint": True}.
    tool_annotations: ClassVar[Mapping[str, Any]] = MappingProxyType({})
    # For an OpenAPI operation: its method, its path and where each argument goes.
    tool_http: ClassVar[Mapping[str, Any]] = MappingProxyType({})
    _toolset: ClassVar[ToolSet[Any]]  # leads to the package that has its declarations


def is_tool_class(value: object) -> bool:
    """Whether it was generated from a spec, for this runtime."""
    is_class = isinstance(value, type) and issubclass(value, Tool)
    return is_class and hasattr(value, "_toolset")


# `Offered` is the tools that a request offered, and so the type of `call.args` in its
# reply. `Output` is the type of its answer. Python 3.11 has no defaults for type
# variables, but type checkers do.
if TYPE_CHECKING:
    from typing_extensions import TypeVar as _TypeVar

    Offered = _TypeVar("Offered", bound=Tool, default=Any)
    Offered_co = _TypeVar("Offered_co", bound=Tool, default=Any, covariant=True)
    Output = _TypeVar("Output", bound=Tool, default=Any)
    Output_co = _TypeVar("Output_co", bound=Tool, default=Any, covariant=True)
else:
    Offered = Offered_co = TypeVar("Offered", bound=Tool)
    Output = Output_co = TypeVar("Output", bound=Tool)


class Typed(Generic[Output_co, Offered_co]):
    """A base for classes with those two type parameters, the second being optional."""

    if not TYPE_CHECKING:
        __class_getitem__ = classmethod(GenericAlias)


class ToolSet(Sequence[T]):
    """A sequence of tool classes. Offering it in a request imports none of them."""

    def __init__(
        self,
        module: str,
        tools: Mapping[str, tuple[str, str]],
        shared: Sequence[Sequence[str]] = (),
        answers: Mapping[str, tuple[str, str]] = MappingProxyType({}),
    ) -> None:
        """Each tool, answer and other exported type is a module and a name in it."""
        self.names = tuple(tools)
        self.package = module.rpartition(".")[0]
        homes = (*tools.values(), *answers.values(), *shared)
        self.modules = {name: home for home, name in homes}
        self._module = module
        self._tools = tools
        self._loaded: dict[str, Any] = {}
        # By provider, for tools that were compiled at run time and so have no modules.
        # No cache may keep those tools, or they could never be collected.
        self.compiled_declarations: Mapping[str, Any] | None = None
        _toolsets.add(weakref.ref(self, _toolsets.discard))

    def by_name(self, name: str) -> T:
        """The tool with this canonical name, or KeyError."""
        if name not in self._tools:
            raise UnknownTool(f"no tool is named {name!r}")
        tool: T = self.attribute(self._tools[name][1])
        return tool

    def classes(self) -> list[Any]:
        """All that the package exports: tools, answers, results and shared types."""
        return [self.attribute(name) for name in self.modules]

    def attribute(self, name: str) -> Any:
        """Serves as `__getattr__` of the `tools` package."""
        if name not in self._loaded:
            if name == "AnyTool":
                self._loaded[name] = Union[tuple(self) or Never]  # noqa: UP007
            elif name in self.modules:
                home = import_late(f".{self.modules[name]}", self._module)
                self._loaded[name] = getattr(home, name)
            else:
                message = f"module {self._module!r} has no attribute {name!r}"
                raise AttributeError(message)
        return self._loaded[name]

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


def find_tool(name: str) -> type[Tool]:
    """The tool of this name among the imported packages that use this runtime."""
    alive = (reference() for reference in tuple(_toolsets))
    owners = [toolset for toolset in alive if toolset and name in toolset.names]
    if not owners:
        raise UnknownTool(f"no tool is named {name!r}")
    if len(owners) > 1:
        packages = " and ".join(sorted(owner.package for owner in owners))
        raise UnknownTool(
            f"{packages} each have a tool named {name!r}. Choose its class, and call "
            "`from_dict(call.arguments)` on that."
        )
    tool: type[Tool] = owners[0].by_name(name)
    return tool
