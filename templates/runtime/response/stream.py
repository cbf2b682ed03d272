"""Bytes in, events out. A stream rebuilds the unstreamed reply, and is read as that."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Hashable
from typing import Any, ClassVar

from ..checks.argument_text import as_text
from ..checks.tools import Offered_co, Output_co, Typed
from ..conversation.events import (
    ArgumentsDelta,
    CallEnded,
    CallStarted,
    Event,
    ReasoningDelta,
    TextDelta,
)
from ..conversation.reply import Reply, usage
from ..errors import SHAPE_ERRORS, is_bug
from ..json_codec import JsonObject, decode_reply
from .answer import AnswerAsText
from .errors import ProviderError, ReplyError
from .framing import BrokenFrame, Framing, ServerSentEvents
from .http_errors import is_error, provider_error
from .judging import accept, judge
from .parsing import parse, unwrap
from .reading import Reading, RequestContext
from .streamed_arguments import StreamedArguments

MAX_STREAM_BYTES = 256 * 2**20
_UNFINISHED = (None, "", "queued", "in_progress")
# What servers send, in place of JSON, to keep a connection open.
_KEEP_ALIVE = r'(?i)(?=[^{}"]*$)(:|.*(\bp[io]ng\b|keep.?alive|heartbeat|processing))'
# An event that cannot be read may have held part of the turn if it has such a key.
_MAY_HOLD_OUTPUT = r"(?i)text|content|message|part|choice|candidate|delta|call|tool|reason|stop|response"


def _whole_json(data: bytes) -> Any:
    """The decoded data, or None if it was cut."""
    try:
        return decode_reply(data.decode())
    except ValueError:
        return None


def _not_text(value: Any) -> TypeError:
    return TypeError(f"expected text, not {type(value).__name__}")


class BaseStream(Typed[Output_co, Offered_co]):
    """A provider's subclass has `take` and `assemble`, and calls the methods below."""

    default_context: ClassVar[RequestContext]  # for a stream made without its request
    framing: ClassVar[type[Framing]] = ServerSentEvents

    def __init__(self, context: RequestContext | None = None) -> None:
        self.context = context or self.default_context
        self.is_complete = False  # the turn is whole, though its usage may still come
        self.has_ended = False  # nothing more is read, so the caller may stop feeding
        self.error: ProviderError | None = None  # raised by `finish`
        self.last_events: list[Event] = []  # those that only `finish` could find
        self._frames = self.framing()
        self._size = 0
        self._events: list[Event] = []
        self._open_calls: dict[Hashable, int] = {}
        self._arguments: dict[Hashable, StreamedArguments]
        self._arguments = defaultdict(StreamedArguments)
        self._call_count = 0
        self._has_begun = False
        answer_name = self.context.tools.answer_name
        self._answer_filter = AnswerAsText(answer_name) if answer_name else None
        self.start()

    def feed(self, chunk: bytes) -> list[Event]:
        """The events that these bytes complete. There are none once `has_ended`."""
        if not isinstance(chunk, (bytes, bytearray)):
            raise TypeError("a stream is fed bytes")
        if self.has_ended:
            return []
        self._size += len(chunk)
        try:
            if self._size > MAX_STREAM_BYTES:
                raise BrokenFrame(f"it is longer than {MAX_STREAM_BYTES} bytes")
            for data in self._frames.feed(bytes(chunk)):
                self._take_data(data)
                if self.has_ended:
                    break
        except (*SHAPE_ERRORS, ProviderError) as error:
            self._fail(error)
        return self._take_events()

    def finish(self) -> Reply[Output_co, Offered_co]:
        """The reply. Raises as `parse` does, and for a stream that was cut."""
        if not self.error and (plain := self._take_rest()) is not None:
            reply = parse(plain, self.context)
            self._show_reply(reply)
            self.last_events = self._take_events()
            return reply
        self.last_events = self._take_events()
        try:
            raw = self.assemble()
            reading = self.context.read(raw)
        except (*SHAPE_ERRORS, ProviderError) as error:
            # A stream that was cut need not be readable.
            if self.is_complete or isinstance(error, ProviderError) or is_bug(error):
                self._fail(error)
            raw, reading = {}, Reading(None, "truncated", usage())
        is_cut = self.error or not self.is_complete
        # A refusal or a failure keeps its outcome, even if the stream is then cut.
        has_gone_wrong = reading.outcome == "refused" or (
            reading.outcome == "failed"
            and not self.error
            and reading.stop not in _UNFINISHED
        )
        if is_cut and not has_gone_wrong:
            reading.outcome = "truncated"
        reply = judge(reading, raw, self.context)
        if self.error:
            self.error.reply = reply
            raise self.error
        if is_cut:
            raise ReplyError("the stream ended before the turn did", reply)
        return accept(reply, reading, self.context)

    def _take_events(self) -> list[Event]:
        events, self._events = self._events, []
        return self._answer_filter(events) if self._answer_filter else events

    def _show_reply(self, reply: Reply) -> None:
        """Some servers ignore `stream`, and send the whole reply at once."""
        self.show_reasoning(reply.reasoning)
        self.show_text(reply.text)
        for call in reply.tool_calls:
            self.show_whole_call(call.id, call.name, call.arguments)

    def _take_data(self, data: bytes) -> None:
        text = data.decode()
        if "[DONE]" in text and text.strip() == "[DONE]":
            self.take_done()
            self.has_ended = True
            return
        try:
            event = decode_reply(text)
        except ValueError:
            if not re.match(_KEEP_ALIVE, text.strip()):
                raise
        else:
            self._take_event(event)

    def _take_event(self, event: Any) -> None:
        """An event of the wrong shape is skipped, unless output may be lost with it."""
        try:
            if "data" in event:
                event = unwrap(event)
            if is_error(event):
                raise provider_error(self.context.tools.facts, event, 200)
            if not isinstance(event, dict):
                raise TypeError(f"an event is {type(event).__name__}, not an object")
            self._has_begun = True
            self.take(event)
        except SHAPE_ERRORS as error:
            if is_bug(error) or re.search(_MAY_HOLD_OUTPUT, repr(event)):
                raise

    def _take_rest(self) -> Any:
        """Read the last bytes. If they were a plain reply and no stream, return that."""
        try:
            last, unframed = (
                (b"", bytes(self._frames.stray))
                if self.has_ended
                else self._frames.rest()
            )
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
        """Keep the first error for `finish`, unless it is a bug of ours."""
        if is_bug(error):
            raise error
        if not isinstance(error, ProviderError):
            cause = error
            message = f"the stream cannot be read: {type(cause).__name__}: {cause}"
            error = ProviderError(message, status=200)
            error.__cause__ = cause
        self.error, self.has_ended = self.error or error, True

    # For the subclass to define.

    def start(self) -> None:
        """Set up what `take` collects."""

    def take(self, event: JsonObject) -> None:
        """Collect one decoded event, and show what it adds."""
        raise NotImplementedError

    def take_done(self) -> None:
        """The stream said [DONE]."""

    def assemble(self) -> JsonObject:
        """The reply so far, in its unstreamed form."""
        raise NotImplementedError

    # For the subclass to call. `key` is whatever tells its calls apart.

    def show_text(self, text: str) -> None:
        if not isinstance(text, str):
            raise _not_text(text)
        if text:
            self._events.append(TextDelta(text))

    def show_reasoning(self, text: str) -> None:
        if not isinstance(text, str):
            raise _not_text(text)
        if text:
            self._events.append(ReasoningDelta(text))

    def start_call(self, key: Hashable, id: str | None, name: str | None) -> None:
        self.end_call(key)
        name = self.context.tool_name(str(name or ""))
        self._arguments.pop(key, None)
        self._open_calls[key] = self._call_count
        self._events.append(CallStarted(self._call_count, id or "", name))
        self._call_count += 1

    def show_arguments(self, key: Hashable, text: str) -> None:
        if text and not isinstance(text, str):
            raise _not_text(text)
        if text and self._arguments[key].add(text):
            index = self._open_calls.get(key)
            if index is not None:
                self._events.append(ArgumentsDelta(index, text))

    def arguments_of(self, key: Hashable) -> StreamedArguments:
        """What `show_arguments` was given. Its `text()` has no repeated pieces."""
        return self._arguments[key]

    def end_call(self, key: Hashable) -> None:
        if key not in self._open_calls:
            return
        index, arguments = self._open_calls.pop(key), self._arguments[key]
        # Pieces that might have been repeats were held back until now.
        if arguments.shown and (rest := arguments.text().removeprefix(arguments.shown)):
            self._events.append(ArgumentsDelta(index, rest))
        self._events.append(CallEnded(index))

    def show_whole_call(self, id: str | None, name: str | None, arguments: Any) -> None:
        self.start_call(None, id, name)
        self.show_arguments(None, as_text(arguments))
        self.end_call(None)

    def complete(self, *, is_last: bool = False) -> None:
        """The turn is whole. With `is_last`, whatever follows this event is ignored."""
        self.is_complete, self.has_ended = True, is_last
        for key in list(self._open_calls):
            self.end_call(key)
