"""The base of every provider module: requests out and replies in, with no I/O.

A provider's template imports all that it needs from here.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Generic, Unpack

from .checks.argument_text import as_text, is_empty, object_or_text
from .checks.tools import Offered, Offered_co, Output, Output_co, Typed
from .conversation.media import OFFICE_TYPES, PDF, Document, Image
from .conversation.messages import Message
from .conversation.reply import Outcome, Reply, Usage, total, usage
from .errors import RequestError
from .json_codec import JsonObject, NotJson, decode, encode, to_bytes, with_all_digits
from .request.answer import AnswerSchema
from .request.encoding import encode_body
from .request.facts import Endpoint, Facts
from .request.names import NameRule, model_path
from .request.offered_tools import OfferedTools
from .request.options import Options, merge
from .request.prompt import Prompt, given
from .request.replay import Target, origin_of
from .request.turns import Assistant, Call, Result, Results, System, Turn, User
from .response.amazon_frames import AmazonFrames
from .response.call_fragments import CallFragments
from .response.errors import ProviderError
from .response.framing import JsonLines, ServerSentEvents
from .response.http_errors import advise_on_effort, provider_error
from .response.parsing import Payload, parse
from .response.reading import Reading, RequestContext
from .response.stream import BaseStream

__all__ = [
    "OFFICE_TYPES",
    "PDF",
    "AmazonFrames",
    "AnswerSchema",
    "Assistant",
    "BaseStream",
    "Call",
    "CallFragments",
    "Document",
    "Endpoint",
    "Facts",
    "Image",
    "JsonLines",
    "JsonObject",
    "NameRule",
    "Outcome",
    "Prompt",
    "Provider",
    "ProviderError",
    "Reading",
    "Request",
    "RequestError",
    "Result",
    "Results",
    "ServerSentEvents",
    "System",
    "Turn",
    "Usage",
    "User",
    "as_text",
    "decode",
    "encode",
    "given",
    "is_empty",
    "merge",
    "model_path",
    "object_or_text",
    "provider_error",
    "to_bytes",
    "total",
    "usage",
]


class Request(Typed[Output_co, Offered_co]):
    """What to POST, and how to read the answer. We put no credentials in it."""

    def __init__(
        self,
        provider: Provider,
        prompt: Prompt,
        content: bytes,
        context: RequestContext,
    ) -> None:
        # The path follows the base URL that the vendor's SDK takes.
        self.path = provider.path(prompt)
        self.headers = prompt.headers
        self.content = content
        self.notes = prompt.notes  # what was rewritten or left out for this provider
        self.context = context
        self._provider = provider
        self._effort = prompt.effort

    @property
    def body(self) -> JsonObject:
        """`content` as a fresh dict."""
        body: JsonObject = decode(self.content.decode())
        return body

    def parse(
        self,
        payload: Payload,
        status: int = 200,
        headers: Mapping[str, str] | None = None,
    ) -> Reply[Output_co, Offered_co]:
        try:
            return parse(payload, self.context, status, headers)
        except ProviderError as error:
            if self._effort == "none":
                advise_on_effort(error)
            raise

    def stream(self) -> BaseStream[Output_co, Offered_co]:
        return self._provider.stream_class(self.context)

    def __repr__(self) -> str:
        return f"Request({self.path!r}, {len(self.content)} bytes)"


class Provider(Generic[Offered_co]):
    """A subclass has the translations: `path` and `body` out, and `read` in."""

    # The places in a body that can hold the limit on output tokens. The last one wins.
    cap_paths: ClassVar[Sequence[Sequence[str]]]

    def __init__(self, facts: Facts, stream_class: type[BaseStream]) -> None:
        self.facts = facts
        self.stream_class = stream_class
        own = OfferedTools(facts, facts.tools)
        self._context = RequestContext(self.read, facts.name, own, facts.declarations)
        stream_class.default_context = self._context

    def path(self, prompt: Prompt) -> str:
        """The part of the URL that follows the base URL."""
        raise NotImplementedError

    def body(self, prompt: Prompt) -> JsonObject:
        """A member that is bytes is JSON already, as `prompt.tools.json` is."""
        raise NotImplementedError

    def read(self, reply: JsonObject) -> Reading:
        """A KeyError or TypeError is taken for a reply of the wrong shape."""
        raise NotImplementedError

    def can_always_require_tool(self, endpoint: str) -> bool:
        """Whether every model there accepts `tool_choice="required"`."""
        return False

    def answer_members(self, prompt: Prompt, answer: AnswerSchema) -> JsonObject | None:
        """What puts an answer's schema in the body, or None to have it asked for as a tool.

        The prompt has its options and tools, but not yet its transcript.
        """
        return None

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
        tools: Sequence[type[Offered]] | None = None,
        *,
        output: type[Output] | None = None,
        stream: bool = False,
        preset: str | None = None,
        base_url: str | None = None,
        headers: Mapping[str, str] | None = None,
        replay_state: bool = True,
        fill_reasoning: bool = False,
        **options: Unpack[Options],
    ) -> Request[Output, Offered]:
        """Raises RequestError for what this provider cannot do.

        `preset` and `base_url` say where the request will go, if not to the vendor:
        reasoning state returns only to the place that it came from.
        `headers` add to the provider's own, and may choose a version of its API.
        `fill_reasoning` is for a server that refuses earlier turns without reasoning.
        """
        endpoint = self.endpoint(preset)
        origin = origin_of(endpoint, base_url) if base_url else endpoint.name
        headers = {name.lower(): value for name, value in (headers or {}).items()}
        target = Target(endpoint, origin, model, replay_state, headers)
        asked = {**options, "output": output}
        prompt = Prompt(self.facts, target, messages, tools, asked, stream, self)
        prompt.fill_reasoning = fill_reasoning
        try:
            body = _merged(self.body(prompt), prompt.answer_members)
            body = _merged(body, options.get("extra"))
            content = encode_body(body, prompt, messages)
        except NotJson as error:
            if not prompt.history.has_state:
                raise RequestError(f"the request cannot be encoded: {error}") from None
            # A server may have put NaN in its state, which must not jam a conversation.
            request = self.build_request(
                model,
                messages,
                tools,
                output=output,
                stream=stream,
                preset=preset,
                base_url=base_url,
                headers=headers,
                replay_state=False,
                fill_reasoning=fill_reasoning,
                **options,
            )
            request.notes.append("replayed no state, since some of it is damaged")
            return request
        if prompt.unsent_options:
            prompt.refuse(f"take {' or '.join(prompt.unsent_options)}")
        callable = {} if prompt.choice == "none" else prompt.tools.declarations
        context = RequestContext(
            self.read,
            origin,
            prompt.tools,
            callable,
            model,
            self._cap(body),
            prompt.history,
            prompt.answer,
            _requires_call(options),
            _ends_with_question(messages),
        )
        request = Request(self, prompt, content, context)
        for name in endpoint.left_out_headers:
            request.headers.pop(name, None)
        return request

    def parse_response(
        self,
        payload: Payload,
        status: int = 200,
        headers: Mapping[str, str] | None = None,
    ) -> Reply[Any, Offered_co]:
        """Read a reply without its request. Any tool of this package may be called."""
        return parse(payload, self._context, status, headers)

    def _cap(self, body: JsonObject) -> int | None:
        cap = None
        for path in self.cap_paths:
            value: Any = body
            for key in path:
                value = value.get(key) if isinstance(value, dict) else None
            if isinstance(value, int) and value > 0:
                cap = value
        return cap


def _requires_call(options: Mapping[str, Any]) -> bool:
    is_replaced = "tool_choice" in (options.get("extra") or ())
    return not is_replaced and options.get("tool_choice") not in (None, "auto", "none")


def _ends_with_question(messages: Sequence[Message]) -> bool:
    roles = (each["role"] for each in reversed(messages) if each["role"] != "system")
    return next(roles, "user") == "user"


def _merged(body: JsonObject, extra: Mapping[str, Any] | None) -> JsonObject:
    if not extra:
        return body
    for key in extra.keys() & body.keys():
        if type(body[key]) is bytes:
            body[key] = with_all_digits(decode(body[key].decode()))
    return merge(body, with_all_digits(dict(extra)))
