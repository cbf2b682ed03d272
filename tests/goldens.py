"""Golden cases. `python -m tests.goldens` refreshes them all, and `generated/`.

A case is a folder under golden/ with `specs/` and, if it needs any, `settings.toml`.
Beside them stands `expected/`, or `expected-errors.txt`.
"""

import contextlib
import shutil
import tomllib
from pathlib import Path

from codegen.compiler import compile_package
from codegen.diagnostics import Failure
from codegen.output.compare import compare
from codegen.output.write import apply
from codegen.settings import Settings

from .support import ROOT

FOLDER = ROOT / "tests/golden"
CASES = sorted(specs.parent for specs in FOLDER.rglob("specs"))
ERRORS = "expected-errors.txt"
# The other files are the same for every spec, and `generated/` pins them.
SPEC_DEPENDENT = ("tools/", "declarations/")


def settings_of(case):
    path = case / "settings.toml"
    table = tomllib.loads(path.read_text()) if path.exists() else {}
    return {key: tuple(value) for key, value in table.items()}


def actual(case):
    """What a case gives, by path within its folder."""
    try:
        with contextlib.chdir(case):
            build = compile_package(
                Settings(specs=(Path("specs"),), **settings_of(case))
            )
    except Failure as failure:
        return {ERRORS: f"{failure}\n"}
    files = build.files.items()
    return {
        f"expected/{path}": text
        for path, text in files
        if path.startswith(SPEC_DEPENDENT)
    }


def expected(case):
    paths = [*case.glob("expected/**/*.py"), *case.glob(ERRORS)]
    return {
        path.relative_to(case).as_posix(): path.read_text("utf-8") for path in paths
    }


def drift():
    """How the committed package differs from what the example specs give."""
    return compare(
        compile_package(Settings(specs=(ROOT / "specs",))), ROOT / "generated"
    )


def refresh():
    for case in CASES:
        shutil.rmtree(case / "expected", ignore_errors=True)
        (case / ERRORS).unlink(missing_ok=True)
        for path, text in actual(case).items():
            (case / path).parent.mkdir(parents=True, exist_ok=True)
            (case / path).write_bytes(text.encode())
    apply(drift(), ROOT / "generated")


if __name__ == "__main__":
    refresh()
