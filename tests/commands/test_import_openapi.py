import json
import os
from pathlib import Path
from urllib.parse import quote

import pytest

from ..schemas.samples import samples
from ..support import corpus, type_errors
from .project import contents

TEXT, NUMBER = {"type": "string"}, {"type": "integer"}


def ref(name):
    return {"$ref": f"#/components/schemas/{name}"}


def record(required=(), **properties):
    return {"type": "object", "properties": properties, "required": list(required)}


def content(schema, media="application/json", **more):
    return {"content": {media: {"schema": schema}}, **more}


def parameter(place, name, schema=TEXT, **more):
    return {"in": place, "name": name, "schema": schema, **more}


def api(operation, path="/pets", version="3.0.3", **components):
    paths = {path: {"post": {"operationId": "a", **operation}}}
    about = {"openapi": version, "info": {"title": "Pets"}}
    return about | {"paths": paths, "components": components}


def specs_in(project):
    specs = (json.loads(p.read_bytes()) for p in project.folder.glob("specs/[!.]*"))
    return {spec["name"]: spec for spec in specs}


@pytest.fixture
def imported(empty):
    def run(document, *options):
        empty.write("api.json", document)
        output = empty.run("import", "--openapi", "api.json", *options)
        assert "To build, correct" not in output
        return specs_in(empty)

    return run


def test_arguments_of_one_name_stay_apart(imported):
    parameters = [parameter("path", "id"), parameter("query", "id", explode=False)]
    body = content(record(["id"], id=NUMBER, query_id=TEXT), required=True)
    document = api({"parameters": parameters, "requestBody": body}, "/pets/{id}/{toy}")
    spec = imported(document)["a"]
    assert spec["http"] == {
        "method": "POST",
        "path": "/pets/{id}/{toy}",
        "contentType": "application/json",
        "arguments": {
            "toy": {"in": "path", "name": "toy"},
            "path_id": {"in": "path", "name": "id"},
            "query_id2": {"in": "query", "name": "id", "explode": False},
            "body_id": {"in": "body", "name": "id"},
            "query_id": {"in": "body", "name": "query_id"},
        },
    }
    assert spec["parameters"]["required"] == ["toy", "path_id", "body_id"]
    assert spec["parameters"]["properties"]["body_id"] == NUMBER


def test_the_class_has_the_request_and_no_property_is_renamed(empty, imported, build):
    names = ["method", "path", "http"]
    spec = imported(api({"parameters": [parameter("query", n) for n in names]}))["a"]
    tool = build(empty / "specs", providers=("ollama",)).tools.A
    assert tool.tool_http == spec["http"]
    arguments = tool.from_dict({name: name for name in names})
    assert [getattr(arguments, name) for name in names] == names


def test_an_operations_parameter_replaces_that_of_its_path(imported):
    shared = {"$ref": "#/components/parameters/n"}
    document = api({"parameters": [shared]}, parameters={"n": parameter("query", "n")})
    of_path = [parameter("query", "n", NUMBER), parameter("header", "X-Trace")]
    document["paths"]["/pets"] |= {"parameters": of_path, "get": {"summary": "List."}}
    specs = imported(document)
    assert specs["a"]["parameters"]["properties"] == {"n": TEXT, "X-Trace": TEXT}
    assert specs["get_pets"]["parameters"]["properties"]["n"] == NUMBER


@pytest.mark.parametrize(
    "body",
    [
        content({"type": "array", "items": TEXT}, required=True),
        content(record(["a"], a=TEXT)),
        content(record(a=TEXT) | {"additionalProperties": TEXT}, required=True),
        content(record(a=TEXT) | {"minProperties": 1}, required=True),
        content(TEXT, "text/plain", required=True),
    ],
)
def test_a_body_that_its_properties_do_not_describe_is_one_argument(imported, body):
    spec = imported(api({"requestBody": body}))["a"]
    [media] = body["content"].values()
    assert spec["http"]["arguments"] == {"body": {"in": "body"}}
    assert spec["parameters"]["properties"] == {"body": media["schema"]}
    assert spec["parameters"]["required"] == ["body"] * body.get("required", False)


def test_one_way_properties_stay_out_of_the_other_way(empty, imported, build):
    schemas = {
        "Id": NUMBER | {"readOnly": True},
        "Base": record(id=ref("Id"), pin=TEXT | {"writeOnly": True}),
        "Named": record(["id", "name"], name=TEXT),
        "Pet": {"allOf": [ref("Base"), ref("Named"), {"required": ["id", "pin"]}]},
        "Toy": record(name=TEXT),
        "Home": record(pets={"type": "array", "items": ref("Pet")}, toy=ref("Toy")),
    }
    both = content(ref("Home"))
    document = api({"requestBody": both, "responses": {"201": both}}, schemas=schemas)
    document["paths"]["/toys"] = {"put": {"requestBody": both}}
    spec = imported(document)["a"]
    assert list(spec["parameters"]["$defs"]) == ["BaseInput", "PetInput", "Toy"]
    assert '"id"' not in json.dumps(spec["parameters"])
    assert '"pin"' not in json.dumps(spec["result"])
    tools = build(empty / "specs", providers=("ollama",)).tools
    arguments = {"pets": [{"name": "Rex", "pin": "1"}], "toy": {}}
    for tool in (tools.A, tools.PutToys):
        assert type(tool.from_dict(arguments).pets[0]) is tools.PetInput


def test_credentials_stay_out_with_a_warning(empty):
    left_out = [
        ("header", "Authorization"),
        ("header", "X-API-Key"),
        ("header", "PRIVATE-TOKEN"),
        ("header", "x-shop"),
        ("query", "sig"),
        ("query", "access_token"),
        ("cookie", "theme"),
    ]
    kept = [
        ("header", "Idempotency-Key"),
        ("header", "X-Page-Token"),
        ("header", "X-Author"),
        ("query", "key"),
        ("query", "secret_type"),
    ]
    schemes = {
        "a": {"type": "apiKey", "in": "header", "name": "X-Shop"},
        "b": {"type": "apiKey", "in": "query", "name": "sig"},
    }
    parameters = [parameter(*each, required=True) for each in left_out + kept]
    empty.write("api.json", api({"parameters": parameters}, securitySchemes=schemes))
    output = empty.run("import", "--openapi", "api.json")
    assert "'Authorization' is taken for a credential" in output and "4 more" in output
    spec = specs_in(empty)["a"]
    assert spec["parameters"]["required"] == [name for _, name in kept]
    assert [(c["in"], c["name"]) for c in spec["http"]["credentials"]] == left_out


@pytest.mark.parametrize("version, longest", [("3.0.3", None), ("3.1.0", 2)])
def test_each_version_has_its_own_rule_beside_a_reference(imported, version, longest):
    body = content(record(a=ref("Name") | {"maxLength": 2, "description": "A."}))
    document = api({"requestBody": body}, version=version, schemas={"Name": TEXT})
    schema = imported(document)["a"]["parameters"]["properties"]["a"]
    assert (schema.get("maxLength"), schema["description"]) == (longest, "A.")


def test_examples_encodings_and_older_tuples_are_kept(imported):
    body = content(record(at={"items": [NUMBER, ref("Name")]}), "multipart/form-data")
    encoding = {"at": {"contentType": "application/json"}}
    body["content"]["multipart/form-data"]["encoding"] = encoding
    notes = {"example": "Rex", "deprecated": True}
    operation = {"requestBody": body, "parameters": [parameter("query", "q", **notes)]}
    spec = imported(api(operation, schemas={"Name": TEXT}))["a"]
    assert spec["http"]["encoding"] == encoding
    assert spec["parameters"]["properties"] == {
        "q": TEXT | notes,
        "at": {"prefixItems": [NUMBER, {"$ref": "#/$defs/Name"}]},
    }


def each_needing_what_the_other_hides():
    def schema(own, other):
        hidden = {own: TEXT | {"readOnly": True}}
        return record([other], **hidden) | {"oneOf": [ref(other)]}

    schemas = {"A": schema("A", "B"), "B": schema("B", "A")}
    return api({"requestBody": content(ref("A"))}, schemas=schemas)


def test_the_result_covers_every_success(imported):
    responses = {"200": content(TEXT), "202": content(NUMBER), "404": content(record())}
    assert imported(api({"responses": responses}))["a"]["result"] == {
        "anyOf": [TEXT, NUMBER]
    }
    assert "result" not in imported(api({"responses": {"204": {}}}))["a"]


def test_tags_and_names_choose_and_other_faults_do_not_count(empty, imported):
    document = api({"tags": ["pets"]})
    document["paths"]["/toys"] = {
        "get": {"operationId": "toys/list", "tags": ["toys"]},
        "put": {"requestBody": content(ref("Gone")), "tags": ["toys"]},
    }
    assert list(imported(document, "--tag", "toys", "--only", "toys/*")) == [
        "toys/list"
    ]
    assert sorted(imported(document, "--tag", "pets")) == ["a", "toys/list"]
    words = ["import", "--openapi", "api.json", "--tag"]
    assert "Did you mean 'pets'?" in empty.run(*words, "pet", status=1)
    assert "[no-match]" in empty.run(*words, "toys", "--only", "a", status=1)


def test_other_files_are_read_only_from_the_folder_that_is_named(empty):
    empty.write("private.json", {"const": "hunter2"})
    empty.write("api/pet.yaml", "Pet: {properties: {toy: {$ref: 'parts/toy.json'}}}")
    empty.write("api/parts/toy.json", {"items": {"$ref": "../api.json#/x-name"}})
    (empty / "api/link.json").symlink_to(empty / "private.json")

    def run(reference, *options, status):
        document = api({"responses": {"200": content({"$ref": reference})}})
        empty.write("api/api.json", document | {"x-name": TEXT})
        return empty.run("import", "--openapi", "api/api.json", *options, status=status)

    assert "--ref-root" in run("pet.yaml#/Pet", status=1)
    private = empty / "private.json"
    for outside in ("../private.json", "%2e%2e/private.json", "link.json"):
        assert "[outside-ref]" in run(outside, "--ref-root", "api", status=1)
    for outside in (str(private), private.as_uri(), "https://shop.example/a.json"):
        assert "[outside-ref]" in run(outside, "--ref-root", ".", status=1)
    assert not (empty / "specs").exists()
    run("pet.yaml#/Pet", "--ref-root", "api", status=0)
    assert specs_in(empty)["a"]["result"]["$defs"]["x_name"] == TEXT


@pytest.mark.parametrize(
    "document, cause",
    [
        ({"name": "a"}, "no 'openapi' key"),
        ([], "must be a mapping"),
        ({"swagger": "2.0", "paths": {}}, "version 2.0"),
        ({"openapi": "3.1.0"}, "has no operations"),
        (api({"parameters": {}}), "/post/parameters: this must be a list"),
        (api({"parameters": [{"name": "a"}]}), "needs a 'name', and an 'in'"),
        (api({"requestBody": content(ref("Gone"))}), "[dangling-ref]"),
        (api({"requestBody": content(record(a="string"))}), "/properties/a: this must"),
        (api({"requestBody": ref("A")}, schemas={"A": ref("A")}), "[ref-cycle]"),
        (each_needing_what_the_other_hides(), "[ref-cycle]"),
        (api({"requestBody": content({"$dynamicRef": "../a.json"})}), "[outside-ref]"),
        (json.dumps(api({"summary": "A"})).replace("summary", "operationId"), "twice"),
    ],
)
def test_a_bad_document_is_explained_and_nothing_is_written(empty, document, cause):
    empty.write("api.json", document)
    assert cause in empty.run("import", "--openapi", "api.json", status=1)
    assert list(contents(empty.folder)) == ["api.json"]


def test_build_points_from_a_document_to_import(empty):
    empty.write("api.json", api({}))
    assert "import --openapi api.json" in empty.run("build", "api.json", status=1)


def passes_mypy(project):
    """Once built for every provider."""
    project.run("build")
    return type_errors("mypy", project.folder, "generated") == []


def test_petstore_builds_and_passes_mypy(empty):
    output = empty.run("import", "--openapi", corpus("openapi/petstore.yaml"))
    assert "Imported 19 tools" in output and passes_mypy(empty)


def test_github_imports_and_a_sample_builds_and_passes_mypy(empty):
    document = os.environ.get("CODEGEN_GITHUB_OPENAPI")
    if not document:
        pytest.skip("CODEGEN_GITHUB_OPENAPI does not name api.github.com.json")
    output = empty.run("import", "--openapi", Path(document))
    assert "Imported 1,234 tools" in output and "To build, correct" not in output
    for number, file in enumerate(sorted(empty.folder.glob("specs/[!.]*"))):
        if number % 30:
            file.unlink()
    assert passes_mypy(empty)


def send(client, http, arguments):
    parts = {"path": {}, "query": {}, "header": {}, "body": {}}
    for key, value in arguments.items():
        goes = http["arguments"][key]
        parts[goes["in"]][goes.get("name")] = value
    steps = {key: quote(str(value), safe="") for key, value in parts["path"].items()}
    is_whole = {"in": "body"} in http["arguments"].values()
    body = parts["body"].get(None) if is_whole else parts["body"]
    kind = "json" if http.get("contentType") == "application/json" else "data"
    return client.request(
        http["method"],
        http["path"].format_map(steps),
        params=parts["query"],
        headers=parts["header"],
        **{kind: body},
    )


def test_a_fastapi_app_accepts_what_we_accept(empty, imported, build):
    testclient = pytest.importorskip("fastapi.testclient")
    from .fastapi_app import app

    specs = imported(app.openapi())
    assert len(specs) == 6 and passes_mypy(empty)
    package = build(empty / "specs", providers=("ollama",))
    with testclient.TestClient(app) as client:
        for name, spec in specs.items():
            tool, accepted = package.tools.by_name(name), 0
            for sample in samples(spec["parameters"], 300):
                try:
                    arguments = tool.from_dict(sample).to_dict()
                except package.InvalidArguments:
                    continue
                accepted += 1
                response = send(client, tool.tool_http, arguments)
                assert response.status_code == 200, (name, arguments, response.text)
            assert accepted > 15, name
