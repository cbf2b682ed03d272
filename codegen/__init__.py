"""Compile tool JSON Schemas into typed request builders and response parsers."""

__version__ = "0.2.0"
