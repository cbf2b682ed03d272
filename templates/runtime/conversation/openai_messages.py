"""Read a history that was stored in the format of OpenAI's Chat Completions."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from typing import Any

from ..checks.argument_text import MalformedArguments, as_text, decode_arguments
from ..errors import Problem, RequestError
from ..json_codec import NotJson, encode
from .media import PDF, Document, Image, from_base64
from .messages import (
    AssistantMessage,
    Message,
    RejectedCall,
    ToolCall,
    ToolResult,
)
from .saving import TranscriptError

# These say how to process or cache a request, or repeat what another key has.
_NO_CONTENT = (
    "cache_control",
    "detail",
    "index",
    "parsed",
    "parsed_arguments",
    "prompt_cache_breakpoint",
)
_Fields = dict[str, Any]
_Part = str | Image | Document


def from_openai(
    messages: Iterable[object], *, ignore: Collection[str] = ()
) -> list[Message]:
    """A transcript from message dicts, or from the SDK's message objects.

    Raises TranscriptError for what a transcript cannot hold, unless its key is in
    `ignore`. Calls are not checked against any tool, so their tools need not exist.
    """
    if isinstance(messages, str | bytes | Mapping) or not isinstance(
        messages, Iterable
    ):
        raise TranscriptError("from_openai takes a list of messages")
    reader = _Reader([ignore] if isinstance(ignore, str) else ignore)
    for position, message in enumerate(messages):
        try:
            reader.add(message, position)
        except (RequestError, TranscriptError) as error:
            raise TranscriptError(f"cannot read message {position}: {error}") from None
    return reader.transcript


class _Reader:
    """Each method takes the keys that it understands. Any that is left is an error."""

    def __init__(self, ignore: Collection[str]) -> None:
        self.transcript: list[Message] = []
        self._ignored = {*ignore, *_NO_CONTENT}
        self._waiting: Counter[str] = Counter()  # the ids of calls with no result
        self._legacy_ids: dict[str, str] = {}  # by the function's name
        self._results: list[ToolResult] = []  # of the tool messages that came last

    def add(self, given: object, position: int) -> None:
        fields = _fields(given, "a message")
        role = fields.pop("role", None)
        if role in ("tool", "function"):
            self._results.append(self._result(fields, role))
            if len(self._results) == 1:
                message: Message = {"role": "tool_results", "results": self._results}
                self.transcript.append(message)
        else:
            self._results = []
            self.transcript.append(self._message(fields, role, position))
        self._refuse_rest(fields)

    def _message(self, fields: _Fields, role: object, position: int) -> Message:
        if role not in ("system", "developer", "user", "assistant"):
            raise TranscriptError(f"{role!r} is no role of OpenAI's format")
        parts = self._parts(fields.pop("content", None))
        if refusal := _take_text(fields, "refusal", ""):
            parts.append(refusal)
        if name := _take_text(fields, "name", ""):
            first = parts.pop(0) if parts and isinstance(parts[0], str) else ""
            parts.insert(0, f"[{name}] {first}" if first else f"[{name}]")
        content = _joined(parts)
        if role == "user":
            return {"role": "user", "content": content}
        if not isinstance(content, str):
            raise TranscriptError(f"a message of the role {role!r} can hold only text")
        if role != "assistant":
            return {"role": "system", "content": content}
        turn: AssistantMessage = {"role": "assistant", "content": content}
        if calls := self._calls(fields, position):
            turn["tool_calls"] = calls
        return turn

    def _calls(self, fields: _Fields, position: int) -> list[ToolCall | RejectedCall]:
        calls = []
        for given in _as_list(fields.pop("tool_calls", ()), "'tool_calls'"):
            call = _fields(given, "a call")
            if (kind := call.pop("type", "function")) != "function":
                raise TranscriptError(f"a transcript cannot hold a {kind!r} call")
            calls.append(self._call(_take_text(call, "id"), call.pop("function", None)))
            self._refuse_rest(call)
        if legacy := fields.pop("function_call", None):
            calls.append(self._call(f"function_call_{position}", legacy))
            self._legacy_ids[calls[-1].name] = calls[-1].id
        if calls:
            self._waiting = Counter(call.id for call in calls)
        return calls

    def _call(self, id: str, function: object) -> ToolCall | RejectedCall:
        fields = _fields(function, "a call's 'function'")
        name, sent = _take_text(fields, "name"), fields.pop("arguments", None)
        self._refuse_rest(fields)
        try:
            arguments = decode_arguments(sent, [])
            encode(arguments)  # fails for a number beyond any float
        except MalformedArguments as error:
            problems = error.problems
        except NotJson as error:
            problems = [Problem("", f"must be valid JSON: {error}")]
        else:
            return ToolCall(id, name, arguments)
        return RejectedCall(id, name, as_text(sent), "malformed", problems)

    def _result(self, fields: _Fields, role: object) -> ToolResult:
        name = _take_text(fields, "name", "")  # the call has it too
        if role == "function":
            id, label = self._legacy_ids.pop(name, None), name
        else:
            id = label = _take_text(fields, "tool_call_id")
        if id is None or self._waiting[id] < 1:
            raise TranscriptError(f"the result for {label!r} answers no waiting call")
        self._waiting[id] -= 1
        return {"id": id, "content": _joined(self._parts(fields.pop("content", None)))}

    def _parts(self, content: object) -> list[_Part]:
        if isinstance(content, str):
            return [content] if content else []
        parts = _as_list(content, "'content', if it is not text,")
        return [part if isinstance(part, str) else self._part(part) for part in parts]

    def _part(self, given: object) -> _Part:
        fields = _fields(given, "a part of 'content'")
        part: _Part
        match kind := fields.pop("type", None):
            case "text" | "refusal":
                part = _take_text(fields, kind)
            case "image_url":
                source = fields.pop(kind, None)
                source = {"url": source} if isinstance(source, str) else source
                source = _fields(source, "'image_url'")
                part = Image(url=_take_text(source, "url"))
                self._refuse_rest(source)
            case "file":
                source = _fields(fields.pop(kind, None), "'file'")
                part = _document(source)
                self._refuse_rest(source)
            case _:
                raise TranscriptError(f"a transcript cannot hold a {kind!r} part")
        self._refuse_rest(fields)
        return part

    def _refuse_rest(self, fields: _Fields) -> None:
        filled = (key for key, value in fields.items() if not _is_empty(value))
        if keys := [key for key in filled if key not in self._ignored]:
            raise TranscriptError(
                f"a transcript has no place for {', '.join(map(repr, keys))}. "
                f"To leave that out, pass ignore={keys!r} to from_openai"
            )


def _fields(given: Any, what: str) -> _Fields:
    """A new dict, without the keys that are None."""
    # The SDK's objects are pydantic models, which `dict` can read.
    if not (isinstance(given, Mapping) or hasattr(given, "model_dump")):
        raise TranscriptError(f"{what} must be a dict, not {type(given).__name__}")
    return {key: value for key, value in dict(given).items() if value is not None}


def _is_empty(value: object) -> bool:
    return value is False or value in ("", [], {})


def _take_text(fields: _Fields, key: str, default: str | None = None) -> str:
    value = fields.pop(key, default)
    if not isinstance(value, str):
        raise TranscriptError(f"it needs {key!r}, as text")
    return value


def _as_list(value: object, what: str) -> Iterable[object]:
    if not isinstance(value, list | tuple | None):
        raise TranscriptError(f"{what} must be a list, not {type(value).__name__}")
    return value or ()


def _joined(parts: list[_Part]) -> str | list[_Part]:
    texts = [part for part in parts if isinstance(part, str)]
    return "\n".join(texts) if len(texts) == len(parts) else parts


def _document(file: _Fields) -> Document:
    if "file_id" in file and not file.get("file_data"):
        raise TranscriptError(
            "an uploaded file is good for one provider: give its data"
        )
    file.pop("file_id", None)
    name, source = _take_text(file, "filename", ""), _take_text(file, "file_data")
    if ":" in source:  # base64 has no colon, so this is an address or a data URL
        return Document(url=source, name=name)
    return Document(from_base64(source), PDF, name=name)
