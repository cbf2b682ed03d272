"""Specs from an MCP server: `server` says where it is, `listing` asks it for its tools,
and `folder` decides which files change.
"""
