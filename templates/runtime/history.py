"""Arrange any transcript so that one provider accepts it, noting each rewrite.

A turn's arrangement depends only on the turns before it, so a longer transcript begins
as the shorter one did.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from .arguments import MalformedArguments, decode_arguments
from .declarations import to_wire
from .errors import RequestError
from .messages import Image, Message, RejectedCall, State, ToolCall
from .names import fingerprint
from .turns import Assistant, Call, Prefix, Result, Results, System, Turn, User

if TYPE_CHECKING:
    from .facts import Facts

# Nine letters and digits are a legal id everywhere.
_ID_LENGTH = 9


class History:
    def __init__(
        self, facts: Facts, origin: str | None, model: str, tools: bytes
    ) -> None:
        """`origin` is whose state may be replayed; with None, nobody's."""
        self.system = ""
        self.turns: list[Turn] = []
        self.notes: list[str] = []
        self._facts = facts
        self._origin = origin
        self._model = model
        self._tools = tools
        self._position = 0
        self._last = "start"
        self._ids: set[str] = set()
        self._waiting: dict[str, list[Call]] = {}  # by the transcript's id
        self._calls: Sequence[Call] = ()
        self._results: dict[str, Result] = {}  # by the wire's id
        self._held_back: list[tuple[str, Turn]] = []
        self._prefix: Prefix | None = None
        self._is_prefix_changed = False

    def read(self, messages: Sequence[Message]) -> None:
        try:
            for self._position, message in enumerate(messages):  # noqa: B020
                if message["role"] == "assistant":
                    self._assistant(message)
                elif message["role"] == "tool_results":
                    for result in message["results"]:
                        self._result(result)
                elif message["role"] == "user":
                    self._user(message["content"])
                elif message["role"] == "system":
                    self._system(message["content"])
                else:
                    raise ValueError(
                        "the roles are system, user, assistant, tool_results"
                    )
        except (
            AttributeError,
            KeyError,
            TypeError,
            ValueError,
            RecursionError,
        ) as error:
            cause = f"it needs {error}" if isinstance(error, KeyError) else error
            raise RequestError(
                f"message {self._position} is not valid: {cause}"
            ) from None
        self._require_answers()
        self._bridge("end")

    def digest(self) -> str:
        """Stands for the system prompt, the tools and the turns so far."""
        self._prefix = self._prefix or Prefix(self.system, self._tools)
        return self._prefix.digest(self.turns)

    def _note(self, text: str) -> None:
        self.notes.append(f"message {self._position}: {text}")

    def _add(self, kind: str, turn: Turn) -> None:
        if self._last == "paused" and kind != "assistant":
            self._abandon_pause()
        if (self._last, kind) in self._facts.refused_orders:
            self._bridge(kind)
        self.turns.append(turn)
        self._last = kind

    def _bridge(self, kind: str) -> None:
        if (self._last, kind) in self._facts.refused_orders:
            self._note(
                f"added a filler turn, as {kind} cannot follow {self._last} here"
            )
            is_answer = self._last == "results"
            self.turns.append(Assistant("...") if is_answer else User("Continue."))
            self._last = "assistant" if is_answer else "user"

    def _abandon_pause(self) -> None:
        """The server's unfinished work cannot stand before anything but its end."""
        self._note("left out the state of a paused turn that was not continued")
        paused: list[Assistant] = []
        while (
            self.turns
            and isinstance(last := self.turns[-1], Assistant)
            and last.is_paused
        ):
            paused.insert(0, last)
            self.turns.pop()
        self.turns.append(Assistant("".join(turn.text for turn in paused) or "..."))
        self._last, self._prefix = "assistant", None

    def _say(self, kind: str, turn: Turn) -> None:
        if self._waiting:
            self._note("moved after the results of the calls before it")
            self._held_back.append((kind, turn))
        else:
            self._add(kind, turn)

    def _system(self, text: str) -> None:
        if not text.strip():
            return
        if not self.turns:
            self.system = f"{self.system}\n\n{text}" if self.system else text
        elif self._facts.takes_late_system:
            self._say("system", System(text))
        else:
            self._note("sent a later system message as the user's")
            self._say("user", User(f"[System] {text}"))

    def _user(self, content: str | Sequence[str | Image]) -> None:
        if not isinstance(content, str):
            if not isinstance(content, list | tuple) or not all(
                isinstance(p, str | Image) for p in content
            ):
                raise TypeError("content must be text, or a list of text and Images")
            content = [p for p in content if isinstance(p, Image) or p.strip()] or ""
        if isinstance(content, str) and (not content or content.isspace()):
            self._note("sent a placeholder for empty text")
            content = "(empty)"
        self._say("user", User(content))

    def _assistant(self, message: Any) -> None:
        if self._waiting:
            self._require_answers()
        given = message.get("tool_calls") or ()
        text = message.get("content") or ""
        turn = Assistant("" if text.isspace() else text)
        state = message.get("state") or (given[0].state if given else None)
        if state:
            self._bridge("assistant")
            state = self._replayable(state)
        if given:
            self._calls = turn.calls = [self._call(call, state) for call in given]
        if state:
            _weave(turn, text, given, state)
        if not (turn.text or given or turn.parts):
            self._note("left out an empty assistant turn")
            return
        self._add("assistant", turn)
        if turn.is_paused:
            self._last = "paused"

    def _replayable(self, state: State) -> State | None:
        if self._origin is None:
            reason = "as was asked"
        elif state["origin"] != self._origin:
            reason = f"which is for {state['origin']}"
        elif state.get("model", self._model) != self._model:
            reason = f"which is for {state['model']}"
        elif "prefix" in state and (
            state["prefix"] != self.digest()
            if state["prefix"]
            else self._is_prefix_changed
        ):
            self._is_prefix_changed = True
            reason = "since the prompt before it has changed"
        else:
            return state
        self._note(f"left out reasoning state, {reason}")
        return None

    def _call(self, given: ToolCall | RejectedCall, state: State | None) -> Call:
        facts = self._facts
        declaration = facts.declarations.get(given.name)
        if isinstance(given, ToolCall):
            arguments = given.arguments
            if not isinstance(arguments, dict):
                raise TypeError(f"the arguments of call {given.id!r} must be a dict")
            if declaration and declaration.steps:
                arguments = to_wire(arguments, declaration.steps)
        else:
            try:
                arguments = decode_arguments(given.raw_arguments, [])
            except MalformedArguments:
                self._note(f"sent {{}} for the broken arguments of call {given.id!r}")
                arguments = {}
        name = declaration.name if declaration else self._unknown_name(given.name)
        id = given.id
        # State may name the provider's own ids, and it accepts those.
        is_legal = facts.allows_id(id) or (
            state and any(p.get("call") == id for p in state["parts"])
        )
        if not is_legal or id in self._ids:
            id = self._new_id(id)
        self._ids.add(id)
        call = Call(id, name, arguments)
        self._waiting.setdefault(given.id, []).append(call)
        return call

    def _unknown_name(self, name: str) -> str:
        legal = self._facts.tool_names.legalise(name, ())
        if legal != name:
            legal = self._facts.tool_names.legalise(name, self._facts.canonical_names)
            self._note(f"sent the tool name {name!r} as {legal!r}")
        return legal

    def _new_id(self, old: str) -> str:
        new = fingerprint(f"{old} {len(self._ids)}", _ID_LENGTH)
        while new in self._ids:
            new = fingerprint(new, _ID_LENGTH)
        self._note(f"sent the call id {old!r} as {new!r}")
        return new

    def _result(self, given: Any) -> None:
        calls = self._waiting.get(given["id"])
        if not calls:
            raise RequestError(
                f"message {self._position}: the result for {given['id']!r} answers no "
                "waiting call. Remove it, or put it after the turn that made the call."
            )
        call = calls.pop(0)
        if not calls:
            del self._waiting[given["id"]]
        value, is_error = given["content"], bool(given.get("is_error"))
        images: Sequence[Image] = ()
        if isinstance(value, Image | list | tuple):
            value, images = self._take_images(value, call, is_error)
        self._results[call.id] = Result(call, value, images, is_error)
        if not self._waiting:
            self._finish_round()

    def _take_images(
        self, value: Any, call: Call, is_error: bool
    ) -> tuple[Any, Sequence[Image]]:
        parts = [value] if isinstance(value, Image) else value
        images = [part for part in parts if isinstance(part, Image)]
        if not images:
            return value, ()
        text = "\n".join(part for part in parts if not isinstance(part, Image))
        if self._facts.takes_result_images and not is_error:
            return text, images
        self._note(f"moved the images of a result for {call.name} to a user message")
        caption = f"Images from the {call.name} call {call.id}:"
        self._held_back.append(("user", User([caption, *images])))
        return text or "The images follow.", ()

    def _finish_round(self) -> None:
        results = list(self._results.values())
        if len(results) > 1:
            arrived, results = results, [self._results[call.id] for call in self._calls]
            if arrived != results:
                self._note("put results in the order of their calls")
        self._add("results", Results(results))
        self._results = {}
        while self._held_back:
            self._add(*self._held_back.pop(0))

    def _require_answers(self) -> None:
        if self._waiting:
            calls = ", ".join(
                f"{id!r} ({c[0].name})" for id, c in self._waiting.items()
            )
            raise RequestError(
                f"no result for call {calls}. Add one, or use close_unanswered(messages) "
                "to tell the model that the outcome is unknown."
            )


def _weave(
    turn: Assistant, text: str, given: Sequence[ToolCall | RejectedCall], state: State
) -> None:
    """Put the state's parts around the message's text and calls, which are the truth."""
    positions = {call.id: position for position, call in enumerate(given)}
    parts = state["parts"]
    has_same_text = text == "".join(part.get("text", "") for part in parts)
    woven: list[dict[str, Any]] = []
    for part in parts:
        if "call" in part:
            if (position := positions.get(part["call"])) is not None:
                turn.calls[position].wire = part["wire"]
                woven.append({"call": position})
        elif "text" not in part or (
            has_same_text and (part["text"].strip() or part["wire"])
        ):
            woven.append(part)
    order = [part["call"] for part in woven if "call" in part]
    turn.is_edited = (
        not has_same_text
        or order != list(range(len(given)))
        or len(order) != sum("call" in part for part in parts)
    )
    if turn.is_edited:
        woven = [part for part in woven if part.keys() == {"wire"}]
        if turn.text:
            woven.append({"text": turn.text, "wire": {}})
        woven += [{"call": position} for position in range(len(given))]
    turn.parts = woven
    turn.is_paused = state.get("paused", False) and not given
