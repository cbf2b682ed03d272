"""The options, settings and messages of `codegen build`."""

import contextlib
import json
import os
import subprocess

import pytest

from codegen import __version__

from ..support import tool
from .project import COMMAND, closed, contents, environment


def test_version(empty):
    assert __version__ in empty.run("--version")


def test_options_replace_settings(project):
    options = ["--provider", "gemini", "--exclude", "refund", "--out", "app/llm"]
    assert "Built 1 tool for 1 provider" in project.run("build", "specs", *options)
    files = contents(project / "app/llm").keys()
    assert {"providers/gemini.py", "tools/get_order.py"} <= files
    assert files.isdisjoint({"providers/ollama.py", "tools/refund.py"})


def test_settings_hold_from_a_subfolder(project, monkeypatch):
    settings = (
        'specs = ["specs"]\nout = "a/b"\nprovider = "ollama"\nexclude = ["refund"]'
    )
    project.write("pyproject.toml", f"[tool.codegen]\n{settings}")
    monkeypatch.chdir(project / "specs")
    project.run("build")
    assert contents(project / "a/b/tools").keys() == {"__init__.py", "get_order.py"}


@pytest.mark.parametrize(
    "setting, cause",
    [
        ('output = "x"', "output is no setting"),
        ("out = 3", "out must be text"),
        ("specs = [1]", "specs must be a list of text"),
        ('out = ""', "must name a path"),
        ('out = "a\\u0000"', "must name a path"),
        ('templates = "gone"', "gone is missing"),
        ('providers = ["nobody"]', "no provider 'nobody'"),
        ("out =", "line 2"),
    ],
)
def test_bad_settings_are_wrong_usage(project, setting, cause):
    project.write("pyproject.toml", f"[tool.codegen]\n{setting}\n")
    assert cause in project.run("build", status=2)


def test_with_no_specs_it_points_to_init(empty):
    assert "codegen init" in empty.run("build", status=2)
    assert "nowhere" in empty.run("build", "nowhere", status=2)


def test_all_errors_come_at_once_and_the_old_output_stays(project):
    project.run("build")
    before = contents(project / "generated")
    project.spec("get_order", id={"type": "strng"}, n={"maxlength": 3})
    project.write("specs/broken.json", "{\n,")
    findings = project.findings("build")
    assert [(f["file"], f["line"], f["rule"]) for f in findings] == [
        (os.path.join("specs", "broken.json"), 2, "syntax"),
        (os.path.join("specs", "get_order.json"), 8, "unknown-type"),
        (os.path.join("specs", "get_order.json"), 11, "misspelt-keyword"),
    ]
    assert all(finding["remedy"] for finding in findings)
    assert "Found 3 errors" in project.run("build", status=1)
    assert contents(project / "generated") == before


def test_bytes_do_not_depend_on_seed_folder_or_listing_order(project, monkeypatch):
    project.write("specs/who.json", closed(a={"enum": ["x", "y", 1, None]}, b={}))
    for name in "abc":
        project.spec(name, who={"$ref": "who.json"}, n={"type": ["string", "null"]})
    for seed, folder in ("1", project.folder), ("2", project.folder.parent):
        words = [
            "build",
            project / "specs",
            "--provider",
            "gemini",
            "--out",
            project / seed,
        ]
        subprocess.run(
            [*COMMAND, *words],
            cwd=folder,
            env=environment(PYTHONHASHSEED=seed),
            check=True,
        )
    listdir = os.listdir
    monkeypatch.setattr(os, "listdir", lambda path: sorted(listdir(path), reverse=True))
    project.run("build", "--provider", "gemini", "--out", "3")
    assert contents(project / "1") == contents(project / "2") == contents(project / "3")
    assert os.fsencode(project.folder) not in b"".join(contents(project / "1").values())


@pytest.mark.parametrize("style", ["text", "github"])
def test_control_characters_in_specs_stay_text(project, style):
    text = "\x1b[2J\u202e\r\n::stop-commands::x ##[error]"
    project.run("build")
    project.commit()
    project.write(
        "specs/refund.json", tool(text, closed(**{text: {"minLength": 1}}), text)
    )
    outputs = [
        project.run("build", "--check", "--format", style, status=1),
        project.run("explain", "--format", style),
        project.run("diff", "--format", style, status=1),
    ]
    project.spec("refund", **{text: {"type": "strng"}})
    outputs.append(project.run("build", "--format", style, status=1))
    assert "\\x1b[2J" in outputs[-1]
    for output in outputs:
        assert not any(raw in output for raw in ("\x1b", "\u202e", "\r", "##["))
        assert not any(line.strip().startswith("::stop") for line in output.split("\n"))


def test_formats_for_ci(project):
    project.run("build")
    assert project.findings("build", "--check", status=0) == []
    project.spec("refund", **{"a b": {"type": "string"}})
    drift = {f["file"]: f for f in project.findings("build", "--check")}
    assert "-    cents: int" in drift["generated/tools/refund.py"]["diff"]
    annotations = project.run("build", "--check", "--format", "github", status=1)
    assert (
        "::error file=generated/tools/refund.py,line=1,title=changed::" in annotations
    )
    project.write("specs/refund.json", tool("re fund!", closed()))
    assert "::notice file=specs" in project.run(
        "explain", "--format", "github", "--provider", "anthropic"
    )
    explained = json.loads(project.run("explain", "--format", "json"))
    assert [each["name"] for each in explained["tools"]] == ["get_order", "re fund!"]


def test_a_long_build_shows_progress_only_in_a_terminal(project):
    pty = pytest.importorskip("pty")
    project.write("specs/many.json", [tool(f"t{n}", closed()) for n in range(70)])
    assert "Building" not in project.run("build", "--check", status=1)
    ours, theirs = pty.openpty()
    with subprocess.Popen(
        [*COMMAND, "build"], stderr=theirs, env=environment(TERM="xterm")
    ) as process:
        os.close(theirs)
        shown = b""
        with contextlib.suppress(OSError):  # how Linux says that the other end closed
            while chunk := os.read(ours, 4096):
                shown += chunk
    os.close(ours)
    assert process.returncode == 0
    assert b"Building" in shown and b"100%" in shown


def test_aliases_and_presets_name_their_providers(project):
    project.run("build", "--provider=openai", "--provider=groq", "--strict=openai")
    built = {path.stem for path in (project / "generated/providers").iterdir()}
    assert built == {"__init__", "openai_responses", "compatible"}
