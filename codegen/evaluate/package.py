"""The specs, compiled to a temporary package and imported."""

import contextlib
import dataclasses
import importlib
import importlib.util
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence, Set
from pathlib import Path
from typing import Any

from ..compiler import compile_package, load_inputs
from ..profiles import provider_names
from ..schema.walk import walk
from ..settings import Settings
from ..spec import ToolSpec


class Package:
    """Its modules exist only at run time, so what comes from them is `Any`."""

    def __init__(
        self, api: Any, files: Mapping[str, str], specs: Sequence[ToolSpec]
    ) -> None:
        self.api = api
        self.files = files
        self.tools = self.module("tools").TOOLS
        self.json = self.module("runtime.json_codec")
        # By tool: the names of its properties, at any depth.
        self.properties = {
            spec.name: {
                name
                for _, schema in walk(spec.schema)
                for name in schema.get("properties", ())
            }
            for spec in specs
            if not spec.is_answer
        }

    def module(self, name: str) -> Any:
        return importlib.import_module(f".{name}", self.api.__name__)


@contextlib.contextmanager
def compiled(settings: Settings, vendors: Set[str]) -> Iterator[Package]:
    """`vendors` are names as `connect` takes them; the project need not build them."""
    specs, profiles = load_inputs(dataclasses.replace(settings, providers=()))
    owners = provider_names(profiles)
    # For an unknown vendor all are built, so that `connect` can list them.
    needed = (
        {owners[name].provider for name in vendors} if vendors <= owners.keys() else ()
    )
    build = compile_package(
        dataclasses.replace(
            settings, providers=tuple(needed), runtime=None, client=True
        )
    )
    with tempfile.TemporaryDirectory(prefix="codegen_eval_") as temporary:
        folder = Path(temporary)
        for path, text in build.files.items():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_text(text, encoding="utf-8")
        yield Package(_imported(folder), build.files, specs)


def _imported(folder: Path) -> Any:
    spec = importlib.util.spec_from_file_location(folder.name, folder / "__init__.py")
    assert spec and spec.loader
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
