"""The official JSON Schema test suite, as spec files."""

import json

from .support import corpus, tool

DRAFTS = {
    "draft2020-12": "https://json-schema.org/draft/2020-12/schema",
    "draft7": "http://json-schema.org/draft-07/schema#",
}
REMOTE = "http://localhost:1234/"


def suite_groups(folder, files=("*.json", "optional/ecmascript-regex.json")):
    """Yields (draft, file name, group, path of a tool spec), writing under `folder`.

    The tool's one required property, `value`, refers to the group's schema. Groups
    with a metaschema of their own are left out: custom vocabularies are not read.
    """
    suite = corpus("json-schema-suite")
    remotes = folder.absolute() / "remotes"

    def write(path, text):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text.replace(REMOTE, f"{remotes.as_uri()}/"), encoding="utf-8")

    for path in (suite / "remotes").rglob("*.json"):
        write(remotes / path.relative_to(suite / "remotes"), path.read_text("utf-8"))
    for draft, metaschema in DRAFTS.items():
        tests = suite / "tests" / draft
        for path in sorted(path for pattern in files for path in tests.glob(pattern)):
            for number, group in enumerate(json.loads(path.read_text("utf-8"))):
                schema = group["schema"]
                if isinstance(schema, dict):
                    schema = {"$schema": metaschema} | schema
                    if schema["$schema"].startswith(REMOTE):
                        continue
                name = f"{draft}_{path.stem}_{number}".replace("-", "_")
                write(folder / "schemas" / name / "value.json", json.dumps(schema))
                parameters = {
                    "type": "object",
                    "properties": {"value": {"$ref": f"../schemas/{name}/value.json"}},
                    "required": ["value"],
                }
                spec = folder / "tools" / f"{name}.json"
                write(spec, json.dumps(tool(name, parameters)))
                yield draft, path.relative_to(tests).as_posix(), group, spec
