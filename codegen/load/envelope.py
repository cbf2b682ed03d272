"""Reads what stands beside a tool's schema. None of it can stop a build."""

import dataclasses
from collections.abc import Iterator
from typing import Any

from ..diagnostics import Oddity, TooComplex
from ..schema.budget import budget_for
from ..schema.validity import is_valid
from ..schema.walk import escape, without
from ..spec import ToolSpec
from .document import escape_surrogates, follow
from .forms import RESULT_KEYS, SCHEMA_KEYS, Entry
from .keywords import brief

_ALWAYS_READ = frozenset({"name", "description", "type", "strict", *SCHEMA_KEYS})
# These are for people and other programs, and would change nothing for a model.
_NOTES = frozenset({"title", "icons", "metadata", "tags", "definitions"})
_SAYING_NOTHING: tuple[object, ...] = (None, False, [], {"taskSupport": "forbidden"})
_REMEDIES = {
    "examples": "To send sample arguments, write 'input_examples'.",
    **dict.fromkeys(
        ("output", "returns"), "If it is the schema of the result, write 'result'."
    ),
    **dict.fromkeys(RESULT_KEYS, "A tool has one result schema, beside its name."),
}


def with_envelope(spec: ToolSpec, entry: Entry) -> ToolSpec:
    """Adds the annotations, examples and `http`, and a warning for all that is left out."""
    if not entry.enveloped:
        return spec
    reader = _Reader(entry)
    if entry.is_answer:
        reader.report_unused(entry.pointer, {"output"})
    else:
        annotations, examples = reader.annotations(), tuple(reader.examples(spec))
        http = reader.of_kind("http", dict, "a mapping")
        spec = dataclasses.replace(
            spec, annotations=annotations, examples=examples, http=http
        )
        read = {"annotations", "http", "input_examples", entry.result_key}
        reader.report_unused(entry.pointer, read)
    outer, _, key = entry.pointer.rpartition("/")
    if key in ("function", "toolSpec"):
        reader.report_unused(outer, {key})
    return dataclasses.replace(spec, oddities=(*spec.oddities, *reader.oddities))


class _Reader:
    def __init__(self, entry: Entry) -> None:
        self.entry = entry
        self.fields = follow(entry.document.data, entry.pointer)
        self.oddities: list[Oddity] = []

    def warn(self, pointer: str, rule: str, message: str, remedy: str) -> None:
        locate = self.entry.document.place
        self.oddities.append(
            Oddity(locate, pointer, rule, escape_surrogates(message), remedy)
        )

    def of_kind(self, key: str, kind: type, noun: str) -> Any:
        """The value under `key`, or an empty one."""
        value = self.fields.get(key)
        if isinstance(value, kind):
            return value
        if value:
            message = f"{key!r} must be {noun}, not {brief(value)}, so it is left out"
            pointer = f"{self.entry.pointer}/{key}"
            self.warn(pointer, "invalid-annotation", message, f"Write {noun}.")
        return kind()

    def annotations(self) -> dict[str, Any]:
        return dict(self.of_kind("annotations", dict, "a mapping"))

    def examples(self, spec: ToolSpec) -> Iterator[dict[str, Any]]:
        examples = self.of_kind("input_examples", list, "a list")
        for index, example in enumerate(examples):
            if _fits(example, spec.schema):
                yield example
            else:
                self.warn(
                    f"{self.entry.pointer}/input_examples/{index}",
                    "invalid-example",
                    f"{brief(example)} does not fit the schema, so it is not sent",
                    "Correct it. The class's from_dict lists its problems.",
                )

    def report_unused(self, pointer: str, read: set[str]) -> None:
        known = _ALWAYS_READ | _NOTES | read
        for key, value in follow(self.entry.document.data, pointer).items():
            is_private = key.startswith(("x-", "_", "$"))
            if not (key in known or is_private or value in _SAYING_NOTHING):
                remedy = "Remove it, or put 'x-' before it to keep it as a note."
                self.warn(
                    f"{pointer}/{escape(key)}",
                    "unsent-key",
                    f"{key!r} is not sent to any provider",
                    _REMEDIES.get(key, remedy),
                )


def _fits(example: Any, schema: dict[str, Any]) -> bool:
    try:
        with budget_for(schema):
            return is_valid(example, without(schema, "$defs"), schema.get("$defs", {}))
    except (TooComplex, RecursionError):
        return False
