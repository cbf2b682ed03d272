"""The tools of LangChain, the Agents SDK, FastMCP and the MCP SDK.

Each has made a schema already, which leaves out the arguments that it passes itself.
"""

import asyncio
import importlib
import inspect
from collections.abc import Callable
from typing import Any

from ...schema.walk import without
from ..source import spec_from_mcp
from .schemas import Subject, class_spec, plainly_optional, with_ecma_patterns


def tools_in(value: Any) -> list[Any]:
    """A server's tools, the tool that a decorator marked, or else the value itself."""
    if inspect.isclass(value):
        return [value]
    if inspect.iscoroutinefunction(getattr(value, "list_tools", None)):
        return list(asyncio.run(value.list_tools()))
    if hasattr(value, "__fastmcp__"):
        return [
            importlib.import_module("fastmcp.tools").FunctionTool.from_function(value)
        ]
    return [value]


def spec_maker(value: Any) -> Callable[[Any, Subject], dict[str, Any]] | None:
    makers = {
        "get_input_schema": _from_langchain,
        "params_json_schema": _from_agents_sdk,
        "to_mcp_tool": _from_fastmcp,
        "fn_metadata": _from_mcp_server,
        "input_schema": _from_mcp,
    }
    if inspect.isclass(value) or not isinstance(getattr(value, "name", None), str):
        return None
    return next((make for mark, make in makers.items() if hasattr(value, mark)), None)


def _from_langchain(tool: Any, subject: Subject) -> dict[str, Any]:
    if tool.args_schema is None and list(tool.args) == ["tool_input"]:
        schema = {"type": "object", "properties": tool.args, "required": [*tool.args]}
    elif isinstance(tool.tool_call_schema, dict):
        schema = without(tool.tool_call_schema, "description")
    else:
        schema = plainly_optional(
            class_spec(tool.tool_call_schema, subject)["parameters"]
        )
    return {"description": tool.description, "parameters": schema}


def _from_agents_sdk(tool: Any, subject: Subject) -> dict[str, Any]:
    schema = with_ecma_patterns(without(tool.params_json_schema, "title"), subject)
    # Its strict schemas require everything, and no longer show a default of None.
    function = getattr(tool, "__wrapped__", None)
    parameters = inspect.signature(function).parameters.values() if function else ()
    schema = plainly_optional(
        schema, [p.name for p in parameters if _defaults_to_none(p)]
    )
    spec = {"description": tool.description, "parameters": schema}
    if result := getattr(tool, "output_json_schema", None):
        spec["result"] = with_ecma_patterns(result, subject)
    if getattr(tool, "needs_approval", False):
        message = "it needs approval, which a spec cannot say"
        subject.warn("needs-approval", message, "Give its handler needs_approval=True.")
    return spec


def _defaults_to_none(parameter: inspect.Parameter) -> bool:
    """Also as `Field(None)`."""
    return getattr(parameter.default, "default", parameter.default) is None


def _from_fastmcp(tool: Any, subject: Subject) -> dict[str, Any]:
    return _from_mcp(tool.to_mcp_tool(), subject)


def _from_mcp_server(tool: Any, subject: Subject) -> dict[str, Any]:
    listed = importlib.import_module("mcp.types").Tool(
        **tool.model_dump(include={"name", "title", "description", "annotations"}),
        input_schema=tool.parameters,
        output_schema=tool.output_schema,
    )
    return _from_mcp(listed, subject)


def _from_mcp(tool: Any, subject: Subject) -> dict[str, Any]:
    spec = spec_from_mcp(tool.model_dump(mode="json", by_alias=True, exclude_none=True))
    spec["description"] = inspect.cleandoc(spec["description"])
    spec["parameters"] = plainly_optional(spec["parameters"])
    for key in spec.keys() & {"parameters", "outputSchema"}:
        spec[key] = with_ecma_patterns(spec[key], subject)
    return spec
