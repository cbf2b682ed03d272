"""What each provider is sent for each tool, and what becomes of each constraint."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from .diagnostics import Failure, TooComplex
from .lower import Lowered, declare, lower_tool, wire_names, with_examples
from .lower.report import Rewrite
from .profiles import Dialect, Profile
from .resources import runtime_module
from .schema.json_text import compact
from .schema.walk import unescape
from .spec import ToolSpec

_PLAIN_KEY = re.compile(r"[\w$-]+")
_STEP = re.compile(
    r"/(properties|patternProperties|\$defs|dependentSchemas|anyOf|oneOf|allOf|prefixItems)/([^/]*)|/([^/]*)"
)


@dataclass(frozen=True)
class Explanation:
    spec: ToolSpec
    provider: str
    wire_name: str
    declaration: str  # exactly as sent; for an answer, what the schema field gets
    lowered: Lowered

    @property
    def size(self) -> int:
        return len(self.declaration.encode())

    @property
    def rewrites(self) -> list[Rewrite]:
        rewrites = list(dict.fromkeys(self.lowered.report.rewrites))
        if self.wire_name != self.spec.name:
            change = f"named {json.dumps(self.wire_name)}, and mapped back"
            rewrites.insert(
                0, Rewrite("", "tool-renamed", change, "the provider refuses the name")
            )
        return rewrites


def explain(
    specs: Sequence[ToolSpec], profiles: Sequence[Profile], only: Sequence[str] = ()
) -> Iterator[list[Explanation]]:
    """For each tool, or for `only` some, one explanation a provider."""
    names = [wire_names([spec.name for spec in specs], profile) for profile in profiles]
    for spec in specs:
        if only and spec.name not in only:
            continue
        try:
            yield [
                _explained(spec, profile, own[spec.name])
                for profile, own in zip(profiles, names, strict=True)
            ]
        except TooComplex:
            raise Failure([TooComplex.at(spec.locate(""))]) from None


def _explained(spec: ToolSpec, profile: Profile, name: str) -> Explanation:
    def lower(dialect: Dialect) -> Lowered:
        lowered = lower_tool(spec.description, spec.schema, dialect, spec.strict)
        return with_examples(lowered, spec.examples, profile)

    if not spec.is_answer:
        lowered = lower(profile.dialect)
        declared = declare(name, lowered, profile)
        return Explanation(spec, profile.name, name, declared.json, lowered)
    pointer, reason = "", "the provider has no field for its schema"
    if profile.answer.has_field:
        lowered = lower(profile.answer_dialect)
        if lowered.is_strict or not profile.answer.needs_strict:
            return Explanation(spec, profile.name, name, _in_field(lowered), lowered)
        cause = lowered.why_not_strict
        pointer, why = (cause.pointer, f", and {cause.reason}") if cause else ("", "")
        reason = f"the provider's field takes only strict schemas{why}"
    lowered = lower(profile.dialect)
    answers = runtime_module("request.answer")
    change = f"asked for as the tool {answers.ANSWER_TOOL}"
    lowered.report.rewrite(pointer, "answer-as-tool", change, reason)
    tool = answers.as_answer_tool(declare(name, lowered, profile), answers.ANSWER_TOOL)
    return Explanation(spec, profile.name, name, tool.json, lowered)


def _in_field(lowered: Lowered) -> str:
    """An answer's description goes in its schema."""
    texts = lowered.description, lowered.schema.get("description")
    description = "\n".join(filter(None, texts))
    schema = lowered.schema | ({"description": description} if description else {})
    return compact(schema)


def place_of(rewrite: Rewrite) -> str:
    """Where a rewrite is, in words: `minimum at items[].count`."""
    path = field_path(rewrite.pointer)
    return f"{rewrite.subject} at {path}" if rewrite.subject else path


def field_path(pointer: str) -> str:
    """A pointer into a schema, as the place in the arguments: `items[].sku`."""
    path = ""
    for keyword, key, single in _STEP.findall(pointer):
        key = unescape(key)
        if keyword == "properties" and not _PLAIN_KEY.fullmatch(key):
            key = json.dumps(key, ensure_ascii=False)
        if keyword in ("properties", "$defs"):
            path += f".{key}" if keyword == "properties" else f"<{key}>"
        elif keyword == "prefixItems" or single == "items":
            path += f"[{key}]"
        else:
            path += f"({keyword} {key})" if keyword else f"({single})"
    return path.removeprefix(".") or "(root)"
