"""Which defaults an instance can be given when it is made."""

import json
from typing import Any

from ..schema.merge import flatten
from ..schema.objects import UNIONS, properties_of, schema_for_key
from ..schema.walk import Definitions, Schema

_MAX_OBJECTS = 1000


class Defaults:
    """An object in a default has defaults of its own, which can lead back to it."""

    def __init__(self, definitions: Definitions) -> None:
        self._definitions = definitions
        self._sizes: dict[str, int] = {}

    def can_be_made(self, default: Any, schema: Schema) -> bool:
        return self._size(default, schema) < _MAX_OBJECTS

    def _size(self, value: Any, schema: Schema) -> int:
        """How many objects reading the value would add to it, or the limit."""
        if not isinstance(value, dict | list) or isinstance(schema, bool):
            return 0
        key = json.dumps([value, schema])
        if key not in self._sizes:
            self._sizes[key] = _MAX_OBJECTS  # what a cycle finds
            flat = flatten(schema, self._definitions)
            size = 0 if isinstance(flat, bool) else self._size_within(value, flat)
            self._sizes[key] = min(size, _MAX_OBJECTS)
        return self._sizes[key]

    def _size_within(self, value: Any, schema: dict[str, Any]) -> int:
        branches = (each for keyword in UNIONS for each in schema.get(keyword, ()))
        size = max((self._size(value, branch) for branch in branches), default=0)
        if isinstance(value, list):
            first, rest = schema.get("prefixItems", []), schema.get("items", True)
            each = zip(value, first + [rest] * len(value), strict=False)
            return size + sum(self._size(*pair) for pair in each)
        size += sum(self._size(v, schema_for_key(schema, k)) for k, v in value.items())
        for key, declared in properties_of(schema, self._definitions).items():
            flat = flatten(declared.schema, self._definitions)
            default = flat.get("default") if isinstance(flat, dict) else None
            if key not in value and isinstance(default, dict | list):
                size += isinstance(default, dict) + self._size(default, declared.schema)
        return size
