"""An offline model for tests. Its turns go through the real checks and retries."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

from ..checks.tools import Tool, ToolSet
from ..conversation.messages import Message
from ..conversation.reply import usage
from ..errors import RequestError, refuse_other_runtime
from ..json_codec import JsonObject, encode
from ..provider import Provider
from ..request.answer import AnswerSchema, ExpectedAnswer
from ..request.declarations import Declaration
from ..request.facts import Endpoint, Facts
from ..request.names import NameRule
from ..request.prompt import Prompt
from ..response.reading import Reading
from ..response.stream import BaseStream
from .attempts import Exchange, SingleModel
from .retries import RetryState
from .turn import TurnOutput, TurnRequest


@dataclass
class ScriptedCall:
    """A call that may be wrong: any name, any arguments or argument text."""

    tool: type[Tool] | str
    arguments: dict[str, Any] | str
    id: str | None = None
    is_cut: bool = False  # the turn runs out of tokens here


_Part: TypeAlias = str | Tool | ScriptedCall
_Turn: TypeAlias = _Part | Sequence[_Part] | Exception
ScriptedTurn: TypeAlias = _Turn | Callable[[Sequence[Message]], _Turn]


class ScriptedModel(SingleModel):
    """Answers each request with the script's next turn.

    A turn is text, a tool instance, a ScriptedCall, a list of those, an exception to
    raise, or a function from the transcript to one of them.
    """

    def __init__(
        self,
        script: Iterable[ScriptedTurn],
        *,
        name: str = "scripted",
        max_retries: int = 0,
        on_exchange: Callable[[Exchange], object] | None = None,
    ) -> None:
        super().__init__(
            name,
            _PROVIDER,
            name,
            max_retries=max_retries,
            on_exchange=on_exchange,
            defaults={},
        )
        self._script = iter(script)
        self.transcripts: list[list[Message]] = []  # as sent, one a request

    async def exchange(
        self, turn: TurnRequest, retry: RetryState, record: Exchange, slot: Any
    ) -> TurnOutput:
        self.transcripts.append(list(retry.messages))
        answer = next(self._script, None)
        if answer is None:
            raise RequestError(f"the script has no turn {len(self.transcripts)}")
        if callable(answer):
            answer = answer(retry.messages)
        if isinstance(answer, Exception):
            raise answer
        record.status = 200
        refuse_other_runtime(answer)
        parts = [answer] if isinstance(answer, _Part) else answer
        expected = record.request.context.answer
        if expected:
            offered = record.request.context.callable
            parts = [_answer_as_text(part, expected, offered) for part in parts]
        payload = {
            "id": len(self.transcripts),
            "parts": [_as_json(part) for part in parts],
        }
        stream = record.request.stream()
        events = stream.feed(f"data: {encode(payload)}\n\n".encode())
        if turn.is_streamed and events:
            yield events
        yield stream.finish()


def _answer_as_text(
    part: _Part, expected: ExpectedAnswer, offered: Mapping[str, object]
) -> _Part:
    """An instance of the answer's class is the answer, unless it is a tool on offer."""
    if isinstance(part, expected.kind) and part.tool_name not in offered:
        return encode(part)
    return part


def _as_json(part: _Part) -> JsonObject:
    refuse_other_runtime(part)
    if isinstance(part, str):
        return {"text": part}
    call = ScriptedCall(type(part), part.to_dict()) if isinstance(part, Tool) else part
    return {
        "id": call.id,
        "name": call.tool if isinstance(call.tool, str) else call.tool.tool_name,
        "arguments": (
            call.arguments
            if isinstance(call.arguments, str)
            else encode(call.arguments)
        ),
        "is_cut": call.is_cut,
    }


class _ScriptedProvider(Provider):
    cap_paths = ()

    def path(self, prompt: Prompt) -> str:
        return "/"

    def body(self, prompt: Prompt) -> JsonObject:
        tools = list(prompt.tools.declarations)
        return {
            "tools": tools,
            "tool_choice": prompt.choice,
            "max_tokens": prompt.max_tokens,
            **prompt.sampling(top_p="top_p", seed="seed", stop="stop"),
        }

    def answer_members(self, prompt: Prompt, answer: AnswerSchema) -> JsonObject:
        return {"output": answer.name}

    def read(self, reply: JsonObject) -> Reading:
        is_cut = any(part.get("is_cut") for part in reply["parts"])
        reading = (
            Reading("length", "truncated", usage())
            if is_cut
            else Reading("stop", "done", usage())
        )
        reading.reply_id = reply["id"]
        for part in reply["parts"]:
            if "text" in part:
                reading.add_text(part["text"])
            else:
                reading.add_call(part["id"], part["name"], part["arguments"])
        return reading


class _Stream(BaseStream):
    def take(self, event: JsonObject) -> None:
        self.reply = event
        for part in event["parts"]:
            if "text" in part:
                self.show_text(part["text"])
            else:
                self.show_whole_call(part["id"], part["name"], part["arguments"])
        self.complete()

    def assemble(self) -> JsonObject:
        return self.reply


class _Facts(Facts):
    def declarations_of(self, tools: ToolSet[Any]) -> Mapping[str, Declaration]:
        return _Declarations()


class _Declarations(dict[str, Declaration]):
    """A script needs no schemas, so any name has a declaration."""

    def __missing__(self, name: str) -> Declaration:
        return Declaration(name, encode({"name": name, "schema": {"type": "object"}}))


_FACTS = _Facts(
    name="scripted",
    endpoints=(Endpoint("scripted"),),
    headers={},
    tools=ToolSet("", {}),
    tool_names=NameRule(r"\s\S", 1000),
    allows_id=bool,
    takes_late_system=True,
    takes_result_images=True,
)
_PROVIDER = _ScriptedProvider(_FACTS, _Stream)
