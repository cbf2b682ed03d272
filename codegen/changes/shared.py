"""Trace a finding to the definition that causes it, so that it is reported once."""

import json

from ..load.document import follow
from ..schema.walk import references
from ..spec import ToolSpec
from .rules import Finding

_DEFINITIONS = "/$defs/"


def at_definition(finding: Finding, old: ToolSpec, new: ToolSpec) -> Finding:
    """An enum's values are compared at each use. Move such a finding to the enum."""
    if not finding.rule.startswith("enum-value-"):
        return finding
    pointer, passed = finding.pointer, set()
    while pointer not in passed:
        passed.add(pointer)
        was, now = follow(old.schema, pointer), follow(new.schema, pointer)
        if not isinstance(now, dict) or was != now:
            break
        if len(names := set(references(now))) == 1:
            pointer = _DEFINITIONS + names.pop()
    if pointer == finding.pointer:
        return finding
    return Finding(pointer, finding.rule, finding.of_definition or finding.message)


class Causes:
    """Gives equal keys to the findings that one change causes in several tools."""

    def __init__(self) -> None:
        self._texts: dict[int, str] = {}

    def key(self, spec: ToolSpec, finding: Finding) -> object:
        pointer, rule, message, keyword, _ = finding
        if not pointer.startswith(_DEFINITIONS):
            return spec.locate(pointer + keyword), rule, message
        # Tools share a definition by its text, even if each file has its own copy.
        definition = spec.schema["$defs"].get(pointer.split("/")[2])
        if id(definition) not in self._texts:
            self._texts[id(definition)] = json.dumps(definition)
        return self._texts[id(definition)], pointer, rule, message
