"""Asks an MCP server for all its tools, through the official SDK."""

import contextlib
import logging
import tempfile
from collections.abc import AsyncIterator, Callable, Iterator
from typing import Any, TextIO

import anyio
import httpx2
import pydantic
from mcp import Client, ClientSession, StdioServerParameters, stdio_client, types
from mcp.client.streamable_http import streamable_http_client

from ..diagnostics import Failure
from .server import Server
from .source import Source, Tool, spec_from_mcp

MAX_PAGES = 5_000
MAX_TOOLS = 100_000
MAX_EVENT_BYTES = 64 * 2**20
_SHOWN_LOG_LINES = 10
RAW_RESULT: pydantic.TypeAdapter[Any] = pydantic.TypeAdapter(dict[str, Any])
_SERVER_AT_FAULT = "Nothing was written. Report this to the server's author."


def list_tools(server: Server, timeout: float) -> Source:
    """Raises Failure."""
    with (
        tempfile.TemporaryFile("w+", encoding="utf-8", errors="replace") as log,
        _without_logging(),
    ):
        visit = _Visit(server, timeout, log)
        try:
            return anyio.run(visit.run)
        except Exception as error:  # the SDK's, its transports' and ours, in groups
            raise visit.explain(error) from None


async def listed_tools(
    session: ClientSession, fail: Callable[[str, str], Failure], most: int
) -> AsyncIterator[dict[str, Any]]:
    """The entries of every page. `fail` makes the error from a rule and a message."""
    cursors: set[str | None] = set()
    cursor, count = None, 0
    while cursor not in cursors and len(cursors) < MAX_PAGES and count < most:
        cursors.add(cursor)
        # The SDK's own list_tools leaves out tools that it could not call, and its
        # models leave out keys that they do not know.
        params = types.PaginatedRequestParams(cursor=cursor)
        page = await session.send_request(
            types.ListToolsRequest(params=params), RAW_RESULT
        )
        for tool in page["tools"]:
            yield tool
        cursor, count = page.get("nextCursor"), count + len(page["tools"])
        # An empty cursor is a cursor, but some servers end their list with one.
        if cursor is None or (not cursor and cursor in cursors):
            return
    message = f"its list of tools has no end in sight after page {len(cursors):,}"
    raise fail("endless-listing", message)


@contextlib.contextmanager
def _without_logging() -> Iterator[None]:
    """The SDK logs tracebacks, which can hold keys."""
    logging.disable()
    try:
        yield
    finally:
        logging.disable(logging.NOTSET)


class _Visit:
    def __init__(self, server: Server, timeout: float, log: TextIO) -> None:
        self.server = server
        self.timeout = timeout
        self.log = log  # a command's stderr
        self.status = 0  # of the last answer to a POST

    async def run(self) -> Source:
        with anyio.fail_after(self.timeout):
            async with self._connect() as client:
                specs = await self._all_pages(client)
                name = client.server_info.name if client.server_info else ""
        server = self.server
        tools = [Tool(spec["name"], spec.copy) for spec in specs]
        return Source(server.redact(name) or "server", server.address, tools)

    @contextlib.asynccontextmanager
    async def _connect(self) -> AsyncIterator[Client]:
        server = self.server
        async with contextlib.AsyncExitStack() as stack:
            if server.url:
                http = httpx2.AsyncClient(
                    headers=server.headers,
                    timeout=None,
                    event_hooks={"response": [self._note_status]},
                )
                await stack.enter_async_context(http)
                transport = streamable_http_client(
                    server.url, http_client=http, max_sse_event_size=MAX_EVENT_BYTES
                )
            else:
                program, *words = server.command
                start = StdioServerParameters(
                    command=program, args=words, env=server.env
                )
                transport = stdio_client(start, self.log)
            yield await stack.enter_async_context(Client(transport))

    async def _note_status(self, response: httpx2.Response) -> None:
        if response.request.method == "POST":
            self.status = response.status_code

    async def _all_pages(self, client: Client) -> list[dict[str, Any]]:
        def fail(rule: str, message: str) -> Failure:
            return self.server.failure(rule, message, _SERVER_AT_FAULT)

        tools: dict[str, dict[str, Any]] = {}
        async for tool in listed_tools(client.session, fail, MAX_TOOLS):
            spec = spec_from_mcp(tool)
            if tools.setdefault(spec["name"], spec) != spec:
                message = f"it lists two different tools named {spec['name']!r}"
                raise fail("bad-listing", message)
        return list(tools.values())

    def explain(self, error: BaseException) -> Failure:
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        if isinstance(error, Failure):
            return error
        fail = self.server.failure
        if isinstance(error, TimeoutError):
            message = f"it had not listed its tools after {self.timeout:g} s"
            return fail(
                "server-timeout", message, "Raise --timeout." + self._log_tail()
            )
        if isinstance(error, pydantic.ValidationError):
            first = error.errors()[0]
            where = "/".join(map(str, first["loc"]))
            message = f"its answer breaks the protocol at /{where}: {first['msg']}"
            return fail("bad-listing", message, _SERVER_AT_FAULT)
        if self.status in (401, 403):
            remedy = "Give it a key, as in --header 'Authorization: Bearer KEY'."
            return fail("server-error", f"it answered HTTP {self.status}", remedy)
        cause = str(error) or type(error).__name__
        if self.server.url:
            status = f" (HTTP {self.status})" if self.status >= 300 else ""
            remedy = (
                "Check that it runs, and that the URL is its Streamable HTTP endpoint."
            )
            return fail("server-error", f"it listed no tools: {cause}{status}", remedy)
        if isinstance(error, OSError):
            message = f"it cannot be started: {error.strerror}"
            return fail("server-error", message, "Check the command and PATH.")
        remedy = (
            "Check that the command serves MCP over stdio, and has the --env it needs."
        )
        return fail(
            "server-error", f"it listed no tools: {cause}", remedy + self._log_tail()
        )

    def _log_tail(self) -> str:
        self.log.seek(0)
        lines = self.log.read().splitlines()[-_SHOWN_LOG_LINES:]
        return "\n  | ".join([" It said:", *lines]) if lines else ""
