"""Everything that a provider module needs to write a request's body."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NoReturn, Protocol

from ..conversation.media import Document
from ..conversation.messages import Message
from ..errors import RequestError
from ..json_codec import JsonObject
from ..lazy import cached_property
from .answer import AnswerSchema, ExpectedAnswer, answer_schema
from .documents import TakesDocument, refusal_of, with_text_for_others
from .facts import Facts
from .history import History
from .offered_tools import offer
from .options import Tools, check_options
from .replay import Target
from .turns import Turn


class AnswerRules(Protocol):
    """The provider's part in deciding how an answer is asked for."""

    def answer_members(
        self, prompt: Prompt, answer: AnswerSchema
    ) -> JsonObject | None: ...
    def can_always_require_tool(self, endpoint: str) -> bool: ...


class Prompt:
    fill_reasoning = False  # whether turns without reasoning get a placeholder for it

    def __init__(
        self,
        facts: Facts,
        target: Target,
        messages: Sequence[Message],
        tools: Tools | None,
        options: Mapping[str, Any],
        stream: bool,
        provider: AnswerRules,
    ) -> None:
        check_options(options)
        endpoint, model = target.endpoint, target.model
        if not (model and isinstance(model, str) and model.isprintable()):
            raise RequestError("the model's name is missing, or is not plain text")
        if not messages or isinstance(messages, (str, dict)):
            raise RequestError("messages must be a list with at least one message")
        self.facts = facts = facts.by_endpoint[endpoint.name]
        self.endpoint = endpoint.name
        self.is_elsewhere = target.origin != endpoint.name  # at another `base_url`
        self.headers = {**facts.headers, **target.headers}
        self.model = model
        self.stream = stream
        self.max_tokens = options.get("max_tokens")
        self.temperature = options.get("temperature")
        self.effort = options.get("reasoning_effort")
        self.shows_reasoning = options.get("show_reasoning") and self.effort != "none"
        self.cache = options.get("cache")
        self.extra = options.get("extra") or {}
        stop = options.get("stop") or None
        # `sampling` takes these out. Any that the provider's module leaves is refused.
        self.unsent_options = given(
            top_p=options.get("top_p"),
            seed=options.get("seed"),
            stop=[stop] if isinstance(stop, str) else stop,
        )

        tools = list(tools) if isinstance(tools, Iterator) else tools or ()
        self.tools = offer(facts, tools)
        # "auto", "none", "required" or "named"; None when there is nothing to say.
        self.choice: str | None = None
        self.chosen_name = ""
        self._choose(options.get("tool_choice"))
        self.instructions: list[str] = []  # are added to the system prompt
        self.answer: ExpectedAnswer | None = None
        self.answer_members: JsonObject = {}  # are merged into the body
        if output := options.get("output"):
            as_tool = bool(options.get("output_as_tool"))
            self.answer = self._ask_for_answer(output, tools, provider, as_tool)
        count = len(self.tools.declarations)
        if endpoint.max_tools and count > endpoint.max_tools:
            self.refuse(f"take {count} tools: its limit is {endpoint.max_tools}")
        may_call = count and self.choice != "none"
        self.parallel = options.get("parallel_tool_calls") if may_call else None
        is_narrowed = self.choice == "named" and not endpoint.takes_named_choice
        if is_narrowed:
            chosen = offer(facts, [options.get("tool_choice")])
            self.tools, self.choice = chosen, "required"

        # State depends on every tool, including the provider's own ones in `extra`.
        tools_sent = self.tools.json
        if "tools" in self.extra:
            tools_sent += ascii(self.extra["tools"]).encode()
        if self.instructions:
            tools_sent += ascii(self.instructions).encode()
        self.history = History(self.tools, target, tools_sent)
        self.history.read(messages)
        self.system = "\n\n".join(
            filter(None, (self.history.system, *self.instructions))
        )
        self.notes = self.history.notes.lines
        self.notes += self.tools.notes
        if is_narrowed:
            self.notes.append(f"offered only {self.chosen_name}, in order to force it")

    def _choose(self, choice: Any) -> None:
        offered = self.tools.declarations
        if isinstance(choice, type):
            name = getattr(choice, "tool_name", choice.__name__)
            if name not in offered or not self.tools.has(choice):
                raise RequestError(
                    f"tool_choice is {name}, which is not among the tools"
                )
            self.choice, self.chosen_name = "named", offered[name].name
        elif offered:
            self.choice = choice
        elif choice == "required":
            raise RequestError('tool_choice is "required", but no tools are given')

    @cached_property
    def turns(self) -> list[Turn]:
        """The turns for a provider that knows only text and images."""
        return self.turns_with(lambda document: False)

    def turns_with(self, takes: TakesDocument) -> list[Turn]:
        """The turns, with only those documents for which `takes` is true.

        Any other goes in as text if it is text, and otherwise raises RequestError.
        """
        turns, notes, image_types = self.history.turns, [], self.facts.image_types
        for position, media in self.history.media:
            where = f"message {position}: "
            if not isinstance(media, Document):
                if media.data and image_types and media.media_type not in image_types:
                    known = ", ".join(sorted(image_types))
                    self.refuse(f"take {media.media_type}, but only {known}", where)
            elif not takes(media):
                if not media.is_text:
                    self.refuse(refusal_of(media), where)
                notes.append(f"{where}sent a document as text")
        self.notes += dict.fromkeys(notes)
        return [with_text_for_others(turn, takes) for turn in turns] if notes else turns

    def sampling(self, **keys: str) -> JsonObject:
        """Those of `top_p`, `seed` and `stop` that are set, under the given keys."""
        unsent = self.unsent_options
        return {key: unsent.pop(name) for name, key in keys.items() if name in unsent}

    def is_another_makers(self, own_models: str) -> bool:
        """Whether the vendor's format is borrowed, as local servers borrow it.

        The address cannot tell those from a gateway, so the model's name decides.
        """
        is_preset = self.endpoint != self.facts.endpoints[0].name
        is_own = is_preset or re.search(own_models, self.model, re.IGNORECASE)
        return self.is_elsewhere and not is_own

    def _ask_for_answer(
        self, output: Any, tools: Tools, provider: AnswerRules, as_tool: bool
    ) -> ExpectedAnswer:
        declaration = self.facts.declarations_of(output._toolset)[output.tool_name]
        schema = None if as_tool else answer_schema(declaration)
        if schema and self.tools.has_room_for(schema.cost):
            self.answer_members = provider.answer_members(self, schema) or {}
            if self.answer_members:
                return ExpectedAnswer(output, schema.steps)
        if self.choice == "none":  # the tools may be all that is in the way
            self.tools, self.choice = offer(self.facts, ()), None
            return self._ask_for_answer(output, (), provider, as_tool)
        if self.choice in ("required", "named"):  # this turn is to be a call
            return ExpectedAnswer(output, "")
        if not tools and provider.can_always_require_tool(self.endpoint):
            self.choice = "required"
        self.tools = offer(self.facts, tools, output)
        name = self.tools.answer_name
        assert name
        self.instructions.append(f"Give your final answer by calling the tool {name}.")
        return ExpectedAnswer(output, self.tools.declarations[name].steps, name)

    def refuse(self, action: str, where: str = "") -> NoReturn:
        raise RequestError(f"{where}{self.endpoint} cannot {action}")


def given(**members: Any) -> JsonObject:
    """The members that are set."""
    return {key: value for key, value in members.items() if value is not None}
