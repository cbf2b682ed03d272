"""Build a package from specs and import it, as a user would."""

import importlib
import itertools
import json
import os
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
_numbers = itertools.count()


def corpus(part):
    """A path in the corpus of real inputs; skips the test when there is none."""
    folder = os.environ.get("CODEGEN_CORPUS")
    if not folder:
        pytest.skip("CODEGEN_CORPUS is not set", allow_module_level=True)
    return Path(folder) / part


def tool(name, parameters, description="A tool."):
    return {"name": name, "description": description, "parameters": parameters}


def build_package(folder, specs, **settings):
    """Build under `folder` and import. `specs` is a path or a list of tool specs.

    `settings` are fields of `Settings`. `tools` and each provider come imported.
    """
    from codegen.compiler import compile_package
    from codegen.settings import Settings

    name = f"built_{next(_numbers)}"
    if not isinstance(specs, Path):
        path = folder / f"{name}.json"
        path.write_text(json.dumps(specs))
        specs = path
    build = compile_package(Settings(specs=(specs,), out=folder / name, **settings))
    for relative, text in build.files.items():
        path = folder / name / relative
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
    sys.path.insert(0, str(folder))
    importlib.invalidate_caches()
    try:
        package = importlib.import_module(name)
    finally:
        sys.path.remove(str(folder))
    importlib.import_module(f"{name}.tools")
    for provider in build.providers:
        importlib.import_module(f"{name}.providers.{provider}")
    return package
