"""What becomes of each call that has no result: it runs, waits, or is answered unrun."""

from __future__ import annotations

from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from typing import Any, TypeAlias

from ..conversation.messages import RejectedCall, ToolCall
from ..errors import Error, InvalidArguments, RequestError, refuse_other_runtime
from ..json_codec import identity
from .handlers import Handler

# Calls as themselves, or by their ids.
Calls: TypeAlias = Collection[ToolCall | str]
Handlers: TypeAlias = Mapping[str, Handler[Any]]


class ApprovalNeeded(Error):
    """`calls` wait for a decision. Run again with each in `approve` or `deny`."""

    _message = "approval is needed for {}"

    def __init__(self, calls: list[ToolCall]) -> None:
        names = ", ".join(f"{call.name} ({call.id!r})" for call in calls)
        super().__init__(self._message.format(names))
        self.calls = calls


class OutcomeUnknown(ApprovalNeeded):
    """`calls` have started and have no result. Approving them does not run them again."""

    _message = (
        "the outcome of {} is unknown. Append the real result, close it with "
        "close_unanswered(messages, calls), or run it again with rerun=calls"
    )


class Decisions:
    """The caller's `approve`, `deny` and `rerun`, matched to the calls that are open."""

    def __init__(
        self,
        calls: Sequence[ToolCall],
        approve: Any = (),
        deny: Any = (),
        rerun: Any = (),
    ) -> None:
        self._calls = calls
        self._verdicts: dict[int, str] = {}  # by the id() of the call
        self._reasons: dict[int, str] = {}
        self._strays: list[str] = []
        for named, is_yes in _entries(approve, "approve", bool, True):
            self._add(named, "approve" if is_yes else "deny")
        for named, reason in _entries(deny, "deny", str, ""):
            self._add(named, "deny", reason)
        for named, is_yes in _entries(rerun, "rerun", bool, True):
            if is_yes:
                self._add(named, "rerun")

    def of(self, call: ToolCall) -> str | None:
        return self._verdicts.get(id(call))

    def denial(self, call: ToolCall) -> str:
        reason = self._reasons[id(call)].strip()
        advice = f"The reason: {reason}" if reason else "Do not repeat it."
        return f"This call was not approved. {advice}"

    def refuse_strays(self) -> None:
        if self._strays:
            raise RequestError(
                f"there is a decision for {', '.join(self._strays)}, but no such call "
                "is waiting: it has ended, or is not in this transcript. To go on, run "
                "without that decision."
            )

    def _add(self, named: ToolCall | str, verdict: str, reason: str = "") -> None:
        calls = [call for call in self._calls if _is_meant(call, named)]
        if not calls:
            self._strays.append(repr(named if isinstance(named, str) else named.id))
        for call in calls:
            if verdict != "deny" and isinstance(named, ToolCall):
                _refuse_other_arguments(call, named)
            if verdict == "rerun" and call.status == "waiting":
                raise RequestError(f"call {call.id!r} has not started: use approve")
            earlier = self._verdicts.get(id(call), verdict)
            if (earlier == "deny") != (verdict == "deny"):
                raise RequestError(f"call {call.id!r} is both approved and denied")
            self._verdicts[id(call)], self._reasons[id(call)] = verdict, reason


def _entries(given: Any, option: str, kind: type, usual: object) -> Any:
    """Pairs of a call and the value for it, from a dict, a collection or one call."""
    if isinstance(given, str) or not isinstance(given, Iterable):
        given = [given]
    pairs = given.items() if isinstance(given, Mapping) else [(c, usual) for c in given]
    for named, value in pairs:
        refuse_other_runtime(named)
        if not (isinstance(named, ToolCall | str) and isinstance(value, kind)):
            values = "True or False" if kind is bool else "a reason in words"
            raise RequestError(
                f"{option} takes calls or their ids, or a dict from ids to {values}"
            )
    return pairs


def _is_meant(call: ToolCall, named: ToolCall | str) -> bool:
    """Keys are preferred, as some providers use the same ids in every turn."""
    if isinstance(named, str):
        return named in (call.id, call.key or None)
    return call.key == named.key if call.key and named.key else call == named


def _refuse_other_arguments(call: ToolCall, approved: ToolCall) -> None:
    refuse_edited_args(approved)
    if identity(call.arguments) != identity(approved.arguments):
        raise _wrong_correction(call)


def refuse_edited_args(call: ToolCall) -> None:
    """Once a call has started, its handler may have changed `args` for itself."""
    if not call.has_started and call.has_edited_args():
        raise _wrong_correction(call)


def _wrong_correction(call: ToolCall) -> RequestError:
    return RequestError(
        f"call {call.id!r} was given other arguments than the transcript has. To correct "
        "a call, change `arguments` of the one in the transcript, which "
        "unanswered_calls(messages) returns."
    )


def repeated_calls(
    calls: Iterable[ToolCall | RejectedCall], handlers: Handlers
) -> dict[int, ToolCall]:
    """By the id() of each call that equals an earlier one in its turn, that one."""
    firsts: dict[Hashable, ToolCall] = {}
    repeats = {}
    for call in calls:
        handler = handlers.get(call.name)
        if isinstance(call, ToolCall) and handler and not handler.idempotent:
            first = firsts.setdefault((call.name, identity(call.arguments)), call)
            if first is not call:
                repeats[id(call)] = first
    return repeats


def fault_in(call: ToolCall, handlers: Handlers) -> str | None:
    """Check a call afresh: it may have been edited, or its tool may have changed."""
    if call.name not in handlers:
        return "the tool is no longer available"
    refuse_edited_args(call)
    try:
        call.check_as(handlers[call.name].tool)
    except InvalidArguments as error:
        return str(error)
    return None
