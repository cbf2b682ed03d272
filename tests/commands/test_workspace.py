"""Several projects in one repository."""

import json
import shutil
import subprocess

import pytest

from ..support import tool
from .project import COMMAND, Project, closed, contents

UV = '[tool.uv.workspace]\nmembers = ["agents/*", "shared"]\nexclude = ["agents/old"]\n'
OWN = '[tool.codegen]\nmembers = ["agents/[bs]*", "shared"]\n'
ORDER = ["shared", "agents/billing", "agents/shop"]


def member(root, folder, *tools, **settings):
    lines = {"providers": ["ollama"], **settings}
    table = "".join(f"{key} = {json.dumps(value)}\n" for key, value in lines.items())
    root.write(f"{folder}/pyproject.toml", f"[tool.codegen]\n{table}")
    for name in tools:
        spec(root, folder, name, id={"type": "string"})


def spec(root, folder, name, **properties):
    root.write(f"{folder}/specs/{name}.json", tool(name, closed(**properties)))


@pytest.fixture
def root(empty, request):
    empty.write("pyproject.toml", getattr(request, "param", UV))
    member(empty, "shared", "get_order", out="src/shared/llm")
    member(empty, "agents/billing", "pay", runtime="shared.llm")
    member(empty, "agents/shop", "search", runtime="shared.llm")
    member(empty, "agents/old", "gone")
    empty.write("agents/site/pyproject.toml", '[project]\nname = "site"')
    empty.write("agents/site/specs/fixture.json", "{}")
    return empty


def report(root, *words, status=0):
    return json.loads(root.run(*words, "--format", "json", status=status))


@pytest.mark.parametrize("root", [UV, OWN], indirect=True, ids=["uv", "own"])
def test_the_root_builds_each_member_as_it_builds_itself(root, monkeypatch):
    assert [each["project"] for each in report(root, "build")["projects"]] == ORDER
    assert not (root / "generated").exists()
    for folder in ORDER:
        assert "up to date" in root.run("build", "--check", "--project", folder)
    for folder in ORDER:
        monkeypatch.chdir(root / folder)
        assert "==" not in root.run("build", "--check")


def test_a_runtime_is_built_first_and_found_in_its_member(root):
    member(root, "shared", out="src/shared/llm", providers=["ollama", "gemini"])
    warnings = report(root, "build")["warnings"]
    assert [(each["project"], each["rule"]) for each in warnings] == [
        (folder, "runtime-mismatch") for folder in ORDER[1:]
    ]


@pytest.mark.parametrize(
    "file, text, status, rule",
    [
        ("specs/pay.json", "{", 1, "syntax"),
        ("pyproject.toml", "[", 2, "bad-project"),
        ("pyproject.toml", "[tool.codegen]\nspec = 1", 2, "bad-project"),
    ],
)
def test_one_failure_does_not_hide_the_others(root, file, text, status, rule):
    root.write(f"agents/billing/{file}", text)
    found = report(root, "build", status=status)
    failed = [each["project"] for each in found["projects"] if not each["ok"]]
    assert failed == ["agents/billing"] and not found["ok"]
    assert [(f["file"], f["rule"]) for f in found["findings"]] == [
        (f"agents/billing/{file}", rule)
    ]
    assert (root / "agents/shop/generated/tools/search.py").exists()
    assert "failed: agents/billing." in root.run("build", "--check", status=status)


def test_drift_and_breaks_are_found_in_every_member(root):
    root.run("build")
    root.commit()
    root.run("build", "--check", "--staged")
    root.run("diff")
    spec(root, "shared", "get_order")
    spec(root, "agents/shop", "search")
    for words in (
        ["build", "--check"],
        ["diff"],
        ["diff", "main"],
        ["build", "--staged"],
    ):
        found = {each["project"] for each in root.findings(*words)}
        assert found == {"shared", "agents/shop"}
    root.run("diff", "--project", "agents/billing")


def test_a_new_member_breaks_nothing_but_a_moved_one_is_noticed(root):
    root.commit()
    member(root, "agents/new", "search")
    assert root.rules("diff", status=0) == {"tool-added"}
    shutil.rmtree(root / "agents/shop")
    assert "HEAD:agents/shop/specs" in root.run("diff", status=2)


def test_a_root_with_specs_is_a_member_and_options_for_one_package_choose_it(root):
    root.write("pyproject.toml", f'{UV}[tool.codegen]\nproviders = ["ollama"]')
    assert "inherit nothing" in root.run("build", status=2)
    root.spec("own")
    assert "projects" not in report(root, "build", "specs")
    assert [each["project"] for each in report(root, "build")["projects"]][0] == "."


@pytest.mark.parametrize("words", [["explain"], ["build", "--out", "x"]])
def test_what_needs_one_project_names_the_members(root, words):
    assert "--project: agents/billing, agents/shop" in root.run(*words, status=2)


def test_a_listed_member_must_exist_and_two_may_not_share_a_package(root):
    root.write("pyproject.toml", '[tool.codegen]\nmembers = ["shared", "agnets/*"]')
    assert "'agnets/*'" in root.run("build", status=2)
    root.write("pyproject.toml", UV)
    member(root, "agents/shop", out="../billing/generated")
    assert "also that of agents/billing" in root.run("build", status=2)


def test_a_workspace_may_hold_another(root):
    root.write("pyproject.toml", '[tool.codegen]\nmembers = ["agents", "shared"]')
    root.write("agents/pyproject.toml", '[tool.codegen]\nmembers = ["[bs]*", ".."]')
    assert [each["project"] for each in report(root, "build")["projects"]] == ORDER


def test_a_project_in_another_repository_is_judged_by_that_one(root, monkeypatch):
    root.run("build")
    root.commit()
    spec(root, "shared", "get_order")
    monkeypatch.chdir(root.folder.parent)
    assert "field-removed" in root.rules("diff", "--project", "project/shared")
    assert root.rules("build", "--staged", "--project", "project") == {"unstaged"}


def test_annotations_have_paths_from_the_repositorys_root(root, monkeypatch):
    spec(root, "agents/shop", "removed")
    root.commit()
    (root / "agents/shop/specs/removed.json").unlink()
    spec(root, "agents/shop", "search")
    monkeypatch.chdir(root / "agents/shop")
    output = root.run("diff", "--format", "github", status=1)
    assert "::error file=agents/shop/specs/search.json," in output
    assert "::error file=agents/shop/specs/removed.json," in output
    output = root.run("build", "--check", "--format", "github", status=1)
    assert "::error file=agents/shop/generated/tools/search.py," in output


def test_a_git_hook_in_a_worktree_covers_the_members(root, monkeypatch):
    root.run("build")
    root.commit()
    script = f"#!/bin/sh\nexec {' '.join(COMMAND)} build --staged\n"
    root.write(".git/hooks/pre-commit", script).chmod(0o755)
    root.git("worktree", "add", "-q", "../second")
    second = Project(root.folder.parent / "second")
    spec(second, "agents/shop", "search")
    with pytest.raises(subprocess.CalledProcessError):
        second.git("commit", "-qam", "Change")
    second.git("commit", "-qam", "Change")


def test_import_reads_and_writes_in_the_project(root):
    pytest.importorskip("docstring_parser")
    root.write("shared/src/shared_tools.py", "def ping(host: str) -> None: ...")
    root.run("import", "--project", "shared", "--python", "shared_tools:ping")
    assert (root / "shared/specs/ping.json").exists()


def test_include_takes_tools_from_a_catalogue(root):
    member(root, "shared", "order_a", "order_b", "other")
    specs = ["specs", "../../shared/specs"]
    member(root, "agents/shop", specs=specs, include=["order_*", "search"])

    def names(*words):
        tools = report(root, "explain", "--project", "agents/shop", *words)["tools"]
        return [each["name"] for each in tools]

    assert names() == ["order_a", "order_b", "search"]
    assert names("--exclude", "*_b") == ["order_a", "search"]
    assert names("--include", "o*r") == ["other"]
    words = "build", "--project", "agents/shop", "--include", "serch"
    (finding,) = root.findings(*words)
    assert finding["rule"] == "unknown-include" and "'search'" in finding["remedy"]
    root.commit()
    member(root, "agents/shop", specs=specs, include=["order_a", "search"])
    gone = {(f["tool"], f["file"]) for f in root.findings("diff")}
    assert gone == {("order_b", "HEAD:shared/specs/order_b.json")}


@pytest.mark.parametrize(
    "name, files, out",
    [
        ("My-Shop", ["a/__init__.py", "my_shop/__init__.py"], "src/my_shop/generated"),
        ("acme-shop", ["acme/shop/__init__.py"], "src/acme/shop/generated"),
        ("other", ["shop/__init__.py", "shop/a/__init__.py"], "src/shop/generated"),
        ("shop", ["shop/main.py"], "src/shop/generated"),
        ("shop", ["shop.py"], "src/generated"),
        ("shop", ["index.js"], "generated"),
    ],
)
def test_init_puts_the_package_where_a_src_layout_ships_it(empty, name, files, out):
    empty.write("shop/pyproject.toml", f'[project]\nname = "{name}"\n')
    for file in files:
        empty.write(f"shop/src/{file}", "")
    empty.run("init", "--project", "shop")
    assert f'\nout = "{out}"\n' in (empty / "shop/pyproject.toml").read_text()


def test_init_nests_a_project_only_when_asked(project, monkeypatch):
    (project / "sub").mkdir()
    monkeypatch.chdir(project / "sub")
    assert "--project ." in project.run("init", status=2)
    assert contents(project / "sub") == {}
    project.run("init", "--project", ".")
    assert "pyproject.toml" in contents(project / "sub")


def test_init_takes_a_listed_folder_for_a_member(root, monkeypatch):
    assert "--member DIR" in root.run("init", status=2)
    assert "members in pyproject.toml" in root.run("init", "--project", "unlisted")
    (root / "agents/new").mkdir()
    monkeypatch.chdir(root / "agents/new")
    root.run("init")
    assert 'name = "new"' in (root / "agents/new/pyproject.toml").read_text()
