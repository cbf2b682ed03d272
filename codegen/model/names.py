"""The one way from any text to a legal Python name."""

import hashlib
import keyword
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping

_MAX_LENGTH = 80
_WORD_START = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")

# What the generated modules import or define, and no class may be called.
TYPE_NAMES = frozenset(
    [
        "Any",
        "AnyTool",
        "AttributeError",
        "Decimal",
        "JsonObject",
        "JsonPath",
        "Literal",
        "MISSING",
        "MappingProxyType",
        "Never",
        "Problems",
        "Record",
        "TOOLS",
        "TYPE_CHECKING",
        "Tool",
        "ToolSet",
        "TypeAlias",
        "UNSET",
        "UUID",
        "Union",
        "Unset",
    ]
)
# What a class body looks up or inherits, and no attribute may shadow.
CLASS_BODY_NAMES = TYPE_NAMES | frozenset(
    [
        "additional_properties",
        "bool",
        "dataclasses",
        "dict",
        "dt",
        "float",
        "from_dict",
        "int",
        "list",
        "mro",
        "staticmethod",
        "str",
        "to_dict",
        "tool_annotations",
        "tool_http",
        "tool_name",
        "tuple",
        "_attribute_names",
        "_attributes",
        "_check",
        "_fields",
        "_given",
        "_given_values",
        "_json_names",
        "_nullable",
        "_read",
        "_read_other",
        "_refuse_other",
        "_result_of",
        "_toolset",
        "_wraps_value",
    ]
)
# The names that `tools/__init__.py` uses, which a submodule would shadow, and file
# names that Windows keeps for devices.
MODULE_NAMES = frozenset(
    ["annotations", "by_name", "globals", "list", "str", "tuple"]
    + ["aux", "con", "nul", "prn"]
    + [f"{device}{digit}" for device in ("com", "lpt") for digit in range(10)]
)


def identifier(text: str, fallback: str) -> str:
    """`text` if it is a legal name, or else the nearest one."""
    # Python itself reads names in this normal form.
    name = unicodedata.normalize("NFKC", text)
    if not name.isidentifier():
        legal = "".join(c if f"_{c}".isidentifier() else " " for c in name)
        name = "_".join(unicodedata.normalize("NFKC", legal).split())
    if name.startswith("__"):  # would be mangled, or special
        name = name.strip("_")
    if not name.isidentifier():
        name = f"{fallback}_{name}" if name else fallback
    name = name[:_MAX_LENGTH]
    return f"{name}_" if keyword.iskeyword(name) else name


def _words(text: str) -> list[str]:
    return _WORD_START.sub("_", identifier(f"x_{text}", "")[2:]).split("_")


def class_name(text: str, fallback: str) -> str:
    joined = "".join(word[:1].upper() + word[1:] for word in _words(text))
    return identifier(joined if joined.isidentifier() else fallback + joined, fallback)


def snake_name(text: str, fallback: str) -> str:
    """ASCII and lower case, so that it also names the same file on every system."""
    plain = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode()
    return identifier("_".join(filter(None, _words(plain))).lower(), fallback)


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


class Namespace:
    """Hands out names that nothing else in one scope has."""

    def __init__(self, taken: Iterable[str]) -> None:
        self.taken = set(taken)
        self._counts: dict[str, int] = defaultdict(lambda: 1)

    def claim(self, wanted: str) -> str:
        name = wanted
        while name in self.taken:
            self._counts[wanted] += 1
            name = f"{wanted}{self._counts[wanted]}"
        self.taken.add(name)
        return name

    def claim_all(
        self, wanted: Mapping[str, str], is_natural: Callable[[str], bool]
    ) -> dict[str, str]:
        """Name each key. A clash is settled by the keys' own text, never by their
        order, so that a name cannot pass to another owner when a third one arrives.
        """
        rivals = defaultdict(list)
        for key, name in wanted.items():
            rivals[f"{name}_" if name in self.taken else name].append(key)
        names = {}
        for name, keys in sorted(rivals.items()):
            natural = keys if len(keys) == 1 else list(filter(is_natural, keys))
            for key in keys:
                is_owner = natural == [key]
                names[key] = self.claim(
                    name if is_owner else f"{name}_{digest(key)[:6]}"
                )
        return names
