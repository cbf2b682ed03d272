"""Read a JSON Lines file of cases, and find all its faults before anything is sent."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..diagnostics import Diagnostic, Failure, Place
from ..load.document import unreadable
from ..load.json_reader import read_json
from ..load.spelling import fold, suggest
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
    "id": ("name",),
    "note": ("comment", "description"),
    "format": (),  # so that what dump_messages saves is a case as it stands
}
_EXPECT_SPELLINGS = {"tool": ("name",), "arguments": ("args",), "ignore": ()}
_MESSAGE_KEYS = ("role", "content", "tool_calls", "state", "results")
_CHAT_KEYS = ("name", "refusal", "function_call", "annotations", "audio")
_SHAPE = 'Write one object a line, as in {"prompt": "Hi", "tool": null}.'


@dataclass(frozen=True)
class Case:
    line: int
    id: str | None
    messages: list[Any]
    expected: Expectation | None
    keys: dict[str, str]  # of its result, by the candidate's name


class CaseReader:
    def __init__(
        self, package: Package, candidates: Sequence[Candidate], system: str | None
    ) -> None:
        self._package = package
        self._candidates = candidates
        self._system = system
        self._asked: Counter[str] = Counter()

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
            inner = fields["expect"]
            inner = inner if isinstance(inner, dict) else {"tool": inner}
            inner = _respell(inner, _EXPECT_SPELLINGS, complain)
            for name in inner.keys() & fields.keys():
                complain("duplicate-key", f"{name} is given twice", "Keep one.")
            fields |= inner
        messages = self._messages(fields, complain)
        return Case(
            line,
            None if fields.get("id") is None else str(fields["id"]),
            messages,
            read_expectation(fields, self._package, complain),
            self._keys(messages, complain) if messages else {},
        )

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

    def _keys(self, messages: list[Any], complain: Complain) -> dict[str, str]:
        keys = {}
        for candidate in self._candidates:
            try:
                fingerprint = candidate.fingerprint(messages)
            except self._package.api.RequestError as error:
                complain("bad-transcript", str(error), "")
                continue
            # A request that is repeated is a new sample, not the same one again.
            self._asked[fingerprint] += 1
            keys[candidate.name] = f"{fingerprint}-{self._asked[fingerprint]}"
        return keys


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
