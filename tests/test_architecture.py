"""The rules of docs/architecture.md that a change could break unnoticed."""

import ast
import re

from .support import ROOT

# A stage imports only from those before it.
STAGES = [
    "__init__",
    "diagnostics",
    "resources",
    "settings",
    "spec",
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
    "evaluate",
    "cli",
    "__main__",
]
SOURCES = sorted((ROOT / "codegen").rglob("*.py"))


def test_imports_run_one_way():
    backwards = []
    for path in SOURCES:
        parts = path.relative_to(ROOT / "codegen").with_suffix("").parts
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.level == len(parts):
                imported = (node.module or "__init__").split(".")[0]
                if STAGES.index(imported) > STAGES.index(parts[0]):
                    backwards.append(f"{path} imports {imported}")
    assert backwards == []


def test_the_generator_names_no_provider():
    names = {
        path.stem.split("_")[0] for path in ROOT.glob("templates/providers/*.toml")
    }
    pattern = re.compile("|".join(names - {"compatible"}), re.I)
    assert [path for path in SOURCES if pattern.search(path.read_text("utf-8"))] == []
