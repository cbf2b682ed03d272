"""The classes that one version of the specs gives, as handler code sees them."""

import copy
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ..model import shapes
from ..model.builder import build_types
from ..model.layout import plan_modules
from ..model.plan import Home
from ..model.shapes import Alias, Record, Shape
from ..render.annotations import annotation
from ..render.scope import Scope
from ..render.tool_module import view_module
from ..schema.budget import spend
from ..spec import ToolSpec


class Use(NamedTuple):
    """A shape, with the module whose names it speaks of."""

    shape: Shape
    module: str


@dataclass
class Possible:
    """What an attribute can hold, with unions and aliases undone."""

    plain: set[str] = field(default_factory=set)  # scalar types, and Any
    literals: dict[str, list[Any]] = field(default_factory=lambda: defaultdict(list))
    # For each list, tuple and dict: its parts, by their steps in a schema.
    containers: list[tuple[str, dict[str, Use]]] = field(default_factory=list)
    classes: list[Home] = field(default_factory=list)
    aliases: list[Home] = field(default_factory=list)

    def outline(self) -> object:
        containers = sorted((name, list(parts)) for name, parts in self.containers)
        return self.plain | self.literals.keys(), containers, len(self.classes)


class Package:
    """Models a module only when it is asked about."""

    def __init__(self, specs: Sequence[ToolSpec]) -> None:
        self.specs = {spec.name: spec for spec in specs}
        self._modules = {plan.module: plan for plan in plan_modules(specs)}
        self.plans = {p.tool_name: p for p in self._modules.values() if p.tool_name}
        self._types: dict[str, dict[str, Record | Alias]] = {}
        self._declarations: dict[Home, list[str]] = {}
        self._attributes: dict[Home, dict[str, tuple[str, str]]] = {}

    def results(self) -> "Package":
        """The same package, with each tool's result in the place of its arguments."""
        view = copy.copy(self)
        view.specs = {name: s.result for name, s in self.specs.items() if s.result}
        view.plans = {p.result_of: p for p in self._modules.values() if p.result_of}
        return view

    def home(self, tool: str) -> Home:
        return self.plans[tool].home

    def base(self, home: Home) -> Home | None:
        """The class from which one has all its fields."""
        base = self.record(home).base
        return Home(base.module or home.module, base.name) if base else None

    def names(self, tool: str) -> object:
        """The names that a tool's module gets from the package as a whole."""
        return self.home(tool), self.plans[tool].homes

    def record(self, home: Home) -> Record:
        record = self._type(home)
        assert isinstance(record, Record)
        return record

    def attributes(self, home: Home) -> dict[str, tuple[str, str]]:
        """Each field's attribute name and annotation, by its key in JSON."""
        if home in self._attributes:
            return self._attributes[home]
        if home not in self._declarations:
            for each in view_module(self._modules[home.module]).classes:
                lines = [attribute.declaration for attribute in each.attributes]
                self._declarations[Home(home.module, each.name)] = lines
        parts = (line.partition(": ") for line in self._declarations[home])
        self._attributes[home] = {
            each.key: (name, rest.partition(" = ")[0])
            # The attribute for undeclared keys comes last, and has no field.
            for each, (name, _, rest) in zip(
                self.record(home).fields, parts, strict=False
            )
        }
        return self._attributes[home]

    def possible(self, use: Use) -> Possible:
        found = Possible()
        pending = [use]
        seen: set[Home] = set()
        for shape, module in pending:
            inner: Sequence[Shape] = ()
            match shape:
                case shapes.Named():
                    home = Home(shape.module or module, shape.name)
                    named = self._type(home)
                    known = found.aliases if isinstance(named, Alias) else found.classes
                    if home not in seen:
                        seen.add(home)
                        known.append(home)
                        if isinstance(named, Alias):
                            pending.append(Use(named.shape, home.module))
                case shapes.Scalar() if shape.choices and shape.kind != "null":
                    base = _written(shapes.Scalar(shape.kind))
                    found.literals[base] += shape.choices
                case shapes.Array():
                    parts = {
                        f"/prefixItems/{n}": Use(each, module)
                        for n, each in enumerate(shape.first)
                    }
                    parts["/items"] = Use(shape.item, module)
                    found.containers.append(("tuple" if shape.first else "list", parts))
                case shapes.Map():
                    parts = {"/additionalProperties": Use(shape.entry, module)}
                    found.containers.append(("dict", parts))
                case shapes.Guarded():
                    inner = [shape.shape]
                case shapes.ByKey():
                    inner = [*shape.patterns.values(), shape.otherwise]
                case shapes.Tagged():
                    inner = list(shape.by_tag.values())
                case shapes.Alternatives():
                    inner = shape.branches
                case shapes.ByKind():
                    inner = [shapes.ANYTHING] if shape.is_open else shape.cases
                case _:
                    found.plain.add(_written(shape))
            pending += [Use(each, module) for each in inner]
        spend(len(pending))
        return found

    def _type(self, home: Home) -> Record | Alias:
        if home.module not in self._types:
            types = build_types(self._modules[home.module])
            self._types[home.module] = {each.name: each for each in types}
        return self._types[home.module][home.name]


def _written(shape: Shape) -> str:
    return annotation(shape, Scope(set()))
