"""Import a package of tools from text, and leave nothing that would keep it alive."""

import importlib
import importlib.abc
import importlib.util
import itertools
import sys
import threading
from collections.abc import Mapping
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any, NamedTuple

from .. import __version__
from ..diagnostics import Failure, Place

_numbers = itertools.count(1)
_lock = threading.Lock()


class RuntimePackage(NamedTuple):
    name: str
    api: Any
    providers: Any


def runtime_package(package: ModuleType | str) -> RuntimePackage:
    """Raises Failure unless this version of codegen built it, with its own runtime."""
    api = importlib.import_module(package) if isinstance(package, str) else package
    name, runtime = getattr(api, "__name__", repr(api)), getattr(api, "runtime", None)
    if runtime is None:
        message = "this is no generated package with a runtime of its own"
        remedy = "Pass the package that you import connect from."
    elif (version := getattr(runtime, "VERSION", "0.1.0")) != __version__:
        message = f"it was built by codegen {version}, but this is {__version__}"
        remedy = "Build it again, or install the version that built it."
    else:
        return RuntimePackage(name, api, importlib.import_module(f"{name}.providers"))
    raise Failure.of(Place(name), "runtime-mismatch", message, remedy)


class _Importer(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    """Serves the modules of each package that is being imported, by their full names."""

    def __init__(self) -> None:
        self.sources: dict[str, tuple[str, bool]] = {}  # text, and whether a package

    def find_spec(
        self, fullname: str, path: object = None, target: object = None
    ) -> ModuleSpec | None:
        if fullname not in self.sources:
            return None
        is_package = self.sources[fullname][1]
        return importlib.util.spec_from_loader(fullname, self, is_package=is_package)

    def exec_module(self, module: ModuleType) -> None:
        text = self.sources[module.__name__][0]
        exec(compile(text, "<compiled tool>", "exec"), vars(module))


_importer = _Importer()


def import_in_memory(files: Mapping[str, str]) -> Any:
    """The package's ToolSet, with every class loaded and its declarations attached."""
    package = f"compiled_tools_{next(_numbers)}"
    sources = {package: ("", True), f"{package}.declarations": ("", True)}
    for path, text in files.items():
        dotted = path.removesuffix(".py").removesuffix("/__init__").replace("/", ".")
        sources[f"{package}.{dotted}"] = text, path.endswith("/__init__.py")
    with _lock:
        if _importer not in sys.meta_path:
            sys.meta_path.insert(0, _importer)
    _importer.sources.update(sources)
    try:
        toolset = importlib.import_module(f"{package}.tools").TOOLS
        toolset.classes()
        toolset.compiled_declarations = {
            name.rpartition(".")[2]: importlib.import_module(name).DECLARATIONS
            for name in sources
            if name.startswith(f"{package}.declarations.")
        }
        return toolset
    finally:
        for name in sources:
            sys.modules.pop(name, None)
            del _importer.sources[name]
