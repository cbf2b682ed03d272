"""Find the call that each fragment of a Chat stream belongs to.

In the documented format, a call's first fragment has an index, an id and the name, and
the others have that index and more of the arguments. Real servers reuse, change or omit
indexes and ids, repeat names, and send calls again. Three rules cover these:

1. A fragment with a name starts a call, unless it plainly continues one.
2. A fragment without a name goes to the call that its index and id point to. If they
   point to none, it goes to the nearest, provided that no other call could own it.
3. A call that may lack some of its text, or hold another's, is marked as incomplete,
   so that it never runs.

Reports of such servers: https://github.com/poolsideai/pool/issues/9 (ids change) and
https://github.com/BerriAI/litellm/issues/20480 (a call comes again).
"""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

from ..checks.argument_text import as_text, comparable
from ..json_codec import JsonObject
from .stream import BaseStream
from .streamed_arguments import StreamedArguments, opens_object

_MAX_NAME = 1000


@dataclass(eq=False, slots=True)
class _Call:
    index: Any
    id: Any = None
    name: str = ""
    arguments: StreamedArguments = field(default_factory=StreamedArguments)
    members: JsonObject = field(default_factory=dict)  # a provider's own
    namesake: _Call | None = None  # an earlier call to this tool, at this index or id
    taker: _Call | None = None  # an earlier call that took text sent to this index
    is_shown: bool = False
    is_in_doubt: bool = False

    def may_be_copy(self) -> bool:
        """Whether it has no id of its own, so only its text can tell it apart."""
        earlier = self.namesake
        if not earlier or self.id not in (None, earlier.id):
            return False
        # A server that gives neither index nor id may send two equal calls, each whole.
        is_bare = earlier.index is None and earlier.id is None
        return not (is_bare and len(earlier.arguments.pieces) == 1)

    def is_copy(self) -> bool:
        if not (self.namesake and self.may_be_copy()):
            return False
        own, earlier = self.arguments.text(), self.namesake.arguments.text()
        return not own or comparable(own) == comparable(earlier)


class CallFragments:
    """Collects a turn's calls, and shows them on its stream."""

    def __init__(self, stream: BaseStream[Any]) -> None:
        self._stream = stream
        self._calls: list[_Call] = []
        self._at_index: dict[Any, _Call] = {}
        self._with_id: dict[Any, _Call] = {}
        self._with_both: dict[tuple[Any, Any], _Call] = {}
        # The calls that may still lack text, under "any", ("index", 0) and ("id", "a").
        self._unfinished: defaultdict[Any, list[_Call]] = defaultdict(list)
        self._takers: dict[tuple[Any, Any], _Call] = {}  # of guesses, by index and id
        self._settled = 0  # how many calls `show_rest` has looked at

    def take(self, fragment: JsonObject) -> JsonObject:
        """Returns a dict for more members of the fragment's call, such as its state."""
        index, id = fragment.get("index"), fragment.get("id") or None
        function = fragment.get("function") or {}
        name, text = function.get("name"), function.get("arguments")
        if not isinstance(text, str):
            text = as_text(text)
        call = self._with_both.get((index, id)) if id else self._at_index.get(index)
        if name:
            call = self._place_named(call, index, id, str(name), text)
        elif call is None or not call.name:
            call = self._place_stray(call, index, id, text)
        elif id:
            self._at_index[index] = call
        if call.is_shown:
            self._stream.show_arguments(call, text)
        elif text:
            call.arguments.add(text)
        return call.members

    def show_rest(self) -> None:
        """Show the calls that were held back, unless they turned out to be copies."""
        for call in self._calls[self._settled :]:
            self._show_unless_copy(call)
        self._settled = len(self._calls)

    def ends_whole(self, has_text: bool) -> bool:
        """Whether the turn ends with a whole call, or else has text and no call."""
        for call in reversed(self._calls):
            if not call.is_copy():
                return call.arguments.is_whole()
        return has_text

    def assemble(self, is_cut: bool) -> list[JsonObject]:
        """The calls in their unstreamed form."""
        calls = []
        for call in reversed(self._calls):
            if call.namesake and call.is_copy():
                call.namesake.members |= call.members
            elif call.id or call.name or call.arguments.pieces:
                calls.append(call)
        calls.reverse()
        _doubt_empty_calls(calls)
        return [_unstreamed(call, is_cut) for call in calls]

    def _place_named(
        self, call: _Call | None, index: Any, id: Any, name: str, text: str
    ) -> _Call:
        near = call or self._nearest(index, id)
        if near and not self._starts_another(near, index, id, name, text):
            if text and near is not call:
                self._guess(near, index, id)
            call = near
        else:
            call = self._start(near.index if near and index is None else index)
            call.namesake = near if near and near.name == name else None
            takers = self._takers
            call.taker = takers.get((index, id)) or takers.get((index, None))
        self._identify(call, id)
        # A name may come in pieces, or again.
        is_all = name.startswith(call.name)
        call.name = name if is_all else (call.name + name)[:_MAX_NAME]
        if not (call.is_shown or call.may_be_copy()):
            self._show(call)
        return call

    def _starts_another(
        self, call: _Call, index: Any, id: Any, name: str, text: str
    ) -> bool:
        """Whether a fragment that has a name starts a call, or continues this one."""
        pieces = call.arguments.pieces
        has_other_id = bool(id and call.id and id != call.id)
        is_elsewhere = has_other_id or index not in (None, call.index)
        if name != call.name:
            # Before any arguments, this may be the rest of a name that came in pieces.
            if is_elsewhere or not call.name:
                return is_elsewhere
            if self._is_tool(call.name + name):
                return False
            is_longer = name.startswith(call.name)
            return bool(pieces) or (self._is_tool(name) and not is_longer)
        if not is_elsewhere:
            # Some servers repeat the name in every fragment.
            is_placeholder = call.id and (text == "{}" or pieces == ["{}"])
            may_begin = opens_object(text) or not text
            return may_begin and not is_placeholder and call.arguments.is_whole()
        # With a new index or id, a call goes on only if it has kept its id and has no
        # text yet, or if this text cannot be the start of arguments.
        if opens_object(text):
            return bool(pieces) or not id or has_other_id
        may_go_on = text.lstrip().startswith((",", "]", "}"))
        return not text or (call.arguments.is_whole() and not may_go_on)

    def _place_stray(self, call: _Call | None, index: Any, id: Any, text: str) -> _Call:
        """Place a fragment that has no name, and points to no call that has one."""
        call = call or self._nearest(index, id)
        # A new index and a new id together may begin a call whose name is yet to come.
        is_new = id and (opens_object(text) or not text)
        if call is None:
            call = self._calls[-1] if self._calls and not is_new else self._start(index)
        self._identify(call, id)
        if text:
            self._guess(call, index, id)
        return call

    def _nearest(self, index: Any, id: Any) -> _Call | None:
        call = self._with_id.get(id) or self._at_index.get(index)
        return call or (self._calls[-1] if self._calls and index is None else None)

    def _guess(self, call: _Call, index: Any, id: Any) -> None:
        """Note that a call takes text which any other unfinished one might own."""
        self._takers[index, id] = call
        keys: list[Any] = [("index", index), ("id", id)] if call.name else []
        for key in [key for key in keys if key in self._unfinished] or ["any"]:
            others = (other for other in self._unfinished[key] if other is not call)
            rivals = [other for other in others if not other.arguments.is_whole()]
            for rival in rivals:
                rival.is_in_doubt = call.is_in_doubt = True
            # One rival is enough to put later guesses in doubt, and keeps this linear.
            self._unfinished[key] = [*rivals[-1:], call]

    def _start(self, index: Any) -> _Call:
        if self._calls:
            self._show_unless_copy(self._calls[-1])
        self._at_index.pop(None, None)  # no index means the latest call
        call = self._at_index[index] = _Call(index)
        self._calls.append(call)
        self._unfinished["any"].append(call)
        self._unfinished["index", index].append(call)
        return call

    def _identify(self, call: _Call, id: Any) -> None:
        if id and not call.id:
            call.id = id
            self._with_id[id] = self._with_both[call.index, id] = call
            self._unfinished["id", id].append(call)

    def _show_unless_copy(self, call: _Call) -> None:
        if call.name and not (call.is_shown or call.is_copy()):
            self._show(call)

    def _show(self, call: _Call) -> None:
        pieces, call.is_shown = call.arguments.pieces, True
        self._stream.start_call(call, call.id, call.name)
        call.arguments = self._stream.arguments_of(call)
        for piece in pieces:
            self._stream.show_arguments(call, piece)

    def _is_tool(self, name: str) -> bool:
        context = self._stream.context
        return context.tools.canonical_name(name) in context.callable


def _doubt_empty_calls(calls: list[_Call]) -> None:
    """A call with no text would run with `{}`, though its text may have gone astray."""
    if all(call.arguments.pieces for call in calls):
        return
    has_spare_text = any(call.arguments.has_conflict() for call in calls)
    for call in calls:
        if call.namesake and not call.namesake.arguments.pieces:
            # The two may be one call, whose id has changed.
            call.namesake.is_in_doubt |= call.namesake.index == call.index
        if not call.arguments.pieces:
            call.is_in_doubt |= has_spare_text
            if call.taker:
                call.is_in_doubt = call.taker.is_in_doubt = True


def _unstreamed(call: _Call, is_cut: bool) -> JsonObject:
    function = {"name": call.name, "arguments": call.arguments.text(is_cut)}
    whole = {"id": call.id, **call.members, "type": "function", "function": function}
    return {**whole, "status": "incomplete"} if call.is_in_doubt else whole
