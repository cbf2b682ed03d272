import json

import jsonschema_rs
import pytest
from ruamel.yaml import YAML

from ..support import ROOT, tool
from .project import contents, stamps


def test_the_new_project_builds_and_its_editor_schema_is_no_tool(empty):
    assert "codegen build" in empty.run("init")
    assert "Built 1 tool " in empty.run("build", "--provider", "ollama")


def test_the_editor_schema_is_local_and_tells_good_from_bad(empty):
    empty.run("init")
    example = (empty / "specs/lookup_order.yaml").read_text()
    text = (
        empty / "specs" / example.splitlines()[0].partition("$schema=")[2]
    ).read_text()
    assert "://" not in text
    validator = jsonschema_rs.validator_for(json.loads(text))
    for good in example, *(p.read_text("utf-8") for p in ROOT.glob("specs/*.*")):
        validator.validate(YAML(typ="safe").load(good))
    assert not validator.is_valid({"name": "a", "paramters": {}})
    assert not validator.is_valid([tool("a", {"properties": {"b": {"type": "strng"}}})])


def test_a_second_run_writes_nothing(empty):
    empty.run("init")
    empty.write("specs/.tool.schema.json", "{}")
    before = stamps(empty.folder)
    assert "wrote" not in empty.run("init")
    assert stamps(empty.folder) == before


@pytest.mark.parametrize(
    "old", ["[project]\nname = 'é'  # x", "\ufeff[tool.ruff]\r\nfix = true\r\n", ""]
)
def test_settings_are_appended_and_the_old_bytes_kept(empty, old):
    path = empty.write("pyproject.toml", old)
    empty.run("init")
    new = path.read_bytes().decode()
    assert new.startswith(old) and "[tool.codegen]" in new
    assert new.count("\r\n") == (new.count("\n") if "\r" in old else 0)
    empty.run("explain", "--provider", "ollama")


@pytest.mark.parametrize(
    "old, status", [("tool = {}", 0), ("[tool.codegen]", 0), ("[", 2)]
)
def test_a_project_file_that_cannot_take_the_table_is_kept(empty, old, status):
    path = empty.write("pyproject.toml", old)
    assert "pyproject.toml" in empty.run("init", status=status)
    assert path.read_text() == old


def test_existing_specs_get_no_example(empty):
    empty.write("pyproject.toml", '[tool.codegen]\nspecs = ["tools"]')
    empty.write("tools/a.json", tool("lookup_order", {}))
    empty.run("init")
    assert contents(empty.folder).keys() == {
        "pyproject.toml",
        "tools/a.json",
        "tools/.tool.schema.json",
    }
