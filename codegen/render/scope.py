"""What one tool module imports and defines at its top level."""

import re
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from ..model.names import TYPE_NAMES, Namespace, snake_name
from ..model.shapes import Named

_STANDARD_MODULES = {
    "dataclasses": "import dataclasses",
    "dt": "import datetime as dt",
    "re": "import re",
}
# Where a package's own runtime is, as seen from a module under `tools/`.
OWN_RUNTIME = "..runtime"
_HOMES = {
    "decimal": "Decimal",
    "types": "MappingProxyType",
    "typing": "Any Literal Never TypeAlias Union",
    "uuid": "UUID",
    ".": "TOOLS",
    "{runtime}.checks": "check formats patterns rules validator",
    "{runtime}.checks.problems": "MISSING JsonPath Problems",
    "{runtime}.checks.records": "UNSET Record Unset",
    "{runtime}.checks.tools": "Tool",
    "{runtime}.json_codec": "JsonObject to_decimal",
}
_HOME_OF = {name: home for home, names in _HOMES.items() for name in names.split()}


class Function(NamedTuple):
    name: str
    body: tuple[str, ...]


def reader_name(alias: str) -> str:
    """The function that reads an alias. As distinct as the aliases themselves."""
    return f"read_{alias}"


class Scope:
    def __init__(self, types: Iterable[str], runtime: str = OWN_RUNTIME) -> None:
        self._runtime = runtime
        self.names = Namespace({*TYPE_NAMES, *types})
        self.used: set[str] = set()
        self.imported: dict[str, set[str]] = defaultdict(set)
        self.mentioned: set[str] = set()
        self.constants: dict[str, str] = {}  # by value
        self.functions: list[Function] = []
        self._readers: dict[tuple[str, ...], str] = {}

    def use(self, dotted: str) -> str:
        """Import the first part of a name that the code is about to use."""
        name = dotted.partition(".")[0]
        self.used.add(name)
        if name in _HOME_OF:
            self.imported[_HOME_OF[name].format(runtime=self._runtime)].add(name)
        return dotted

    def type_name(self, shape: Named) -> str:
        self.mentioned.add(shape.name)
        return self.from_module(shape.module, shape.name)

    def reader_of(self, shape: Named) -> str:
        if shape.is_record:
            return f"{self.type_name(shape)}._read"
        return self.from_module(shape.module, reader_name(shape.name))

    def from_module(self, module: str, name: str) -> str:
        if module:
            self.imported[f".{module}"].add(name)
        return name

    def constant(self, hint: str, value: str) -> str:
        if value not in self.constants:
            wanted = f"_{snake_name(hint, 'value').upper()}"
            self.constants[value] = self.names.claim(wanted)
        return self.constants[value]

    def function(self, hint: str, body: list[str]) -> str:
        key = tuple(body)
        if key not in self._readers:
            self._readers[key] = self.names.claim(f"_read_{snake_name(hint, 'value')}")
            self.functions.append(Function(self._readers[key], key))
        return self._readers[key]

    def import_groups(self) -> list[list[str]]:
        """The import statements, grouped and ordered as isort has them."""
        standard = [
            line for name, line in _STANDARD_MODULES.items() if name in self.used
        ]
        shared: list[str] = []  # from another package's runtime
        local: list[str] = []
        for home in sorted(self.imported, key=_module_order):
            names = sorted(self.imported[home], key=_import_order)
            line = f"from {home} import {', '.join(names)}"
            if home.startswith("."):
                local.append(line)
            elif home.startswith(f"{self._runtime}."):
                shared.append(line)
            else:
                standard.append(line)
        return [group for group in (standard, shared, local) if group]


def _module_order(module: str) -> tuple[bool, str]:
    return not module.startswith(".."), _naturally(module)


def _import_order(name: str) -> tuple[bool, bool, str, str]:
    is_constant = name.isupper() and len(name) > 1
    return not is_constant, not name[0].isupper(), _naturally(name.lower()), name


def _naturally(name: str) -> str:
    """A sort key that puts 9 before 10."""
    return re.sub("[0-9]+", lambda digits: digits[0].zfill(20), name)
