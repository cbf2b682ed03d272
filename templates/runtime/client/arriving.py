"""A streamed response's events as they arrive, and their short way to the caller.

The first events pass through the retries, a router, the tool loop and the spans, which
all take note that output has begun. The later ones would tell them nothing new, so the
caller's stream reads those from here directly.
"""

from __future__ import annotations

import time
from collections.abc import Iterable

from ..conversation.events import Event
from ..response.stream import BaseStream
from .pools import Slot
from .transport import Post

# Seconds to wait for the usage, which some formats send after the turn is complete.
USAGE_WAIT = 2.0


class ArrivingEvents:
    def __init__(
        self, post: Post, stream: BaseStream, slot: Slot, ends_at: float
    ) -> None:
        self._post = post
        self._stream = stream
        self._slot = slot
        self._ends_at = self._until = ends_at
        self._is_over = False
        self._error: BaseException | None = None

    async def read(self) -> list[Event]:
        """The next events, or none once the response has ended or failed.

        An error is kept for `raise_error`, so that it takes the long way to the caller.
        """
        stream, self._slot.is_with_reader = self._stream, False
        try:
            while not (self._is_over or stream.has_ended):
                if not (chunk := await self._post.read(self._until)):
                    break
                was_complete = stream.is_complete
                events = stream.feed(chunk)
                # More output starts this wait again, but a ping does not.
                if stream.is_complete and (events or not was_complete):
                    self._until = min(self._ends_at, time.monotonic() + USAGE_WAIT)
                if events:
                    self._slot.is_with_reader = True
                    return events
        except GeneratorExit:  # the reading task is gone
            raise
        except BaseException as error:  # noqa: BLE001
            self._error = error
        self._is_over = True
        return []

    def raise_error(self) -> None:
        try:
            if self._error is not None:
                raise self._error
        finally:
            self._error = None  # its traceback leads back here


class EventsWithMore(list[Event]):
    """Whoever gets these may read `more` to its end, and then asks for the next step."""

    def __init__(self, events: Iterable[Event], more: ArrivingEvents) -> None:
        super().__init__(events)
        self.more = more
