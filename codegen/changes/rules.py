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
        "property-declared": "This matters only if a stored call has the key, with a value that is now refused.",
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
        "bound-loosened": "",
        "schema-changed": "",
        "strict-changed": "",
    },
}
GROUP_OF = {rule: group for group, rules in RULES.items() for rule in rules}
# A model rarely sends a key that it was not told of, so this does not fail the command.
WARNINGS = frozenset({"property-declared"})


class Finding(NamedTuple):
    pointer: str  # into the new schema
    rule: str
    message: str
    keyword: str = ""  # such as "/minimum", which is added to find the exact line
    of_definition: str = ""  # replaces `message` if the cause lies in a definition


@dataclass(frozen=True, order=True)
class Change:
    tools: tuple[str, ...]  # several, if they share what has changed
    diagnostic: Diagnostic

    @property
    def group(self) -> Group:
        return GROUP_OF[self.diagnostic.rule]

    @property
    def is_warning(self) -> bool:
        return self.diagnostic.rule in WARNINGS

    @property
    def is_breaking(self) -> bool:
        return self.group != "compatible" and not self.is_warning
