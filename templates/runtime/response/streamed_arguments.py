"""One call's argument text, from the pieces that a stream delivers.

Most servers send each piece once. Some send the whole text again at the end, put all
the text so far in every piece, or send `{}` as a placeholder beside the real text.
"""

from __future__ import annotations

import re

from ..checks.argument_text import comparable, object_or_text

_ESCAPE = re.compile(r"\\.", re.DOTALL)


def opens_object(text: str) -> bool:
    """Whether arguments could begin like this, perhaps encoded twice."""
    return text.lstrip().startswith(("{", '"{'))


class StreamedArguments:
    def __init__(self) -> None:
        self.pieces: list[str] = []
        self.shown: str | None = None  # the text before it first seemed to start again
        self._earlier: list[str] = []  # whole objects that another one followed
        self._may_be_nested = True
        self._start_copy()

    def _start_copy(self) -> None:
        self._first = self._read = len(self.pieces)
        self._length = self._depth = 0
        self._last = ""  # the last character read that is no whitespace
        self._unread = ""  # a backslash, if the text read so far ends within an escape
        self._is_in_string = False

    def add(self, piece: str) -> bool:
        """Returns whether the piece is sure to continue the text, and may be shown."""
        if "{" in piece and self._length and opens_object(piece):
            self._restart_if_needed(piece)
        self.pieces.append(piece)
        self._length += len(piece)
        return self.shown is None

    def is_whole(self) -> bool:
        """Whether the latest copy has closed its braces. Each piece is read once."""
        new = self._unread + "".join(self.pieces[self._read :])
        self._read = len(self.pieces)
        if visible := new.rstrip():
            self._last = visible[-1]
        new = _ESCAPE.sub("", new)
        self._unread = "\\" if new.endswith("\\") else ""
        parts = new.split('"')
        outside = "".join(parts[self._is_in_string :: 2])
        self._depth += outside.count("{") - outside.count("}")
        self._is_in_string ^= len(parts) % 2 == 0
        return self._last in ("}", '"') and self._depth <= 0 and not self._is_in_string

    def text(self, is_cut: bool = False) -> str:
        """The arguments, or all the pieces joined if they have no one meaning."""
        joined = "".join(self.pieces)
        if self.shown is None or isinstance(object_or_text(joined), dict):
            return joined
        # `{"a":` and `{"a":1}` may also be the start of `{"a":{"a":1}}`.
        if (is_cut and self._may_be_nested) or self.has_conflict():
            return joined
        return self._copies()[0]

    def has_conflict(self) -> bool:
        """Whether different objects came as the arguments of this one call."""
        return bool(self._earlier) and len(set(map(comparable, self._copies()))) > 1

    def _copies(self) -> list[str]:
        copies = [*self._earlier, self._latest_copy()]
        if copies[-1] == "".join(self.pieces[: self._first]):
            return copies[-1:]  # what seemed a restart before was a nested object
        return [copy for copy in copies if copy.strip() != "{}"] or copies

    def _latest_copy(self) -> str:
        return "".join(self.pieces[self._first :])

    def _restart_if_needed(self, piece: str) -> None:
        is_whole = self.is_whole()
        # Comparing the lengths first keeps a long stream linear in time.
        extends = len(piece) >= self._length and piece.startswith(self._latest_copy())
        if not (extends or is_whole):
            return
        if not extends:
            self._earlier.append(self._latest_copy())
        if self.shown is None:
            self.shown = self._latest_copy()
        self._may_be_nested &= self._last in (":", "[", ",")
        self._start_copy()
