"""A result's schema becomes a class, and costs the tools nothing."""

import json

import pytest

from codegen.compiler import compile_package
from codegen.load.forms import RESULT_KEYS
from codegen.settings import Settings

from ..support import build_package, tool, type_errors
from .shorthand import TEXT, WHOLE, array, closed

PET = closed({"id": WHOLE, "tag": closed({"label": TEXT})}, "id")


def ref(name):
    return {"$ref": f"#/$defs/{name}"}


def with_pet(schema, pet=PET):
    return {**schema, "$defs": {"Pet": pet}}


def returning(name, result, parameters=None):
    return {**tool(name, parameters or closed({})), "result": result}


def load(folder, *specs):
    return build_package(folder, list(specs), providers=("ollama",))


def compiled(folder, specs):
    path = folder / "specs.json"
    path.write_text(specs if isinstance(specs, str) else json.dumps(specs))
    return compile_package(Settings(specs=(path,), providers=("ollama",)))


@pytest.mark.parametrize("key", RESULT_KEYS)
def test_each_spelling_gives_a_class_even_with_no_arguments(tmp_path, key):
    package = load(tmp_path, {"name": "get_pet", key: PET})
    result = package.tools.GetPetResult
    assert result.from_dict({"id": 1}).id == 1 and list(package.tools.TOOLS.names)
    with pytest.raises(package.InvalidArguments):
        result.from_dict({"id": "1"})


@pytest.mark.parametrize("beside", [{"jsonrpc": "2.0", "id": 1}, {"name": "server"}])
def test_result_still_wraps_a_listing(tmp_path, beside):
    listing = {**beside, "result": {"tools": [returning("a", PET)]}}
    build = compiled(tmp_path, listing)
    assert build.tools == ("a",) and "tools/a_result.py" in build.files


def test_results_change_no_module_of_arguments(tmp_path):
    other = closed({"name": TEXT})
    specs = [
        returning("add", with_pet(ref("Pet")), with_pet(closed({"pet": ref("Pet")}))),
        returning("all", with_pet(array(ref("Pet")))),
        returning("add_result", with_pet(ref("Pet"), other)),
        returning("more", with_pet(array(ref("Pet")), other)),
    ]
    bare = [tool(each["name"], each["parameters"]) for each in specs]
    before, after = compiled(tmp_path, bare).files, compiled(tmp_path, specs).files
    changed = [path for path, text in before.items() if after[path] != text]
    assert changed == ["tools/__init__.py"]

    package = load(tmp_path, *specs)
    tools = package.tools
    pet = tools.Add.from_dict({"pet": {"id": 1}}).pet
    assert type(pet).__module__.endswith(".add") and type(pet) is tools.Pet
    assert tools.AllResult.from_dict({"value": [{"id": 1}]}).value == [pet]
    assert issubclass(tools.AddResult_, tools.Pet) and tools.AddResult in tools.TOOLS
    [named] = tools.MoreResult.from_dict({"value": [{"name": "Rex"}]}).value
    assert issubclass(tools.AddResultResult, type(named))
    assert not type_errors("mypy", tmp_path, f"{package.__name__}/tools")


def test_a_reference_to_the_root_means_the_result(tmp_path):
    nested = array({"anyOf": [TEXT, {"$ref": "#"}]})
    package = load(tmp_path, returning("tree", nested))
    assert package.tools.TreeResult.from_dict({"value": [["a"]]}).value == [["a"]]
    with pytest.raises(package.InvalidArguments):
        package.tools.TreeResult.from_dict({"value": [{"value": []}]})


def multiplying():
    """Each of the branches repeats all the properties."""
    branches = [
        closed({f"b{n}": TEXT}) | {"additionalProperties": True} for n in range(400)
    ]
    return {"properties": {f"p{n}": TEXT for n in range(400)}, "anyOf": branches}


@pytest.mark.parametrize(
    "result",
    [
        '{"type": "thing"}',
        '{"$ref": "#/$defs/Gone"}',
        '{"$ref": "https://example.invalid/a"}',
        '{"pattern": "(?i)a"}',
        '{"maximum": 1e999}',
        '{"type": "string", "type": "integer"}',
        pytest.param(json.dumps(array(multiplying())), id="too-complex"),
    ],
)
def test_a_bad_result_is_a_warning(tmp_path, result):
    good = json.dumps(returning("b", PET))
    build = compiled(tmp_path, f'[{{"name": "a", "outputSchema": {result}}}, {good}]')
    assert [each.rule for each in build.warnings] == ["untyped-result"]
    assert build.warnings[0].place.pointer.startswith("/0/outputSchema")
    assert build.tools == ("a", "b") and "tools/b_result.py" in build.files
    assert "AResult" not in build.files["tools/__init__.py"]


def test_a_shared_definition_that_is_too_complex_costs_only_its_results(tmp_path):
    result = with_pet(ref("Pet"), closed({"a": multiplying()}))
    build = compiled(tmp_path, [returning(name, result) for name in "ab"])
    assert [each.rule for each in build.warnings] == ["untyped-result"] * 2


def test_a_large_definition_is_written_once(tmp_path):
    large = closed({f"field_{n}": TEXT for n in range(200)})
    specs = [returning(f"t{n}", with_pet(ref("Pet"), large)) for n in range(20)]
    files = compiled(tmp_path, specs).files
    assert [path for path in files if "field_7" in files[path]] == ["tools/pet.py"]
