"""A small HTTP server on loopback, in a process of its own."""

import asyncio
import contextlib
import multiprocessing
import re
import socket
from collections.abc import Awaitable, Callable, Iterator

# From a request's body to a status and a body; None drops the connection.
Responder = Callable[[bytes], Awaitable[tuple[int, bytes] | None]]
_LENGTH = re.compile(rb"content-length: (\d+)", re.I)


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
        with contextlib.closing(writer), contextlib.suppress(EOFError, OSError):
            while length := _LENGTH.search(await reader.readuntil(b"\r\n\r\n")):
                response = await respond(await reader.readexactly(int(length[1])))
                if response is None:
                    break
                status, body = response
                head = b"HTTP/1.1 %d X\r\ncontent-type: application/json\r\ncontent-length: %d\r\n\r\n"
                writer.write(head % (status, len(body)) + body)

    async def main() -> None:
        await (
            await asyncio.start_server(serve, sock=listener, backlog=4096)
        ).serve_forever()

    asyncio.run(main())
