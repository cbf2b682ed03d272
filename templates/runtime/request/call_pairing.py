"""Give calls a provider's spelling, and pair each with its result."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

from ..checks.argument_text import decode_arguments
from ..conversation.media import Document, Image, Media, media_in
from ..conversation.messages import RejectedCall, ToolCall, ToolResult
from ..conversation.state import CallPart, State
from ..errors import RequestError
from ..json_codec import encode, with_all_digits
from .declarations import to_wire
from .documents import joined
from .names import fingerprint
from .offered_tools import OfferedTools
from .replay import Target
from .turns import Call, Notes, Result, Results, User

# Nine letters and digits are a legal id everywhere.
_ID_LENGTH = 9


class CallPairing:
    """Takes the calls of one turn, then their results, and then the next turn's."""

    def __init__(
        self,
        tools: OfferedTools,
        target: Target,
        notes: Notes,
        media: list[tuple[int, Media]],
    ) -> None:
        self.waiting: dict[str, list[Call]] = {}  # by the transcript's id
        self.moved_media: list[User] = []  # to be sent after the results
        self._tools = tools
        self._facts = tools.facts
        self._target = target
        self._notes = notes
        self._media = media
        self._ids: set[str] = set()
        self._calls: list[Call] = []
        self._results: list[Result] = []

    def open(
        self,
        calls: Sequence[ToolCall | RejectedCall],
        state: State | None,
        is_replayed: bool,
    ) -> list[Call]:
        self._calls, self._results = [], []
        for call in calls:
            self._calls.append(self._call(call, state, is_replayed))
        return self._calls

    def answer(self, given: ToolResult) -> Results | None:
        """Take one result. After the last one that was awaited, return them all."""
        calls = self.waiting.pop(given["id"], None)
        if not calls:
            raise RequestError(
                f"message {self._notes.position}: the result for {given['id']!r} "
                "answers no waiting call. Remove it, or put it after the turn that "
                "made the call."
            )
        if len(calls) > 1:  # a turn made by hand may repeat an id
            self.waiting[given["id"]] = calls[1:]
        value, is_error = given["content"], bool(given.get("is_error"))
        if isinstance(value, str):
            result = Result(calls[0], value, value, (), is_error)
        elif isinstance(value, (list, tuple, Media)) and media_in(value):
            result = self._with_media(calls[0], value, is_error)
        else:
            value = with_all_digits(value)
            text = encode(value, may_be_long=False)
            result = Result(calls[0], value, text, (), is_error)
        self._results.append(result)
        if self.waiting:
            return None
        return Results(self._in_order() if len(self._results) > 1 else self._results)

    def _in_order(self) -> list[Result]:
        by_id = {result.call.id: result for result in self._results}
        ordered = [by_id[call.id] for call in self._calls]
        if ordered != self._results:
            self._notes.add("put results in the order of their calls")
        return ordered

    def unanswered_error(self) -> RequestError:
        calls = ", ".join(f"{id!r} ({c[0].name})" for id, c in self.waiting.items())
        return RequestError(
            f"no result for call {calls}. Add one, or use close_unanswered(messages) "
            "to tell the model that the outcome is unknown."
        )

    def _call(
        self, given: ToolCall | RejectedCall, state: State | None, is_replayed: bool
    ) -> Call:
        declaration = self._tools.declaration(given.name)
        if isinstance(given, ToolCall):
            arguments = given.arguments
            if not isinstance(arguments, dict):
                raise TypeError(f"the arguments of call {given.id!r} must be a dict")
            if declaration and declaration.steps:
                arguments = to_wire(arguments, declaration.steps)
        else:
            arguments = self._rejected_arguments(given)
        name = declaration.name if declaration else self._unknown_name(given.name)
        id = given.id
        if self._facts.allows_id(id):
            is_kept = id not in self._ids
        elif self._is_models_own(id, state):
            # Such an id may recur in later turns, as Kimi's are a name and a count.
            is_kept = id not in self.waiting
        else:
            is_signed = is_replayed and _is_named_in(state, id)
            is_kept = is_signed and id not in self._ids
        if not is_kept:
            id = self._new_id(id)
        self._ids.add(id)
        call = Call(id, name, with_all_digits(arguments))
        self.waiting.setdefault(given.id, []).append(call)
        return call

    def _is_models_own(self, id: str, state: State | None) -> bool:
        """A model that is shown ids of another form than its own may stop calling."""
        facts, target = self._facts, self._target
        if state and target.made(state) and facts.takes_own_ids(target.origin):
            made = (part.id for part in state.parts if isinstance(part, CallPart))
            if id in made:
                return True
        return any(
            family in target.model.lower() and re.fullmatch(form, id)
            for family, form in facts.family_ids
        )

    def _rejected_arguments(self, call: RejectedCall) -> dict[str, Any]:
        try:
            arguments = decode_arguments(call.raw_arguments, [])
            encode(arguments, may_be_long=False)  # fails for a number beyond any float
        except ValueError:
            self._notes.add(f"sent {{}} for the broken arguments of call {call.id!r}")
            return {}
        return arguments

    def _unknown_name(self, name: str) -> str:
        legal = self._facts.tool_names.legalise(name, self._facts.canonical_names)
        if legal != name:
            self._notes.add(f"sent the tool name {name!r} as {legal!r}")
        return legal

    def _new_id(self, old: str) -> str:
        new = fingerprint(f"{old} {len(self._ids)}", _ID_LENGTH)
        while new in self._ids:
            new = fingerprint(new, _ID_LENGTH)
        self._notes.add(f"sent the call id {old!r} as {new!r}")
        return new

    def _with_media(self, call: Call, content: Any, is_error: bool) -> Result:
        parts = [content] if isinstance(content, Media) else content
        text = "\n".join(part for part in parts if not isinstance(part, Media))
        media = media_in(parts)
        images = [each for each in media if isinstance(each, Image)]
        documents = [each for each in media if isinstance(each, Document)]
        if not self._facts.takes_result_images or is_error:
            if texts := [each for each in documents if each.is_text]:
                self._notes.add(f"sent the documents of a {call.name} result as text")
                text = joined(text, texts)
            media = [*images, *(each for each in documents if not each.is_text)]
            if media:
                kind = "images" if media == images else "files"
                self._move(call, media, kind)
                text = text or f"The {kind} follow."
            images, documents = [], []
        self._media += [(self._notes.position, each) for each in media]
        return Result(call, text, text, images, is_error, documents)

    def _move(self, call: Call, media: list[Media], kind: str) -> None:
        self._notes.add(f"moved the {kind} of a {call.name} result to a user message")
        caption = f"{kind.capitalize()} from the {call.name} call {call.id}:"
        self.moved_media.append(User([caption, *media]))


def _is_named_in(state: State | None, id: str) -> bool:
    """A signature may refer to its call by the provider's own id, which must stay."""
    parts = state.parts if state and id else ()
    return any(repr(id) in repr(part.wire) for part in parts)
