import pytest

from codegen.changes.rules import GROUP_OF

from ..support import ROOT, tool
from .project import closed, stamps

TEXT, WHOLE, NULL = {"type": "string"}, {"type": "integer"}, {"type": "null"}


def field(schema):
    return closed(["a"], a=schema)


def tagged(*tags):
    return field({"oneOf": [closed(["kind"], kind={"const": tag}) for tag in tags]})


def tree(label, name="Node"):
    node = {"$ref": f"#/$defs/{name}"}
    body = closed(label=label, children={"type": "array", "items": node})
    return {**field(node), "$defs": {name: body}}


HARMLESS = {
    "schema-changed",
    "description-changed",
    "bound-loosened",
    "field-added",
    "property-declared",
}
CASES = [
    (
        {"required": ["b"]},
        {"required": ["b"], "properties": {"b": TEXT}},
        "field-retyped type-narrowed",
    ),
    (field(TEXT), field({**TEXT, "description": "New."}), "description-changed"),
    (
        field({**TEXT, "maxLength": 3}),
        field({**TEXT, "maxLength": 4}),
        "bound-loosened",
    ),
    (
        field({**WHOLE, "exclusiveMinimum": 0}),
        field({**WHOLE, "minimum": 1}),
        "schema-changed",
    ),
    (field({"multipleOf": 0.1}), field({"multipleOf": 0.01}), "bound-loosened"),
    (
        field({"type": ["string", "null"]}),
        field({"anyOf": [TEXT, NULL]}),
        "schema-changed",
    ),
    (tagged("x", "y"), tagged("y", "x"), "schema-changed"),
    (closed(a=TEXT), closed(a=TEXT, b=TEXT), "field-added"),
    ({"properties": {}}, {"properties": {"b": TEXT}}, "field-added property-declared"),
    (closed(a=TEXT), closed(), "field-removed property-removed"),
    (closed(a=TEXT), closed(b=TEXT), "field-renamed property-removed"),
    (
        closed(**{"a-b": TEXT}),
        closed(**{"a-b": TEXT}, a_b=TEXT),
        "attribute-renamed field-added",
    ),
    (closed(a=TEXT), field(TEXT), "required-added"),
    (field(TEXT), closed(a=TEXT), "field-now-optional"),
    (field(TEXT), field(WHOLE), "field-retyped type-narrowed"),
    (field(WHOLE), field({"type": "number"}), "field-retyped"),
    (field(TEXT), field({**TEXT, "format": "date"}), "field-retyped constraint-added"),
    (
        field({"type": "array", "items": TEXT}),
        field({"type": "array"}),
        "field-retyped",
    ),
    (field({"enum": ["x"]}), field({"enum": ["x", "y"]}), "enum-value-added"),
    (field({"enum": ["x", "y"]}), field({"enum": ["x"]}), "enum-value-removed"),
    (field({"enum": ["x"]}), field(TEXT), "field-retyped"),
    (field(TEXT), field({"enum": ["x"]}), "constraint-added"),
    (closed(a={"default": 1}), closed(a={"default": True}), "default-changed"),
    (field({"minimum": 0}), field({"exclusiveMinimum": 0}), "bound-tightened"),
    (field({"pattern": "a"}), field({"pattern": "b"}), "pattern-changed"),
    ({"properties": {}}, closed(), "field-removed object-closed"),
    (tagged("x", "y"), tagged("x", "y", "z"), "field-retyped"),
    (tagged("x", "y", "z"), tagged("x", "y"), "field-retyped alternative-removed"),
    (field(TEXT), field({**TEXT, "not": {"pattern": "a"}}), "unclassified"),
    (field(closed(b=TEXT)), field({**closed(b=TEXT), "title": "Box"}), "class-renamed"),
    (tree(TEXT), tree(TEXT, "Branch"), "class-renamed"),
    (tree({**TEXT, "minLength": 1}), tree(TEXT), "bound-loosened"),
    (tree(TEXT), tree({**TEXT, "minLength": 1}), "bound-tightened"),
]


def compare(project, old, new, provider="ollama", status=1):
    project.write("old.json", tool("t", old))
    project.write("new.json", tool("t", new))
    return project.findings(
        "diff", "old.json", "new.json", "--provider", provider, status=status
    )


@pytest.mark.parametrize("old, new, rules", CASES)
def test_rules(empty, old, new, rules):
    status = int(not set(rules.split()) <= HARMLESS)
    assert {f["rule"] for f in compare(empty, old, new, status=status)} == set(
        rules.split()
    )


def test_a_tool_that_is_no_longer_strict(empty):
    new = closed(a=TEXT, b={"type": "object", "additionalProperties": TEXT})
    findings = compare(empty, closed(a=TEXT), new, "openai_responses")
    [finding] = [each for each in findings if each["breaking"]]
    assert (finding["rule"], finding["group"]) == ("no-longer-strict", "providers")


def test_tools_added_removed_and_described(project):
    project.commit()
    assert project.run("diff") == "No changes.\n"
    project.spec("extra")
    project.write("specs/refund.json", tool("refund", closed(cents=WHOLE), "New."))
    assert project.rules("diff", status=0) == {"tool-added", "description-changed"}
    (project / "specs/get_order.json").unlink()
    breaks = {
        (f["group"], f["file"]) for f in project.findings("diff") if f["breaking"]
    }
    assert breaks == {
        (g, "HEAD:specs/get_order.json") for g in ("handlers", "stored-calls")
    }


def test_a_new_tool_can_take_another_tools_class_name(project):
    project.write("specs/a.json", tool("listItems", closed()))
    project.commit()
    project.spec("list_items")
    assert project.rules("diff") == {"tool-added", "class-renamed"}


def test_a_shared_file_outside_the_specs_is_read_from_the_revision(project):
    project.write(
        "shared/who.yaml", "type: object\nproperties:\n  a:\n    maxLength: 9\n"
    )
    for name in "get_order", "refund":
        project.spec(name, who={"$ref": "../shared/who.yaml"})
    project.commit()
    project.write(
        "shared/who.yaml", "type: object\nproperties:\n  a:\n    maxLength: 8\n"
    )
    places = [(f["tools"], f["file"], f["line"]) for f in project.findings("diff")]
    assert places == [(["get_order", "refund"], "shared/who.yaml", 4)]
    annotations = project.run("diff", "--format", "github", status=1)
    assert "::error file=shared/who.yaml,line=4,title=bound-tightened::" in annotations
    assert "1 ignored" in project.run("diff", "--ignore", "bound-tightened")


def test_the_forms_of_revisions(project, monkeypatch):
    project.commit()
    project.spec("refund")
    project.commit()
    before = stamps(project.folder)
    for words in (
        "HEAD~1",
        "HEAD~1 specs",
        "main~1:specs",
        "HEAD~1 HEAD",
        "HEAD~1:specs/refund.json HEAD",
    ):
        assert "Breaks handler code" in project.run("diff", *words.split(), status=1)
    assert project.rules("diff", "specs", "HEAD~1", status=0) == {"field-added"}
    assert stamps(project.folder) == before
    monkeypatch.chdir(project / "specs")
    for old in "HEAD~1:specs", "HEAD~1:./refund.json":
        assert "property-removed" in project.rules("diff", old)


def test_a_revision_from_before_the_specs_or_an_excluded_tool(empty):
    empty.write("README", "")
    empty.commit()
    empty.spec("a")
    empty.spec("b")
    assert [f["tool"] for f in empty.findings("diff", "--exclude", "b", status=0)] == [
        "a"
    ]


@pytest.mark.parametrize("setting", ['specs = ["old"]', ""])
def test_specs_that_have_moved_are_found_by_the_revisions_settings(empty, setting):
    folder = "old" if setting else "specs"
    empty.write("pyproject.toml", f"[tool.codegen]\n{setting}")
    empty.write(f"{folder}/a.json", tool("a", closed(cents=WHOLE)))
    empty.commit()
    (empty / folder).rename(empty / "new")
    empty.write("pyproject.toml", '[tool.codegen]\nspecs = ["new"]')
    empty.write("new/a.json", tool("a", closed()))
    assert "field-removed" in empty.rules("diff")
    assert f"HEAD:{folder}" in empty.run("diff", "HEAD", "new", status=2)


def test_wrong_usage_and_broken_specs(project):
    assert "not a git repository" in project.run("diff", status=2)
    project.write("specs/bad.json", "{")
    project.commit()
    (project / "specs/bad.json").unlink()
    for words in (
        ["nowhere"],
        ["HEAD:nowhere"],
        ["specs", "nowhere"],
        ["--", "--nowhere"],
    ):
        assert "nowhere is no file, folder or git revision" in project.run(
            "diff", *words, status=2
        )
    assert "'tool-removed'?" in project.run("diff", "--ignore", "tool-remove", status=2)
    assert [f["file"] for f in project.findings("diff")] == ["HEAD:specs/bad.json"]


def test_a_definition_with_very_many_paths_to_it_is_compared_once(empty):
    def ladder(longest):
        rungs = {
            f"D{n}": closed(**dict.fromkeys("ab", {"$ref": f"#/$defs/D{n + 1}"}))
            for n in range(40)
        }
        rungs["D40"] = closed(text={"maxLength": longest}, top={"$ref": "#/$defs/D0"})
        return {**field({"$ref": "#/$defs/D0"}), "$defs": rungs}

    [finding] = compare(empty, ladder(2), ladder(1))
    assert finding["pointer"] == "/parameters/$defs/D40/properties/text/maxLength"


def test_what_is_too_complex_to_compare_is_breaking(empty, monkeypatch):
    monkeypatch.setattr("codegen.changes.calls.MAX_STEPS", 2)
    findings = compare(empty, tree({**TEXT, "minLength": 1}), tree(TEXT))
    assert [each["rule"] for each in findings if each["breaking"]] == ["unclassified"]


def test_every_rule_is_documented():
    page = (ROOT / "docs/diff.md").read_text("utf-8")
    assert [rule for rule in GROUP_OF if f"`{rule}`" not in page] == []
