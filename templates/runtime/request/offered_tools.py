"""The tools of one request, encoded once for all requests that offer the same."""

from __future__ import annotations

import functools
from collections.abc import Iterable
from typing import Any

from ..checks.tools import Tool, ToolSet, is_tool_class
from ..errors import RequestError, refuse_other_runtime
from ..json_codec import to_bytes
from .answer import ANSWER_TOOL, as_answer_tool
from .declarations import Declaration
from .facts import Facts


class OfferedTools:
    """The tools may come from any of the packages that share this runtime."""

    def __init__(
        self,
        facts: Facts,
        tools: ToolSet[Any] | Iterable[Any],
        answer: type[Tool] | None = None,
    ) -> None:
        """`answer` is offered too, as the tool that gives the final answer."""
        self.facts = facts
        self.declarations: dict[str, Declaration]  # by canonical name
        self._toolset = tools if isinstance(tools, ToolSet) else None
        self._classes = {} if isinstance(tools, ToolSet) else _by_name(tools)
        if isinstance(tools, ToolSet):
            declared = facts.declarations_of(tools)  # which has the answers too
            self.declarations = {name: declared[name] for name in tools.names}
        else:
            self.declarations = {
                name: facts.declarations_of(tool._toolset)[name]
                for name, tool in self._classes.items()
            }
        self.answer_name = self._add_answer(answer) if answer else None
        self._canonical_names: dict[str, str] = {}
        for name, declaration in self.declarations.items():
            other = self._canonical_names.setdefault(declaration.name, name)
            if other != name:
                raise RequestError(
                    f"{facts.name} would know both {other!r} and {name!r} as "
                    f"{declaration.name!r}. Rename one, or offer only one."
                )
        self.notes: list[str] = []
        self._left = facts.strict_budget
        # Whether every tool is strict, for a provider that takes all or none.
        self.is_strict = self._fit_strict_limits()
        entries = ",".join(each.json for each in self.declarations.values())
        self.json = to_bytes(f"[{entries}]") if entries else b""

    def _add_answer(self, answer: type[Tool]) -> str:
        taken = {*self.declarations, *(d.name for d in self.declarations.values())}
        name = self.facts.tool_names.legalise(ANSWER_TOOL, taken)
        declaration = self.facts.declarations_of(answer._toolset)[answer.tool_name]
        self.declarations[name] = as_answer_tool(declaration, name)
        self._classes[name] = answer
        return name

    def tool(self, name: str) -> type[Tool]:
        if self._toolset and name != self.answer_name:
            found: type[Tool] = self._toolset.by_name(name)
            return found
        return self._classes[name]

    def has_room_for(self, cost: tuple[int, ...]) -> bool:
        """Whether an answer's schema fits in what the strict tools leave of the limits."""
        # The first limit is on the number of tools, and an answer is not one.
        return all(a <= b for a, b in list(zip(cost, self._left, strict=False))[1:])

    def has(self, tool: Any) -> bool:
        """Whether a class is on offer itself, and not just its name."""
        return self.tool(tool.tool_name)._toolset is tool._toolset

    def declaration(self, name: str) -> Declaration | None:
        """An earlier call may be for a tool that is not on offer now."""
        return self.declarations.get(name) or self.facts.declarations.get(name)

    def canonical_name(self, wire_name: str) -> str:
        known = self._canonical_names.get(wire_name)
        return known or self.facts.canonical_names.get(wire_name, wire_name)

    def _fit_strict_limits(self) -> bool:
        """Send the non-strict form of each tool that the request has no room for."""
        fallbacks = [each.fallback for each in self.declarations.values()]
        all_can_be_strict = bool(fallbacks) and all(fallbacks)
        for name, declaration in self.declarations.items():
            if declaration.fallback:
                after = [
                    a - b for a, b in zip(self._left, declaration.cost, strict=True)
                ]
                if self.facts.strict_is_all_or_none and not all_can_be_strict:
                    reason = "another tool in the request cannot be"
                elif min(after, default=0) < 0:
                    reason = "the request has used up the limits for strict tools"
                else:
                    self._left = tuple(after)
                    continue
                self.declarations[name] = declaration.fallback
                self.notes.append(f"{name} is not strict, since {reason}")
        return all_can_be_strict and not self.notes


_cached = functools.lru_cache(maxsize=256)(OfferedTools)


def offer(facts: Facts, tools: Any, answer: Any = None) -> OfferedTools:
    may_keep = not (answer and answer._toolset.compiled_declarations)
    if not isinstance(tools, ToolSet):
        tools = tuple(tools) if isinstance(tools, Iterable) else (None,)
        for tool in tools:
            if not is_tool_class(tool):
                refuse_other_runtime(tool)
                raise RequestError("tools must be a list of generated tool classes")
            may_keep = may_keep and not tool._toolset.compiled_declarations
    return (_cached if may_keep else OfferedTools)(facts, tools, answer)


def _by_name(tools: Iterable[type[Tool]]) -> dict[str, type[Tool]]:
    classes: dict[str, type[Tool]] = {}
    for tool in tools:
        first = classes.setdefault(tool.tool_name, tool)
        if first._toolset is not tool._toolset:
            raise RequestError(
                f"{first._toolset.package} and {tool._toolset.package} each have a tool "
                f"named {tool.tool_name!r}. Rename one, or offer only one."
            )
    return classes
