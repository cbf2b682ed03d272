"""Specs from tools that exist elsewhere.

`listing` (an MCP `server`), `python` and `openapi` each give a `Source`. `source` chooses
among its tools, and `folder` decides which files change.
"""
