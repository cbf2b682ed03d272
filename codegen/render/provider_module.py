"""The view of a provider, as its template gets it, and its table of declarations."""

import dataclasses
import functools
import textwrap
from dataclasses import dataclass
from typing import Any

from ..lower import Declared
from ..model.names import class_name
from ..profiles import Profile
from .json_lines import json_lines
from .literals import LINE_LENGTH, literal


@dataclass(frozen=True)
class ProviderView:
    name: str
    title: str
    class_name: str
    declaration_sketch: tuple[str, ...]
    endpoints: tuple[dict[str, Any], ...]  # arguments of the runtime's Endpoint
    tool_names: tuple[Any, ...]  # of its NameRule
    call_ids: str
    facts: dict[str, Any]  # of its Facts
    outcomes: dict[str, tuple[str, ...]]
    quirks: dict[str, Any]
    endpoint_quirks: dict[str, tuple[str, ...]]

    def presets_with(self, quirk: str) -> tuple[str, ...]:
        return tuple(name for name, own in self.endpoint_quirks.items() if quirk in own)


def view_provider(profile: Profile) -> ProviderView:
    endpoints = profile.endpoints
    facts = {
        "headers": {"content-type": "application/json", **profile.headers},
        **_settings(profile.transcript, "call_ids"),
        **_settings(profile.errors, "overflow_codes_from"),
        **_settings(profile.traces),
    }
    facts = {k: frozenset(v) if isinstance(v, tuple) else v for k, v in facts.items()}
    if (strict := profile.strict or profile.answer.strict) and strict.budget:
        facts["strict_budget"] = dataclasses.astuple(strict.budget)
    if profile.strict and profile.strict.all_or_none:
        facts["strict_is_all_or_none"] = True
    return ProviderView(
        name=profile.name,
        title=profile.title,
        class_name=class_name(f"{profile.name}_provider", ""),
        declaration_sketch=tuple(textwrap.wrap(profile.declaration, LINE_LENGTH - 5)),
        endpoints=tuple(
            {"name": n, **_settings(e, "quirks")} for n, e in endpoints.items()
        ),
        tool_names=tuple(_settings(profile.tool_names).values()),
        call_ids=profile.transcript.call_ids,
        facts=facts,
        outcomes=vars(profile.outcomes),
        quirks=profile.quirks,
        endpoint_quirks={name: each.quirks for name, each in endpoints.items()},
    )


def _settings(table: Any, *left_out: str) -> dict[str, Any]:
    """The fields that differ from their defaults."""
    fields = (
        field for field in dataclasses.fields(table) if field.name not in left_out
    )
    return {
        f.name: value for f in fields if (value := getattr(table, f.name)) != f.default
    }


def declaration_entry(name: str, declared: Declared, is_formatted: bool = True) -> str:
    """An entry of DECLARATIONS, laid out here because black is slow on bulk data."""
    if not is_formatted:
        return f"{name!r}: {_unformatted(declared)},"
    return f"    {literal(name)}: {_call(declared, '    ')},"


def _unformatted(value: object) -> str:
    if isinstance(value, Declared):
        return f"Declaration({', '.join(map(_unformatted, value))})"
    return repr(value)


def _call(declared: Declared, margin: str) -> str:
    inner = margin + "    "
    arguments = [literal(declared.name), _json(declared.json, "", inner)]
    if declared.steps:
        arguments.append(_json(declared.steps, "steps=", inner))
    if declared.cost:
        arguments.append(f"cost={literal(declared.cost)}")
    if declared.fallback:
        arguments.append(f"fallback={_call(declared.fallback, inner)}")
    if declared.as_answer:
        arguments.append(f"as_answer={_call(declared.as_answer, inner)}")
    if not declared.fits_answer_field:
        arguments.append("fits_answer_field=False")
    lines = "".join(f"{inner}{argument},\n" for argument in arguments)
    return f"Declaration(\n{lines}{margin})"


# One tool's forms for the providers have most of their lines in common, or all.
_line_literal = functools.lru_cache(maxsize=1024)(literal)


@functools.lru_cache(maxsize=16)
def _json(text: str, keyword: str, margin: str) -> str:
    """Adjacent string literals, which Python joins when it compiles the module."""
    if len(text) < LINE_LENGTH:
        whole = keyword + literal(text)
        if len(margin + whole) < LINE_LENGTH:
            return whole
    return keyword + f"\n{margin}".join(map(_line_literal, json_lines(text)))
