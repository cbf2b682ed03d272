"""Make a transcript fit a budget of tokens, and keep it valid for every provider.

The cut is found by going through the conversation as it grew. It stays in place until the
budget is passed, and then frees half of it. So a longer transcript mostly has the same cut
as the shorter one had, which keeps a prompt cache and bound state valid.
"""

from __future__ import annotations

import copy
import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from ..errors import RequestError
from .messages import Message
from .shortening import with_short_results
from .state import state_of
from .token_counts import TokenCounter, estimate_attachment, estimate_text
from .transcript import unanswered_by_position


def trim_messages(
    messages: Sequence[Message],
    max_tokens: int,
    *,
    count_text: Callable[[str], int] = estimate_text,
    count_attachment: Callable[[Any], int] = estimate_attachment,
) -> list[Message]:
    """A new list without the oldest turns, and with huge results shortened.

    The system prompt, the latest user message, the latest turn and calls that have no
    result always stay, even if they alone pass `max_tokens`.
    """
    if type(max_tokens) is not int or max_tokens < 0:
        raise RequestError(f"max_tokens must be a whole number, not {max_tokens!r}")
    if not isinstance(messages, list | tuple):
        raise RequestError("messages must be a list")
    unanswered = unanswered_by_position(messages)
    trimmer = _Trimmer(messages, TokenCounter(count_text, count_attachment))
    if sum(trimmer.sizes) <= max_tokens:
        return list(messages)
    steps = _steps(messages)
    kept = set(range(steps[0].start if steps else len(messages)))  # the system prompt
    for step in steps:
        if any(position in unanswered for position in step):
            kept.update(step)
    room = max_tokens - sum(trimmer.sizes[position] for position in kept)
    kept.update(trimmer.latest_within(room, [s for s in steps if s.start not in kept]))

    trimmed, is_changed = [], False
    for position, message in enumerate(trimmer.messages):
        if position in kept:
            is_stale = is_changed and _is_bound_to_unknown_prompt(message)
            trimmed.append(_without_state(message) if is_stale else message)
        is_changed |= position not in kept or message is not messages[position]
    return trimmed


def _steps(messages: Sequence[Message]) -> list[range]:
    """The positions after the system prompt, in groups that stay or go together.

    A turn's group reaches to its last result. A paused turn goes with its continuation,
    and a later system message with the message before it.
    """
    starts: list[int] = []
    calls_at, is_paused = len(messages), False
    for position, message in enumerate(messages):
        role = message["role"]
        if role == "tool_results" and starts:
            while starts[-1] > calls_at:
                starts.pop()
        elif role != "system" and not (is_paused and role == "assistant"):
            starts.append(position)
        if message.get("tool_calls") and starts:
            calls_at = starts[-1]
        is_paused = bool((state := state_of(message)) and state.is_paused)
    return [range(*ends) for ends in itertools.pairwise([*starts, len(messages)])]


class _Trimmer:
    def __init__(self, messages: Sequence[Message], counter: TokenCounter) -> None:
        self.messages = list(messages)  # a message that is shortened is replaced here
        self.sizes = counter.each(messages)
        self._counter = counter
        # For each position, the user message that it follows. None for a user message.
        self._questions: list[int | None] = []
        latest = None
        for position, message in enumerate(messages):
            latest = position if message["role"] == "user" else latest
            self._questions.append(None if latest == position else latest)

    def latest_within(self, room: int, steps: Sequence[range]) -> list[int]:
        """The positions of the last steps, and of the user message that led to them."""
        first, size = 0, 0  # of the steps that are kept
        for newest, step in enumerate(steps):
            self._fit(step, self._room_from(step, room))
            size += self._size(step)
            is_over = size > self._room_from(steps[first], room)
            while is_over and first < newest:
                left = self._room_from(steps[first], room)
                rest = size - self._size(steps[first])
                # Stop at half, or sooner if the next step would leave very little.
                if size <= left / 2 or (size <= left and rest < left / 4):
                    break
                first, size = first + 1, rest
        kept = [position for step in steps[first:] for position in step]
        question = self._questions[kept[0]] if kept else None
        return kept if question is None else [question, *kept]

    def _size(self, step: range) -> int:
        return sum(self.sizes[step.start : step.stop])

    def _room_from(self, step: range, room: int) -> int:
        """What is left of `room` beside the user message that a step is kept with."""
        question = self._questions[step.start]
        return room if question is None else room - self.sizes[question]

    def _fit(self, step: range, room: int) -> None:
        """Shorten a step that would not fit even if all before it were cut."""
        if self._size(step) <= room:
            return
        where = slice(step.start, step.stop)
        for version in self._smaller(self.messages[where], room):
            self.messages[where] = version
            self.sizes[where] = self._counter.each(version)
            if self._size(step) <= room:
                return

    def _smaller(self, step: list[Message], room: int) -> Iterator[list[Message]]:
        """Versions of a step's messages, beginning with the one that loses least."""
        bare = [_without_state(message) for message in step]
        yield with_short_results(step, room, self._counter)
        yield with_short_results(bare, room, self._counter)
        yield with_short_results(bare, 0, self._counter)


def _is_bound_to_unknown_prompt(message: Message) -> bool:
    """State that records its prompt is left to the request, which compares the two.

    It may have been made after this very cut, and is then still valid.
    """
    state = state_of(message)
    return bool(state and state.is_bound and not state.prompt_digest)


def _without_state(message: Message) -> Message:
    if message["role"] != "assistant" or not state_of(message):
        return message
    bare = message.copy()
    bare.pop("state", None)
    if calls := message.get("tool_calls"):
        bare["tool_calls"] = [copy.copy(call) for call in calls]
        for call in bare["tool_calls"]:
            call.state = None
    return bare
