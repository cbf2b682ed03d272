"""Read a JSON Lines file of cases, and find all its faults before anything is sent."""

import json
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..diagnostics import Diagnostic, Failure, Place
from ..load.document import unreadable
from ..load.json_reader import read_json
from ..load.typos import fold, suggest
from .candidates import Candidate
from .expectations import Complain, Expectation, read_expectation
from .package import Package

_SPELLINGS = {
    "prompt": ("input", "question", "user"),
    "messages": ("transcript",),
    "tool": ("expected_tool", "expect_tool", "tool_name"),
    "arguments": ("args", "expected_arguments", "expected_args", "expect_arguments"),
    "ignore": (),
    "expect": ("expected",),
    "any_of": ("one_of",),
    "tools": (),
    "tags": ("tag",),
    "id": ("name",),
    "note": ("comment", "description"),
    "format": (),  # so that what dump_messages saves is a case as it stands
}
_EXPECT_SPELLINGS = {"tool": ("name",), "arguments": ("args",), "ignore": ()}
_ANY_OF = 'Write "any_of": [{"tool": "a", "arguments": {}}, {"tool": "b"}, null].'
_MESSAGE_KEYS = ("role", "content", "tool_calls", "state", "results")
_CHAT_KEYS = ("name", "refusal", "function_call", "annotations", "audio")
_SHAPE = 'Write one object a line, as in {"prompt": "Hi", "tool": null}.'


@dataclass(frozen=True)
class Case:
    line: int
    id: str | None
    messages: list[Any]
    tools: Sequence[Any]  # the classes that are offered
    expected: list[Expectation]  # any one of them is right
    tags: set[str]
    keys: dict[str, str]  # of its result, by the candidate's name


class CaseReader:
    def __init__(
        self, package: Package, candidates: Sequence[Candidate], system: str | None
    ) -> None:
        self._package = package
        self._candidates = candidates
        self._system = system
        self._asked: Counter[str] = Counter()
        self._tag_spellings: dict[str, str] = {}

    def read(self, path: Path) -> list[Case]:
        """Raises Failure."""
        try:
            text = path.read_text(encoding="utf-8-sig")
        except UnicodeDecodeError as error:
            message = f"not UTF-8 text: {error.reason} at byte {error.start}"
            raise unreadable(
                path, 0, "encoding", message, "Save it as UTF-8."
            ) from None
        if text.lstrip().startswith("["):  # or each of its lines would be a fault
            message = "the file is a JSON array, not JSON Lines"
            raise unreadable(path, 0, "syntax", message, _SHAPE)
        faults: list[Diagnostic] = []
        cases = []
        for number, line in enumerate(text.split("\n"), start=1):
            if line.strip():
                complain = _complainer(faults, Place(str(path), number))
                data = _parse(path, line, complain)
                if data is not None:
                    cases.append(self._case(number, data, complain))
        if faults:
            raise Failure(faults)
        if not cases:
            raise unreadable(path, 0, "no-cases", "the file holds no case", _SHAPE)
        return cases

    def _case(self, line: int, data: dict[str, Any], complain: Complain) -> Case:
        fields = _respell(data, _SPELLINGS, complain)
        if "expect" in fields:
            inner = _answer_fields(fields["expect"], complain)
            for name in inner.keys() & fields.keys():
                complain("duplicate-key", f"{name} is given twice", "Keep one.")
            fields |= inner
        messages = self._messages(fields, complain)
        offered = self._offered(fields.get("tools"), complain)
        tools = self._package.tools
        if offered is not None:
            tools = list(map(tools.by_name, offered))
        expected = self._expected(fields, complain)
        for tool in filter(None, (each.tool for each in expected)):
            if offered is not None and tool not in offered:
                message = f"{tool} is expected, but is not among the case's tools"
                complain("bad-expectation", message, 'Add it to "tools".')
        return Case(
            line,
            None if fields.get("id") is None else str(fields["id"]),
            messages,
            tools,
            expected,
            self._tags(fields.get("tags"), complain),
            self._keys(messages, tools, complain) if messages else {},
        )

    def _tags(self, value: Any, complain: Complain) -> set[str]:
        """Tags that differ only in case or Unicode form are one, spelt as first met."""
        return {
            self._tag_spellings.setdefault(
                unicodedata.normalize("NFKC", tag).casefold(), tag
            )
            for tag in _names(value, "tags", complain)
        }

    def _offered(self, value: Any, complain: Complain) -> list[str] | None:
        """None stands for all the tools."""
        if value is None or value == "":
            return None
        names, known = _names(value, "tools", complain), self._package.properties
        for name in set(names) - known.keys():
            remedy = suggest(name, known, "List the tools of the specs to offer.")
            complain("unknown-tool", f"no tool is named {name!r}", remedy)
        return [name for name in names if name in known]

    def _expected(
        self, fields: dict[str, Any], complain: Complain
    ) -> list[Expectation]:
        answers = [fields]
        if (listed := fields.get("any_of")) is not None:
            if not (isinstance(listed, list) and listed):
                complain("bad-expectation", "any_of must list answers", _ANY_OF)
                return []
            for name in fields.keys() & _EXPECT_SPELLINGS.keys():
                remedy = "Put it inside each answer that it is for."
                complain("bad-expectation", f"{name} stands beside any_of", remedy)
            answers = [_answer_fields(each, complain) for each in listed]
            if not all("tool" in each for each in answers):
                complain("bad-expectation", "an answer in any_of has no tool", _ANY_OF)
        found = (read_expectation(each, self._package, complain) for each in answers)
        return list(filter(None, found))

    def _messages(self, fields: dict[str, Any], complain: Complain) -> list[Any]:
        given = [
            name for name in ("prompt", "messages") if fields.get(name) is not None
        ]
        if len(given) != 1:
            complain("bad-case", "a case needs either a prompt or messages", _SHAPE)
            return []
        value = fields[given[0]]
        if given == ["prompt"] and not isinstance(value, list):
            if not (isinstance(value, str) and value.strip()):
                complain("bad-case", "the prompt must be text, and not blank", "")
                return []
            value = [{"role": "user", "content": value}]
        if isinstance(value, list) and not any(map(_needs_converting, value)):
            value = {"format": fields.get("format", 1), "messages": value}
        messages = self._load(value, complain)
        if messages and self._system and messages[0]["role"] != "system":
            messages.insert(0, {"role": "system", "content": self._system})
        return messages

    def _load(self, saved: Any, complain: Complain) -> list[Any]:
        api = self._package.api
        try:
            if isinstance(saved, list):
                messages: list[Any] = api.from_openai(saved)
            else:
                text = saved if isinstance(saved, str) else json.dumps(saved)
                messages = api.load_messages(text)
        except api.TranscriptError as error:
            remedy = 'Give a list of {"role", "content"}, or what dump_messages saves.'
            complain("bad-transcript", str(error), remedy)
            return []
        for number, message in enumerate(messages):
            for key in message.keys() - _MESSAGE_KEYS:
                remedy = suggest(key, _MESSAGE_KEYS, "Remove it.")
                complain("unknown-key", f"message {number} has the key {key!r}", remedy)
        if not messages or messages[-1]["role"] in ("assistant", "system"):
            remedy = "End it with the user's message, or with tool results."
            complain(
                "bad-transcript", "the transcript leaves nothing to answer", remedy
            )
        return messages

    def _keys(
        self, messages: list[Any], tools: Sequence[Any], complain: Complain
    ) -> dict[str, str]:
        keys = {}
        for candidate in self._candidates:
            try:
                fingerprint = candidate.fingerprint(messages, tools)
            except self._package.api.RequestError as error:
                complain("bad-transcript", str(error), "")
                continue
            # A request that is repeated is a new sample, not the same one again.
            self._asked[fingerprint] += 1
            keys[candidate.name] = f"{fingerprint}-{self._asked[fingerprint]}"
        return keys


def _answer_fields(answer: Any, complain: Complain) -> dict[str, Any]:
    """An answer is an object, or just the tool."""
    fields = answer if isinstance(answer, dict) else {"tool": answer}
    return _respell(fields, _EXPECT_SPELLINGS, complain)


def _names(value: Any, field: str, complain: Complain) -> list[str]:
    """From a list, or from text with commas. Each name counts once."""
    names = (
        value.split(",") if isinstance(value, str) else [] if value is None else value
    )
    if not isinstance(names, list) or not all(isinstance(n, str) for n in names):
        complain("bad-case", f"{field} must be a list of names", "")
        return []
    return list(dict.fromkeys(filter(None, map(str.strip, names))))


def _needs_converting(message: Any) -> bool:
    """Whether it has something that Chat Completions has, and a transcript has not."""
    match message:
        case {"role": "tool" | "function" | "developer"}:
            return True
        case {"content": [{"type": _}, *_]} | {"tool_calls": [{"function": _}, *_]}:
            return True
    return isinstance(message, dict) and not message.keys().isdisjoint(_CHAT_KEYS)


def _complainer(faults: list[Diagnostic], place: Place) -> Complain:
    return lambda *fault: faults.append(Diagnostic(place, *fault))


def _parse(path: Path, line: str, complain: Complain) -> dict[str, Any] | None:
    try:
        document = read_json(path, line)
    except Failure as failure:
        for fault in failure.diagnostics:
            complain(fault.rule, fault.message, _SHAPE)
        return None
    for fault in document.faults:
        # Its own line numbers count from this line.
        message = fault.message.removesuffix(", first on line 1")
        complain(fault.rule, message, fault.remedy)
    if not isinstance(document.data, dict):
        complain("bad-case", "a case must be a JSON object", _SHAPE)
        return None
    return document.data


def _respell(
    data: dict[str, Any], spellings: dict[str, tuple[str, ...]], complain: Complain
) -> dict[str, Any]:
    """By each field's own name. Keys that begin with `_` are the user's business."""
    names = {word: name for name, rest in spellings.items() for word in (name, *rest)}
    folded = {fold(word): name for word, name in names.items()}
    fields: dict[str, Any] = {}
    for key, value in data.items():
        name = folded.get(fold(key.strip()))
        if name in fields:
            complain("duplicate-key", f"{name} is given twice", "Keep one.")
        elif name:
            fields[name] = value
        elif not key.startswith("_"):
            otherwise = f"Use {', '.join(spellings)}; begin your own keys with _."
            remedy = suggest(key, names, otherwise)
            complain("unknown-key", f"{key!r} is no field of a case", remedy)
    return fields
