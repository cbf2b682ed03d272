"""The manual's examples run, and its links lead somewhere."""

import re
import subprocess
import sys

import pytest

from .support import ROOT, type_errors

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]
# A `python` block, and the `text` block straight after it that shows its output.
EXAMPLE = re.compile(r"^```python\n(.*?)^```\n(?:\n```text\n(.*?)^```\n)?", re.M | re.S)
WITH_EXAMPLES = [page for page in PAGES if EXAMPLE.search(page.read_text("utf-8"))]
OFFLINE = """
import sys

def refuse_network(event, _):
    if event in ("socket.connect", "socket.getaddrinfo"):
        raise SystemExit("an example in the docs must not use the network")

sys.addaudithook(refuse_network)
"""


def run_examples(page, folder):
    examples = EXAMPLE.findall(page.read_text("utf-8"))
    program = "\n".join([OFFLINE, *(code for code, _ in examples)])
    done = subprocess.run(
        [sys.executable, "-X", "utf8", "-c", program],
        cwd=folder,
        capture_output=True,
        encoding="utf-8",
    )
    assert done.returncode == 0, done.stderr
    for _, shown in examples:
        assert shown in done.stdout


@pytest.mark.parametrize("page", WITH_EXAMPLES, ids=lambda page: page.name)
def test_examples_run_and_print_what_they_show(page):
    run_examples(page, ROOT)


def test_the_readme_passes_a_strict_type_check(tmp_path):
    examples = EXAMPLE.findall((ROOT / "README.md").read_text("utf-8"))
    program = tmp_path / "readme.py"
    program.write_text("\n".join(code for code, _ in examples), "utf-8")
    assert type_errors("mypy", ROOT, f"--cache-dir={tmp_path}", program) == []


def test_every_provider_and_preset_has_a_connect_line(shop):
    page = (ROOT / "docs" / "providers.md").read_text("utf-8")
    assert set(re.findall(r'connect\("(\w+):', page)) == set(shop.providers.NAMES)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text("utf-8"), flags=re.S)
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_headings(page):
    links = re.findall(r"\]\(([\w./-]*)#([\w-]+)\)", page.read_text("utf-8"))
    assert [
        f"{target}#{anchor}"
        for target, anchor in links
        if anchor not in anchors(page.parent / target if target else page)
    ] == []


def anchors(page):
    headings = re.findall(r"^#+ (.+)$", page.read_text("utf-8"), re.M)
    return {re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings}
