"""What each provider is sent for each tool, and what becomes of each constraint."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from .diagnostics import Failure, TooComplex
from .lower import Lowered, declare, lower_tool, wire_names
from .lower.report import Rewrite
from .profiles import Profile
from .spec import ToolSpec

_PLAIN_KEY = re.compile(r"[\w$-]+")
_STEP = re.compile(
    r"/(properties|patternProperties|\$defs|dependentSchemas|anyOf|oneOf|allOf|prefixItems)/([^/]*)|/([^/]*)"
)


@dataclass(frozen=True)
class Explanation:
    spec: ToolSpec
    provider: str
    wire_name: str
    declaration: str  # exactly as sent
    lowered: Lowered

    @property
    def size(self) -> int:
        return len(self.declaration.encode())

    @property
    def rewrites(self) -> list[Rewrite]:
        rewrites = list(dict.fromkeys(self.lowered.report.rewrites))
        if self.wire_name != self.spec.name:
            change = f"named {json.dumps(self.wire_name)}, and mapped back"
            rewrites.insert(
                0, Rewrite("", "tool-renamed", change, "the provider refuses the name")
            )
        return rewrites


def explain(
    specs: Sequence[ToolSpec], profiles: Sequence[Profile], only: Sequence[str] = ()
) -> Iterator[list[Explanation]]:
    """For each tool, or for `only` some, one explanation a provider."""
    names = [wire_names([spec.name for spec in specs], profile) for profile in profiles]
    for spec in specs:
        if only and spec.name not in only:
            continue
        row = []
        for profile, own in zip(profiles, names, strict=True):
            try:
                lowered = lower_tool(
                    spec.description, spec.schema, profile.dialect, spec.strict
                )
            except TooComplex:
                raise Failure([TooComplex.at(spec.locate(""))]) from None
            declared = declare(own[spec.name], lowered, profile)
            row.append(
                Explanation(spec, profile.name, declared.name, declared.json, lowered)
            )
        yield row


def field_path(pointer: str) -> str:
    """A pointer into a schema, as the place in the arguments: `items[].sku`."""
    path = ""
    for keyword, key, single in _STEP.findall(pointer):
        key = key.replace("~1", "/").replace("~0", "~")
        if keyword == "properties" and not _PLAIN_KEY.fullmatch(key):
            key = json.dumps(key, ensure_ascii=False)
        if keyword in ("properties", "$defs"):
            path += f".{key}" if keyword == "properties" else f"<{key}>"
        elif keyword == "prefixItems" or single == "items":
            path += f"[{key}]"
        else:
            path += f"({keyword} {key})" if keyword else f"({single})"
    return path.removeprefix(".") or "(root)"
