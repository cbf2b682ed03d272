"""Handlers that call the tools of a live MCP session."""

import asyncio
import base64
import json
import logging
from collections.abc import Callable, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from types import ModuleType
from typing import Any

from mcp import Client, ClientSession, MCPError, types

from ..diagnostics import Diagnostic, Failure, Place
from ..importing.listing import RAW_RESULT, listed_tools
from ..importing.source import spec_from_mcp
from .compiling import MAX_TOOLS, OnError, compile_tools
from .modules import runtime_package

LISTING_TIMEOUT = 60.0
# With these codes the server has refused the call before running it.
_REFUSALS = (types.INVALID_PARAMS, types.METHOD_NOT_FOUND)
# With these, the SDK reports that no answer came.
_NO_ANSWER = (types.CONNECTION_CLOSED, types.REQUEST_TIMEOUT)


def _log(fault: Diagnostic) -> None:
    logging.getLogger("codegen").warning("left out an MCP tool: %r", str(fault))


async def mcp_handlers(
    session: Client | ClientSession,
    package: ModuleType | str,
    *,
    needs_approval: bool | Callable[..., Any] | None = None,
    only: Sequence[str] = ("*",),
    prefix: str = "",
    timeout: float | None = 600.0,
    strict: Sequence[str] = (),
    templates: str | Path | None = None,
    on_error: OnError = _log,
) -> list[Any]:
    """A handler for each of the server's tools, for `arun` and `astream_run`.

    By default, a tool needs approval if the server marks it as destructive. A tool that
    does not compile is left out, and its faults go to `on_error`.
    """
    api = runtime_package(package).api
    client = session.session if isinstance(session, Client) else session
    globs = [only] if isinstance(only, str) else only
    try:
        async with asyncio.timeout(LISTING_TIMEOUT):
            listed = [tool async for tool in listed_tools(client, _failure, MAX_TOOLS)]
            if "x-mcp-header" in json.dumps(listed):
                await _let_sdk_list(client)
    except TimeoutError:
        message = f"it had not listed its tools after {LISTING_TIMEOUT:g} s"
        raise _failure("server-timeout", message) from None
    specs = [
        spec_from_mcp(tool) | {"name": prefix + tool["name"]}
        for tool in listed
        if any(fnmatchcase(tool["name"], glob) for glob in globs)
    ]
    tools = await asyncio.to_thread(
        compile_tools,
        specs,
        package,
        strict=strict,
        templates=templates,
        on_error=on_error,
    )
    return [
        api.handle(
            tool,
            _caller(client, api, tool.tool_name.removeprefix(prefix)),
            needs_approval=(
                bool(tool.tool_annotations.get("destructiveHint"))
                if needs_approval is None
                else needs_approval
            ),
            timeout=timeout,
        )
        for tool in tools
    ]


def _failure(rule: str, message: str) -> Failure:
    return Failure.of(Place("the MCP server"), rule, message)


async def _let_sdk_list(client: ClientSession) -> None:
    """The SDK copies an argument into a header only for tools that it has listed itself."""
    page = await client.list_tools()
    while page.next_cursor:
        cursor = types.PaginatedRequestParams(cursor=page.next_cursor)
        page = await client.list_tools(params=cursor)


def _caller(client: ClientSession, api: Any, name: str) -> Callable[..., Any]:
    async def call_tool(args: Any, call: Any) -> object:
        # The SDK's call_tool would run the server's own patterns over the result, and
        # raise after the tool has had its effect.
        params = types.CallToolRequestParams(name=name, arguments=call.arguments)
        try:
            result = await client.send_request(
                types.CallToolRequest(params=params), RAW_RESULT
            )
        except MCPError as error:
            if type(error) is not MCPError or error.code in _NO_ANSWER:
                raise  # which leaves the call's outcome unknown
            doubt = "" if error.code in _REFUSALS else " It may have had its effect."
            raise api.ToolError(f"The call failed: {error.message}{doubt}") from None
        if result.get("resultType") == "input_required":
            raise api.ToolError(
                "The tool asks its user for input, which cannot be given."
            )
        return _content(result, api)

    return call_tool


def _content(result: dict[str, Any], api: Any) -> object:
    parts = [_part(block, api) for block in result.get("content") or ()]
    texts = [part for part in parts if isinstance(part, str)]
    structured = result.get("structuredContent")
    if result.get("isError"):
        details = [] if structured is None else [json.dumps(structured)]
        raise api.ToolError("\n".join(texts or details) or "The tool failed.")
    if structured is not None:
        # A server usually repeats it as text, for clients that do not read it.
        parts = [part for part in parts if not _repeats(part, structured)]
        if not parts:
            return structured
        parts.insert(0, json.dumps(structured, ensure_ascii=False))
    return "\n".join(parts) if all(isinstance(p, str) for p in parts) else parts


def _repeats(part: object, structured: Any) -> bool:
    if not isinstance(part, str):
        return False
    # The SDK's servers wrap a value that is no object, and write a list item by item.
    inner = structured.get("result") if isinstance(structured, dict) else None
    values = [structured, inner, *(inner if isinstance(inner, list) else ())]
    try:
        return part in values or json.loads(part) in values
    except (ValueError, RecursionError):
        return False


def _part(block: dict[str, Any], api: Any) -> Any:
    """Text, an Image or a Document. No address that the server names is ever fetched."""
    kind, inner = block.get("type"), block.get("resource") or block
    if isinstance(inner.get("text"), str):
        return inner["text"]
    if kind == "resource_link":
        return json.dumps(block, ensure_ascii=False)
    media_type = str(inner.get("mimeType"))
    try:
        data = base64.b64decode(inner.get("data") or inner.get("blob") or "")
        if media_type.startswith("image/"):
            return api.Image(data, media_type)
        document = api.Document(data, media_type)
        if document.is_text or media_type == "application/pdf":
            return document
    except (ValueError, api.RequestError):
        pass
    return f"[The tool also gave {kind} content of type {media_type}, which cannot be shown.]"
