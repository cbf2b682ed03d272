"""Amazon's binary event stream, framed as JSON events of the form {name: payload}."""

from __future__ import annotations

import struct
import zlib

from ..json_codec import encode, to_bytes
from .framing import BrokenFrame, Rest, check_size

_PRELUDE = struct.Struct(">III")  # total length, headers' length, their checksum
_FIXED_SIZES = {0: 0, 1: 0, 2: 1, 3: 2, 4: 4, 5: 8, 8: 8, 9: 16}  # by header type


class AmazonFrames:
    def __init__(self) -> None:
        self.stray = bytearray()  # stays empty: nothing can stand between frames
        self._buffer = bytearray()

    def feed(self, chunk: bytes) -> list[bytes]:
        events: list[bytes] = []
        self._buffer += chunk
        try:
            while frame := self._next_frame():
                start = _PRELUDE.size + _PRELUDE.unpack_from(frame)[1]
                headers = _headers(frame[_PRELUDE.size : start])
                events.append(_event(headers, frame[start:-4]))
        except BrokenFrame:
            # Return the events before the damage first. The next call raises.
            if not events:
                raise
        return events

    def _next_frame(self) -> bytes | None:
        buffer = self._buffer
        # No frame is so long as to begin with a brace: that is a plain JSON body.
        if len(buffer) < _PRELUDE.size or buffer.startswith(b"{"):
            check_size(len(buffer))
            return None
        length, headers_length, checksum = _PRELUDE.unpack_from(buffer)
        if zlib.crc32(buffer[:8]) != checksum or length < headers_length + 16:
            raise BrokenFrame("a frame's length or its checksum is wrong")
        check_size(length)
        if len(buffer) < length:
            return None
        frame = bytes(buffer[:length])
        if zlib.crc32(frame[:-4]) != int.from_bytes(frame[-4:]):
            raise BrokenFrame("a frame's checksum is wrong")
        del buffer[:length]
        return frame

    def rest(self) -> Rest:
        self.feed(b"")
        return Rest(unframed=bytes(self._buffer))


def _headers(data: bytes) -> dict[str, str]:
    headers, at = {}, 0
    while at < len(data):
        name_end = at + 1 + data[at]
        name, kind, at = data[at + 1 : name_end].decode(), data[name_end], name_end + 1
        size = _FIXED_SIZES.get(kind)
        if size is None:
            size, at = int.from_bytes(data[at : at + 2]), at + 2
            headers[name] = data[at : at + size].decode(errors="replace")
        at += size
    return headers


def _event(headers: dict[str, str], payload: bytes) -> bytes:
    payload = payload or b"{}"
    if headers.get(":message-type") == "event":
        name = encode(headers[":event-type"], may_be_long=False)
        return b"{%b:%b}" % (to_bytes(name), payload)
    error = {
        "type": headers.get(":exception-type") or headers.get(":error-code"),
        "message": headers.get(":error-message"),
    }
    return b'{"error":%b,"details":%b}' % (to_bytes(encode(error)), payload)
