"""Property names and enum members that a provider refuses, respelled."""

from collections.abc import Iterable
from typing import Any

from ..profiles import Dialect, Mode, NameRule
from ..resources import runtime_module
from ..schema.kinds import identity
from ..schema.walk import Schema, escape, map_children, walk
from .report import Report

_KEYED_BY_PROPERTY = ("properties", "dependentRequired", "dependentSchemas")
_ANY_LENGTH = 100_000  # No key in a spec file is this long.


def legal_names(names: Iterable[str], rule: NameRule) -> dict[str, str]:
    """A new, distinct name for each that breaks the rule. The others keep theirs."""
    checker = runtime_module("request.names").NameRule(
        rule.characters, rule.max_length, rule.first
    )
    taken = set(names)
    changed = {}
    for name in sorted(name for name in taken if not checker.allows(name)):
        changed[name] = checker.legalise(name, taken)
        taken.add(changed[name])
    return changed


def property_names(node: dict[str, Any]) -> list[str]:
    """Every property that a schema's own keywords name."""
    names = [name for keyword in _KEYED_BY_PROPERTY for name in node.get(keyword, ())]
    dependents = [
        n for needed in node.get("dependentRequired", {}).values() for n in needed
    ]
    return [*names, *node.get("required", ()), *dependents]


def respell_member(member: Any) -> Any:
    return member.strip() if isinstance(member, str) else member


class Spelling:
    """One tool's respellings. A property's name is the same wherever it stands."""

    def __init__(self, schema: dict[str, Any], dialect: Dialect, mode: Mode) -> None:
        self.keys: dict[str, str] = {}
        self.report = Report()
        self.trims = False
        rule = dialect.property_names
        if not rule and mode.literal_characters:
            rule = NameRule(mode.literal_characters, _ANY_LENGTH)
        if not (rule or dialect.trims_enums):
            return
        nodes = list(walk(schema))
        if rule:
            names = (name for _, node in nodes for name in property_names(node))
            # An empty name has no character to refuse.
            doubtful = names if dialect.property_names else filter(None, names)
            self.keys = legal_names(doubtful, rule)
        for pointer, node in nodes:
            for key in node.get("properties", ()) if self.keys else ():
                if key in self.keys:
                    where = f"{pointer}/properties/{escape(key)}"
                    change = f"named {self.keys[key]!r}, and mapped back"
                    self.report.rewrite(
                        where,
                        "property-renamed",
                        change,
                        "the provider refuses the name",
                    )
            members = [node["const"]] if "const" in node else node.get("enum", [])
            if (
                dialect.trims_enums
                and members
                and (trimmed := _trimmed(members)) != members
            ):
                self.trims = True
                change = f"sent as {trimmed}, and mapped back"
                if len(trimmed) < len(set(map(identity, members))):
                    change += " (members that differ only in padding become one)"
                reason = "the provider refuses padded or repeated members"
                self.report.rewrite(pointer, "enum-trimmed", change, reason)

    @property
    def changes_anything(self) -> bool:
        return bool(self.keys) or self.trims

    def apply(self, schema: Schema) -> Schema:
        if isinstance(schema, bool) or not self.changes_anything:
            return schema
        node = map_children(schema, lambda _, child: self.apply(child))
        for keyword in node.keys() & _KEYED_BY_PROPERTY:
            node[keyword] = {self.keys.get(k, k): v for k, v in node[keyword].items()}
        if "required" in node:
            node["required"] = self._renamed(node["required"])
        for key, needed in node.get("dependentRequired", {}).items():
            node["dependentRequired"][key] = self._renamed(needed)
        if self.trims and "enum" in node:
            node["enum"] = _trimmed(node["enum"])
        if self.trims and "const" in node:
            node["const"] = respell_member(node["const"])
        return node

    def _renamed(self, keys: list[str]) -> list[str]:
        return [self.keys.get(key, key) for key in keys]


def _trimmed(members: list[Any]) -> list[Any]:
    return list({identity(m): m for m in map(respell_member, members)}.values())
