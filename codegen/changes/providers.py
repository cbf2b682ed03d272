"""What a change costs with the providers."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from ..explanation import explain
from ..profiles import Profile
from ..spec import ToolSpec
from .rules import Finding

_CAUSES = ("not-strict", "answer-as-tool")


def lost_strictness(
    old: ToolSpec, new: ToolSpec, profiles: Sequence[Profile]
) -> Iterator[Finding]:
    affected: dict[tuple[str, str], list[str]] = defaultdict(list)
    for profile in profiles:
        if not (profile.answer_dialect if new.is_answer else profile.dialect).strict:
            continue
        [[after]] = explain([new], [profile])
        causes = (each for each in after.rewrites if each.rule in _CAUSES)
        if after.lowered.is_strict or not (cause := next(causes, None)):
            continue
        [[before]] = explain([old], [profile])
        if before.lowered.is_strict:
            affected[cause.pointer, cause.reason].append(profile.name)
    for (pointer, reason), names in affected.items():
        message = f"no longer strict for {', '.join(names)}, as {reason}"
        yield Finding(pointer, "no-longer-strict", message)
