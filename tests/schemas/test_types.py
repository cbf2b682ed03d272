"""What a schema becomes in Python, and how the instances behave."""

import copy
import dataclasses
import datetime as dt
import inspect
import json
import pickle
import subprocess
import sys
import typing
from decimal import Decimal
from pathlib import Path
from typing import Any, Literal
from uuid import UUID

import msgspec
import pydantic
import pytest

from .conftest import build_quickly
from .shorthand import (
    NULLABLE_TEXT,
    TEXT,
    WHOLE,
    array,
    closed,
    defining,
    record,
    ref,
    tools,
)
from .wire import Offered

ADDRESS = record({"city": TEXT}, "city")
ANNOTATIONS = [
    (TEXT | {"format": "date"}, dt.date),
    (TEXT | {"format": "date-time"}, dt.datetime),
    (TEXT | {"format": "time"}, dt.time),
    (TEXT | {"format": "uuid"}, UUID),
    (TEXT | {"format": "email"}, str),
    ({"type": "number"}, float),
    ({"type": "number", "multipleOf": 0.05}, Decimal),
    ({"enum": ["a", 1, None]}, Literal["a", 1] | None),
    ({"enum": [0.5, 1.5]}, float),
    (TEXT | {"enum": ["a", "bb", 3], "maxLength": 1}, Literal["a"]),
    ({"oneOf": [TEXT, array(WHOLE)]}, str | list[int]),
    ({"allOf": [{"type": ["string", "integer"]}, WHOLE]}, int),
    ({"type": "object", "additionalProperties": WHOLE}, dict[str, int]),
    (array(False, prefixItems=[TEXT, WHOLE], minItems=2), tuple[str, int]),
    (array(WHOLE, prefixItems=[TEXT]), tuple[str | int, ...]),
    ({"type": "array"}, list[Any]),
    ({"description": "Anything."}, Any),
]
SCHEMAS = {
    **{
        f"typed{n}": closed({"x": schema}, "x")
        for n, (schema, _) in enumerate(ANNOTATIONS)
    },
    "edit": record(
        {
            "id": WHOLE,
            "owner": NULLABLE_TEXT,
            "archived": {"type": "boolean", "default": True},
            "labels": array(TEXT, default=["new"]),
            "due": TEXT | {"format": "date", "default": "2031-05-06"},
            "size": WHOLE | {"default": "large"},
            "parent": NULLABLE_TEXT | {"default": None},
        },
        "id",
    ),
    "chain": defining(
        record({"next": ref("Link")}),
        Link=record({"next": ref("Link") | {"default": {}}}),
    ),
    "void": defining(
        closed({"x": ref("Either")}),
        Either={"oneOf": [ref("A"), ref("B")]},
        A={"enum": [None], "not": TEXT},
        B={"enum": [None], "not": WHOLE},
    ),
    "pay": closed({"amount": {"type": "number", "multipleOf": 0.01}}, "amount"),
    "ship": defining(closed({"to": ref("Address")}), Address=ADDRESS),
    "bill": defining(closed({"to": array(ref("Address"))}), Address=ADDRESS),
    "mail": defining(closed({"to": ref("Address")}), Address=record({"inbox": TEXT})),
    "draw": closed(
        {
            "shapes": array(
                {
                    "oneOf": [
                        record({"kind": {"const": "dot"}, "at": ADDRESS}, "kind"),
                        record({"kind": {"const": "line"}, "at": ADDRESS}, "kind"),
                    ]
                }
            ),
            "pen": {"anyOf": [record({"ink": TEXT}), record({"lead": WHOLE})]},
        }
    ),
    "count": closed(
        {"id": {"type": "integer"}, "step": {"type": "integer", "default": 1}}
    ),
    "plot": closed(
        {
            "plot": closed(
                {
                    "series": array(
                        closed(
                            {
                                "horizontal_axis_settings": closed(
                                    {"tick_labels": ADDRESS}
                                )
                            }
                        )
                    )
                }
            )
        }
    ),
}


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    return build_quickly(tmp_path_factory.mktemp("types"), tools(**SCHEMAS))


@pytest.mark.parametrize("number", range(len(ANNOTATIONS)))
def test_annotation(package, number):
    hints = typing.get_type_hints(package.tools.by_name(f"typed{number}"))
    assert hints["x"] == ANNOTATIONS[number][1]


def test_a_default_is_read_but_never_forwarded(package):
    edit = package.tools.Edit.from_dict({"id": 1})
    assert (edit.archived, edit.labels, edit.due) == (
        True,
        ["new"],
        dt.date(2031, 5, 6),
    )
    assert edit.size is None  # its default is not valid
    assert edit.to_dict() == package.tools.Edit(id=1).to_dict() == {"id": 1}
    assert package.tools.Edit(id=1, archived=True).to_dict() == {
        "id": 1,
        "archived": True,
    }


def test_a_change_to_a_default_is_kept_and_belongs_to_one_instance(package):
    edit, other = (package.tools.Edit.from_dict({"id": 1}) for _ in range(2))
    edit.labels.append("kept")
    edit.additional_properties["colour"] = "red"
    edit.archived = True  # the default's own value, but assigned
    assert edit.to_dict() == {
        "id": 1,
        "labels": ["new", "kept"],
        "colour": "red",
        "archived": True,
    }
    assert other.to_dict() == {"id": 1}


def test_other_libraries_see_a_plain_dataclass(package):
    tool = package.tools.Edit
    names = [*SCHEMAS["edit"]["properties"], "additional_properties"]
    edit = tool.from_dict({"id": 1})
    assert list(inspect.signature(tool).parameters) == list(vars(edit)) == names
    assert list(json.loads(msgspec.json.encode(edit))) == names
    adapter = pydantic.TypeAdapter(tool)
    assert list(adapter.json_schema()["properties"]) == names
    assert adapter.validate_python({"id": 1}).to_dict() == {"id": 1}
    assert msgspec.convert({"id": 1}, package.tools.Count).to_dict() == {"id": 1}


def test_a_subclass_is_made_by_its_own_constructor(package):
    @dataclasses.dataclass(kw_only=True)
    class Doubled(package.tools.Count):
        def __post_init__(self):
            self.twice = 2 * self.id

    assert Doubled.from_dict({"id": 4}).twice == 8


def test_a_default_that_would_contain_itself_is_not_made(package):
    first, second = (package.tools.Chain.from_dict({"next": {}}) for _ in range(2))
    assert first == second
    assert (first.next.next, first.to_dict()) == (None, {"next": {}})


def test_a_union_of_null_definitions_imports(package):
    assert package.tools.Void.from_dict({}).x is package.UNSET


def test_absent_is_told_from_null(package):
    absent = package.tools.Edit.from_dict({"id": 1})
    null = package.tools.Edit.from_dict({"id": 1, "owner": None, "parent": None})
    assert (absent.owner, null.owner) == (package.UNSET, None)
    assert null.to_dict() == {"id": 1, "owner": None, "parent": None}
    assert package.tools.Edit(id=1, size=None, owner=package.UNSET).to_dict() == {
        "id": 1
    }


def test_extra_properties_are_kept_as_copies(package):
    given = {"id": 1, "colour": ["red"]}
    edit = package.tools.Edit.from_dict(given)
    given["colour"].append("blue")
    assert edit.additional_properties == {"colour": ["red"]}
    assert edit.to_dict() == {"id": 1, "colour": ["red"]}


@pytest.mark.parametrize(
    "duplicate",
    [
        copy.copy,
        copy.deepcopy,
        dataclasses.replace,
        lambda x: pickle.loads(pickle.dumps(x)),
    ],
)
def test_a_copy_has_just_the_given_fields(package, duplicate):
    given = {"id": 1, "owner": None, "labels": ["new"], "colour": "red"}
    edit = package.tools.Edit.from_dict(given)
    assert duplicate(edit) == edit
    if duplicate is dataclasses.replace:
        del given["labels"]  # which equals its default
    assert duplicate(edit).to_dict() == given


def test_replace_adds_only_the_changes(package):
    edit = dataclasses.replace(
        package.tools.Edit(id=1), id=2, archived=False, owner=None
    )
    assert edit.to_dict() == {"id": 2, "archived": False, "owner": None}
    with pytest.raises(TypeError, match="colour"):
        dataclasses.replace(edit, colour="red")


def test_dataclass_functions_see_the_attributes(package):
    names = [field.name for field in dataclasses.fields(package.tools.Edit)]
    assert names == [*SCHEMAS["edit"]["properties"], "additional_properties"]
    assert dataclasses.asdict(package.tools.Edit(id=1))["labels"] == ["new"]
    with pytest.raises(TypeError, match="required keyword-only argument: 'id'"):
        package.tools.Edit()


@pytest.mark.parametrize("text", ["19.99", "0.07", "1e2", "12345678901234567890.01"])
def test_money_keeps_every_digit(package, text):
    [call] = Offered(package, "mistral", "pay").call(f'{{"amount": {text}}}').tool_calls
    assert (type(call.args.amount), call.args.amount) == (Decimal, Decimal(text))
    assert package.tools.Pay.from_dict(call.args.to_dict()) == call.args


def test_a_definition_is_one_class_wherever_it_means_the_same(package):
    place = {"city": "Oslo"}
    shipped = package.tools.Ship.from_dict({"to": place}).to
    assert [shipped] == package.tools.Bill.from_dict({"to": [place]}).to
    assert type(shipped) is package.tools.Address
    assert (
        type(package.tools.Mail.from_dict({"to": {}}).to) is not package.tools.Address
    )


def test_union_branches_get_their_own_classes(package):
    shapes = [{"kind": kind, "at": {"city": "Oslo"}} for kind in ("line", "dot")]
    draw = package.tools.Draw.from_dict({"shapes": shapes, "pen": {"lead": 2}})
    line, dot = draw.shapes
    assert (type(line).__name__, type(dot).__name__) == (
        "DrawShapeLine",
        "DrawShapeDot",
    )
    assert line.at == dot.at  # the same object under the same name is one class
    assert draw.pen.lead == 2  # both fit, and this one declares it


def test_nested_classes_have_short_names(package):
    module = sys.modules[package.tools.Plot.__module__]
    assert [name for name in vars(module) if name.startswith("Plot")] == [
        "PlotHorizontalAxisSettingsTickLabels",
        "PlotSeriesItemHorizontalAxisSettings",
        "PlotSeriesItem",
        "PlotPlot",
        "Plot",
    ]


def test_only_a_tool_that_needs_jsonschema_imports_it(build):
    sealed = record(
        {"a": TEXT}, allOf=[record({"b": TEXT})], unevaluatedProperties=False
    )
    package = build(tools(plain=ADDRESS, sealed=sealed))
    script = f"""
import json, sys
from {package.__name__} import tools
tools.Plain.from_dict({{"city": "Oslo"}})
before = "jsonschema" in sys.modules
tools.Sealed.from_dict({{"a": "", "b": ""}})
print(json.dumps([before, "jsonschema" in sys.modules]))
"""
    folder = Path(package.__file__).parent.parent
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=folder)
    assert json.loads(printed) == [False, True]
    plain = Path(build(tools(plain=ADDRESS)).__file__).parent
    assert not (plain / "runtime" / "validator.py").exists()
