"""What a build says of the tools that lose strict mode."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import TypeAlias

from .diagnostics import Oddity
from .spec import ToolSpec

# By tool and then by provider, the pointer and the reason.
Causes: TypeAlias = Mapping[str, Mapping[str, Sequence[str]]]


def lost_strict_mode(specs: Sequence[ToolSpec], causes: Causes) -> dict[str, list[str]]:
    """The providers of each tool that is not strict, unless its spec wants that."""
    return {
        spec.name: list(causes[spec.name])
        for spec in specs
        if causes[spec.name] and spec.strict is not False
    }


def unmet_requests(specs: Sequence[ToolSpec], causes: Causes) -> Iterator[Oddity]:
    """A warning for each reason why a tool with `strict: true` is not strict."""
    for spec in filter(lambda spec: spec.strict, specs):
        providers: dict[tuple[str, str], list[str]] = defaultdict(list)
        for provider, (pointer, reason) in causes[spec.name].items():
            providers[pointer, reason].append(provider)
        for (pointer, reason), names in providers.items():
            message = f"{spec.name!r} has strict: true, but is not strict for {', '.join(names)}, as {reason}"
            remedy = "Change that part of the schema, or set strict to false."
            yield Oddity(spec.locate, pointer, "not-strict", message, remedy)
