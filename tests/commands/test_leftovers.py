"""A build over one of another layout leaves nothing stale, and takes nothing else."""

import compileall
import errno
import os
import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest

from codegen.compiler import HEADER
from codegen.output.folder import check_folder, update_folder
from codegen.output.manifest import NAME

from .project import contents

SMALL = ["__init__.py", "tools/__init__.py", "tools/t.py"]
FLAT = [*SMALL, "runtime/__init__.py", "runtime/checks.py"]
NESTED = [
    *SMALL,
    ".gitattributes",
    "runtime/__init__.py",
    "runtime/checks/__init__.py",
    "runtime/checks/deep/er/formats.py",
]


def build_of(paths):
    return SimpleNamespace(files=dict.fromkeys(paths, HEADER))


def tree(folder):
    paths = (path.relative_to(folder) for path in folder.rglob("*"))
    return {path.as_posix() for path in paths}


def kinds(paths, out):
    differences = check_folder(build_of(paths), out).differences
    return {each.path: each.kind for each in differences if each.path != NAME}


@pytest.fixture
def out(tmp_path):
    update_folder(build_of(FLAT), tmp_path / "out")
    return tmp_path / "out"


@pytest.mark.parametrize("old", [SMALL, FLAT, NESTED])
@pytest.mark.parametrize("new", [SMALL, FLAT, NESTED])
def test_any_layout_can_follow_any_other(tmp_path, old, new):
    out, fresh = tmp_path / "out", tmp_path / "fresh"
    update_folder(build_of(old), out)
    compileall.compile_dir(out, quiet=1)
    for cache in out.rglob("__pycache__"):
        (cache / "long_gone.cpython-310.pyc").touch()
    update_folder(build_of(new), out)
    update_folder(build_of(new), fresh)
    assert {path for path in tree(out) if "__pycache__" not in path} == tree(fresh)
    assert kinds(new, out) == {}


def test_a_folder_stays_for_a_file_of_others_and_so_does_a_backup(out):
    (out / "runtime/checks.py.orig").write_text(HEADER)
    update_folder(build_of(SMALL), out)
    assert tree(out / "runtime") == {"checks.py.orig"}


def test_the_manifest_is_written_last(out, monkeypatch):
    seen, replace = [], os.replace

    def record(source, target):
        seen.append((Path(target).name, (out / "runtime/checks.py").exists()))
        replace(source, target)

    monkeypatch.setattr(os, "replace", record)
    update_folder(build_of(NESTED), out)
    assert seen[-1] == (NAME, False) and (".gitattributes", True) in seen


def test_a_failed_build_restores_folders_too(out, monkeypatch):
    before, replace = (tree(out), contents(out)), os.replace

    def fail_at_the_end(source, target):
        if Path(target).name == NAME:
            raise OSError(errno.ENOSPC, "No space left on device")
        replace(source, target)

    monkeypatch.setattr(os, "replace", fail_at_the_end)
    with pytest.raises(OSError):
        update_folder(build_of([*SMALL, "new/deep/a.py"]), out)
    assert (tree(out), contents(out)) == before


def test_staged_files_of_a_killed_build_go_even_if_nothing_else_changes(out):
    before = tree(out)
    (out / ".codegen-staging-x").mkdir()
    update_folder(build_of(FLAT), out)
    assert tree(out) == before


def test_without_a_manifest_a_stale_folder_is_still_named(out):
    update_folder(build_of(SMALL), out / "nested")
    (out / NAME).write_text("<<<<<<< HEAD")
    update_folder(build_of(SMALL), out)
    assert kinds(SMALL, out) == dict.fromkeys(set(FLAT) - set(SMALL), "stray")


@pytest.mark.parametrize("linked", ["", "tools", "runtime"])
def test_leftovers_under_a_linked_folder_are_found_and_removed(out, linked):
    real = (out / linked).rename(out.parent / "elsewhere")
    (out / linked).symlink_to(real)
    (out / "tools/copy.py").write_text(HEADER)
    stray = {"tools/copy.py": "stray"}
    assert kinds(FLAT[:2], out) == dict.fromkeys(FLAT[2:], "leftover") | stray
    update_folder(build_of(FLAT[:2]), out)
    assert kinds(FLAT[:2], out) == stray
    assert not any((out / path).exists() for path in FLAT[2:])


def test_a_link_to_a_needed_folder_or_a_loop_costs_no_file(out):
    shutil.rmtree(out / "runtime")
    (out / "runtime").symlink_to("tools")
    (out / "tools/loop").symlink_to(".")
    update_folder(build_of(SMALL), out)
    assert kinds(SMALL, out) == {}


def test_files_of_another_package_are_not_removed_through_a_link(out):
    other = Path(shutil.copytree(out, out.parent / "other"))
    shutil.rmtree(out / "runtime")
    (out / "runtime").symlink_to(other / "runtime")
    update_folder(build_of(SMALL), out)
    assert kinds(FLAT, other) == {}
    assert set(kinds(SMALL, out).values()) == {"linked"}


def test_a_folder_on_another_file_system_is_written(out, monkeypatch):
    def refuse(source, target):
        raise OSError(errno.EXDEV, "Invalid cross-device link")

    monkeypatch.setattr(os, "replace", refuse)
    update_folder(build_of(NESTED), out)
    assert kinds(NESTED, out) == {}
