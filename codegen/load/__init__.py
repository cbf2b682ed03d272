"""The load stage: spec files in any form and draft become `ToolSpec`s.

`files` reads documents, `forms` finds the tools in them, `normaliser` checks and
rewrites their schemas, following references through the `library`, and `bundle` makes
each self-contained. `envelope` adds what stands beside the schema.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from ..diagnostics import Diagnostic, Failure, Place, TooComplex, untyped_result
from ..spec import ToolSpec
from .bundle import bundle, bundle_result
from .document import ancestors, within
from .envelope import with_envelope
from .files import sources, spec_files
from .forms import Entry
from .library import File, Library, TooMuchReferred
from .resources import Tree
from .selection import Selection

__all__ = ["Survey", "load_specs", "spec_files", "survey", "survey_texts"]


class Survey(NamedTuple):
    specs: list[ToolSpec]  # by name
    faults: list[Diagnostic]
    referred: set[Path]  # the files that references name, whether or not they exist


def load_specs(
    paths: Sequence[Path], exclude: Collection[str] = (), include: Collection[str] = ()
) -> list[ToolSpec]:
    """The tools in files and folders, by name. Raises `Failure` with every fault."""
    specs, faults, _ = survey(paths, exclude, include)
    if faults:
        raise Failure(faults)
    return specs


def survey(
    paths: Sequence[Path], exclude: Collection[str] = (), include: Collection[str] = ()
) -> Survey:
    """All that can be read, for the commands that go on in spite of a fault."""
    source_of = sources(paths)
    library, everywhere = Library(list(source_of)), Place(", ".join(map(str, paths)))
    return _survey(library, source_of, Selection(exclude, include), everywhere)


def survey_texts(texts: Mapping[Path, str]) -> Survey:
    """The same for JSON texts in memory, each under a path that names it in faults."""
    if not texts:
        return Survey([], [], set())
    source_of = {path: str(path) for path in texts}
    library = Library(list(texts), texts)
    return _survey(library, source_of, Selection((), ()), Place("tools"))


def _survey(
    library: Library,
    source_of: Mapping[Path, str],
    selection: Selection,
    everywhere: Place,
) -> Survey:
    specs: list[ToolSpec] = []
    faults: list[Diagnostic] = []
    names: set[str] = set()
    first_named: dict[str, Entry] = {}
    results: dict[str, Tree] = {}
    for file, entries in _tools(library):
        if file.failure:  # it has no names to give, so its own stands in
            names.add(file.path.stem)
            faults += [] if file.path.stem in selection.excluded else file.failure
        faults += _faults_between(entries)
        for entry in entries:
            names.add(entry.name)
            if not selection.takes(entry.name):
                continue
            first = first_named.setdefault(entry.name, entry)
            if entry.name and first is not entry:
                faults.append(_duplicate(first, entry))
            try:
                spec = bundle(library, file, entry, source_of[file.path])
                specs += [] if entry.faults else [with_envelope(spec, entry)]
            except TooMuchReferred as failure:
                return Survey([], faults + failure.diagnostics, library.referred)
            except Failure as failure:
                faults += failure.diagnostics
            except RecursionError:
                faults.append(TooComplex.at(entry.document.place(entry.pointer)))
            # Bundling has excused the bad numbers that lie only in annotations.
            faults += entry.faults + _faults_in(entry)
            if entry in file.results:
                results[entry.name] = file.results[entry]
    library.reset_copies()  # Results have a limit of their own.
    specs = [_with_result(library, spec, results.get(spec.name)) for spec in specs]
    faults += selection.faults(names, everywhere)
    if not specs and not faults:
        message = "every tool is excluded" if names else "no tools were found"
        remedy = "Name a JSON or YAML file with a tool in it, or a folder of them."
        faults.append(Diagnostic(everywhere, "no-tools", message, remedy))
    return Survey(sorted(specs, key=lambda spec: spec.name), faults, library.referred)


def _faults_in(entry: Entry) -> list[Diagnostic]:
    """Those of single values, less the ones that only cost the tool its result."""
    result = entry.result_pointer
    faults = entry.document.faults_in(entry.pointer)
    return [f for f in faults if not (result and within(f.place.pointer, result))]


def _with_result(library: Library, spec: ToolSpec, tree: Tree | None) -> ToolSpec:
    if tree is None:
        return spec
    try:
        result = bundle_result(library, tree, spec)
    except Failure as failure:
        fault = failure.diagnostics[0]
    except RecursionError:
        fault = TooComplex.at(tree.document.place(tree.pointer), "Simplify the schema.")
    else:
        return replace(spec, result=result, oddities=spec.oddities + result.oddities)
    return replace(spec, oddities=(*spec.oddities, untyped_result(spec.name, fault)))


def _tools(library: Library) -> Iterator[tuple[File, list[Entry]]]:
    """Each file with its tools, leaving out what only serves as a `$ref` target."""
    may_have_targets = any(
        file.failure or not all(entry.enveloped for entry in file.entries)
        for file in library.listed
    )
    targets = library.referred_to() if may_have_targets else set()
    for file in library.listed:
        if file not in targets:
            shared = {entry.document for entry in file.entries} & targets
            shared -= {entry.document for entry in file.entries if entry.enveloped}
            yield file, [e for e in file.entries if e.document not in shared]


def _faults_between(entries: list[Entry]) -> Iterator[Diagnostic]:
    """The faults of documents that lie in none of their tools."""
    tools = {(entry.document, entry.pointer) for entry in entries}
    for document in {entry.document for entry in entries}:
        for fault in document.faults:
            if not any(
                (document, at) in tools for at in ancestors(fault.place.pointer)
            ):
                yield fault


def _duplicate(first: Entry, second: Entry) -> Diagnostic:
    return Diagnostic(
        second.document.place(second.pointer),
        "duplicate-tool",
        f"the tool {second.name!r} is also defined at {first.document.place(first.pointer)}",
        "Rename one, or build the two files into separate packages.",
    )
