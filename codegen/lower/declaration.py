"""Put a lowered tool in its provider's envelope."""

from __future__ import annotations

import functools
import json
from collections.abc import Collection
from typing import Any, NamedTuple

from ..profiles import Profile
from ..schema.json_text import compact
from .report import Lowered
from .spelling import legal_names


class Declared(NamedTuple):
    """The fields of the runtime's `Declaration`."""

    name: str
    json: str
    steps: str
    cost: tuple[int, ...]
    fallback: Declared | None
    as_answer: Declared | None = None
    fits_answer_field: bool = True


def wire_names(names: Collection[str], profile: Profile) -> dict[str, str]:
    changed = legal_names(names, profile.tool_names)
    return {name: changed.get(name, name) for name in names}


def declare(name: str, lowered: Lowered, profile: Profile) -> Declared:
    slots = {
        "$name": name,
        "$description": lowered.description,
        "$schema": lowered.schema,
        "$examples": lowered.examples,
        "$strict": lowered.is_strict,
    }
    entry = _filled(_envelope(profile.declaration), slots)
    fallback = declare(name, lowered.fallback, profile) if lowered.fallback else None
    return Declared(name, compact(entry), lowered.steps, lowered.cost, fallback)


def with_answer(declared: Declared, lowered: Lowered, profile: Profile) -> Declared:
    """Add the form for the provider's answer field, which `lowered` is, if it differs."""
    if profile.answer.needs_strict and not lowered.is_strict:
        return declared._replace(fits_answer_field=False)
    answer = declare(declared.name, lowered, profile)._replace(fallback=None)
    is_same = (answer.json, answer.steps) == (declared.json, declared.steps)
    return declared if is_same else declared._replace(as_answer=answer)


_envelope = functools.cache(json.loads)


def _filled(shape: Any, slots: dict[str, Any]) -> Any:
    """A slot that ends in "?" is left out when it is empty or false."""
    if isinstance(shape, str):
        return slots.get(shape.removesuffix("?"), shape)
    if isinstance(shape, list):
        return [_filled(item, slots) for item in shape]
    if not isinstance(shape, dict):
        return shape
    filled = {key: _filled(value, slots) for key, value in shape.items()}
    return {k: v for k, v in filled.items() if v or not str(shape[k]).endswith("?")}
