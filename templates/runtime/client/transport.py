"""What a connection needs from an HTTP library.

Each `until` is a time on the clock of `time.monotonic`. A blocking transport has the
same coroutines as an async one, but they never suspend.
"""

from __future__ import annotations

import contextlib
from collections.abc import Mapping
from typing import Protocol


class OutOfTime(Exception):
    """A wait reached its `until`."""


class TransportFailure(Exception):
    """The connection could not be made, was lost or stayed silent for too long."""

    def __init__(self, reason: str, *, retryable: bool, timed_out: bool) -> None:
        super().__init__(reason)
        self.retryable = retryable
        self.timed_out = timed_out


class Post(Protocol):
    """One request and its response. Waits raise OutOfTime or TransportFailure."""

    @property
    def sent_headers(self) -> Mapping[str, str]:
        """The request's headers, with any that an auth hook has added."""
        ...

    async def send(self, until: float) -> tuple[int, Mapping[str, str]]:
        """Return the response's status and headers. Redirects are not followed."""
        ...

    async def read(self, until: float) -> bytes:
        """Return the next part of the body, or no bytes at its end."""
        ...

    async def skip_rest(self, until: float) -> None:
        """Try to reach the body's end, so that the connection can be used again."""
        ...

    async def close(self, *, was_interrupted: bool) -> None:
        """Give the connection back. It may be called at any stage."""
        ...


class Transport(Protocol):
    """The connections of one event loop, or of all blocking calls."""

    def post(self, url: str, headers: Mapping[str, str], content: bytes) -> Post:
        """Prepare a request, and send nothing yet."""
        ...

    async def close(self) -> None: ...


async def read_to_end(post: Post, until: float) -> None:
    """`skip_rest` for a request whose waits are certain to end in time."""
    with contextlib.suppress(OutOfTime, TransportFailure):
        while await post.read(until):
            pass
