import queue
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from codegen.cli.projects import choose_projects
from codegen.cli.watch import _inputs
from codegen.settings import Settings

from .project import COMMAND, environment


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGINT")
def test_each_change_gives_one_build_until_ctrl_c(project):
    pytest.importorskip("watchfiles")
    (project / "own").mkdir()
    process = subprocess.Popen(
        [*COMMAND, "build", "--watch", "--templates", "own", "--out", "specs/out"],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        env=environment(),
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    lines = queue.Queue()
    reader = threading.Thread(target=lambda: list(map(lines.put, process.stdout)))
    reader.start()

    def next_build():
        said = ""
        while "Watching" not in said:
            said += lines.get(timeout=60)
        return said

    def module():
        return (project / "specs/out/tools/refund.py").read_text()

    # A build that its own output started would put every later answer out of step.
    try:
        assert "Built 2 tools" in next_build()
        project.write("specs/refund.json", "{")
        assert "[syntax]" in next_build() and "cents" in module()
        project.spec("refund", amount={"$ref": "../shared/amount.json"})
        assert "[dangling-ref]" in next_build()
        project.write("shared/amount.json", {"type": "integer"})
        assert "Built" in next_build() and "amount: int" in module()
        project.write("shared/amount.json", {"type": "string"})
        assert "Built" in next_build() and "amount: str" in module()
        project.write("own/package/tool.py.jinja", "MINE = 1\n")
        assert "Built" in next_build() and "MINE" in module()
        project.write("pyproject.toml", "[tool.codegen")
        assert "cannot be read" in next_build()
        project.write("pyproject.toml", '[tool.codegen]\nproviders = ["gemini"]')
        assert "providers/ollama.py" in next_build()
        (project / "specs/get_order.json").unlink()
        assert "Built 1 tool " in next_build()
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 0
    finally:
        process.kill()
        reader.join()
        process.stdout.close()
    assert lines.empty()


def test_a_workspaces_inputs_are_those_of_all_its_members(empty):
    empty.run("init", "--member", "a", "--member", "b")
    inputs = _inputs(choose_projects({"project": None}), Path())
    wanted = {"pyproject.toml", "a/pyproject.toml", "b/specs/lookup_order.yaml"}
    assert wanted <= {path.as_posix() for path in inputs}


def test_output_among_the_templates_is_no_input(project):
    project.run("build")
    own = project.write("mine.py.jinja", "")
    inputs = _inputs(Settings(templates=project.folder), project.folder)
    assert own in inputs and not any(project / "generated" in p.parents for p in inputs)


def test_a_hidden_file_is_an_input_if_a_template_names_it(project):
    own = project.write("own/a.py.jinja", '{% include ".parts/b.jinja" %}')
    part = project.write("own/.parts/b.jinja", "")
    project.write("own/.git/index", "")
    project.write("own/.a.py.jinja.swp", "")
    inputs = _inputs(Settings(templates=own.parent), project.folder)
    assert [path for path in inputs if own.parent in path.parents] == [own, part]


@pytest.mark.parametrize(
    "module, extra, words",
    [("watchfiles", "watch", ["build", "--watch"]), ("mcp", "mcp", ["import", "x"])],
)
def test_a_missing_extra_says_how_to_install_it(
    project, monkeypatch, module, extra, words
):
    monkeypatch.setitem(sys.modules, module, None)
    assert f'pip install "PATH[{extra}]"' in project.run(*words, status=2)
