"""The official JSON Schema Test Suite, through the generated checks."""

import collections
import json

from ..suite import DRAFTS, REMOTE, suite_groups
from ..support import corpus
from .laws import accepts
from .samples import FORMATTED, same


def expects_a_checked_format_to_be_ignored(file, group, case):
    is_checked = file == "format.json" and group["schema"]["format"] in FORMATTED
    return is_checked and "only an annotation" in case["description"]


def test_every_case_gets_its_verdict(build, tmp_path):
    groups = list(suite_groups(tmp_path))
    package = build(tmp_path / "tools", providers=("mistral",))
    counts, wrong = collections.Counter(), []
    for draft, file, group, path in groups:
        tool = package.tools.by_name(path.stem)
        for case in group["tests"]:
            if expects_a_checked_format_to_be_ignored(file, group, case):
                counts["formats left out"] += 1
                continue
            counts["patterns" if file.startswith("optional/") else draft] += 1
            arguments = {"value": case["data"]}
            if accepts(package, tool, arguments) != case["valid"]:
                wrong.append((draft, file, group["description"], case["description"]))
            elif case["valid"]:
                assert same(tool.from_dict(arguments).to_dict(), arguments)
    assert wrong == []
    assert counts == {
        "draft2020-12": 1287,
        "draft7": 927,
        "patterns": 148,
        "formats left out": 7,
    }


def test_only_custom_vocabularies_are_not_built():
    left_out = collections.Counter()
    for draft in DRAFTS:
        for path in corpus(f"json-schema-suite/tests/{draft}").glob("*.json"):
            for group in json.loads(path.read_text("utf-8")):
                schema = group["schema"]
                if isinstance(schema, dict) and REMOTE in schema.get("$schema", ""):
                    left_out[draft, path.name] += len(group["tests"])
    assert left_out == {("draft2020-12", "vocabulary.json"): 5}
