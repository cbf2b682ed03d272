import pytest

from .project import Project


@pytest.fixture
def empty(tmp_path, monkeypatch):
    """An empty working directory, with a cache of its own."""
    folder = tmp_path / "project"
    folder.mkdir()
    monkeypatch.chdir(folder)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(tmp_path))
    return Project(folder)


@pytest.fixture
def project(empty):
    """Two tools, and settings that choose one provider."""
    empty.write("pyproject.toml", '[tool.codegen]\nproviders = ["ollama"]\n')
    empty.spec("get_order", id={"type": "string"})
    empty.spec("refund", cents={"type": "integer"})
    return empty


@pytest.fixture
def built(project):
    project.run("build")
    return project
