"""Run the compiler in memory, and give back the classes of what it wrote."""

import functools
import json
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any

from ..compiler import compile_modules, declaration_modules
from ..diagnostics import Diagnostic, Failure, Place
from ..jobs import Context
from ..load import survey_texts
from ..load.confinement import outside_references
from ..profiles import load_lenders, load_profiles
from ..settings import Settings
from ..spec import ToolSpec
from .modules import import_in_memory, runtime_package

MAX_TOOLS = 10_000
MAX_SPEC_CHARACTERS = 4 * 2**20
OnError = Callable[[Diagnostic], object]


def compile_tools(
    tools: Iterable[Any],
    package: ModuleType | str,
    *,
    strict: Sequence[str] = (),
    templates: str | Path | None = None,
    on_error: OnError | None = None,
) -> list[type[Any]]:
    """Tool classes that work with a generated package, in the order of their specs.

    `strict` and `templates` are the options of `build`. A spec that does not compile
    raises Failure, unless there is `on_error`: that is then given each fault, and the
    other tools are returned. References must stay inside their tool.
    """
    owner = runtime_package(package)
    providers = sorted({module for module, _ in owner.providers.NAMES.values()})
    folder = None if templates is None else Path(templates)
    context = _context(owner.name, tuple(providers), tuple(strict), folder)
    # The MCP SDK's listing is a model, and iterating over it would give its fields.
    tools = getattr(tools, "tools", tools)
    specs, faults = _load([tools] if isinstance(tools, Mapping) else list(tools))
    specs, _, products = compile_modules(specs, context, {}, left_out=faults)
    for fault in faults:
        if not on_error:
            raise Failure(faults)
        on_error(fault)
    if not specs:
        return []
    files = {product.path: product.text for product in products}
    toolset = import_in_memory(files | declaration_modules(products, context))
    classes = {each.tool_name: each for each in toolset.classes() if _is_tool(each)}
    return [classes[spec.name] for spec in specs]


def _is_tool(kind: object) -> bool:
    return isinstance(kind, type) and hasattr(kind, "tool_name")


@functools.lru_cache(maxsize=16)
def _context(
    runtime: str,
    providers: tuple[str, ...],
    strict: tuple[str, ...],
    templates: Path | None,
) -> Context:
    settings = Settings(providers=providers, strict=strict, templates=templates)
    try:
        profiles = load_profiles(settings)
    except Failure as failure:
        if any(fault.place.file == "--provider" for fault in failure.diagnostics):
            message = "it has a provider of your own, whose profile was not found"
            remedy = "Pass templates=, as you pass --templates to build."
            place = Place(runtime)
            raise Failure.of(place, "unknown-provider", message, remedy) from None
        raise
    lenders = tuple(load_lenders(settings, profiles))
    return Context(tuple(profiles), templates, runtime, lenders, is_in_memory=True)


def _load(tools: list[Any]) -> tuple[list[ToolSpec], list[Diagnostic]]:
    """Each entry is read as a file of its own, so that its faults spoil no other."""
    if len(tools) > MAX_TOOLS:
        message = f"there are more than {MAX_TOOLS:,} tools"
        raise Failure.of(Place("tools"), "too-large", message)
    texts, faults = {}, []
    for number, tool in enumerate(tools):
        if hasattr(tool, "model_dump"):  # such as the MCP SDK's Tool
            tool = tool.model_dump(mode="json", by_alias=True, exclude_none=True)
        name = tool.get("name") if isinstance(tool, dict) else None
        is_plain = isinstance(name, str) and name.isprintable() and "/" not in name
        label = f"tools[{number}]" + (f" ({name!s:.80})" if is_plain else "")
        try:
            text = json.dumps(tool, allow_nan=False)
            if len(text) > MAX_SPEC_CHARACTERS:
                raise ValueError(f"it is over {MAX_SPEC_CHARACTERS:,} characters long")
            found = outside_references(tool, label)
        except (TypeError, ValueError, RecursionError) as error:
            message = f"it cannot be read as a spec: {error}"
            found = [Diagnostic(Place(label), "unreadable", message)]
        faults += found
        if not found:
            texts[Path(label)] = text
    specs, found, _ = survey_texts(texts)
    faults += found
    faulty = {fault.place.file for fault in found}
    # Two tools of one name are both left out, since a call could mean either.
    uses = Counter(spec.name for spec in specs)
    specs = [s for s in specs if s.source not in faulty and uses[s.name] == 1]
    order = {str(path): number for number, path in enumerate(texts)}
    return sorted(specs, key=lambda spec: order[spec.source]), faults
