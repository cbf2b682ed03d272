"""Build a package from specs and import it, as a user would."""

import importlib
import itertools
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
# With these variables, each cloud's library looks in one place and finds nothing there.
NO_CLOUD_SEARCH = {
    "AWS_CONFIG_FILE": os.devnull,
    "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
    "BOTO_CONFIG": os.devnull,
    "AWS_EC2_METADATA_DISABLED": "true",
    "AZURE_TOKEN_CREDENTIALS": "EnvironmentCredential",
    "GOOGLE_APPLICATION_CREDENTIALS": str(ROOT / "tests" / "no-credentials.json"),
    "NO_GCE_CHECK": "true",
}
_numbers = itertools.count()


def corpus(part):
    """A path in the corpus of real inputs; skips the test when there is none."""
    folder = os.environ.get("CODEGEN_CORPUS")
    if not folder:
        pytest.skip("CODEGEN_CORPUS is not set", allow_module_level=True)
    if not Path(folder, Path(part).parts[0]).exists():
        pytest.skip(f"the corpus has no {part}", allow_module_level=True)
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
    for provider in () if build.runtime else build.providers:
        importlib.import_module(f"{name}.providers.{provider}")
    return package


def type_errors(checker, folder, *paths):
    """What "mypy" (strict) or "pyright" finds wrong, as (file name, line, message)."""
    options = {
        "mypy": ["--strict", "--output=json"],
        "pyright": ["--outputjson", "--pythonpath", sys.executable],
    }
    command = [sys.executable, "-m", checker, *options[checker], *paths]
    environment = {
        **os.environ,
        "PYRIGHT_PYTHON_IGNORE_WARNINGS": "1",
    }  # no update check
    done = subprocess.run(
        command, cwd=folder, env=environment, capture_output=True, text=True
    )
    assert done.returncode in (0, 1), done.stdout + done.stderr
    if checker == "mypy":
        found = [json.loads(line) for line in done.stdout.splitlines() if line]
    else:
        found = json.loads(done.stdout)["generalDiagnostics"]
        found = [{**each, "line": each["range"]["start"]["line"] + 1} for each in found]
    errors = [each for each in found if each["severity"] == "error"]
    assert bool(errors) == bool(done.returncode), done.stdout + done.stderr
    return [(Path(each["file"]).name, each["line"], each["message"]) for each in errors]
