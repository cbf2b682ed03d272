"""Tools from Python objects: this module finds them, and `schemas` asks pydantic about them.

The frameworks' tools are told by their public attributes, in `frameworks`.
"""

import contextlib
import dataclasses
import importlib
import inspect
import operator
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import pydantic
from typing_extensions import is_typeddict

from ...diagnostics import Oddity, Place
from ...load.typos import suggest
from ..source import Source, Tool
from . import frameworks
from .schemas import Subject, class_spec, function_spec

_KINDS = (
    "Name a typed function, a pydantic model, a dataclass, a LangChain, Agents SDK or "
    "FastMCP tool, or a list of them."
)
_WEB_APP = "Save the app's /openapi.json as a file, and import that with --openapi."


def read_python(module: str, attribute: str, project: Path) -> Source:
    """`module` is a dotted name or a file's path. This runs it. Raises Failure."""
    folder = project.absolute()
    if module.endswith(".py"):
        folder, module = _module_of(Path(module).absolute())
    label = f"{module}:{attribute}"
    oddities: list[Oddity] = []
    subject = Subject(Place(label), oddities)
    with _importing_from(folder), subject.running("it cannot be imported"):
        loaded = importlib.import_module(module)
        if not hasattr(loaded, first := attribute.partition(".")[0]):
            remedy = suggest(first, vars(loaded), _KINDS)
            raise subject.failure("bad-python", f"{module} has no {first!r}", remedy)
        objects = list(_flattened(operator.attrgetter(attribute)(loaded)))
        tools = [_tool(each, subject) for each in objects]
    if not tools:
        raise subject.failure("no-tools", "it holds no tools", _KINDS)
    return Source(label, "", tools, oddities)


def _module_of(file: Path) -> tuple[Path, str]:
    """The folder to import from, and the name: a file in a package is imported in it."""
    folder = file.parent
    while (folder / "__init__.py").is_file() and folder != folder.parent:
        folder = folder.parent
    parts = file.relative_to(folder).with_suffix("").parts
    return folder, ".".join(parts).removesuffix(".__init__")


@contextlib.contextmanager
def _importing_from(folder: Path) -> Iterator[None]:
    """As `python -B -m` would, so that --check leaves no bytecode behind."""
    before = sys.path[:], sys.dont_write_bytecode
    sys.path.insert(0, str(folder))
    sys.path.append(str(folder / "src"))
    sys.dont_write_bytecode = True
    try:
        yield
    finally:
        sys.path[:], sys.dont_write_bytecode = before


def _flattened(value: Any) -> Iterator[Any]:
    if isinstance(value, Mapping):
        value = list(value.values())
    if isinstance(value, (list, tuple, set, frozenset)):
        for member in value:
            yield from _flattened(member)
    else:
        yield from frameworks.tools_in(value)


def _tool(value: Any, source: Subject) -> Tool:
    if make := frameworks.spec_maker(value):
        name = value.name
    elif inspect.isclass(value) and (
        issubclass(value, pydantic.BaseModel)
        or dataclasses.is_dataclass(value)
        or is_typeddict(value)
    ):
        make, name = class_spec, value.__name__
    elif inspect.isroutine(value) and value.__name__.isidentifier():
        make, name = function_spec, value.__name__
    else:
        what = getattr(value, "__name__", f"a value of type {type(value).__name__}")
        remedy = _WEB_APP if hasattr(value, "openapi") else _KINDS
        raise source.failure("not-a-tool", f"{what} is not a tool", remedy)
    subject = source._replace(place=Place(source.place.file, pointer=name))

    def spec() -> dict[str, Any]:
        with subject.running("it has no JSON Schema"):
            return {"name": name} | make(value, subject)

    return Tool(name, spec)
