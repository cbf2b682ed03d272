"""Makes one self-contained `ToolSpec` of a tool and the definitions that it reaches."""

from collections.abc import Callable, Iterator
from functools import partial
from graphlib import CycleError, TopologicalSorter
from typing import Any

from ..diagnostics import Diagnostic, Failure, Place, TooComplex
from ..schema.budget import budget_for
from ..schema.kinds import admitted_kinds
from ..schema.merge import flatten, joined_description
from ..schema.objects import shaping_union
from ..schema.walk import (
    ANNOTATIONS,
    REF_PREFIX,
    Definitions,
    Schema,
    annotations_of,
    children,
    plain_reference,
    reachable,
    target,
)
from ..spec import ToolSpec
from .forms import Entry
from .keywords import RULES
from .library import File, Library
from .normaliser import Definition, Normaliser
from .resources import Location, Tree

MAX_DEPTH = 400  # schemas inside schemas, counted through references
# The keywords that apply a subschema to the same value, not to a part of it.
_IN_PLACE = ("allOf", "anyOf", "oneOf", "not", "if", "then", "else", "dependentSchemas")


def bundle(library: Library, file: File, entry: Entry, source: str) -> ToolSpec:
    """Raises `Failure` with the faults of the schema."""
    document = entry.document
    if entry.schema_pointer is None:
        closed = {"type": "object", "properties": {}, "additionalProperties": False}
        return ToolSpec(
            entry.name,
            entry.description,
            closed,
            source,
            lambda _: document.place(entry.pointer),
            strict=entry.strict,
        )
    tree = file.trees[document, entry.schema_pointer]
    normaliser, root = _normalised(library, tree, needs_object=not entry.is_answer)
    definitions = normaliser.definitions
    wraps_value = entry.is_answer and not _is_one_object(root, definitions, tree)
    schema = _wrapped(root) if wraps_value else _object_root(root, definitions)
    description = (
        entry.description if entry.enveloped else schema.pop("description", "")
    )
    return ToolSpec(
        entry.name,
        description,
        schema,
        source,
        _complete(schema, normaliser, tree),
        tuple(normaliser.oddities),
        entry.strict,
        entry.is_answer,
        wraps_value,
    )


def bundle_result(library: Library, tree: Tree, tool: ToolSpec) -> ToolSpec:
    """Raises `Failure` with the faults of the result's schema."""
    normaliser, root = _normalised(library, tree, needs_object=False)
    wraps_value = not _is_one_object(root, normaliser.definitions, tree)
    if wraps_value:
        schema = _wrapped(root)
    elif isinstance(root, dict) and (name := plain_reference(root)):
        # Many results may be this one definition, so it is not copied into each.
        only = [{"$ref": REF_PREFIX + name}]
        schema = {"type": "object", **annotations_of(root), "allOf": only}
    else:
        schema = _object_root(root, normaliser.definitions)
    return ToolSpec(
        tool.name,
        schema.pop("description", ""),
        schema,
        tool.source,
        _complete(schema, normaliser, tree),
        tuple(normaliser.oddities),
        wraps_value=wraps_value,
    )


def _normalised(
    library: Library, tree: Tree, needs_object: bool
) -> tuple[Normaliser, Schema]:
    start = Location(tree, tree.pointer)
    normaliser = Normaliser(library, Definition(start))
    root = normaliser.run()
    if faults := normaliser.faults + list(_cycles(normaliser)):
        raise Failure(faults)
    _check_root(root, normaliser.definitions, start, needs_object)
    return normaliser, root


def _complete(
    schema: dict[str, Any], normaliser: Normaliser, tree: Tree
) -> Callable[[str], Place]:
    """Adds the definitions that `schema` reaches, and gives the way to its places."""
    definitions = normaliser.definitions
    if definitions and (used := reachable(schema, definitions)):
        schema["$defs"] = {name: definitions[name] for name in used}
    normaliser.origins.note(schema, tree.document, tree.pointer)
    return partial(normaliser.origins.locate, schema)


def _cycles(normaliser: Normaliser) -> Iterator[Diagnostic]:
    if not normaliser.definitions:
        return
    needs = {
        name: [needed for needed, _ in _references(schema, _IN_PLACE)]
        for name, schema in normaliser.definitions.items()
    }
    try:
        TopologicalSorter(needs).prepare()
    except CycleError as error:
        cycle = error.args[1][::-1]
        first = next(d for d, name in normaliser.names.items() if name == cycle[0])
        yield Diagnostic(
            first.location.place(),
            "ref-cycle",
            f"the references {' -> '.join(cycle)} would check one value for ever",
            "Let the cycle pass through a property or an item.",
        )


def _references(
    schema: Schema, through: tuple[str, ...] | None = None, depth: int = 1
) -> Iterator[tuple[str, int]]:
    """Each definition that a schema names, with how deep the reference stands."""
    if isinstance(schema, dict) and "$ref" in schema:
        yield target(schema), depth
    for step, child in children(schema):
        if through is None or step.split("/")[1] in through:
            yield from _references(child, through, depth + 1)


def _height(
    schema: Schema, definitions: Definitions, known: dict[str, int], room: int
) -> int:
    """How deep references lead, once round each cycle. Stops counting past `room`."""
    height = 0
    for name, depth in list(_references(schema)):
        if name not in known:
            known[name] = 0
            if depth <= room:
                known[name] = _height(
                    definitions[name], definitions, known, room - depth
                )
        height = max(height, depth + known[name])
    return height


def _check_root(
    root: Schema, definitions: Definitions, start: Location, needs_object: bool
) -> None:
    if definitions and _height(root, definitions, {}, MAX_DEPTH) > MAX_DEPTH:
        message = f"references nest schemas more than {MAX_DEPTH} deep"
        raise Failure.of(start.place(), "too-deep", message, "Flatten the schema.")
    if needs_object and "object" not in admitted_kinds(root, definitions):
        message = "a tool's arguments are an object, and this schema admits none"
        remedy = "Make it a property of a schema with 'type: object'."
        raise Failure.of(start.place(), "root-not-object", message, remedy)
    if isinstance(root, dict) and root.keys() <= ANNOTATIONS | {"type", "required"}:
        for key, value in dict(start.value()).items():
            is_annotation = key in RULES or key.startswith(
                ("x-", "_", "$", "definitions")
            )
            if not is_annotation and isinstance(value, dict) and "type" in value:
                message = (
                    f"{key!r} looks like a property, but is not under 'properties'"
                )
                remedy = f"Write {{type: object, properties: {{{key}: ...}}}}."
                raise Failure.of(start.place(), "misplaced-keyword", message, remedy)


def _is_one_object(root: Schema, definitions: Definitions, tree: Tree) -> bool:
    """Properties with no `type` mean an object, as they do for a tool's arguments."""
    try:
        with budget_for(root, definitions):
            flat = flatten(root, definitions)
            if not isinstance(flat, dict) or shaping_union(flat, definitions):
                return False
            kinds = admitted_kinds(flat, definitions)
    except TooComplex:
        raise Failure([TooComplex.at(tree.document.place(tree.pointer))]) from None
    is_implied = "object" in kinds and "properties" in flat and "type" not in flat
    return kinds == {"object"} or is_implied


def _wrapped(root: Schema) -> dict[str, Any]:
    """A reference to `#` has become a definition, so it still means `root`."""
    return {
        "type": "object",
        "properties": {"value": root},
        "required": ["value"],
        "additionalProperties": False,
    }


def _object_root(root: Schema, definitions: Definitions) -> dict[str, Any]:
    """A copy of the root with `type: object` and no `$ref`."""
    schema = dict(root) if isinstance(root, dict) else {}
    while "$ref" in schema:
        referred, reference = definitions[target(schema)], schema.pop("$ref")
        if not schema.keys() <= ANNOTATIONS | {"type"}:
            schema["allOf"] = [{"$ref": reference}, *schema.get("allOf", ())]
        elif isinstance(referred, dict):
            schema = referred | schema | joined_description([schema, referred])
    return (
        schema | {"type": "object"} if "type" in schema else {"type": "object"} | schema
    )
