"""Bytes in, events out. A stream rebuilds the unstreamed reply, and is read as that."""

from __future__ import annotations

from collections.abc import Hashable
from typing import TYPE_CHECKING, Any, ClassVar

from .errors import SHAPE_ERRORS, ProviderError, ReplyError
from .events import (
    ArgumentsDelta,
    CallEnded,
    CallStarted,
    Event,
    ReasoningDelta,
    TextDelta,
)
from .failures import is_error, provider_error
from .framing import BrokenFrame, Framing, ServerSentEvents
from .jsontext import decode_reply
from .judging import accept, judge
from .problems import JsonObject
from .reading import Context, Reading, as_text
from .reply import Reply, usage

if TYPE_CHECKING:
    from .provider import Provider

MAX_STREAM_BYTES = 256 * 2**20
_UNFINISHED = (None, "", "queued", "in_progress")


def unwrap(body: Any) -> Any:
    """Some gateways put the provider's reply under "data"."""
    inner = body.get("data") if isinstance(body, dict) else None
    return inner if isinstance(inner, dict) and not is_error(body) else body


def _whole_json(data: bytes) -> Any:
    """None for data that was cut."""
    try:
        return decode_reply(data.decode())
    except ValueError:
        return None


def _require_text(value: Any) -> str:
    if not isinstance(value, str):
        raise TypeError(f"expected text, not {type(value).__name__}")
    return value


class BaseStream:
    """A provider's subclass has `take` and `assemble`, and calls the methods below."""

    provider: ClassVar[Provider]
    framing: ClassVar[type[Framing]] = ServerSentEvents

    def __init__(self, context: Context | None = None) -> None:
        self.context = context or self.provider.context
        self.is_complete = False
        self.error: ProviderError | None = None  # raised by `finish`
        self._frames = self.framing()
        self._size = 0
        self._events: list[Event] = []
        self._open_calls: dict[Hashable, int] = {}
        self._call_count = 0
        self._has_begun = False
        self.start()

    def feed(self, chunk: bytes) -> list[Event]:
        """The events that these bytes complete. After an error, there are no more."""
        if not isinstance(chunk, (bytes, bytearray)):
            raise TypeError("a stream is fed bytes")
        if self.error:
            return []
        self._events = []
        self._size += len(chunk)
        try:
            if self._size > MAX_STREAM_BYTES:
                raise BrokenFrame(f"it is longer than {MAX_STREAM_BYTES} bytes")
            for data in self._frames.feed(bytes(chunk)):
                self._take_data(data)
        except (*SHAPE_ERRORS, ProviderError) as error:
            self._fail(error)
        return self._events

    def finish(self) -> Reply:
        """The reply. Raises as `parse` does, and for a stream that was cut."""
        if not self.error and (plain := self._take_rest()) is not None:
            return self.provider.parse(plain, self.context)
        try:
            raw = self.assemble()
            reading = self.provider.read(raw)
        except (*SHAPE_ERRORS, ProviderError) as error:
            if self.is_complete or isinstance(error, ProviderError):
                self._fail(error)
            raw, reading = {}, Reading(None, "truncated", usage())
        is_cut = self.error or not self.is_complete
        # A stop word that condemns the turn stands, even if the stream is then cut.
        is_condemned = reading.outcome == "refused" or (
            reading.outcome == "failed"
            and not self.error
            and reading.stop not in _UNFINISHED
        )
        if is_cut and not is_condemned:
            reading.outcome = "truncated"
        reply = judge(reading, raw, self.context)
        if self.error:
            self.error.reply = reply
            raise self.error
        if is_cut:
            raise ReplyError("the stream ended before the turn did", reply)
        return accept(reply)

    def _take_data(self, data: bytes) -> None:
        text = data.decode()
        if "[DONE]" in text and text.strip() == "[DONE]":
            self.take_done()
        else:
            self._take_event(decode_reply(text))

    def _take_event(self, event: Any) -> None:
        if "data" in event:
            event = unwrap(event)
        if is_error(event):
            raise provider_error(self.context.facts, event, 200)
        self._has_begun = True
        self.take(event)

    def _take_rest(self) -> Any:
        """Read a last event that nothing ended. Returns a body that was no stream."""
        try:
            last, unframed = self._frames.rest()
            if last.strip() == b"[DONE]" or _whole_json(last) is not None:
                self._take_data(last)
            if (body := _whole_json(unframed)) is not None:
                if not self._has_begun:
                    return body
                self._take_event(body)
        except (*SHAPE_ERRORS, ProviderError) as error:
            self._fail(error)
        return None

    def _fail(self, error: Exception) -> None:
        if not isinstance(error, ProviderError):
            message = f"the stream cannot be read: {type(error).__name__}: {error}"
            error = ProviderError(message, status=200)
        self.error = self.error or error

    # For the subclass to define.

    def start(self) -> None:
        """Set up what `take` collects."""

    def take(self, event: JsonObject) -> None:
        raise NotImplementedError

    def take_done(self) -> None:
        """The stream said [DONE]."""

    def assemble(self) -> JsonObject:
        """The reply so far, in its unstreamed form."""
        raise NotImplementedError

    # For the subclass to call. `key` is whatever tells its calls apart.

    def show_text(self, text: str) -> None:
        if _require_text(text):
            self._events.append(TextDelta(text))

    def show_reasoning(self, text: str) -> None:
        if _require_text(text):
            self._events.append(ReasoningDelta(text))

    def start_call(self, key: Hashable, id: str | None, name: str | None) -> None:
        self.end_call(key)
        name = self.context.facts.canonical_names.get(name or "", name or "")
        self._open_calls[key] = self._call_count
        self._events.append(CallStarted(self._call_count, id or "", name))
        self._call_count += 1

    def show_arguments(self, key: Hashable, text: str) -> None:
        if text and key in self._open_calls:
            self._events.append(
                ArgumentsDelta(self._open_calls[key], _require_text(text))
            )

    def end_call(self, key: Hashable) -> None:
        if key in self._open_calls:
            self._events.append(CallEnded(self._open_calls.pop(key)))

    def show_whole_call(self, id: str | None, name: str | None, arguments: Any) -> None:
        self.start_call(None, id, name)
        self.show_arguments(None, as_text(arguments))
        self.end_call(None)

    def complete(self) -> None:
        """The provider has ended the turn."""
        self.is_complete = True
        for key in list(self._open_calls):
            self.end_call(key)
