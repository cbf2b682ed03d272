"""What loading produces and every later stage reads."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from .diagnostics import Oddity, Place


@dataclass(frozen=True)
class ToolSpec:
    """One tool, answer or result, whatever form and draft it was written in.

    `schema` is valid, self-contained JSON Schema 2020-12 and is never mutated:

    - The root has `"type": "object"` and no `$ref`.
    - Every `$ref` reads `#/$defs/NAME`, where NAME matches `[A-Za-z0-9_]+`. `$defs`
      stands only at the root and holds only what the root reaches. Every cycle of
      references passes through a property or an item.
    - `$id`, `$schema`, anchors, dynamic references, `nullable`, older drafts' spellings
      and unknown keywords are gone. Keys keep the author's order.
    - Every pattern is ECMA-262 text that `schema.patterns.translate` accepts.
    """

    name: str
    description: str
    schema: dict[str, Any]
    # Relative to the folder it was found in, so the same from any working directory.
    source: str
    # From a JSON pointer into `schema` to the nearest place in the author's files.
    locate: Callable[[str], Place] = field(compare=False, repr=False)
    oddities: tuple[Oddity, ...] = field(default=(), compare=False, repr=False)
    strict: bool | None = None  # None if the spec does not say
    is_answer: bool = False  # the schema is that of a final answer, not of arguments
    wraps_value: bool = False  # the author's root is the schema's property `value`
    result: ToolSpec | None = None  # under the tool's own name
    annotations: dict[str, Any] = field(default_factory=dict)
    http: dict[str, Any] = field(default_factory=dict)  # how to make its request
    examples: tuple[dict[str, Any], ...] = ()  # arguments, each of which is valid
