"""Files that Python would import in place of a generated module."""

import py_compile
from importlib.machinery import EXTENSION_SUFFIXES, PathFinder
from pathlib import Path

import pytest

from codegen.compiler import HEADER

from .project import contents

NATIVE = EXTENSION_SUFFIXES[0]


def assert_refused(project, file):
    before = contents(project / "generated")
    for words in ("build", "--check"), ("build",):
        [finding] = project.findings(*words)
        assert finding["rule"] == "foreign-file"
        assert project / finding["file"] == file
    assert contents(project / "generated") == before


@pytest.mark.parametrize(
    "module, rival",
    [
        ("tools/refund.py", "tools/refund/__init__.py"),
        ("tools/refund.py", "tools/refund/__init__.pyc"),
        ("tools/refund.py", f"tools/refund/__init__{NATIVE}"),
        ("tools/refund.py", f"tools/refund{NATIVE}"),
        ("tools/refund.py", "tools/refund/notes.py"),
        ("tools/refund.py", "tools/refund.pyc"),
        ("tools/refund.py", "tools/refund.pyi"),
        ("tools/refund.py", "tools/refund.py.orig"),
        ("tools/refund.py", f"tools/refunds{NATIVE}"),
        ("tools/__init__.py", f"tools/__init__{NATIVE}"),
        ("tools/__init__.py", "tools/__init__/__init__.py"),
        ("providers/ollama.py", "providers/ollama/__init__.py"),
        ("__init__.py", f"__init__{NATIVE}"),
    ],
)
def test_a_file_is_refused_exactly_when_python_prefers_it(built, module, rival):
    file, source = built.write(f"generated/{rival}", ""), built / "generated" / module
    named = source.parent if source.stem == "__init__" else source
    loaded = Path(PathFinder.find_spec(named.stem, [str(named.parent)]).origin)
    if loaded == source:
        built.run("build", "--check")
    else:
        assert_refused(built, file)


@pytest.mark.parametrize(
    "suffix",
    [".so", ".abi3.so", ".cpython-314-darwin.so", ".pyd", ".cp312-win_amd64.pyd"],
)
def test_an_extension_for_any_platform_is_refused(built, suffix):
    assert_refused(built, built.write(f"generated/tools/refund{suffix}", ""))


def test_a_copy_with_the_header_is_refused(built):
    assert_refused(built, built.write("generated/tools/refund/__init__.py", HEADER))


def test_a_linked_package_is_refused_before_the_module_is_written(built):
    built.write("elsewhere/__init__.py", "")
    (built / "generated/tools/new").symlink_to(built / "elsewhere")
    built.spec("new")
    assert_refused(built, built / "generated/tools/new/__init__.py")


def test_bytecode_that_python_never_checks_is_refused_once_stale(built):
    source = built / "generated/tools/refund.py"
    unchecked = py_compile.PycInvalidationMode.UNCHECKED_HASH
    bytecode = Path(py_compile.compile(source, invalidation_mode=unchecked))
    built.run("build", "--check")
    old = bytecode.read_bytes()
    built.spec("refund")
    built.run("build")
    assert not bytecode.exists()
    bytecode.write_bytes(old)
    assert_refused(built, bytecode)
