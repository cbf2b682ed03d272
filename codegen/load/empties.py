"""Empty maps and lists that were written the wrong way round.

PHP and Lua have one type for both, so PHP writes `[]` for an empty map, and Lua often
writes `{}` for an empty list.
"""

from collections.abc import Callable
from typing import Any

from ..schema.walk import HOLDS_MAP, HOLDS_ONE, escape
from .document import BadValue

_MAPS = HOLDS_MAP | HOLDS_ONE | {"additionalItems", "dependencies", "dependentRequired"}
_LISTS = frozenset({"required", "enum", "examples"})
# These may not be empty, and an empty one would ask for nothing.
_FILLED_LISTS = frozenset({"allOf", "prefixItems"})
_EMPTY_OF_TYPE: dict[str, Any] = {"object": {}, "array": []}


def swapped(written: Any) -> BadValue:
    """The warning for an empty value of the wrong kind."""
    is_list = isinstance(written, list)
    wrong, right = ("[]", "{}") if is_list else ("{}", "[]")
    message = f"{wrong} stands for an empty {'mapping' if is_list else 'list'}"
    return BadValue("wrong-empty", message, f"Write {right}, if the spec is yours.")


def mend_empties(
    schema: dict[str, Any], pointer: str, warn: Callable[[BadValue, str], None]
) -> dict[str, Any]:
    """One schema object as it was meant. Its subschemas are not looked at."""
    mended = dict(schema)
    for keyword, value in schema.items():
        if keyword == "dependentRequired" and isinstance(value, dict):
            mended[keyword] = dict(value)
            for name in (name for name, needs in value.items() if needs == {}):
                warn(swapped({}), f"{pointer}/{keyword}/{escape(name)}")
                mended[keyword][name] = []
        elif value in ([], {}):
            meant = _meant(keyword, schema)
            if meant in (None, value):
                continue
            warn(swapped(value), f"{pointer}/{keyword}")
            mended[keyword] = meant
            if keyword in _FILLED_LISTS:
                del mended[keyword]
    return mended


def _meant(keyword: str, schema: dict[str, Any]) -> Any:
    """The empty value of the kind that a keyword takes, or None if that is not sure."""
    if keyword == "default":
        return _EMPTY_OF_TYPE.get(str(schema.get("type")))
    if keyword == "items" and "additionalItems" in schema:
        return None  # Older drafts write a tuple as a list.
    if keyword in _MAPS:
        return {}
    return [] if keyword in _LISTS or keyword in _FILLED_LISTS else None
