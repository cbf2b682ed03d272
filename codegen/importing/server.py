"""Where an MCP server is, and what may be said about it."""

import json
import os
import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from urllib.parse import unquote, urlsplit

from ..diagnostics import Failure, Place
from ..model.names import digest

_HEADER = re.compile(r"([\w!#$%&'*+.^`|~-]+):\s*([ -~]*?)\s*", re.ASCII)
_KEY_ARGUMENT = re.compile(r"(?i)(?:key|token|secret|password|bearer)[=\s]+(\S+)")
_SHORTEST_SECRET = 4
_SHORTEST_KEY_IN_PATH = 12


class BadServer(Exception):
    """Wrong usage. The message never repeats what was given."""


@dataclass(frozen=True, repr=False)
class Server:
    label: str  # safe to show: a URL's origin, or a command's first word
    url: str = ""
    command: Sequence[str] = ()
    headers: dict[str, str] = field(default_factory=dict)
    env: dict[str, str] = field(default_factory=dict)

    @property
    def address(self) -> str:
        """Tells servers apart, and is too short to give away a key in the address."""
        return digest(json.dumps([self.url, *self.command]))[:8]

    def redact(self, text: str) -> str:
        for secret in sorted(set(self._secrets()), key=len, reverse=True):
            if len(secret) >= _SHORTEST_SECRET:
                text = text.replace(secret, "***")
        return text

    def failure(self, rule: str, message: str, remedy: str) -> Failure:
        texts = self.redact(message), self.redact(remedy)
        return Failure.of(Place(self.label), rule, *texts)

    def _secrets(self) -> Iterator[str]:
        for value in (*self.headers.values(), *self.env.values()):
            yield from (value, *value.split())
        yield from _KEY_ARGUMENT.findall(" ".join(self.command))
        url = urlsplit(self.url)
        parts = [url.username or "", url.password or ""]
        parts += [pair.split("=", 1)[-1] for pair in url.query.split("&")]
        parts += [s for s in url.path.split("/") if len(s) >= _SHORTEST_KEY_IN_PATH]
        yield from (*parts, *map(unquote, parts))


def parse_server(
    words: Sequence[str], headers: Sequence[str], env: Sequence[str]
) -> Server:
    """From a URL, a command in one string, or a command's words."""
    if re.match(r"(?i)https?://", words[0]):
        if env or words[1:]:
            raise BadServer("A URL takes no --env and no further words. Use --header.")
        return Server(_origin(words[0]), words[0], headers=dict(map(_header, headers)))
    if headers:
        raise BadServer("--header is for an http(s):// URL. A command takes --env.")
    command = words if words[1:] or os.path.isfile(words[0]) else _split(words[0])
    if not command or re.match(r"\w+=|\w+://", command[0]):
        raise BadServer(
            "SERVER is an http(s):// URL, or starts with a program. "
            "Give variables with --env."
        )
    return Server(command[0], command=command, env=dict(map(_variable, env)))


def _origin(url: str) -> str:
    try:
        parts = urlsplit(url)
        if parts.hostname and parts.port != 0:
            return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"
    except ValueError:
        pass
    raise BadServer("The URL has no valid host and port.")


def _split(command: str) -> list[str]:
    try:
        # On Windows a backslash parts folders, and escapes nothing.
        return shlex.split(command.replace(os.sep, "/"))
    except ValueError as error:
        raise BadServer(f"The command cannot be split into words: {error}.") from None


def _header(text: str) -> tuple[str, str]:
    if found := _HEADER.fullmatch(text):
        return found[1], found[2]
    raise BadServer("Write --header as 'Name: value', in ASCII and on one line.")


def _variable(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if name and (equals or name in os.environ):
        return name, value if equals else os.environ[name]
    raise BadServer(
        "Write --env as NAME=VALUE, or as the NAME of a variable that is set."
    )
