"""What a build does to its folder, and what `--check` sees there."""

import errno
import json
import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from codegen import __version__
from codegen.compiler import HEADER

from ..support import ROOT
from .project import COMMAND, contents, environment, stamps

MANIFEST = "generated/.codegen-manifest.json"


def test_unchanged_files_are_not_rewritten(built):
    before = stamps(built / "generated")
    assert "0 written" in built.run("build")
    assert stamps(built / "generated") == before
    built.spec("refund", cents={"type": "number"})
    built.run("build")
    written = {
        p
        for p, _ in stamps(built / "generated").items() - before.items()
        if p.is_file()
    }
    assert written == {
        built / "generated/tools/refund.py",
        built / "generated/declarations/ollama.py",
    }


def test_stale_files_fail_the_check_and_are_then_removed(project):
    project.run("build", "--provider", "ollama", "--provider", "gemini")
    (project / "specs/refund.json").unlink()
    stale = ["declarations/gemini.py", "providers/gemini.py", "tools/refund.py"]
    checked, output = project.run("build", "--check", status=1), project.run("build")
    for path in stale:
        assert f"leftover: generated/{path}" in checked
        assert f"removed generated/{path}" in output
    project.run("build", "--out", "fresh")
    assert contents(project / "generated") == contents(project / "fresh")


def test_files_of_others_are_never_touched(built):
    theirs = {
        "generated/tools/helpers.py": "mine = 1\n",
        "generated/tools/copy.py": HEADER,
        "generated/tools/folder.py/x.py": HEADER,
        "generated/notes.txt": "",
        "generated/tools/refund.py": "# Taken over.\n",
    }
    for name, text in theirs.items():
        built.write(name, text)
    (built / "specs/refund.json").unlink()
    built.run("build")
    assert {name: (built / name).read_text() for name in theirs} == theirs
    assert built.rules("build", "--check") == {"stray"}


def test_a_file_of_others_in_the_way_stops_the_build(project):
    project.write("generated/__init__.py", "mine = 1\n")
    assert project.rules("build") == {"foreign-file"}
    assert contents(project / "generated") == {"__init__.py": b"mine = 1\n"}


@pytest.mark.parametrize(
    "name",
    [
        "app/tools.py",
        "app/runtime/client.py",
        "app.py",
        "app/tools.abi3.so",
        "app/tools.pyc",
    ],
)
def test_a_module_that_a_folder_would_hide_stops_the_build(project, name):
    project.write(name, "mine = 1\n")
    [finding] = project.findings("build", "--out", "app")
    assert (finding["rule"], Path(finding["file"])) == ("foreign-file", Path(name))
    assert (project / "app").exists() == name.startswith("app/")


def test_a_stale_module_is_removed_or_said_to_be_kept(built):
    licensed = built.write("generated/tools/refund.py", "# Licence\n" * 20 + HEADER)
    bare = built.write("generated/tools/get_order.py", "mine = 1\n")
    shutil.rmtree(built / "specs")
    built.spec("other")
    assert {"leftover", "kept"} <= built.rules("build", "--check")
    assert built.rules("build", status=0) == {"kept"}
    assert bare.exists() and not licensed.exists()


def test_the_cache_sees_a_template_in_a_hidden_folder(project):
    project.write("own/package/tool.py.jinja", '{% include ".parts/" ~ "a.jinja" %}')
    project.write("own/.parts/a.jinja", "MARK = 1\n")
    project.run("build", "--templates", "own")
    project.write("own/.parts/a.jinja", "MARK = 2\n")
    assert project.rules("build", "--templates", "own", "--check") == {"changed"}


def test_a_manifest_of_format_1_is_read_and_leads_nowhere_else(project):
    outside = project.write("outside.py", HEADER)
    old = project.write("generated/retired/old.py", HEADER)
    files = ["retired/old.py", "../outside.py", str(outside)]
    project.write(MANIFEST, {"format": 1, "files": files})
    project.run("build")
    assert outside.exists() and not old.exists()
    files = contents(project / "generated").keys() - {Path(MANIFEST).name}
    assert json.loads((project / MANIFEST).read_text()) == {
        "format": 1,
        "version": __version__,
        "files": sorted(files),
    }


def test_a_damaged_manifest_is_replaced_and_a_newer_one_refused(built):
    good = (built / MANIFEST).read_text()
    for damaged in "<<<<<<< HEAD", "[]", '{"format": 1, "files": [1]}':
        built.write(MANIFEST, damaged)
        built.run("build")
        assert (built / MANIFEST).read_text() == good
    built.write(MANIFEST, {"format": 2})
    assert built.rules("build") == {"newer-manifest"}


@pytest.mark.parametrize(
    "recorded, named", [({}, "0.1.0"), ({"version": "9.1"}, "9.1")]
)
def test_check_names_another_version_as_the_cause(built, recorded, named):
    files = json.loads((built / MANIFEST).read_text())["files"]
    built.write(MANIFEST, {"format": 1, **recorded, "files": files})
    cause = f"built by codegen {named}, but this is codegen {__version__}"
    assert cause in built.run("build", "--check", status=1)
    assert "title=other-version" in built.run(
        "build", "--check", "--format", "github", status=1
    )
    assert built.rules("build", "--check") == {"changed", "other-version"}
    built.run("build")
    built.spec("refund")
    assert built.rules("build", "--check") == {"changed"}


def test_check_writes_nothing_not_even_the_cache(project, tmp_path):
    before = stamps(tmp_path)
    assert project.rules("build", "--check") == {"missing"}
    assert stamps(tmp_path) == before
    project.run("build")
    project.spec("refund")
    before = stamps(tmp_path)
    assert "-    cents: int" in project.run("build", "--check", status=1)
    assert stamps(tmp_path) == before


def edit_unseen(path, old, new):
    """Keeps the size and the time, which is all that a careless cache looks at."""
    status, text = path.stat(), path.read_text("utf-8")
    assert old in text and len(old) == len(new)
    path.write_text(text.replace(old, new), "utf-8")
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))


@pytest.mark.parametrize(
    "file, old, new",
    [
        ("specs/refund.json", "cents", "pence"),
        ("id.json", "7", "8"),
        ("own/package/tool.py.jinja", "MARK = 1", "MARK = 2"),
        ("own/providers/ollama.toml", "11434", "11435"),
        ("pyproject.toml", "# strict", "  strict"),
        ("generated/tools/refund.py", "cents", "pence"),
    ],
)
def test_the_cache_hides_no_change(project, file, old, new):
    settings = (
        'providers = ["ollama", "deepseek"]\ntemplates = "own"\n# strict = ["deepseek"]'
    )
    project.write("pyproject.toml", f"[tool.codegen]\n{settings}")
    project.write("id.json", {"maxLength": 7, "type": "string"})
    project.spec("get_order", id={"$ref": "../id.json"})
    project.write(
        "own/package/tool.py.jinja",
        '{% include "builtin/package/tool.py.jinja" %}\nMARK = 1\n',
    )
    project.write(
        "own/providers/ollama.toml",
        (ROOT / "templates/providers/ollama.toml").read_text("utf-8"),
    )
    project.run("build")
    project.run("build", "--check")
    edit_unseen(project / file, old, new)
    assert "changed" in project.rules("build", "--check")


def test_the_cache_hides_no_change_of_the_generator(project, tmp_path):
    for part in "codegen", "templates":
        shutil.copytree(ROOT / part, tmp_path / "copy" / part)
    env = environment(PYTHONPATH=str(tmp_path / "copy"))
    subprocess.run([*COMMAND, "build"], env=env, check=True)
    with (tmp_path / "copy/codegen/render/annotations.py").open("a") as file:
        file.write('_PLAIN["integer"] = "complex"\n')
    done = subprocess.run([*COMMAND, "build", "--check"], env=env, capture_output=True)
    assert done.returncode == 1 and b"+    cents: complex" in done.stdout


def test_a_damaged_or_unwritable_cache_changes_nothing(built, tmp_path, monkeypatch):
    [cache] = tmp_path.glob("cache/*/*.json")
    edit_unseen(cache, "cents", "pence")
    assert "up to date" in built.run("build", "--check")
    monkeypatch.setenv("XDG_CACHE_HOME", str(cache))
    assert "0 written" in built.run("build")


def test_windows_line_ends_are_no_drift(built):
    path = built / "generated/tools/refund.py"
    path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    assert "up to date" in built.run("build", "--check")


def fail_on_third_call(monkeypatch, owner, name, fault):
    original, calls = getattr(owner, name), []

    def call(*arguments):
        calls.append(arguments)
        if len(calls) == 3:
            fault()
        return original(*arguments)

    monkeypatch.setattr(owner, name, call)


def fill_disk():
    raise OSError(errno.ENOSPC, "No space left on device")


def press_ctrl_c():
    signal.raise_signal(signal.SIGINT)


@pytest.mark.parametrize(
    "owner, name, fault, is_finished",
    [
        (Path, "write_bytes", fill_disk, False),
        (os, "replace", fill_disk, False),
        (Path, "write_bytes", press_ctrl_c, False),
        (os, "replace", press_ctrl_c, True),
    ],
)
def test_a_build_that_is_cut_short_leaves_one_whole_version(
    built, monkeypatch, owner, name, fault, is_finished
):
    before = contents(built / "generated")
    built.spec("extra")
    built.spec("refund")
    with monkeypatch.context() as patch:
        fail_on_third_call(patch, owner, name, fault)
        built.run("build", status=1)
    assert (contents(built / "generated") != before) == is_finished
    built.run("build", "--check", status=0 if is_finished else 1)


def test_a_folder_that_cannot_be_made_is_named(project):
    [finding] = project.findings("build", "--out", "pyproject.toml/out")
    assert finding["rule"] == "file-error" and "pyproject.toml" in finding["file"]


def test_an_unwritable_folder_leaves_the_old_output(built):
    before, folder = contents(built / "generated"), built / "generated/tools"
    built.spec("refund")
    folder.chmod(0o555)
    try:
        if os.access(folder, os.W_OK):
            pytest.skip("this user can write anywhere")
        assert built.rules("build") == {"file-error"}
    finally:
        folder.chmod(0o755)
    assert contents(built / "generated") == before
