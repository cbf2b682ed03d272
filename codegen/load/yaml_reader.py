"""YAML 1.2 text to documents of JSON values.

Values are built straight from the parser's events, by the core schema. That is faster
than the library's constructors, and they would also make dates, sets and bytes.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

from ruamel.yaml import YAML, events
from ruamel.yaml.error import YAMLError

from ..diagnostics import Diagnostic, Place
from ..schema.walk import escape
from .document import (
    MAX_KEY_LENGTH,
    MAX_NESTING,
    BadValue,
    Document,
    check_nesting,
    check_text,
    duplicate_key,
    key_too_long,
    number_out_of_range,
    read_number,
    too_deep,
    unreadable,
)

MAX_ALIASED_VALUES = 1_000_000
# A file's aliases may stand for the greater of these two amounts of text.
MAX_ALIASED_CHARACTERS = 1_000_000
MAX_ALIASED_PER_CHARACTER = 50
_PUNCTUATION = 4  # the characters around each value, were it written as JSON
# The scanner lets the built-in errors out for a bad escape or %YAML version.
_PARSE_ERRORS = (YAMLError, ValueError, OverflowError, AssertionError)
_CORE = "tag:yaml.org,2002:"
_WORDS = {
    spelling: value
    for word, value in {
        "": None,
        "~": None,
        "null": None,
        "true": True,
        "false": False,
    }.items()
    for spelling in (word, word.title(), word.upper())
}
_NUMBER = re.compile(
    r"(?P<decimal>[-+]?(?:\.[0-9]+|[0-9]+(?:\.[0-9]*)?)(?:[eE][-+]?[0-9]+)?)"
    r"|(?P<based>0o[0-7]{1,256}|0x[0-9a-fA-F]{1,256})"
    r"|[-+]?\.(?:inf|Inf|INF)|\.(?:nan|NaN|NAN)"
)
_TAGGED_TYPES = {
    f"{_CORE}null": (type(None),),
    f"{_CORE}bool": (bool,),
    f"{_CORE}int": (int,),
    f"{_CORE}float": (int, float),
}
_PLAIN_TAGS = (None, "!", f"{_CORE}map", f"{_CORE}seq", f"{_CORE}str")


def read_yaml(path: Path, text: str) -> list[Document]:
    try:
        return _documents(path, YAML(typ="safe").parse(text), len(text))
    except _PARSE_ERRORS:
        pass  # The C parser is many times faster, but refuses a little of YAML 1.2.
    try:
        return _documents(path, YAML(typ="safe", pure=True).parse(text), len(text))
    except _PARSE_ERRORS as error:
        mark = getattr(error, "problem_mark", None)
        line = mark.line if mark else text.count("\n", 0, getattr(error, "position", 0))
        problem = getattr(error, "problem", None) or str(error).partition("\n")[0]
        remedy = "Indent with spaces, and put text that holds punctuation in '...'."
        message = f"not valid YAML: {problem}"
        raise unreadable(path, line + 1, "syntax", message, remedy) from None


def _documents(path: Path, stream: Iterator[Any], length: int) -> list[Document]:
    text = _AliasedText(max(MAX_ALIASED_CHARACTERS, MAX_ALIASED_PER_CHARACTER * length))
    documents = (
        _Builder(path, stream, text).document()
        for event in stream
        if isinstance(event, events.DocumentStartEvent)
    )
    return [document for document in documents if document.data is not None]


@dataclass
class _AliasedText:
    """The characters that aliases stand for, in all the documents of a file."""

    limit: int
    length: int = 0


class _Anchored(NamedTuple):
    value: Any
    size: int
    length: int
    fault: Diagnostic | None  # the first one in it


class _Builder:
    def __init__(self, path: Path, stream: Iterator[Any], text: _AliasedText) -> None:
        self.path = path
        self.stream = stream
        self.lines: dict[str, int] = {}
        self.faults: list[Diagnostic] = []
        self.valueless: set[str] = set()
        self.anchors: dict[str, _Anchored] = {}
        self.size = 0  # values so far, with aliases expanded
        self.length = 0  # and their characters
        self.aliased = 0
        self.aliased_text = text

    def document(self) -> Document:
        data = self._value(next(self.stream), "", 1)
        check_nesting(self.path, data)
        lines = self.lines
        return Document(
            self.path, data, lambda: lines, self.faults, valueless=self.valueless
        )

    def _value(self, event: Any, pointer: str, depth: int) -> Any:
        self.lines.setdefault(pointer, event.start_mark.line + 1)
        if isinstance(event, events.AliasEvent):
            return self._alias(event, pointer)
        size_before, faults_before = self.size, len(self.faults)
        length_before = self.length
        self.size += 1
        self.length += _PUNCTUATION + len(getattr(event, "value", ""))
        value: Any = None
        try:
            if isinstance(event, events.ScalarEvent):
                value = _scalar(event)
            else:
                value = self._collection(event, pointer, depth)
                if event.tag not in _PLAIN_TAGS:
                    raise _bad_tag(event.tag)
        except BadValue as fault:
            self._report(fault, event, pointer)
            value = 1 if value is None else value  # a stand-in, to find further faults
        if event.anchor:
            first = next(iter(self.faults[faults_before:]), None)
            self.anchors[event.anchor] = _Anchored(
                value, self.size - size_before, self.length - length_before, first
            )
        return value

    def _collection(self, start: Any, pointer: str, depth: int) -> Any:
        if depth > MAX_NESTING:
            raise too_deep(self.path, start.start_mark.line + 1)
        if isinstance(start, events.MappingStartEvent):
            return self._mapping(pointer, depth, start.flow_style)
        return [
            self._value(event, f"{pointer}/{index}", depth + 1)
            for index, event in enumerate(self._members())
        ]

    def _members(self) -> Iterator[Any]:
        while not isinstance(event := next(self.stream), events.CollectionEndEvent):
            yield event

    def _mapping(self, pointer: str, depth: int, is_flow: bool) -> dict[str, Any]:
        result: dict[str, Any] = {}
        written: dict[str, int] = {}
        for event in self._members():
            key = self._key(event, pointer, depth)
            inner = f"{pointer}/{escape(key)}"
            if key in written:
                self._report(duplicate_key(key, written[key]), event, inner)
            written[key] = self.lines[inner] = event.start_mark.line + 1
            start = next(self.stream)
            value = self._value(start, inner, depth + 1)
            if is_flow and value is None and not getattr(start, "value", True):
                self.valueless.add(key)
            if key != "<<" or getattr(event, "style", None):
                result[key] = value
                continue
            for source in value if isinstance(value, list) else [value]:
                if isinstance(source, dict):
                    result |= {k: v for k, v in source.items() if k not in result}
                else:
                    fault = BadValue("syntax", "<< merges only mappings", "Quote it.")
                    self._report(fault, event, inner)
        return result

    def _key(self, event: Any, pointer: str, depth: int) -> str:
        """A key is its text as written, so `200` and `true` name properties."""
        if isinstance(event, events.ScalarEvent):
            event.tag = event.tag and "!"
            event.implicit = (False, True)
        key = self._value(event, pointer, depth + 1)
        if not isinstance(key, str) and not isinstance(event, events.ScalarEvent):
            fault = BadValue("syntax", "a key must be text", "Put it in quotes.")
            self._report(fault, event, pointer)
        if isinstance(key, str) and len(key) > MAX_KEY_LENGTH:
            raise key_too_long(self.path, key, event.start_mark.line + 1)
        return key if isinstance(key, str) else "?"

    def _alias(self, event: Any, pointer: str) -> Any:
        line = event.start_mark.line + 1
        if event.anchor not in self.anchors:
            message = f"*{event.anchor} names no anchor that is complete by here"
            remedy = "Quote text that starts with *. Use $ref for recursion."
            raise unreadable(self.path, line, "syntax", message, remedy)
        value, size, length, fault = self.anchors[event.anchor]
        if fault:  # it must count here too, in case the anchor's tool is excluded
            where = replace(fault.place, pointer=pointer.removesuffix("/<<"))
            self.faults.append(replace(fault, place=where))
        self.size += size
        self.aliased += size
        self.length += length
        text = self.aliased_text
        text.length += length
        for count, limit, unit in (
            (self.aliased, MAX_ALIASED_VALUES, "values"),
            (text.length, text.limit, "characters"),
        ):
            if count > limit:
                message = f"aliases expand to more than {limit:,} {unit}"
                remedy = "Share schemas with $ref, and write long text once."
                raise unreadable(self.path, line, "too-large", message, remedy)
        return value

    def _report(self, fault: BadValue, event: Any, pointer: str) -> None:
        place = Place(str(self.path), event.start_mark.line + 1, pointer)
        self.faults.append(fault.at(place))


def _scalar(event: Any) -> Any:
    text, tag = event.value, event.tag
    if tag is None and event.implicit[0]:
        return _plain(text)
    if tag in _PLAIN_TAGS:
        if not text.isascii():  # escapes may spell a character as two surrogates
            encoded = text.encode("utf-16", "surrogatepass")
            text = encoded.decode("utf-16", "surrogatepass")
            check_text(text)
        return text
    if type(value := _plain(text)) in _TAGGED_TYPES.get(tag, ()):
        return value
    raise _bad_tag(tag)


def _plain(text: str) -> Any:
    if text in _WORDS:
        return _WORDS[text]
    number = _NUMBER.fullmatch(text)
    if not number:
        return text
    if number["decimal"]:
        return read_number(text)
    if number["based"]:
        return read_number(str(int(text, 0)))
    raise number_out_of_range(text)


def _bad_tag(tag: str) -> BadValue:
    message = f"the tag {tag.replace(_CORE, '!!')} gives no JSON value here"
    return BadValue(
        "yaml-tag", message, "Remove the tag, or quote text that starts with !."
    )
