"""Every file that one load reads, and the way from a reference to its target."""

import json
import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path
from urllib.parse import unquote, urlsplit

from jsonschema_specifications import REGISTRY  # type: ignore[import-untyped]

from ..diagnostics import Diagnostic, Failure
from ..schema.walk import without
from .confinement import outside_reference
from .document import MISSING, BadValue, Document, ancestors, follow, within
from .files import read_documents
from .forms import Entry, entries
from .import_record import holds_foreign_references
from .json_reader import read_json
from .resources import Location, Tree, join
from .typos import suggest

# Each tool gets its own copy of what it refers to. All those copies together may take
# the greater of these two amounts of text.
MAX_REFERRED_CHARACTERS = 10_000_000
MAX_REFERRED_PER_BYTE = 50  # of the files that are read
_DOCUMENT_KEYS = ("$schema", "$defs", "definitions")


class TooMuchReferred(Failure):
    """Ends the whole load, since every further tool would add to the excess."""


@dataclass(eq=False)
class File:
    path: Path
    failure: list[Diagnostic] = field(default_factory=list)  # why it has no documents
    documents: list[Document] = field(default_factory=list)
    entries: list[Entry] = field(default_factory=list)
    # Each tool's schema, and each document that is not a list of tools or a tool.
    trees: dict[tuple[Document, str], Tree] = field(default_factory=dict)
    # These are kept apart, so that a result's `$id` cannot clash with one of arguments.
    results: dict[Entry, Tree] = field(default_factory=dict)

    @cached_property
    def first_tools(self) -> list[Entry]:
        """The tools of the first document, which is where references to a file lead."""
        first = self.documents[0]
        return [
            each for each in self.entries if each.enveloped and each.document is first
        ]

    def tree(self, document: Document, pointer: str) -> Tree:
        """The innermost tree around a place."""
        keys = ((document, at) for at in ancestors(pointer))
        key = next((key for key in keys if key in self.trees), (document, ""))
        return self.trees.setdefault(key, Tree(document, "", self.path.stem))


class Library:
    def __init__(
        self, paths: list[Path], texts: Mapping[Path, str] | None = None
    ) -> None:
        """With `texts`, the files are those JSON texts, and no other is ever opened."""
        self._texts = texts
        self._files: dict[str, File] = {}
        self._metaschemas: dict[str, Tree] = {}
        self._is_confined = cache(holds_foreign_references)
        self.referred: set[Path] = set()
        self._bytes_read = self._characters_copied = 0
        self.listed = [self._open(path) for path in paths]

    def resolve(self, origin: Location, reference: str) -> Location:
        """Raises `BadValue`, or `Failure` for a file that cannot be read."""
        address, _, fragment = reference.partition("#")
        fragment = unquote(fragment)
        found = self._find(origin, address)
        if isinstance(found, Location):
            return _descend(found, fragment, reference)
        if found.failure:
            raise Failure(found.failure)
        document = found.documents[0]
        is_pointer = fragment.startswith("/")
        if is_pointer and follow(document.data, fragment) is not MISSING:
            return Location(found.tree(document, fragment), fragment)
        tools = found.first_tools
        # A file that is one tool stands for that tool's schema.
        start = (tools[0].schema_pointer if len(tools) == 1 else None) or ""
        if tools and not start and not fragment:
            remedy = "Add a pointer to a schema in it, such as #/0/parameters."
            raise _dangling(reference, "names tools, not a schema", remedy)
        return _descend(
            Location(found.tree(document, start), start), fragment, reference
        )

    def count_copy(self, location: Location) -> None:
        """Note that a tool takes a copy of the schema that stands at `location`."""
        value = location.value()
        if isinstance(value, dict):  # These are copied only if they are referred to.
            value = without(value, "$defs", "definitions", "components")
        self._characters_copied += len(json.dumps(value, ensure_ascii=False))
        limit = max(MAX_REFERRED_CHARACTERS, MAX_REFERRED_PER_BYTE * self._bytes_read)
        if self._characters_copied > limit:
            message = (
                f"the tools refer to more than {limit:,} characters of schemas, "
                "counted once for each tool that uses them"
            )
            remedy = "Refer to smaller schemas, or build fewer tools into one package."
            raise TooMuchReferred.of(location.place(), "too-large", message, remedy)

    def reset_copies(self) -> None:
        self._characters_copied = 0

    def referred_to(self) -> set[Document | File]:
        """The documents that others refer to, whether or not a tool gets there.

        A file that cannot be read stands for its documents.
        """
        targets: set[Document | File] = set()
        scanned: set[File] = set()
        while fresh := [file for file in self._files.values() if file not in scanned]:
            scanned.update(fresh)
            trees = [tree for file in fresh for tree in file.trees.values()]
            trees += [tree for file in fresh for tree in file.results.values()]
            for tree in trees:
                targets |= set(self._targets(tree)) - {tree.document}
        return targets

    def _targets(self, tree: Tree) -> Iterator[Document | File]:
        for pointer, address in tree.index.outward:
            with suppress(BadValue):  # reported if a tool gets there
                found = self._find(Location(tree, pointer), address)
                if isinstance(found, Location):
                    yield found.tree.document
                else:
                    yield found.documents[0] if found.documents else found

    def _open(self, path: Path) -> File:
        real = os.path.realpath(path)
        if real in self._files:
            return self._files[real]
        file = self._files[real] = File(path)
        try:
            if self._texts is None:
                file.documents = read_documents(path)
                self._bytes_read += path.stat().st_size
            else:
                file.documents = [read_json(path, self._texts[path])]
                self._bytes_read += len(self._texts[path])
        except Failure as failure:
            file.failure = failure.diagnostics
        for document in file.documents:
            found = entries(document)
            file.entries += found
            for entry in found:
                if (start := entry.schema_pointer) is not None:
                    file.trees[document, start] = Tree(
                        document, start, entry.name, entry.draft
                    )
                if (start := entry.result_pointer) is not None:
                    name = f"{entry.name}_result"
                    file.results[entry] = Tree(
                        document, start, name, entry.result_draft
                    )
            if not any(entry.enveloped for entry in found):
                file.tree(document, "")
        return file

    def _find(self, origin: Location, address: str) -> Location | File:
        tree, resource = origin.tree, origin.resources()[0]
        if not address:
            return Location(tree, resource.pointer)
        uri = join(resource.uri, address)
        if uri in tree.index.by_id:
            return Location(tree, tree.index.by_id[uri].pointer)
        if uri in REGISTRY:
            document = Document(Path(uri), REGISTRY.contents(uri))
            metaschema = Tree(document, "", document.path.stem)
            return Location(self._metaschemas.setdefault(uri, metaschema), "")
        here = tree.document.path
        if self._texts is not None or self._is_confined(here):
            remedy = "Remove it. If it is yours, delete the file, import again, and put it back."
            raise outside_reference(address, remedy)
        if path := self._local_file(uri, here):
            return self._open(path)
        if owners := self._ids.get(uri):
            if len(owners) > 1:
                places = " and ".join(str(owner.place()) for owner in owners[:2])
                problem = f"is the $id of both {places}"
                raise _dangling(address, problem, "Give each its own $id.")
            return owners[0]
        # Schemas are often published under an $id and kept side by side on disk.
        beside = join(here.absolute().as_uri(), address)
        if path := self._local_file(beside, here):
            return self._open(path)
        if beside.startswith("file:"):
            remedy = f"Write the path from the folder of {here.name}, with / in it."
            raise _dangling(address, "names no file", remedy)
        raise BadValue(
            "remote-ref",
            f"{address!r} is the $id of no spec file, and nothing is ever fetched",
            "Save that schema among the specs, and refer to it by its path or $id.",
        )

    def _local_file(self, uri: str, referrer: Path) -> Path | None:
        """The file that a URI names, spelled from where the user spelled `referrer`."""
        if not uri.startswith("file:///") or uri.startswith("file:////"):
            return None  # a host would mean the network
        from urllib.request import url2pathname  # slow to import

        path = url2pathname(urlsplit(uri).path)
        self.referred.add(Path(path))
        if not os.path.isfile(path):
            return None
        return Path(path if referrer.is_absolute() else os.path.relpath(path))

    @cached_property
    def _ids(self) -> dict[str, list[Location]]:
        owners: dict[str, list[Location]] = {}
        for file in self.listed:
            for tree in file.trees.values():
                for uri, resource in tree.index.by_id.items():
                    owners.setdefault(uri, []).append(Location(tree, resource.pointer))
        return owners


def in_nested_document(origin: Location, reference: str) -> Location | None:
    """Where a `#/...` reference leads, if it counts from a schema that was pasted in.

    Such a schema has the keys of a whole document. The innermost one that fits wins.
    """
    if not reference.startswith("#/"):
        return None
    fragment, root = unquote(reference[1:]), origin.resources()[0].pointer
    for pointer in ancestors(origin.pointer):
        value = Location(origin.tree, pointer).value()
        is_document = isinstance(value, dict) and value.keys() & _DOCUMENT_KEYS
        if (
            is_document
            and within(pointer, root)
            and follow(value, fragment) is not MISSING
        ):
            return Location(origin.tree, pointer + fragment)
    return None


def _descend(start: Location, fragment: str, reference: str) -> Location:
    if fragment and not fragment.startswith("/"):
        anchors = start.resources()[0].anchors
        if fragment not in anchors:
            remedy = suggest(fragment, anchors, "A JSON pointer starts with #/.")
            raise _dangling(reference, "names no anchor", remedy)
        return Location(start.tree, anchors[fragment])
    value = start.value()
    if follow(value, fragment) is not MISSING:
        return Location(start.tree, start.pointer + fragment)
    reached = next(at for at in ancestors(fragment) if follow(value, at) is not MISSING)
    parent, step = follow(value, reached), fragment[len(reached) :].split("/")[1]
    remedy = "Add the definition there, or correct the reference."
    if follow(start.tree.document.data, fragment) is not MISSING:
        name = start.tree.document.path.name
        remedy = (
            f"# is this tool's own schema. For the file, write '{name}#{fragment}'."
        )
    elif isinstance(parent, dict):
        remedy = suggest(step, parent, remedy)
    raise _dangling(reference, f"leads nowhere: '#{reached}' has no {step!r}", remedy)


def _dangling(reference: str, problem: str, remedy: str) -> BadValue:
    return BadValue("dangling-ref", f"the reference {reference!r} {problem}", remedy)
