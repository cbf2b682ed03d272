"""Compile tool JSON Schemas into typed request builders and response parsers."""

import importlib
from typing import TYPE_CHECKING

__version__ = "0.2.0"
__all__ = ["Diagnostic", "Failure", "compile_tools", "mcp_handlers"]

if TYPE_CHECKING:
    from .diagnostics import Diagnostic, Failure
    from .in_memory.compiling import compile_tools
    from .in_memory.mcp import mcp_handlers
else:
    # They are imported on first use, so that the command starts quickly.
    _MODULES = {
        "Diagnostic": ".diagnostics",
        "Failure": ".diagnostics",
        "compile_tools": ".in_memory.compiling",
        "mcp_handlers": ".in_memory.mcp",
    }

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        try:
            return getattr(importlib.import_module(_MODULES[name], __name__), name)
        except ModuleNotFoundError as error:
            if name == "mcp_handlers":
                error.add_note("mcp_handlers needs codegen's extra 'mcp'.")
            raise
