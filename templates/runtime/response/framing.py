"""Cut a stream of bytes into JSON events, in time linear in its length."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple, Protocol

MAX_EVENT_BYTES = 32 * 2**20


class BrokenFrame(ValueError):
    pass


class Rest(NamedTuple):
    """What is left when a stream ends. Either part may be incomplete."""

    event: bytes = b""  # a last event with no line end after it
    unframed: bytes = b""  # a bare error, or a whole reply that was no stream


class Framing(Protocol):
    stray: bytearray  # what stood between the events that have been read

    def feed(self, chunk: bytes) -> Iterable[bytes]:
        """The events that this chunk completes."""
        ...

    def rest(self) -> Rest: ...


class JsonLines:
    """One event a line. Only CR, LF and CRLF end one."""

    def __init__(self) -> None:
        self.stray = bytearray()  # some servers write an error as bare JSON
        self._partial = bytearray()
        self._is_after_cr = False

    def lines(self, chunk: bytes) -> list[bytes]:
        if not chunk:
            return []
        # Most chunks hold whole lines only.
        is_fresh = not (self._partial or self._is_after_cr)
        if is_fresh and chunk.endswith(b"\n") and len(chunk) <= MAX_EVENT_BYTES:
            return chunk.splitlines()
        if self._is_after_cr:
            chunk = chunk.removeprefix(b"\n")
        self._is_after_cr = chunk.endswith(b"\r")
        lines = chunk.splitlines()
        is_large = len(chunk) + len(self._partial) > MAX_EVENT_BYTES
        tail = lines.pop() if lines and not chunk.endswith((b"\r", b"\n")) else b""
        if lines and self._partial:
            lines[0] = bytes(self._partial) + lines[0]
            self._partial.clear()
        self._partial += tail
        if is_large:
            check_size(max([len(self._partial), *map(len, lines)]))
        return lines

    def feed(self, chunk: bytes) -> Iterable[bytes]:
        return [line for line in self.lines(chunk) if line.strip()]

    def rest(self) -> Rest:
        return Rest(bytes(self._partial))


class ServerSentEvents(JsonLines):
    """The data of each event. Every format here repeats an event's name in its data."""

    def __init__(self) -> None:
        super().__init__()
        self._data = b""
        self._more = bytearray()  # further data lines, which are rare

    def feed(self, chunk: bytes) -> Iterable[bytes]:
        for line in self.lines(chunk):
            if not line:
                if self._more:
                    self._data += self._more
                    self._more.clear()
                if self._data.strip():
                    yield self._data
                self._data = b""
            elif line.startswith((b"data:", b"\xef\xbb\xbfdata:")):
                if self._data:
                    self._more += b"\n" + line[5:]
                    check_size(len(self._more))
                else:
                    self._data = line.partition(b":")[2]
            elif not line.startswith((b":", b"event:", b"id:", b"retry:")):
                self.stray += line + b"\n"
                check_size(len(self.stray))

    def rest(self) -> Rest:
        last = b"".join(self.feed(b"\n\n\n"))
        return Rest(last, bytes(self.stray))


def check_size(size: int) -> None:
    if size > MAX_EVENT_BYTES:
        raise BrokenFrame(f"an event is larger than {MAX_EVENT_BYTES} bytes")
