"""End a blocking wait on a socket at a set time.

A socket's timeout starts again with each byte, so a server that drips never reaches it.
One thread, which runs only during blocking requests, shuts overdue sockets down.
"""

from __future__ import annotations

import contextlib
import math
import socket
import threading
import time

from .forks import LOCK, in_child

_SECONDS_BETWEEN_CHECKS = 0.025


class Alarm:
    """While it is watched, `socket` is shut down once `time.monotonic` passes `at`."""

    def __init__(self) -> None:
        self.socket: socket.socket | None = None
        self.at = math.inf
        self.has_rung = False

    def ring(self) -> None:
        if self.socket:
            self.has_rung = True
            with contextlib.suppress(OSError):
                # A TLS socket's own method would first switch its encryption off.
                socket.socket.shutdown(self.socket, socket.SHUT_RDWR)


class _Watchdog:
    def __init__(self) -> None:
        self._alarms: set[Alarm] = set()
        self._thread: threading.Thread | None = None
        in_child(self._alarms.clear)  # those sockets are still in use by the parent

    def watch(self, alarm: Alarm) -> None:
        with LOCK:
            self._alarms.add(alarm)
            if not (self._thread and self._thread.is_alive()):
                self._thread = threading.Thread(
                    target=self._run, name="deadlines", daemon=True
                )
                # No thread can start while Python exits. The timeouts still hold then.
                with contextlib.suppress(RuntimeError):
                    self._thread.start()

    def forget(self, alarm: Alarm) -> None:
        with LOCK:
            self._alarms.discard(alarm)

    def _run(self) -> None:
        while True:
            time.sleep(_SECONDS_BETWEEN_CHECKS)
            with LOCK:
                if not self._alarms:
                    self._thread = None
                    return
                now = time.monotonic()
                for alarm in list(self._alarms):
                    if alarm.at <= now:
                        alarm.ring()


WATCHDOG = _Watchdog()
