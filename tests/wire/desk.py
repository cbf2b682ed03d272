"""A help desk's tools, and short ways to hold a conversation about them."""

import json

import pytest

from ..support import tool
from . import reading, servers
from .recordings import QUESTION

_INTEGERS = {"type": "array", "items": {"type": "integer"}}
SPECS = [
    tool(
        "ticket",
        {
            "type": "object",
            "properties": {"n": {"type": "integer"}, "memo": {"type": "string"}},
            "required": ["n"],
        },
    ),
    tool(
        "merge",
        {"type": "object", "properties": {"ids": _INTEGERS}, "required": ["ids"]},
    ),
    tool("status", {"type": "object"}),
    tool(
        "page",
        {
            "type": "object",
            "properties": {"at[row]": {"type": "integer"}},
            "required": ["at[row]"],
        },
    ),
    *(
        tool(name, {"type": "object"})
        for name in ("queue.size", "queue_size", "7 days/open")
    ),
]
_OPTIONAL = {
    "path": {"type": "string"},
    "limit": {"type": "integer"},
    "deep": {"type": "boolean"},
    "where": {},
}
OPEN_SPECS = [
    tool(name, {"type": "object", "properties": _OPTIONAL})
    for name in ("ls", "ls_all", "rm")
]


class Desk:
    """One provider of a package, offered all its tools."""

    def __init__(self, package, name):
        self.package, self.name = package, name
        self.module = getattr(package.providers, name)

    def request(self, messages=(QUESTION,), model=servers.MODEL, **options):
        options.setdefault("tools", self.package.tools.TOOLS)
        return self.module.build_request(model, messages, **options)

    def parse(self, payload, **response):
        return reading.parse(self.package, self.request(), payload, **response)

    def stream(self, events):
        return self.feed(servers.framed(self.name, events))

    def feed(self, chunks):
        return reading.stream(self.package, self.request(), chunks)

    def answer(self, *args, request=None, **turn):
        """Read a turn both unstreamed and streamed, which must agree."""
        request = request or self.request()
        payload = json.dumps(servers.reply(self.name, *args, **turn))
        chunks = servers.framed(self.name, servers.events(self.name, *args, **turn))
        plain = reading.parse(self.package, request, payload)
        streamed = reading.stream(self.package, request, chunks)
        assert repr(streamed.error) == repr(plain.error)
        for field in (
            "text",
            "tool_calls",
            "rejected",
            "outcome",
            "stop",
            "usage",
            "reasoning",
        ):
            assert getattr(streamed.reply, field) == getattr(plain.reply, field), field
        return streamed

    def turn(self, *calls, text=""):
        """An assistant message made by hand, with a `ticket` call for each id."""
        made = [
            self.package.ToolCall(id, "ticket", {"n": n}) for n, id in enumerate(calls)
        ]
        return {"role": "assistant", "content": text, "tool_calls": made}


def user(content):
    return {"role": "user", "content": content}


def system(content):
    return {"role": "system", "content": content}


def results(*pairs):
    return {
        "role": "tool_results",
        "results": [{"id": id, "content": content} for id, content in pairs],
    }


def history_of(body):
    return body.get("messages") or body.get("contents") or body.get("input") or []


def only(*providers, fixture="desk"):
    return pytest.mark.parametrize(fixture, providers, indirect=True)
