"""The base of every provider module: requests out and replies in, with no I/O."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, TypeAlias, Unpack

from .errors import SHAPE_ERRORS, ProviderError, RequestError
from .facts import Endpoint, Facts
from .failures import is_error, provider_error
from .jsontext import decode, decode_reply, encode, to_bytes
from .judging import accept, judge
from .messages import Message
from .options import Options, Tools, merge
from .problems import JsonObject
from .prompt import Prompt
from .reading import Context, Reading
from .replay import origin_of
from .reply import Reply
from .stream import BaseStream, unwrap

Payload: TypeAlias = bytes | str | Mapping[str, Any]


class Request:
    """What to POST, and how to read the answer. It holds no credentials."""

    def __init__(
        self,
        provider: Provider,
        path: str,
        content: bytes,
        notes: list[str],
        context: Context,
    ) -> None:
        self.path = path  # after the base URL that the vendor's SDK takes
        self.headers = dict(provider.facts.headers)
        self.content = content
        self.notes = notes  # what was rewritten or left out for this provider
        self.context = context
        self._provider = provider

    @property
    def body(self) -> dict[str, Any]:
        """`content` as a fresh dict."""
        body: dict[str, Any] = decode(self.content.decode())
        return body

    def parse(
        self,
        payload: Payload,
        status: int = 200,
        headers: Mapping[str, str] | None = None,
    ) -> Reply:
        return self._provider.parse(payload, self.context, status, headers)

    def stream(self) -> BaseStream:
        return self._provider.stream_class(self.context)

    def __repr__(self) -> str:
        return f"Request({self.path!r}, {len(self.content)} bytes)"


class Provider:
    """A subclass has the translations: `path` and `body` out, and `read` in."""

    # Where in a body the output cap may be. The last that is there counts.
    cap_paths: ClassVar[Sequence[Sequence[str]]]

    def __init__(self, facts: Facts, stream_class: type[BaseStream]) -> None:
        self.facts = facts
        self.stream_class = stream_class
        self.context = Context(facts, facts.name, facts.declarations)
        stream_class.provider = self

    def path(self, prompt: Prompt) -> str:
        raise NotImplementedError

    def body(self, prompt: Prompt) -> JsonObject:
        """A member that is bytes is JSON already, as `prompt.tools.json` is."""
        raise NotImplementedError

    def read(self, reply: JsonObject) -> Reading:
        raise NotImplementedError

    def can_always_require_tool(self, endpoint: str) -> bool:
        """Whether every model there accepts `tool_choice="required"`."""
        return False

    def endpoint(self, name: str | None) -> Endpoint:
        for endpoint in self.facts.endpoints:
            if name in (None, endpoint.name):
                return endpoint
        known = ", ".join(endpoint.name for endpoint in self.facts.endpoints)
        raise RequestError(
            f"{name!r} is no preset of {self.facts.name}; there are {known}"
        )

    def build_request(
        self,
        model: str,
        messages: Sequence[Message],
        tools: Tools | None = None,
        *,
        stream: bool = False,
        preset: str | None = None,
        base_url: str | None = None,
        replay_state: bool = True,
        **options: Unpack[Options],
    ) -> Request:
        """Raises RequestError for what this provider cannot do.

        `preset` and `base_url` say where the request will go, if not to the vendor:
        reasoning state returns only to the place that it came from.
        """
        endpoint = self.endpoint(preset)
        origin = origin_of(endpoint, base_url) if base_url else endpoint.name
        state_origin = origin if replay_state else None
        prompt = Prompt(
            self.facts, endpoint, model, messages, tools, options, stream, state_origin
        )
        try:
            body, content = self._write(prompt, options.get("extra"))
        except SHAPE_ERRORS:
            # Damaged state must not jam a conversation. Any other fault comes again.
            prompt = Prompt(
                self.facts, endpoint, model, messages, tools, options, stream, None
            )
            try:
                body, content = self._write(prompt, options.get("extra"))
            except SHAPE_ERRORS as error:
                raise RequestError(f"the request cannot be encoded: {error}") from None
            prompt.notes.append("replayed no state, since some of it is damaged")
        offered = {} if prompt.choice == "none" else prompt.tools.declarations
        context = Context(
            self.facts, origin, offered, model, self._cap(body), prompt.history
        )
        return Request(self, self.path(prompt), content, prompt.notes, context)

    def parse_response(
        self,
        payload: Payload,
        status: int = 200,
        headers: Mapping[str, str] | None = None,
    ) -> Reply:
        """Read a reply without its request. Any generated tool may be called."""
        return self.parse(payload, self.context, status, headers)

    def parse(
        self,
        payload: Payload,
        context: Context,
        status: int = 200,
        headers: Mapping[str, str] | None = None,
    ) -> Reply:
        raw: Any = payload
        if isinstance(payload, (bytes, bytearray, str)):
            try:
                raw = decode_reply(
                    payload if isinstance(payload, str) else payload.decode()
                )
            except ValueError:
                text = (
                    payload
                    if isinstance(payload, str)
                    else payload.decode(errors="replace")
                )
                error = provider_error(self.facts, text, status, headers)
                raise (
                    error if status >= 300 else _unreadable("it is not JSON", error)
                ) from None
        body = unwrap(raw)
        if status >= 300 or is_error(body):
            raise provider_error(self.facts, raw, status, headers)
        try:
            reading = self.read(body)
        except SHAPE_ERRORS as fault:
            cause = f"{type(fault).__name__}: {fault}"
            raise _unreadable(cause, provider_error(self.facts, raw, status)) from None
        return accept(judge(reading, raw, context))

    def _write(
        self, prompt: Prompt, extra: Mapping[str, Any] | None
    ) -> tuple[JsonObject, bytes]:
        body = self.body(prompt)
        if extra:
            body = _with_extra(body, extra)
        return body, _encode(body)

    def _cap(self, body: JsonObject) -> int | None:
        cap = None
        for path in self.cap_paths:
            value: Any = body
            for key in path:
                value = value.get(key) if isinstance(value, dict) else None
            if isinstance(value, int) and value > 0:
                cap = value
        return cap


def _unreadable(cause: str, error: ProviderError) -> ProviderError:
    message = f"the reply cannot be read ({cause}): {error.message[:300]}"
    # Proxies answer like this when what is behind them is down.
    is_mute = not isinstance(error.body, dict) or not error.body.keys() & {
        "message",
        "detail",
    }
    return ProviderError(
        message, status=error.status, retryable=is_mute, body=error.body
    )


def _with_extra(body: JsonObject, extra: Mapping[str, Any]) -> JsonObject:
    for key in extra.keys() & body.keys():
        if type(body[key]) is bytes:
            body[key] = decode(body[key].decode())
    return merge(body, extra)


def _encode(body: JsonObject) -> bytes:
    plain: JsonObject = {}
    ready: list[bytes] = []
    for key, value in body.items():
        if type(value) is bytes:
            ready += b',"', key.encode(), b'":', value
        else:
            plain[key] = value
    return b"".join([to_bytes(encode(plain)[:-1]), *ready, b"}"])
