"""Arrange any transcript so that one provider accepts it, noting each rewrite.

A turn's arrangement depends only on the turns before it, so a longer transcript begins
as the shorter one did.
"""

from __future__ import annotations

from collections.abc import Sequence

from .errors import SHAPE_ERRORS, RequestError
from .facts import Facts
from .messages import AssistantMessage, Image, Message, ResultsMessage, State
from .replay import Prefix, weave
from .rounds import Rounds
from .turns import FILLER_ANSWER, Assistant, Content, Notes, Results, System, Turn, User


class History:
    def __init__(
        self, facts: Facts, origin: str | None, model: str, tools: bytes
    ) -> None:
        """`origin` is whose state may be replayed; with None, nobody's."""
        self.system = ""
        self.turns: list[Turn] = []
        self.notes = Notes()
        self.has_state = False  # whether any is replayed
        self._facts = facts
        self._origin = origin
        self._model = model
        self._tools = tools
        self._last = "start"
        self._cannot_precede = facts.cannot_precede
        self._rounds = Rounds(facts, self.notes)
        self._held_back: list[tuple[str, Turn]] = []
        self._taken_early: set[int] = set()  # positions of results
        self._prefix: Prefix | None = None
        self._is_prefix_changed = False

    def read(self, messages: Sequence[Message]) -> None:
        notes, rounds = self.notes, self._rounds
        try:
            for notes.position, message in enumerate(messages):
                if message["role"] == "assistant":
                    if rounds.waiting:
                        self._take_late_results(messages)
                    self._assistant(message)
                elif message["role"] == "user":
                    self._say("user", User(self._user_content(message["content"])))
                elif message["role"] == "tool_results":
                    if notes.position not in self._taken_early:
                        self._results(message)
                elif message["role"] == "system":
                    self._system(message["content"])
                else:
                    raise ValueError(
                        "the roles are system, user, assistant, tool_results"
                    )
        except SHAPE_ERRORS as error:
            cause = f"it needs {error}" if isinstance(error, KeyError) else error
            raise RequestError(
                f"message {notes.position} is not valid: {cause}"
            ) from None
        if rounds.waiting:
            raise rounds.unanswered_error()
        if not (self.turns or self.system):
            raise RequestError("every message is empty")
        self._bridge("end")

    def digest(self) -> str:
        """Stands for the system prompt, the tools and the turns so far."""
        self._prefix = self._prefix or Prefix(self.system, self._tools)
        return self._prefix.digest(self.turns)

    def _add(self, kind: str, turn: Turn) -> None:
        if self._last == "paused" and not (isinstance(turn, Assistant) and turn.parts):
            self._abandon_pause()
            self._last = "paused" if kind == "assistant" else "assistant"
        if self._last in self._cannot_precede[kind]:
            self._bridge(kind)
        self.turns.append(turn)
        self._last = kind

    def _bridge(self, kind: str) -> None:
        if self._last in self._cannot_precede[kind]:
            self.notes.add(
                f"added a filler turn, as {kind} cannot follow {self._last} here"
            )
            is_answer = self._last == "results"
            self.turns.append(
                Assistant(FILLER_ANSWER) if is_answer else User("Continue.")
            )
            self._last = "assistant" if is_answer else "user"

    def _abandon_pause(self) -> None:
        """The server's unfinished work cannot stand before anything but its end."""
        self.notes.add("left out the unfinished work of the paused turn before it")
        paused: list[Assistant] = []
        while (
            self.turns
            and isinstance(last := self.turns[-1], Assistant)
            and last.is_paused
        ):
            paused.insert(0, last)
            self.turns.pop()
        text = "".join(turn.text for turn in paused)
        self.turns.append(Assistant(text or FILLER_ANSWER))
        self._prefix = None

    def _say(self, kind: str, turn: Turn) -> None:
        if self._rounds.waiting:
            self.notes.add("moved after the results of the calls before it")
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
            self.notes.add("sent a later system message as the user's")
            self._say("user", User(f"[System] {text}"))

    def _user_content(self, content: Content) -> Content:
        if isinstance(content, str):
            if content and not content.isspace():
                return content
        elif not isinstance(content, (list, tuple)) or not all(
            isinstance(part, (str, Image)) for part in content
        ):
            raise TypeError("content must be text, or a list of text and Images")
        elif parts := [p for p in content if isinstance(p, Image) or p.strip()]:
            return parts
        self.notes.add("sent a placeholder for empty text")
        return "(empty)"

    def _results(self, message: ResultsMessage) -> None:
        for result in message["results"]:
            if finished := self._rounds.answer(result):
                self._finish_round(finished)

    def _take_late_results(self, messages: Sequence[Message]) -> None:
        """The assistant may have spoken while its calls waited, as for an approval."""
        for position in range(self.notes.position, len(messages)):
            message = messages[position]
            if message["role"] == "assistant" and message.get("tool_calls"):
                break
            if message["role"] == "tool_results":
                self.notes.add("moved after the results of the calls before it")
                self._taken_early.add(position)
                self._results(message)
                if not self._rounds.waiting:
                    return
        raise self._rounds.unanswered_error()

    def _assistant(self, message: AssistantMessage) -> None:
        given = message.get("tool_calls") or ()
        text = message.get("content") or ""
        turn = Assistant("" if text.isspace() else text)
        state = message.get("state") or (given[0].state if given else None)
        if state:
            self._bridge("assistant")
            state = self._replayable(state)
        if given:
            turn.calls = self._rounds.open(given, state)
        if state:
            self.has_state = True
            weave(turn, text, given, state)
            if turn.is_edited:
                self.notes.add("was edited, so left out the state tied to what changed")
        if not (turn.text or given or turn.parts):
            self.notes.add("left out an empty assistant turn")
            return
        self._add("assistant", turn)
        if turn.is_paused:
            self._last = "paused"

    def _replayable(self, state: State) -> State | None:
        if self._origin is None:
            reason = "as none is replayed"
        elif state["origin"] != self._origin:
            reason = f"which is for {state['origin']}"
        elif state.get("model", self._model) != self._model:
            reason = f"which is for {state['model']}"
        elif "prefix" in state and not self._has_prefix(state["prefix"]):
            self._is_prefix_changed = True
            reason = "since the prompt before it has changed"
        else:
            return state
        self.notes.add(f"left out reasoning state, {reason}")
        return None

    def _has_prefix(self, digest: str | None) -> bool:
        """A reply that was read without its request has no digest to go by."""
        return digest == self.digest() if digest else not self._is_prefix_changed

    def _finish_round(self, results: Results) -> None:
        self._add("results", results)
        while self._rounds.moved_images:
            self._add("user", self._rounds.moved_images.pop(0))
        while self._held_back:
            self._add(*self._held_back.pop(0))
