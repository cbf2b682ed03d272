"""Lower one tool: strictly if its meaning survives, with references kept or inlined."""

import dataclasses
from collections.abc import Iterator
from typing import Any, NamedTuple

from ..diagnostics import TooComplex
from ..profiles import Dialect, Mode, StrictMode
from ..schema.budget import budget_for, spend
from ..schema.objects import schema_for_key
from ..schema.walk import Definitions, Schema, target
from .cost import cost_of
from .lowerer import Lowerer, TooLarge
from .report import Lowered, Unfit
from .spelling import Spelling
from .steps import restoring_steps
from .strict import NULL_AS_LEFT_OUT, StrictLowerer

_INLINE_DEPTHS = (64, 16, 8, 6, 4, 3, 2, 1, 0)
_NULL_OR_LEFT_OUT = (
    "it may be null or left out, and strict mode would lose the difference"
    " (add strict: true to the spec to read null as left out)"
)


class _Tool(NamedTuple):
    description: str
    schema: dict[str, Any]
    strict: bool | None


def lower_tool(
    description: str,
    schema: dict[str, Any],
    dialect: Dialect,
    asks_for_strict: bool | None = None,
) -> Lowered:
    """`asks_for_strict` is the spec's own `strict`."""
    tool = _Tool(description, schema, asks_for_strict)
    spelling = Spelling(tool.schema, dialect, dialect.schema)
    strict = dialect.strict
    if strict is None:
        return _loosely(tool, dialect.schema, spelling)
    try:
        lowered = _strictly(tool, strict, Spelling(schema, dialect, strict))
    except Unfit as unfit:
        lowered = _loosely(tool, dialect.schema, spelling)
        lowered.report.rewrite(
            unfit.pointer, "not-strict", "sent without strict mode", unfit.reason
        )
        return lowered
    if strict.budget or strict.all_or_none:
        fallback = _loosely(tool, dialect.schema, spelling)
        return dataclasses.replace(lowered, fallback=fallback)
    return lowered


def _strictly(tool: _Tool, mode: StrictMode, spelling: Spelling) -> Lowered:
    if tool.strict is False:
        raise Unfit("", "its spec has strict: false")
    depth = None if mode.takes("$ref") else _INLINE_DEPTHS[0]
    try:
        lowered = _run(
            tool, StrictLowerer(tool.schema.get("$defs", {}), mode, spelling, depth)
        )
    except TooLarge:
        raise Unfit("", "it is too large once its references are inlined") from None
    except TooComplex:
        raise Unfit("", "it is too large in the form that strict mode needs") from None
    cost = cost_of(lowered.schema, mode)
    # This comes last, so that its remedy is named only where it is enough.
    for rewrite in lowered.report.rewrites:
        if rewrite.rule == NULL_AS_LEFT_OUT and not tool.strict:
            raise Unfit(rewrite.pointer, _NULL_OR_LEFT_OUT)
    return dataclasses.replace(lowered, cost=cost)


def _loosely(tool: _Tool, mode: Mode, spelling: Spelling) -> Lowered:
    definitions = tool.schema.get("$defs", {})
    with budget_for(tool.schema):
        can_keep = mode.takes("$ref") and not (
            mode.loops_need_exit and _has_closed_loop(definitions)
        )
    depths: tuple[int | None, ...] = _INLINE_DEPTHS
    if can_keep:
        tries_inlining = mode.inlines_references and definitions
        depths = (depths[0], None, *depths) if tries_inlining else (None, *depths)
    for attempt, depth in enumerate(depths):
        lowerer = Lowerer(definitions, mode, spelling, depth)
        try:
            lowered = _run(tool, lowerer)
        except TooLarge:
            continue
        if not (lowerer.was_cut and None in depths[attempt + 1 :]):
            return lowered
    raise TooComplex


def _run(tool: _Tool, lowerer: Lowerer) -> Lowered:
    spelling = lowerer.ledger.spelling
    with budget_for(tool.schema):
        wire, words = lowerer.lower_root(tool.schema)
        steps = restoring_steps(wire, spelling, lowerer.made_nullable)
    report = lowerer.ledger.report
    report.rewrites += spelling.report.rewrites
    schema = spelling.apply(wire)
    assert isinstance(schema, dict)
    description = "\n".join(filter(None, [tool.description, *words]))
    return Lowered(
        description, schema, steps, report, isinstance(lowerer, StrictLowerer)
    )


def _has_closed_loop(definitions: Definitions) -> bool:
    """Whether references go round with no optional property, null or empty array."""
    needs = {name: set(_unavoidable(schema)) for name, schema in definitions.items()}
    while ended := [name for name, others in needs.items() if others.isdisjoint(needs)]:
        for name in ended:
            del needs[name]
    return bool(needs)


def _unavoidable(schema: Schema) -> Iterator[str]:
    if isinstance(schema, bool):
        return
    if "$ref" in schema:
        yield target(schema)
    below = [schema_for_key(schema, key) for key in schema.get("required", ())]
    below += [*schema.get("allOf", ()), *schema.get("prefixItems", ())]
    if schema.get("minItems"):
        below.append(schema.get("items", True))
    for branches in schema.get("anyOf", ()), schema.get("oneOf", ()):
        if not any(isinstance(b, dict) and b.get("type") == "null" for b in branches):
            below += branches
    spend(len(below))
    for child in below:
        yield from _unavoidable(child)
