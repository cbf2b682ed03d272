"""What a change of specs breaks: handler code, stored calls, or a provider's strict mode."""

import json
from collections.abc import Iterable, Iterator, Sequence

from ..diagnostics import Diagnostic, Failure, TooComplex, some_of
from ..explanation import field_path
from ..profiles import Profile
from ..spec import ToolSpec
from .annotations import annotation_changes
from .calls import refused_calls
from .classes import Package
from .edits import harmless_edits, reworded
from .handlers import handler_changes
from .providers import lost_strictness
from .results import result_changes
from .rules import GROUP_OF, RULES, Change, Finding
from .shared import Causes, at_definition

# The messages of the other rules name the attribute, or concern the whole tool.
_PLACED = ("result-narrowed", "description-changed", "bound-loosened", "schema-changed")
_FOR_RESULTS = {
    "field-removed": "Remove it from what the handler returns.",
    "field-renamed": "Give it by its new name.",
    "attribute-renamed": "Give it by its new name.",
    "field-retyped": "Give a value of the new type.",
}


def compare_specs(
    old: Sequence[ToolSpec], new: Sequence[ToolSpec], profiles: Sequence[Profile]
) -> list[Change]:
    """In order of tool and place."""
    before, after = Package(old), Package(new)
    old_results, new_results = before.results(), after.results()
    causes = Causes()
    alike: dict[object, tuple[ToolSpec, Finding, bool, set[str]]] = {}

    def add(
        findings: Iterable[Finding],
        was: ToolSpec | None,
        spec: ToolSpec,
        is_result: bool,
    ) -> None:
        for finding in findings:
            finding = at_definition(finding, was or spec, spec)
            key = causes.key(spec, finding), is_result, spec.is_answer
            alike.setdefault(key, (spec, finding, is_result, set()))[-1].add(spec.name)

    for name in sorted(before.specs.keys() | after.specs.keys()):
        spec = after.specs.get(name) or before.specs[name]
        try:
            findings = list(_findings(name, before, after, profiles))
        except (TooComplex, RecursionError):
            raise Failure([TooComplex.at(spec.locate(""))]) from None
        add(findings, before.specs.get(name), spec, is_result=False)
        if result := new_results.specs.get(name) or old_results.specs.get(name):
            found = result_changes(name, old_results, new_results)
            add(found, old_results.specs.get(name), result, is_result=True)
    return sorted({_change(*each) for each in alike.values()})


def _findings(
    name: str, before: Package, after: Package, profiles: Sequence[Profile]
) -> Iterator[Finding]:
    old, new = before.specs.get(name), after.specs.get(name)
    if new and (not old or old.is_answer != new.is_answer):
        kind = "answer" if new.is_answer else "tool"
        yield Finding("", f"{kind}-added", f"the {kind} is new")
    if old and not old.is_answer and (not new or new.is_answer):
        yield Finding("", "tool-removed", "the tool is gone")
    if not new:
        yield Finding("", "class-removed", f"{before.plans[name].class_name} is gone")
    if not (old and new):
        return
    yield from annotation_changes(old.annotations, new.annotations)
    if json.dumps(old.examples) != json.dumps(new.examples):
        yield Finding("", "examples-changed", "the examples have changed")
    yield from reworded("", old.description, new.description)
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
            *harmless_edits(old.schema, new.schema),
        ]
        harmless = "the schema has changed, and admits all that it did"
        yield from findings or [Finding("", "schema-changed", harmless)]
    elif before.names(name) != after.names(name):  # because of some other tool
        yield from handler_changes(name, before, after)


def _change(
    spec: ToolSpec, finding: Finding, is_result: bool, tools: set[str]
) -> Change:
    """`spec` is that of the first of the tools."""
    pointer, rule, message, keyword, _ = finding
    group = GROUP_OF[rule]
    names = sorted(tools)
    subject = some_of(names)
    if is_result:
        subject = f"the result of {subject}"
    is_placed = group in ("stored-calls", "providers") or rule in _PLACED
    if pointer and (is_placed or message.startswith("it ")):
        subject += f", {field_path(pointer)}"
    remedy = RULES[group][rule]
    if spec.is_answer and rule != "tool-removed":
        remedy = remedy.replace("stored call", "stored answer")
        remedy = remedy.replace("Calls are", "Answers are")
    elif is_result:
        remedy = _FOR_RESULTS.get(rule, remedy)
    return Change(
        tuple(names),
        Diagnostic(
            spec.locate(pointer + keyword), rule, f"{subject}: {message}", remedy
        ),
    )
