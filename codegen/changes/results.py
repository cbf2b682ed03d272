"""What a change of a result's schema breaks. Handlers write results, and read none."""

import json
from collections.abc import Iterator

from ..diagnostics import TooComplex
from .calls import refused_calls
from .classes import Package
from .edits import harmless_edits, reworded
from .handlers import handler_changes
from .rules import Finding


def result_changes(tool: str, before: Package, after: Package) -> Iterator[Finding]:
    """`before` and `after` are the results of two packages."""
    old, new = before.specs.get(tool), after.specs.get(tool)
    if old and new:
        try:
            yield from _compared(tool, before, after)
        except (TooComplex, RecursionError):
            yield Finding("", "result-narrowed", "it is too complex to compare")
    elif old:
        yield Finding("", "class-removed", f"{before.home(tool).name} is gone")
    elif new:
        yield Finding("", "result-added", f"{after.home(tool).name} is new")


def _compared(tool: str, before: Package, after: Package) -> list[Finding]:
    old, new = before.specs[tool], after.specs[tool]
    is_same_schema = json.dumps(old.schema) == json.dumps(new.schema)
    findings = list(reworded("", old.description, new.description))
    if not is_same_schema or before.names(tool) != after.names(tool):
        findings += handler_changes(tool, before, after, is_written=True)
    if not is_same_schema:
        findings += harmless_edits(old.schema, new.schema)
        findings += [
            each._replace(rule="result-narrowed")
            for each in refused_calls(old.schema, new.schema)
            # A handler's code gives no key that the class did not have.
            if each.rule != "property-declared"
        ]
    if not (findings or is_same_schema):
        harmless = "its schema has changed, and admits all that it did"
        findings.append(Finding("", "schema-changed", harmless))
    return findings
