"""Credentials that a cloud's own library finds. A profile's `cloud` names a module here."""

from __future__ import annotations

import os
from collections.abc import Mapping
from concurrent.futures import Future, wait
from dataclasses import dataclass, field
from typing import Any, ClassVar

from ...errors import RequestError
from ...lazy import import_late
from ...request.facts import Endpoint
from ...response.errors import ProviderError
from ..forks import LOCK, before_fork, in_child
from ..jobs import BlockingJob
from ..redaction import causes
from ..transport import OutOfTime
from ..waiting import Waits, finish_now

# A library imports more of itself during its first search for credentials. That cannot
# be done under a lock, as it also waits for servers, so a fork gives it some time to end.
_FORK_WAIT = 3.0  # seconds
_searches: set[Future[Grant]] = set()
before_fork(lambda: wait(_searches.copy(), _FORK_WAIT))
in_child(_searches.clear)


@dataclass
class Grant:
    """Credentials that are valid now."""

    headers: Mapping[str, str] = field(repr=False)
    project: str | None = None  # the one that they belong to

    def sign(
        self, url: str, headers: Mapping[str, str], content: bytes
    ) -> Mapping[str, str]:
        """The headers to add to one request."""
        return self.headers


class Cloud:
    """A subclass has `find` and `renew`. Both may block, and never run twice at once."""

    module: ClassVar[str]  # it imports only if all that is needed is installed
    requirement: ClassVar[str]  # for pip
    check_command: ClassVar[str]  # shows a user why there are no credentials
    needs_region: ClassVar[bool] = False

    def __init__(self, endpoint: Endpoint, region: str) -> None:
        """Raises ImportError. It looks for no credentials."""
        import_late(self.module)
        self.endpoint = endpoint
        self.region = region
        self._process = os.getpid()
        self._found: Any = None
        self._renewal: Future[Grant] | None = None

    @staticmethod
    def configured_region() -> str | None:
        """The region in the cloud's own settings files."""

    def find(self) -> Any:
        """Search for credentials. Once this succeeds, it is not called again."""
        raise NotImplementedError

    def renew(self, found: Any) -> Grant:
        """Called before each attempt. The library decides when a refresh is due."""
        raise NotImplementedError

    async def grant(self, waits: Waits, until: float) -> Grant:
        """Callers share one thread, which goes on if they reach their deadlines."""
        with LOCK:
            if self._process != os.getpid():
                # The library's locks and sockets, and the thread, are the parent's.
                self._process, self._found, self._renewal = os.getpid(), None, None
            if not self._renewal or self._renewal.done():
                job = BlockingJob(self._find_and_renew, None)
                if self._found is None:
                    _searches.add(job.outcome)
                    job.outcome.add_done_callback(_searches.discard)
                finish_now(job.begin(is_alone=False))
                self._renewal = job.outcome
            renewal = self._renewal
        await waits.for_thread(renewal, until)
        if not renewal.done():
            raise OutOfTime
        if renewal.exception():
            raise self._failure(renewal)
        return renewal.result()

    def _find_and_renew(self) -> Grant:
        if self._found is None:
            self._found = self.find()
        return self.renew(self._found)

    def _failure(self, renewal: Future[Grant]) -> Exception:
        """The library's own words are left out, since they may quote a secret."""
        chain = causes(renewal.exception())
        message = (
            f"{self.endpoint.name} got no credentials from {self.requirement} "
            f"({type(chain[0]).__name__})"
        )
        if any(map(_is_passing, chain)):
            return ProviderError(message, retryable=True)
        return RequestError(
            f"{message}: `{self.check_command}` may show why. "
            f"To use a key instead, {self.endpoint.key_advice}"
        )


def _is_passing(error: BaseException) -> bool:
    import socket

    is_network = isinstance(error, (ConnectionError, TimeoutError, socket.gaierror))
    return is_network or getattr(error, "retryable", False) is True


def cloud_class(endpoint: Endpoint) -> type[Cloud]:
    found: type[Cloud] = import_late(f".{endpoint.cloud}", __name__).CLOUD
    return found
