"""Arrange any transcript so that one provider accepts it, noting each rewrite.

A turn's arrangement depends only on the turns before it, so a longer transcript begins
as the shorter one did. The exception is state that the provider has since refused.
"""

from __future__ import annotations

from collections.abc import Sequence

from ..conversation.media import Media, media_in
from ..conversation.messages import AssistantMessage, Message, ResultsMessage
from ..conversation.state import State
from ..conversation.transcript import check_transcript
from ..errors import SHAPE_ERRORS, RequestError
from ..json_codec import NotJson
from ..lazy import cached_property
from .call_pairing import CallPairing
from .offered_tools import OfferedTools
from .replay import PromptDigest, Target, place_state
from .turns import FILLER_ANSWER, Assistant, Content, Notes, Results, System, Turn, User


class History:
    def __init__(self, tools: OfferedTools, target: Target, tools_sent: bytes) -> None:
        self.system = ""
        self.turns: list[Turn] = []
        self.notes = Notes()
        self.has_state = False  # whether any is replayed
        self.media: list[tuple[int, Media]] = []  # each with its message's position
        self._facts = tools.facts
        self._target = target
        self._tools_sent = tools_sent
        self._last = "start"  # the kind of the last turn
        self._cannot_precede = tools.facts.cannot_precede
        self._pairing = CallPairing(tools, target, self.notes, self.media)
        self._held_back: list[tuple[str, Turn]] = []
        self._taken_early: set[int] = set()  # positions of results
        self._digest: PromptDigest | None = None
        self._is_prompt_changed = False
        self._messages: Sequence[Message] = ()

    def read(self, messages: Sequence[Message]) -> None:
        notes, pairing, self._messages = self.notes, self._pairing, messages
        try:
            for position, message in enumerate(messages):
                notes.position = position
                if message["role"] == "assistant":
                    if pairing.waiting:
                        self._take_late_results(messages)
                    self._assistant(message)
                elif message["role"] == "user":
                    self._add_after_results(
                        "user", User(self._user_content(message["content"]))
                    )
                elif message["role"] == "tool_results":
                    if position not in self._taken_early:
                        self._results(message)
                elif message["role"] == "system":
                    self._system(message["content"])
                else:
                    check_transcript(messages)
        except SHAPE_ERRORS as error:
            # Checking only now keeps a valid transcript fast. A bug is raised as it is.
            check_transcript(messages)
            if isinstance(error, NotJson | RecursionError):
                where = f"message {notes.position}"
                raise RequestError(f"{where} is not valid: {error}") from None
            raise
        if pairing.waiting:
            raise pairing.unanswered_error()
        if not (self.turns or self.system):
            raise RequestError("every message is empty")
        self._add_filler_before("end")

    def digest(self) -> str:
        """A hash of the system prompt, the tools and the turns so far."""
        self._digest = self._digest or PromptDigest(self.system, self._tools_sent)
        return self._digest.up_to(self.turns)

    def _add(self, kind: str, turn: Turn) -> None:
        if self._last == "paused" and not (isinstance(turn, Assistant) and turn.parts):
            self._abandon_pause()
            self._last = "paused" if kind == "assistant" else "assistant"
        if self._last in self._cannot_precede[kind]:
            self._add_filler_before(kind)
        self.turns.append(turn)
        self._last = kind

    def _add_filler_before(self, kind: str) -> None:
        if self._last in self._cannot_precede[kind]:
            self.notes.add(
                f"added a filler turn, as {kind} cannot follow {self._last} here"
            )
            is_answer = self._last in ("results", "user")
            self.turns.append(
                Assistant(FILLER_ANSWER) if is_answer else User("Continue.")
            )
            self._last = "assistant" if is_answer else "user"

    def _abandon_pause(self) -> None:
        """Keep only the text of a paused turn that is followed by something else."""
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
        self._digest = None

    def _add_after_results(self, kind: str, turn: Turn) -> None:
        if self._pairing.waiting:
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
            self._add_after_results("system", System(text))
        else:
            self.notes.add("sent a later system message as the user's")
            self._add_after_results("user", User(f"[System] {text}"))

    def _user_content(self, content: Content) -> Content:
        if isinstance(content, str):
            if content and not content.isspace():
                return content
        elif not isinstance(content, (list, tuple)) or not all(
            isinstance(part, (str, Media)) for part in content
        ):
            raise TypeError(
                "content must be text, or a list of text, Images and Documents"
            )
        elif parts := [p for p in content if isinstance(p, Media) or p.strip()]:
            self.media += [(self.notes.position, each) for each in media_in(parts)]
            return parts
        self.notes.add("sent a placeholder for empty text")
        return "(empty)"

    def _results(self, message: ResultsMessage) -> None:
        for result in message["results"]:
            if finished := self._pairing.answer(result):
                self._add_results(finished)

    def _take_late_results(self, messages: Sequence[Message]) -> None:
        """Find the results that come after a later assistant message, and add them now."""
        for position in range(self.notes.position, len(messages)):
            message = messages[position]
            if message["role"] == "assistant" and message.get("tool_calls"):
                break
            if message["role"] == "tool_results":
                self.notes.add("moved after the results of the calls before it")
                self._taken_early.add(position)
                self._results(message)
                if not self._pairing.waiting:
                    return
        raise self._pairing.unanswered_error()

    def _assistant(self, message: AssistantMessage) -> None:
        given = message.get("tool_calls") or ()
        text = message.get("content") or ""
        turn = Assistant("" if text.isspace() else text)
        saved = message.get("state") or (given[0].state if given else None)
        found = state = None
        if saved:
            self._add_filler_before("assistant")  # the digest must include it
            found = State.from_json(saved)
            state = self._replayable(found)
        if given:
            turn.calls = self._pairing.open(given, found, is_replayed=bool(state))
        if state:
            self.has_state = True
            place_state(turn, text, given, state)
            if turn.is_edited:
                self.notes.add("was edited, so left out the state tied to what changed")
        if not (turn.text or given or turn.parts):
            self.notes.add("left out an empty assistant turn")
            return
        self._add("assistant", turn)
        if turn.is_paused:
            self._last = "paused"

    def _replayable(self, state: State | None) -> State | None:
        if state and state.is_only_ids:
            return None
        if not self._target.replays_state:
            reason = "as none is replayed"
        elif state is None:
            reason = "which is damaged"
        elif state.origin != self._target.origin:
            reason = f"which is for {state.origin}"
        elif not self._target.made(state):
            reason = f"which is for {state.model}"
        elif self.notes.position < self._last_refusal:
            reason = "which the provider has refused"
        elif state.is_bound and not self._is_same_prompt(state.prompt_digest):
            self._is_prompt_changed = True
            reason = "since the prompt before it has changed"
        else:
            return state
        self.notes.add(f"left out reasoning state, {reason}")
        return None

    @cached_property
    def _last_refusal(self) -> int:
        """The position of the last turn that came only once state was left out."""
        marks = enumerate(each.get("state_refused_by") for each in self._messages)
        return max(
            (n for n, origin in marks if origin == self._target.origin), default=0
        )

    def _is_same_prompt(self, digest: str | None) -> bool:
        """With no digest, assume so, unless an earlier turn has shown a change."""
        return digest == self.digest() if digest else not self._is_prompt_changed

    def _add_results(self, results: Results) -> None:
        self._add("results", results)
        moved, self._pairing.moved_media = self._pairing.moved_media, []
        if moved and "user" in self._cannot_precede["user"]:
            moved = [User([part for turn in moved for part in turn.parts])]
        for turn in moved:
            self._add("user", turn)
        while self._held_back:
            self._add(*self._held_back.pop(0))
