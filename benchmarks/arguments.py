"""From a dict to a checked, typed object."""

import functools
import importlib
import json
import subprocess
import sys
from collections.abc import Callable, Iterator
from importlib import import_module
from pathlib import Path
from typing import Any

from .inputs import SCRATCH, Json, corpus, package, recorded_calls, tools_in
from .measure import Row, race, rows

TARGETS = {"pydantic": 1, "jsonschema": 20}
ORDER = {"order_id": "CN123456789", "carrier": "sf"}


def run() -> Iterator[Row]:
    file = "bfcl-live-multiple.json"
    recorded = [(call["tool"], call["arguments"]) for call in recorded_calls(file)]
    called = {name for name, _ in recorded}
    tools = [
        tool for tool in tools_in(corpus(f"tools/{file}")) if tool["name"] in called
    ]
    tools += tools_in(Path(__file__).parent.parent / "specs")
    checkers = _checkers(tools)
    cases = {
        f"{len(recorded)} BFCL calls, each": recorded,
        "lookup_order": [("lookup_order", ORDER)],
        "process_refund, 2 items": [("process_refund", _refund(2))],
        "process_refund, 200 items": [("process_refund", _refund(200))],
    }
    for label, calls in cases.items():
        works = {
            peer: functools.partial(
                _check_all,
                [(own[name], data) for name, data in calls] * (1 + 100 // len(calls)),
            )
            for peer, own in checkers.items()
        }
        count = len(calls) * (1 + 100 // len(calls))
        times = {peer: seconds / count for peer, seconds in race(works, 7).items()}
        yield from rows(f"Arguments: {label}", times, TARGETS)


def _refund(count: int) -> Json:
    items = [{"sku": f"SKU-{number}", "quantity": 1} for number in range(count)]
    # A multiple of 0.01 that peers which divide floats accept too.
    return {
        "order_id": "CN123456789",
        "items": items,
        "amount": 20.5,
        "reason": "damaged",
    }


def _check_all(pairs: list[tuple[Callable[[Json], object], Json]]) -> None:
    for check, data in pairs:
        check(data)


def _checkers(tools: list[Json]) -> dict[str, dict[str, Callable[[Json], object]]]:
    ours = package("checked", tools).tools
    models, structs = _models(tools, "pydantic_v2.BaseModel"), _models(
        tools, "msgspec.Struct"
    )
    convert = import_module("msgspec").convert
    python, rust = import_module("jsonschema"), import_module("jsonschema_rs")
    makers: dict[str, Callable[[int, Json], Any]] = {
        "ours": lambda _, tool: ours.by_name(tool["name"]).from_dict,
        "pydantic": lambda n, _: getattr(models, f"Tool{n}Input").model_validate,
        "jsonschema": lambda _, tool: python.Draft202012Validator(
            tool["inputSchema"]
        ).validate,
        "msgspec": lambda n, _: functools.partial(
            convert, type=getattr(structs, f"Tool{n}Input")
        ),
        "jsonschema-rs (no object)": lambda _, tool: rust.validator_for(
            tool["inputSchema"]
        ).validate,
    }
    return {
        peer: {tool["name"]: make(n, tool) for n, tool in enumerate(tools)}
        for peer, make in makers.items()
    }


def _models(tools: list[Json], kind: str) -> Any:
    """The classes that datamodel-code-generator makes of the same schemas."""
    name = f"models_{kind.partition('.')[0]}"
    source = SCRATCH / f"{name}.json"
    numbered = [{**tool, "name": f"tool{n}"} for n, tool in enumerate(tools)]
    # Its email type needs another library, and no call here has an email.
    source.write_text(
        json.dumps({"tools": numbered}).replace('"format": "email"', '"title": "Email"')
    )
    options = f"--input-file-type mcp-tools --output-model-type {kind} --enum-field-as-literal all --formatters builtin"
    command = [sys.executable, "-m", "datamodel_code_generator", *options.split()]
    subprocess.run(
        [*command, "--input", source, "--output", SCRATCH / f"{name}.py"],
        check=True,
        capture_output=True,
    )
    importlib.invalidate_caches()
    return import_module(name)
