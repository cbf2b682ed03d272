"""Keeps the references of a tool that somebody else wrote inside that tool.

One that left it would copy a local file into what is sent to a provider. The standard
metaschemas are built in and public, so they stay within reach.
"""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import unquote
from uuid import uuid4

from jsonschema_specifications import REGISTRY  # type: ignore[import-untyped]

from ..diagnostics import Diagnostic
from .document import MISSING, BadValue, Document, ancestors, within
from .drafts import Draft
from .forms import entries
from .keywords import REFERENCES
from .resources import Location, Resource, Tree, inner_values, join


def outside_references(tools: Any, label: str) -> list[Diagnostic]:
    """A fault, placed in `label`, for each reference that leaves its tool.

    `tools` is one tool or several, in any form that a spec file may hold. This opens no
    file, and its verdict holds wherever the tools are saved afterwards.
    """
    # No `$id` or reference can spell this folder, and so pass for a relative one.
    document = Document(Path("/", uuid4().hex, "tool").absolute(), tools)
    faults: list[Diagnostic] = []
    for entry in entries(document):
        for start, draft in (
            (entry.schema_pointer, entry.draft),
            (entry.result_pointer, entry.result_draft),
        ):
            if start is not None:
                faults += _leaving(Tree(document, start, entry.name, draft))
    return [replace(each, place=replace(each.place, file=label)) for each in faults]


def outside_reference(address: str, remedy: str) -> BadValue:
    message = f"the reference {address!r} leaves the tool, which came from elsewhere"
    return BadValue("outside-ref", message, remedy)


def _leaving(tree: Tree) -> Iterator[Diagnostic]:
    keywords = (*REFERENCES, "ref") if tree.draft is Draft.PROTOBUF else REFERENCES
    own = _own_ids(tree)
    pending, seen = [tree.pointer], set()
    while pending:
        here = Location(tree, pending.pop())
        if here.pointer in seen:
            continue
        seen.add(here.pointer)
        value = here.value()
        pending += [here.pointer + step for step, _ in inner_values(value)]
        for keyword in keywords if isinstance(value, dict) else ():
            if not isinstance(value.get(keyword), str):
                continue
            address, _, fragment = value[keyword].partition("#")
            base = here.resources()[0]
            uri = join(base.uri, address)
            if resource := own.get(uri) if address else base:
                pending += _targets(here, resource, unquote(fragment))
            elif uri not in REGISTRY:
                remedy = "Leave this tool out, and report it to its author."
                yield outside_reference(address, remedy).at(here.place())


def _targets(origin: Location, resource: Resource, fragment: str) -> list[str]:
    """A pointer can make a schema of anything, even of a `default`."""
    if not fragment.startswith("/"):
        return []
    if Location(origin.tree, resource.pointer + fragment).value() is not MISSING:
        return [resource.pointer + fragment]
    # Loading then tries it from the schemas around it.
    outer = (at for at in ancestors(origin.pointer) if within(at, resource.pointer))
    return [at + fragment for at in outer]


def _own_ids(tree: Tree) -> dict[str, Resource]:
    """Those that mean the same in any folder, which `../a` and `file:///a` may not."""
    ids = tree.index.by_id
    folder = tree.document.path.parent.as_uri()
    local = {uri for uri in ids if uri.startswith("file:")}
    if all(uri.startswith(folder) for uri in local):
        return ids
    return {uri: resource for uri, resource in ids.items() if uri not in local}
