"""A small HTTP server on loopback, in a process of its own."""

import asyncio
import contextlib
import multiprocessing
import re
import socket
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from dataclasses import dataclass

# A status, and a body or its events. Raising ConnectionError drops the connection.
Response = tuple[int, bytes | AsyncIterator[bytes]]
Responder = Callable[[bytes], Awaitable[Response]]  # it gets the request's body
_LENGTH = re.compile(rb"content-length: (\d+)", re.I)


async def always(reply: bytes, _: bytes) -> Response:
    """A responder, once `functools.partial` has given it its reply."""
    return 200, reply


@dataclass
class PacedStreams:
    """A responder. Its first replies only open connections, so they are short."""

    events: list[bytes]
    short_reply: bytes
    short_count: int
    pause: float = 0.02  # seconds between two events

    async def __call__(self, _: bytes) -> Response:
        self.short_count -= 1
        is_short = self.short_count >= 0
        return 200, self._paced([self.short_reply] if is_short else self.events)

    async def _paced(self, events: list[bytes]) -> AsyncIterator[bytes]:
        started = time.monotonic()
        for number, event in enumerate(events):
            await asyncio.sleep(started + number * self.pause - time.monotonic())
            yield event


@contextlib.contextmanager
def serving(respond: Responder) -> Iterator[str]:
    """Yields the server's URL. `respond` must be picklable."""
    with socket.create_server(("127.0.0.1", 0), backlog=4096) as listener:
        process = multiprocessing.get_context("spawn").Process(
            target=_run, args=(listener, respond), daemon=True
        )
        process.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            process.terminate()
            process.join()


def _run(listener: socket.socket, respond: Responder) -> None:
    async def serve(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        # asyncio does this only for a listener of its own making.
        writer.get_extra_info("socket").setsockopt(
            socket.IPPROTO_TCP, socket.TCP_NODELAY, 1
        )
        with contextlib.closing(writer), contextlib.suppress(EOFError, OSError):
            while length := _LENGTH.search(await reader.readuntil(b"\r\n\r\n")):
                request = await reader.readexactly(int(length[1]))
                await _write(writer, *await respond(request))

    async def main() -> None:
        await (
            await asyncio.start_server(serve, sock=listener, backlog=4096)
        ).serve_forever()

    asyncio.run(main())


async def _write(
    writer: asyncio.StreamWriter, status: int, body: bytes | AsyncIterator[bytes]
) -> None:
    head = b"HTTP/1.1 %d X\r\ncontent-type: " % status
    if isinstance(body, bytes):
        head += b"application/json\r\ncontent-length: %d\r\n\r\n" % len(body)
        writer.write(head + body)
        return
    writer.write(head + b"text/event-stream\r\ntransfer-encoding: chunked\r\n\r\n")
    async for event in body:
        writer.write(b"%x\r\n%s\r\n" % (len(event), event))
        await writer.drain()  # raises once the client has gone
    writer.write(b"0\r\n\r\n")
