"""What each keyword may hold, and which unknown words are misspelt keywords.

The rules are flat: they never look into a subschema. That lets one verdict serve every
tool that has the same value, where the metaschema would be run on each in full.
"""

import json
from collections.abc import Container, Iterator
from functools import cache, lru_cache
from typing import Any, NamedTuple

from jsonschema import Draft202012Validator

from ..schema.walk import ANNOTATIONS, HOLDS_LIST, HOLDS_MAP, HOLDS_ONE
from .document import BadValue, Document, escape_surrogates
from .typos import fold, is_slip, suggest


class Expectation(NamedTuple):
    wanted: str
    validator: Draft202012Validator
    only_type: bool  # whether the verdict depends on nothing but the value's type


def _expect(wanted: str, **schema: Any) -> Expectation:
    return Expectation(wanted, Draft202012Validator(schema), schema.keys() <= {"type"})


COUNTS = frozenset(
    f"{end}{what}"
    for end in ("min", "max")
    for what in ("Length", "Items", "Properties", "Contains")
)
REFERENCES = ("$ref", "$dynamicRef", "$recursiveRef")
_NAMES = {"type": "array", "items": {"type": "string"}}
_TEXTS = (
    "pattern",
    "format",
    "title",
    "description",
    "contentEncoding",
    "contentMediaType",
)
_BOUNDS = ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum")
_FLAGS = ("uniqueItems", "nullable", "deprecated", "readOnly", "writeOnly")
RULES = {
    keyword: rule
    for keywords, rule in (
        (HOLDS_ONE, _expect("a schema", type=["object", "boolean"])),
        (
            HOLDS_LIST,
            _expect("a list of one or more schemas", type="array", minItems=1),
        ),
        (
            HOLDS_MAP - {"$defs"},
            _expect("a mapping of names to schemas", type="object"),
        ),
        (COUNTS, _expect("a whole number, 0 or more", type="integer", minimum=0)),
        (_BOUNDS, _expect("a number", type="number")),
        (_FLAGS, _expect("true or false", type="boolean")),
        ((*_TEXTS, *REFERENCES), _expect("text", type="string")),
        (("enum", "examples"), _expect("a list", type="array")),
        (("const", "default"), _expect("any value")),
        (
            ("type",),
            _expect("a type or a list of types", type=["string", "array", "null"]),
        ),
        (
            ("multipleOf",),
            _expect("a number above 0", type="number", exclusiveMinimum=0),
        ),
        (("required",), _expect("a list of property names", **_NAMES)),
        (
            ("dependentRequired",),
            _expect(
                "a mapping to lists of names",
                type="object",
                additionalProperties=_NAMES,
            ),
        ),
        # The drafts module rewrites these where they are well formed.
        (("dependencies",), _expect("a mapping", type="object")),
        (("additionalItems",), _expect("a schema", type=["object", "boolean"])),
    )
    for keyword in keywords
}
CONSTRAINTS = frozenset(RULES) - ANNOTATIONS

_SPELLINGS = {
    "object": "dict dictionary map hashmap",
    "array": "list tuple arraylist",
    "string": "str char",
    "integer": "int long int32 int64",
    "number": "float double",
    "boolean": "bool",
    "null": "none",
}
_TYPES = {
    word: name for name, rest in _SPELLINGS.items() for word in (name, *rest.split())
}
_ANY_TYPE = ("any", "", "type_unspecified")

# Other validators' words for a constraint.
_SYNONYMS = {
    "min": "minimum",
    "max": "maximum",
    "minlen": "minLength",
    "maxlen": "maxLength",
    "ge": "minimum",
    "gte": "minimum",
    "gt": "exclusiveMinimum",
    "le": "maximum",
    "lte": "maximum",
    "lt": "exclusiveMaximum",
    "choices": "enum",
    "allowedvalues": "enum",
    "regex": "pattern",
    "ref": "$ref",
}
# Annotations in use that happen to lie close to a keyword.
_OTHER_WORDS = frozenset({"$type", "cost", "dtype", "formats", "num", "when"})
# YAML 1.1's booleans, and JSON's in quotes.
_BOOLEAN_WORDS = dict.fromkeys(("yes", "on", "true"), "true") | dict.fromkeys(
    ("no", "off", "false"), "false"
)
_verdicts: dict[tuple[str, object], bool] = {}


def fits(keyword: str, value: Any) -> bool:
    rule = RULES[keyword]
    key = rule.wanted, _essence(rule, value)
    if key not in _verdicts:
        _verdicts[key] = rule.validator.is_valid(value)
    return _verdicts[key]


def _essence(rule: Expectation, value: Any) -> object:
    """As much of a value as a rule can see."""
    if rule.only_type:
        return type(value)
    return frozenset(map(type, value)) if isinstance(value, list) else repr(value)


def check(keyword: str, value: Any) -> None:
    if fits(keyword, value):
        return
    remedy = "Correct the value, or remove the keyword."
    if keyword == "required" and isinstance(value, bool):
        remedy = "List the property's name under 'required', beside 'properties'."
    elif keyword == "$ref" and value is None:
        remedy = "Quote it: in YAML, # starts a comment."
    elif (meant := _BOOLEAN_WORDS.get(str(value).lower())) and fits(keyword, False):
        remedy = f"Write {meant}, without quotes."
    elif RULES[keyword].wanted == "text":
        remedy = "Put it in quotes."
    message = f"{keyword!r} must be {RULES[keyword].wanted}, not {brief(value)}"
    raise BadValue("invalid-keyword", message, remedy)


def brief(value: Any) -> str:
    text = escape_surrogates(json.dumps(value, ensure_ascii=False))
    return text if len(text) <= 60 else text[:57] + "..."


def brief_items(values: list[Any]) -> str:
    """`brief`, without the list's brackets."""
    return brief(values)[1:].removesuffix("]")


def standard_type(written: Any) -> str | list[str] | None:
    """`type` in the standard's spelling. None stands for any type."""
    if isinstance(written, list) and written:
        names = [_type_name(member) for member in written]
        return None if None in names else list(dict.fromkeys(filter(None, names)))
    return _type_name(written)


def _type_name(written: Any) -> str | None:
    if written is None:  # YAML's unquoted null
        return "null"
    word = written.lower() if isinstance(written, str) else brief(written)
    if word in _TYPES or word in _ANY_TYPE:
        return _TYPES.get(word)
    remedy = suggest(word, _SPELLINGS, f"Use one of {', '.join(_SPELLINGS)}.")
    raise BadValue("unknown-type", f"{brief(written)} is not a type", remedy)


def broken_entries(
    mapping: dict[str, Any], known: Container[str], document: Document
) -> Iterator[tuple[str, BadValue]]:
    """The keys that a missing space or a bare comma made in YAML's `{...}`."""
    for key in mapping:
        if key in known:
            continue
        keyword, colon, rest = key.partition(":")
        if colon and keyword in known:
            remedy = f"Put a space after the colon: '{keyword}: {rest}'."
        elif key in document.valueless and mapping[key] is None:
            remedy = "Put text that holds a comma in quotes, and a space after a colon."
        else:
            continue
        message = f"{key!r} is read as a key of its own, so it would be ignored"
        yield key, BadValue("broken-entry", message, remedy)


def check_unknown(key: str, value: Any) -> None:
    """Refuses a key that was surely meant as a constraint."""
    for keyword in _neighbours(key):
        if fold(key) == fold(keyword) or fits(keyword, value):
            raise BadValue(
                "misspelt-keyword",
                f"{key!r} is no keyword, so it would check nothing",
                f"Write {keyword!r}, or put 'x-' before it if it is an annotation.",
            )


@lru_cache(maxsize=4096)
def _neighbours(key: str) -> list[str]:
    word = fold(key)
    if key.startswith(("x-", "_", "@")) or word in _OTHER_WORDS:
        return []
    if word in _SYNONYMS:
        return [_SYNONYMS[word]]
    if word in _folded():
        return [_folded()[word]]
    close = [name for name in _folded() if is_slip(word, name)]
    # A slip can be near both a min and a max keyword; its own start decides.
    close.sort(key=lambda name: name[:3] != word[:3])
    return [_folded()[name] for name in close]


@cache
def _folded() -> dict[str, str]:
    return {fold(keyword): keyword for keyword in sorted(CONSTRAINTS)}
