"""What a change costs with the providers."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from ..explanation import explain
from ..profiles import Profile
from ..spec import ToolSpec
from .rules import Finding


def lost_strictness(
    old: ToolSpec, new: ToolSpec, profiles: Sequence[Profile]
) -> Iterator[Finding]:
    affected: dict[tuple[str, str], list[str]] = defaultdict(list)
    for profile in filter(lambda profile: profile.dialect.strict, profiles):
        [[after]] = explain([new], [profile])
        if not (cause := after.lowered.why_not_strict):
            continue
        [[before]] = explain([old], [profile])
        if before.lowered.is_strict:
            affected[cause.pointer, cause.reason].append(profile.name)
    for (pointer, reason), names in affected.items():
        message = f"no longer strict for {', '.join(names)}, as {reason}"
        yield Finding(pointer, "no-longer-strict", message)
