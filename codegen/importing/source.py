"""What every kind of source gives, and the choice among its tools."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

from ..diagnostics import Diagnostic, Failure, Oddity, Place
from ..load.confinement import outside_references
from ..load.typos import suggest

_KEPT_MCP_KEYS = frozenset(
    ["title", "annotations", "outputSchema", "input_examples", "execution", "icons"]
)


class Tool(NamedTuple):
    name: str
    # Called only for a chosen tool, so that the faults of the others do not count.
    spec: Callable[[], dict[str, Any]]
    tags: Sequence[str] = ()


class Source(NamedTuple):
    name: str
    address: str  # tells sources of one name apart
    tools: Sequence[Tool]
    oddities: Sequence[Oddity] = ()  # grows as specs are made


class ChosenTools(NamedTuple):
    specs: dict[str, dict[str, Any]]  # by name, with the prefix
    left_out: list[str]  # the names of the others, with the prefix


def spec_from_mcp(tool: dict[str, Any]) -> dict[str, Any]:
    """The canonical spec for one entry of a `tools/list` result, with all its keys."""
    spec = {
        "name": tool["name"],
        "description": tool.get("description") or "",
        "parameters": tool["inputSchema"],
    }
    for key, value in tool.items():
        if value is not None and key not in ("name", "description", "inputSchema"):
            # A key of the server's own must not pass for one that a spec gives meaning.
            is_kept = key in _KEPT_MCP_KEYS or key.startswith(("x-", "_"))
            spec[key if is_kept else f"x-{key}"] = value
    return spec


def choose(
    source: Source,
    only: Sequence[str],
    tags: Sequence[str],
    prefix: str,
    redact: Callable[[str], str],
) -> ChosenTools:
    """Raises Failure with the faults of all the chosen tools."""
    choice = ChosenTools({}, [])
    faults = list(_unmatched(source, only, tags))
    for tool in source.tools:
        name = prefix + tool.name
        is_named = not only or any(_matches(tool, glob) for glob in only)
        if not is_named or (tags and set(tags).isdisjoint(tool.tags)):
            choice.left_out.append(name)
            continue
        try:
            choice.specs[name] = spec = tool.spec() | {"name": name}
        except Failure as failure:
            faults += failure.diagnostics
            continue
        for fault in outside_references(spec, f"{source.name}: {tool.name}"):
            faults.append(replace(fault, message=redact(fault.message)))
    for name, uses in Counter(tool.name for tool in source.tools).items():
        if uses > 1:
            message = f"it has {uses} tools named {name!r}"
            faults.append(_fault(source, "duplicate-tool", message, "Rename one."))
    if only and tags and not choice.specs and not faults:
        message = "no tool has both such a name and such a tag"
        faults.append(_fault(source, "no-match", message, "Leave out --only or --tag."))
    if faults:
        raise Failure(faults)
    return choice


def _matches(tool: Tool, glob: str) -> bool:
    return tool.name == glob or fnmatchcase(tool.name, glob)


def _unmatched(
    source: Source, only: Sequence[str], tags: Sequence[str]
) -> Iterator[Diagnostic]:
    for glob in only:
        if not any(_matches(tool, glob) for tool in source.tools):
            names = (tool.name for tool in source.tools)
            remedy = suggest(
                glob, names, "Give the name in the source, with no prefix."
            )
            yield _fault(source, "no-match", f"no tool matches {glob!r}", remedy)
    known = {tag for tool in source.tools for tag in tool.tags}
    for tag in set(tags) - known:
        remedy = suggest(tag, known, f"Its tags: {', '.join(sorted(known)) or 'none'}.")
        yield _fault(source, "no-match", f"no operation has the tag {tag!r}", remedy)


def _fault(source: Source, rule: str, message: str, remedy: str) -> Diagnostic:
    return Diagnostic(Place(source.name), rule, message, remedy)
