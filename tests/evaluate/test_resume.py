"""Nothing is paid for twice, and nothing stale is reported."""

import json
import os
import shutil
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from codegen.evaluate.results import Answer, Call, Results, Turn

from ..support import ROOT
from .conftest import BAD_ORDER, ORDER, counts
from .server import Server, calls, fails, says

PROMPTS = [f"p{n}" for n in range(6)]
CASES = [{"prompt": prompt} for prompt in PROMPTS]


@pytest.mark.skipif(sys.platform == "win32", reason="sends signals")
@pytest.mark.parametrize(("name", "asked_twice"), [("SIGINT", []), ("SIGKILL", ["p2"])])
def test_an_interrupted_run_resumes(project, name, asked_twice):
    arrived, release = threading.Event(), threading.Event()
    project.server.before_answer = lambda p: p == "p2" and (
        arrived.set(),
        release.wait(),
    )
    project.write(*CASES)
    with subprocess.Popen(
        [sys.executable, "-m", "codegen", *project.arguments("--concurrency", "1")],
        env={**os.environ, "PYTHONPATH": str(ROOT), "TMPDIR": os.getcwd()},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        # Background jobs inherit an ignored Ctrl-C.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        assert arrived.wait(60)
        process.send_signal(getattr(signal, name))
        first_words = process.stderr.readline()
        release.set()
        last_words = process.stderr.read()
        process.stdout.read()
    if name == "SIGINT":
        assert first_words.startswith("Interrupted")
        assert "no answer to 3 of 6" in last_words
        assert process.returncode == 1
    assert project.figures()["answered"] == 6
    assert sorted(project.server.prompts) == sorted(PROMPTS + asked_twice)


def test_only_new_and_changed_cases_are_asked(project):
    project.write(*CASES)
    first = project.report()
    assert project.report() == {**first, "reused": 6}
    project.write({"prompt": "new"}, *CASES[:0:-1], CASES[1])
    assert project.report()["reused"] == 5
    assert sorted(project.server.prompts[6:]) == ["new", "p1"]


def test_a_changed_expectation_is_graded_afresh_for_free(project):
    project.server.default = calls("lookup_order", ORDER)
    for carrier, passed in [("sf", 0), ("ems", 1)]:
        arguments = {**ORDER, "carrier": carrier}
        project.write({"prompt": "a", "tool": "lookup_order", "arguments": arguments})
        assert counts(project.figures(), "passed") == [(passed, 1)]
    assert project.server.prompts == ["a"]


def test_nothing_else_that_changes_is_answered_from_the_file(project):
    project.write({"prompt": "a"})
    project.run()
    with Server() as other:
        reports = [
            project.report("--system", "Be brief."),
            project.report("--max-tokens", "50"),
            project.report(model=project.model.replace(":m,", ":n,")),
            project.report(model=f"compatible:m,base_url={other.url}"),
        ]
    spec = Path("specs/search_sku.yaml")
    spec.write_text(spec.read_text().replace("maximum: 50", "maximum: 40"))
    reports.append(project.report())
    assert [report["reused"] for report in reports] == [0] * 5


def test_an_address_from_the_environment_counts_too(project, monkeypatch):
    project.write({"prompt": "a"})
    monkeypatch.setenv("OPENAI_API_KEY", "test-key")
    with Server() as other:
        for server in (project.server, other, other):
            monkeypatch.setenv("OPENAI_BASE_URL", server.url)
            project.run(model="openai_chat:m")
    assert project.server.prompts == other.prompts == ["a"]


def test_adding_a_model_keeps_the_first_ones_results(project):
    project.write(*CASES)
    project.run()
    second = f"openai_chat:m,base_url={project.server.url}"
    assert project.report("--model", second)["reused"] == 6


def test_failed_requests_are_asked_again_but_a_bad_first_try_stands(project):
    bad, good = calls("lookup_order", BAD_ORDER), calls("lookup_order", ORDER)
    project.server.script = {"a": [fails(400), good], "b": [bad, fails(400), good]}
    project.write({"prompt": "a"}, {"prompt": "b"}, {"prompt": "c"})
    assert project.figures()["provider_errors"] == 2
    model = project.figures()
    assert counts(model, "valid_first_try", "valid_after_retry") == [(1, 2), (2, 2)]
    assert sorted(project.server.prompts) == list("aabbbc")


@pytest.mark.parametrize(("keep", "reused"), [(-20, 5), (10, 0), (0, 0)])
def test_a_torn_last_line_is_survived(project, keep, reused):
    project.write(*CASES)
    project.run()
    project.results.write_bytes(project.results.read_bytes()[:keep])
    assert [project.report()["reused"] for _ in "12"] == [reused, 6]


@pytest.mark.parametrize(
    ("content", "rule"),
    [
        (b'{"prompt": "a"}\n', "foreign-results"),
        (b"notes with no line end", "foreign-results"),
        (b"\xff\xfe\n", "foreign-results"),
        (b'{"kind": "codegen-eval-results", "format": 2}\n', "foreign-results"),
        (b'{"kind": "codegen-eval-results", "format": 1}\n[]\n{"k', "damaged-results"),
    ],
)
def test_a_file_that_cannot_be_read_is_left_alone(project, content, rule):
    project.write(*CASES)
    project.results.write_bytes(content)
    assert [each["rule"] for each in project.report()["findings"]] == [rule]
    assert project.results.read_bytes() == content
    assert not project.server.prompts


def test_format_1_is_read_and_written_as_pinned(tmp_path):
    pinned = Path(__file__).with_name("format-1.jsonl")
    usage = {"input_tokens": 100, "output_tokens": None}
    bad = Call("t", '{"n": 0}', "invalid", [("/n", "must be at least 1, but is 0")])
    good = Call("t", '{"n":1}', None, [])
    answers = [
        Answer("", [bad], None, usage, 0.5),
        Answer("On it.", [good], None, usage, 0.25),
    ]
    lost = Answer("", [], ("malformed", "HTTP 400: bad call"), {}, 1.0)
    turns = [
        Turn("a-1", "p:m", 1, answers, None),
        Turn("b-1", "p:m", 2, [lost], "HTTP 500: down"),
    ]
    copy = Path(shutil.copy(pinned, tmp_path))
    assert list(Results(copy).turns.values()) == turns
    written = Results(tmp_path / "new.jsonl")
    for turn in turns:
        written.add(turn)
    assert written.path.read_text() == pinned.read_text()


def test_concurrency_is_reached_and_not_passed(project):
    together = threading.Barrier(3, timeout=30)
    started = []

    def wait(_):
        saved = project.results.read_text().count("\n") - 1
        started.append(len(project.server.prompts) - saved)
        together.wait()

    project.server.before_answer = wait
    project.write(*CASES)
    assert project.figures("--concurrency", "3")["answered"] == 6
    assert max(started) == 3


@pytest.mark.parametrize(
    ("response", "requests"),
    [
        (fails(401), 1),
        (fails(404), 1),
        (fails(429, code="insufficient_quota"), 1),
        (fails(400), 10),
    ],
)
def test_a_model_that_cannot_answer_is_stopped_early(project, response, requests):
    project.server.default = response
    project.write(*({"prompt": f"p{n}"} for n in range(15)))
    with Server() as other:
        second = f"compatible:n,base_url={other.url}"
        done = project.run("--model", second, "--concurrency", "1", "--format", "json")
    broken, sound = json.loads(done.stdout)["models"]
    assert (done.exit_code, len(project.server.prompts)) == (1, requests)
    assert (broken["not_asked"], sound["answered"]) == (15 - requests, 15)
    assert "Stopped asking compatible:m" in done.stderr


def test_cases_that_always_fail_do_not_block_the_rest(project):
    project.server.script = {"long": [fails(400)], "short": [says()]}
    project.write(*[{"prompt": "long"}] * 10, {"prompt": "short"})
    assert [project.figures("--concurrency", "1")["answered"] for _ in "12"] == [0, 1]
