"""Where the `$id`s and anchors of a schema are.

The `referencing` library takes schemas that are valid under one draft. These are not
yet checked, may mix drafts, and every answer has to come with its place in a file.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple
from urllib.parse import urljoin

from ..diagnostics import Place
from ..schema.walk import HOLDS_MAP, escape
from .document import Document, ancestors, follow
from .drafts import Draft, declared_draft, hides_siblings
from .keywords import REFERENCES

_MAPS = HOLDS_MAP | {"definitions", "dependencies"}
_LITERALS = frozenset({"const", "default", "enum", "example", "examples"})
RECURSIVE_ANCHOR = ""  # 2019-09's `$recursiveAnchor` is a dynamic anchor with no name


@dataclass(eq=False)
class Resource:
    """A schema that is the base for the references in it."""

    uri: str
    pointer: str
    draft: Draft
    anchors: dict[str, str] = field(default_factory=dict)  # pointers by name
    dynamic_anchors: dict[str, str] = field(default_factory=dict)


@dataclass
class Index:
    by_pointer: dict[str, Resource] = field(default_factory=dict)
    by_id: dict[str, Resource] = field(default_factory=dict)
    # The pointer to each schema that refers beyond a fragment, and the address.
    outward: list[tuple[str, str]] = field(default_factory=list)


@dataclass(eq=False)
class Tree:
    """A tool's schema or a whole document: what `#` means when there is no `$id`."""

    document: Document
    pointer: str
    name: str  # the tool's, or the file's stem
    draft: Draft = Draft.MODERN

    @cached_property
    def index(self) -> Index:
        index = Index()
        base = Resource(
            self.document.path.absolute().as_uri(), self.pointer, self.draft
        )
        index.by_pointer[self.pointer] = base
        _scan(follow(self.document.data, self.pointer), self.pointer, base, index)
        return index


class Location(NamedTuple):
    tree: Tree
    pointer: str  # from the top of the document

    def value(self) -> Any:
        return follow(self.tree.document.data, self.pointer)

    def place(self) -> Place:
        return self.tree.document.place(self.pointer)

    def resources(self) -> list[Resource]:
        """Those around this place, innermost first."""
        known = self.tree.index.by_pointer
        return [known[at] for at in ancestors(self.pointer) if at in known]


def join(base: str, reference: str) -> str:
    try:
        return urljoin(base, reference)
    except ValueError:  # no URI, so it can only match itself
        return reference


def inner_values(value: Any) -> Iterator[tuple[str, Any]]:
    """What may be or hold a schema, one step down, with the pointer from `value`."""
    if isinstance(value, list):
        for position, item in enumerate(value):
            yield f"/{position}", item
    elif isinstance(value, dict):
        for key, inner in value.items():
            if key in _MAPS and isinstance(inner, dict):
                for name, child in inner.items():
                    yield f"/{key}/{escape(name)}", child
            elif key not in _LITERALS and isinstance(inner, (dict, list)):
                yield f"/{escape(key)}", inner


def _scan(value: Any, pointer: str, resource: Resource, index: Index) -> None:
    if isinstance(value, dict):
        resource = _register(value, pointer, resource, index)
    for step, inner in inner_values(value):
        _scan(inner, pointer + step, resource, index)


def _register(
    schema: dict[str, Any], pointer: str, resource: Resource, index: Index
) -> Resource:
    """Notes what one schema object declares, and gives the resource that it is in."""
    draft = declared_draft(schema) or resource.draft
    if pointer == resource.pointer:
        resource.draft = draft
    identifier = schema.get("id" if draft is Draft.FOUR else "$id")
    if isinstance(identifier, str) and not hides_siblings(schema, draft):
        address, _, anchor = identifier.partition("#")
        if address:
            resource = Resource(join(resource.uri, address), pointer, draft)
            index.by_pointer[pointer] = resource
            index.by_id.setdefault(resource.uri, resource)
        if anchor:
            resource.anchors[anchor] = pointer
    if isinstance(name := schema.get("$anchor"), str):
        resource.anchors[name] = pointer
    if isinstance(name := schema.get("$dynamicAnchor"), str):
        resource.anchors[name] = resource.dynamic_anchors[name] = pointer
    if schema.get("$recursiveAnchor") is True and pointer == resource.pointer:
        resource.dynamic_anchors[RECURSIVE_ANCHOR] = pointer
    for keyword in REFERENCES:
        reference = schema.get(keyword)
        if isinstance(reference, str) and (address := reference.partition("#")[0]):
            index.outward.append((pointer, address))
    return resource
