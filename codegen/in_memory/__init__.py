"""Tools that are known only at run time: `compile_tools`, and `mcp_handlers` on top of it."""
