"""The rules of docs/architecture.md that a change could break unnoticed."""

import ast
import re

import pytest

import codegen
from templates import runtime

from .support import ROOT

# A stage imports only from those before it.
STAGES = [
    "__init__",
    "diagnostics",
    "resources",
    "settings",
    "spec",
    "strictness",
    "schema",
    "load",
    "profiles",
    "model",
    "lower",
    "render",
    "jobs",
    "workers",
    "compiler",
    "explanation",
    "output",
    "changes",
    "importing",
    "in_memory",
    "evaluate",
    "cli",
    "__main__",
]
# The same for the runtime, which also imports nothing from the package around it.
LAYERS = [
    "__init__",
    "lazy",
    "errors",
    "json_codec",
    "checks",
    "conversation",
    "request",
    "response",
    "provider",
    "client",
]
SOURCES = sorted((ROOT / "codegen").rglob("*.py"))
OUR_PACKAGES = ("codegen", "generated", "templates")
OUTSIDE = "(outside)"


def imported_parts(source, path, package):
    """The top-level parts of `package` that the module at `path` in it imports."""
    here = [*package.split("."), *path.split("/")[:-1]]
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            targets = [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            base = here[: max(0, len(here) - node.level + 1)] if node.level else []
            start = ".".join([*base, *filter(None, [node.module])])
            targets = [f"{start}.{alias.name}" for alias in node.names]
        else:
            continue
        for target in targets:
            if target.startswith(f"{package}."):
                yield target.removeprefix(f"{package}.").split(".")[0]
            elif getattr(node, "level", 0) or target.split(".")[0] in OUR_PACKAGES:
                yield OUTSIDE


def wrong_imports(source, path, package, order):
    own = order.index(path.split("/")[0].removesuffix(".py"))
    return [
        part
        for part in imported_parts(source, path, package)
        if part not in (*order[: own + 1], "__version__")
    ]


@pytest.mark.parametrize(
    ("package", "order"), [("codegen", STAGES), ("templates.runtime", LAYERS)]
)
def test_imports_run_one_way(package, order):
    folder = ROOT.joinpath(*package.split("."))
    found = {
        name: wrong_imports(path.read_text("utf-8"), name, package, order)
        for path in folder.rglob("*.py")
        # The package's own __init__ exports from its stages, on first use.
        if (name := path.relative_to(folder).as_posix()) != "__init__.py"
    }
    assert found and {name: wrong for name, wrong in found.items() if wrong} == {}


@pytest.mark.parametrize(
    "line",
    [
        "from .. import cli",
        "import codegen.cli",
        "import codegen.cli.build as build",
        "from codegen import cli",
        "from codegen.cli import main",
        "from ..cli.build import run",
        "def late():\n    from .. import spec, cli",
    ],
)
def test_every_form_of_a_backward_import_is_seen(line):
    assert wrong_imports(line, "load/files.py", "codegen", STAGES) == ["cli"]


@pytest.mark.parametrize(
    "line", ["from ...tools import TOOLS", "from ... import tools", "import codegen"]
)
def test_an_import_that_leaves_the_runtime_is_seen(line):
    found = wrong_imports(line, "client/loop.py", "templates.runtime", LAYERS)
    assert found == [OUTSIDE]


def test_the_runtime_has_the_generators_version():
    assert codegen.__version__ == runtime.VERSION


def test_the_generator_names_no_provider():
    names = {
        path.stem.split("_")[0] for path in ROOT.glob("templates/providers/*.toml")
    }
    # `from_openai` is a function of every generated package, which `eval` calls.
    either = "|".join(names - {"compatible"})
    pattern = re.compile(rf"(?!(?<=api\.from_)openai\b)(?:{either})", re.I)
    assert [path for path in SOURCES if pattern.search(path.read_text("utf-8"))] == []
