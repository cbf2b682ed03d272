"""What a change of specs breaks: handler code, stored calls, or a provider's strict mode."""

import json
from collections.abc import Iterator, Sequence

from ..diagnostics import Diagnostic, Failure, TooComplex
from ..explanation import field_path
from ..profiles import Profile
from ..spec import ToolSpec
from .calls import refused_calls
from .classes import Package
from .handlers import handler_changes
from .providers import lost_strictness
from .rules import GROUP_OF, RULES, Change, Finding


def compare_specs(
    old: Sequence[ToolSpec], new: Sequence[ToolSpec], profiles: Sequence[Profile]
) -> list[Change]:
    """In order of tool and place."""
    before, after = Package(old), Package(new)
    changes: set[Change] = set()
    for name in before.specs.keys() | after.specs.keys():
        spec = after.specs.get(name) or before.specs[name]
        try:
            findings = list(_findings(name, before, after, profiles))
        except (TooComplex, RecursionError):
            raise Failure([TooComplex.at(spec.locate(""))]) from None
        changes.update(_change(spec, finding) for finding in findings)
    return sorted(changes)


def _findings(
    name: str, before: Package, after: Package, profiles: Sequence[Profile]
) -> Iterator[Finding]:
    if name not in before.specs:
        yield Finding("", "tool-added", "the tool is new")
        return
    if name not in after.specs:
        yield Finding("", "tool-removed", "the tool is gone")
        yield Finding("", "class-removed", f"{before.plans[name].class_name} is gone")
        return
    old, new = before.specs[name], after.specs[name]
    if old.description != new.description:
        yield Finding("", "description-changed", "the description has changed")
    # Compared as text, because Python takes true for 1.
    is_same_schema = json.dumps(old.schema) == json.dumps(new.schema)
    if old.strict != new.strict:
        now = "not set" if new.strict is None else json.dumps(new.strict)
        yield Finding("", "strict-changed", f"'strict' is now {now}")
        if is_same_schema:
            yield from lost_strictness(old, new, profiles)
    if not is_same_schema:
        findings = [
            *handler_changes(name, before, after),
            *refused_calls(old.schema, new.schema),
            *lost_strictness(old, new, profiles),
        ]
        harmless = "the schema has changed, and admits all that it did"
        yield from findings or [Finding("", "schema-changed", harmless)]
    elif before.names(name) != after.names(name):  # because of some other tool
        yield from handler_changes(name, before, after)


def _change(spec: ToolSpec, finding: Finding) -> Change:
    pointer, rule, message, keyword = finding
    group = GROUP_OF[rule]
    is_placed = pointer and group in ("stored-calls", "providers")
    subject = f"{spec.name}, {field_path(pointer)}" if is_placed else spec.name
    remedy = RULES[group][rule]
    return Change(
        spec.name,
        Diagnostic(
            spec.locate(pointer + keyword), rule, f"{subject}: {message}", remedy
        ),
    )
