"""The pre-commit hooks, as git runs them."""

import shlex
import subprocess

import pytest
from ruamel.yaml import YAML

from ..support import ROOT
from .project import COMMAND, Project

HOOKS = {
    hook["id"]: shlex.split(hook["entry"])[1:]
    for hook in YAML(typ="safe").load(ROOT / ".pre-commit-hooks.yaml")
}


@pytest.fixture(params=["codegen-build", "codegen-check"])
def hook(request):
    return HOOKS[request.param]


@pytest.fixture
def committed(built):
    built.commit()
    return built


def problems(project, hook):
    return {each["file"]: each["rule"] for each in project.findings(*hook)}


def test_the_hooks_catch_a_change(committed):
    committed.spec("refund")
    for words in HOOKS["codegen-diff"], HOOKS["codegen-check"], HOOKS["codegen-build"]:
        committed.run(*words, status=1)
    committed.git("add", ".")
    committed.run(*HOOKS["codegen-check"])
    committed.run(*HOOKS["codegen-build"])


@pytest.mark.parametrize("in_worktree", [False, True])
def test_git_refuses_a_commit_without_the_new_module(
    committed, hook, in_worktree, monkeypatch
):
    script = f"#!/bin/sh\nexec {shlex.join([*COMMAND, *hook])}\n"
    committed.write(".git/hooks/pre-commit", script).chmod(0o755)
    project = committed
    if in_worktree:
        committed.git("worktree", "add", "-q", "../second")
        project = Project(committed.folder.parent / "second")
        monkeypatch.chdir(project.folder)
    project.spec("new")
    project.run("build")
    project.git("add", "specs")
    with pytest.raises(subprocess.CalledProcessError):
        project.git("commit", "-qam", "Add a tool")
    project.git("add", "generated/tools/new.py")
    project.git("commit", "-qam", "Add a tool")


@pytest.mark.parametrize(
    "file, rule",
    [
        ("generated/tools/new.py", "untracked"),
        ("specs/new.json", "untracked"),
        ("generated/tools/__init__.py", "unstaged"),
        ("generated/.codegen-manifest.json", "unstaged"),
        ("generated/tools/refund.py", "unstaged"),
    ],
)
def test_each_file_that_is_left_out_is_named(committed, hook, file, rule):
    committed.spec("new")
    (committed / "specs/refund.json").unlink()
    committed.run("build")
    committed.git("add", ".")
    committed.run(*hook)
    committed.git("reset", "-q", "--", file)
    assert problems(committed, hook) == {file: rule}
    assert file in committed.run(*hook, status=1)


def test_an_intent_to_add_is_not_enough(committed, hook):
    committed.git("rm", "-q", "--cached", "generated/tools/refund.py")
    committed.git("add", "-N", ".")
    assert problems(committed, hook) == {"generated/tools/refund.py": "unstaged"}


def test_a_package_may_be_ignored_whole_but_not_in_part(built, hook):
    built.write(".gitignore", "generated/\n")
    built.commit()
    built.run(*hook)
    built.write(".gitignore", "refund.py\n")
    built.git("add", ".")
    assert problems(built, hook) == {"generated/tools/refund.py": "ignored"}


def test_other_files_may_stay_unstaged(committed, hook):
    for name in "generated/mine.py", "generated/__pycache__/a.pyc", "specs/notes.txt":
        committed.write(name, "")
    committed.run(*hook)


def test_a_removed_module_that_pre_commit_restores_stops_the_commit(committed, hook):
    (committed / "specs/refund.json").unlink()
    committed.run("build")
    committed.git("add", "--ignore-removal", "generated")
    committed.git("checkout", "-q", "--", "generated")
    assert problems(committed, hook) == {"generated/tools/refund.py": "stray"}


def test_it_works_through_a_link_and_from_a_subfolder(built, hook, monkeypatch):
    (built / "generated/tools").rename(built / "[real]")
    (built / "generated/tools").symlink_to("../[real]")
    built.write(
        "pyproject.toml",
        '[tool.codegen]\nproviders = ["ollama"]\nspecs = ["specs"]\nout = "generated"',
    )
    built.commit()
    built.git("rm", "-q", "--cached", ":(literal)[real]/refund.py")
    monkeypatch.chdir(built / "specs")
    assert problems(built, hook) == {"../[real]/refund.py": "untracked"}


def test_outside_a_repository_it_says_so(built, hook):
    assert built.rules(*hook) == {"git-error"}
