"""What a change can be, and whom it breaks."""

from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias

from ..diagnostics import Diagnostic

Group: TypeAlias = Literal["handlers", "stored-calls", "providers", "compatible"]

# Each group's rule ids, with their remedies. An id never changes its meaning.
RULES: dict[Group, dict[str, str]] = {
    "handlers": {
        "class-removed": "Remove the code that uses it.",
        "class-renamed": "Update the imports, or keep the old title or $defs key.",
        "field-removed": "Remove the code that reads it.",
        "field-renamed": "Read it by its new name.",
        "attribute-renamed": "Read it by its new name.",
        "field-retyped": "Handle the new type.",
        "field-now-optional": "Handle its absence.",
        "enum-value-added": "Handle the new values.",
        "default-changed": "Check the code that relies on the default.",
        "result-narrowed": "Check what the handler returns.",
        "now-destructive": "Decide whether its calls need approval.",
    },
    "stored-calls": {
        "tool-removed": "Keep the tool until no stored call needs it.",
        "required-added": "Make it optional, or add it to the stored calls.",
        "property-removed": "Keep it as an optional property, or migrate the stored calls.",
        "property-declared": "If no stored call has this key, pass --ignore property-declared. With additionalProperties: false, none can.",
        "object-closed": "Check the stored calls for undeclared keys.",
        "type-narrowed": "Allow the old type too, or migrate the stored calls.",
        "enum-value-removed": "Keep the values, or migrate the stored calls.",
        "alternative-removed": "Keep the alternative, or migrate the stored calls.",
        "bound-tightened": "Check the stored calls against the new bound.",
        "pattern-changed": "Check the stored calls against the new pattern.",
        "constraint-added": "Check the stored calls against it.",
        "unclassified": "It counts as breaking. Check the stored calls against the new spec.",
    },
    "providers": {
        "no-longer-strict": "Calls are still checked locally, but more may fail. See codegen explain.",
    },
    "compatible": {
        "tool-added": "",
        "answer-added": "",
        "result-added": "",
        "annotations-changed": "",
        "examples-changed": "",
        "field-added": "",
        "description-changed": "",
        "schema-changed": "",
        "strict-changed": "",
    },
}
GROUP_OF = {rule: group for group, rules in RULES.items() for rule in rules}


class Finding(NamedTuple):
    pointer: str  # into the new schema
    rule: str
    message: str
    keyword: str = ""  # as a further step, for an exact line


@dataclass(frozen=True, order=True)
class Change:
    tool: str
    diagnostic: Diagnostic

    @property
    def group(self) -> Group:
        return GROUP_OF[self.diagnostic.rule]

    @property
    def is_breaking(self) -> bool:
        return self.group != "compatible"
