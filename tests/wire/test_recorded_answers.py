"""The recordings that use a schema: we send the same field, and read the same answer."""

import json

import pytest

from ..support import build_package, tool
from . import reading
from .recordings import (
    FORMATS,
    QUESTION,
    _json_schema,
    called_schemas,
    exchanges,
    modules_for,
)
from .test_answers import offered, schema_in


def recorded_schema(exchange):
    module, body = modules_for(exchange)[-1], exchange["request"]
    try:
        older = (body.get("generationConfig") or {}).get("responseSchema")
        schema = schema_in(module, body) or older
    except ValueError:  # Ollama's plain "json"
        return None
    # One recording has the spelling of Google's SDK.
    return schema and _json_schema(
        json.loads(json.dumps(schema).replace("any_of", "anyOf"))
    )


@pytest.mark.parametrize("wire", [wire for wire in FORMATS if wire != "cohere"])
def test_recorded_answers(wire, tmp_path):
    found = [
        (e, s)
        for e in exchanges(wire)
        if e["status"] == 200 and (s := recorded_schema(e))
    ]
    specs = [{"name": f"a{n}", "output": schema} for n, (_, schema) in enumerate(found)]
    called = {name: s for e, _ in found for name, s in called_schemas(e).items()}
    specs += [tool(name, schema) for name, schema in {"other": {}, **called}.items()]
    modules = {modules_for(exchange)[0] for exchange, _ in found}
    package = build_package(tmp_path, specs, providers=tuple(modules))
    counts = dict.fromkeys(["field", "tool", "answers", "calls", "cut"], 0)
    for number, (exchange, _) in enumerate(found):
        module, body = modules_for(exchange)[0], exchange["request"]
        has_tools = bool(body.get("tools") or body.get("toolConfig"))
        output = getattr(package.tools, f"A{number}")
        request = getattr(package.providers, module).build_request(
            exchange["url"] if wire == "bedrock" else "m",
            [QUESTION],
            package.tools.TOOLS if has_tools else None,
            output=output,
        )
        # These two went wrong beside tools, so they are asked in another way.
        is_field = not (has_tools and module in ("mistral", "ollama"))
        assert bool(schema_in(module, request.body)) == is_field, exchange["id"]
        assert ("final_answer" in offered(request)) != is_field
        counts["field" if is_field else "tool"] += 1
        if exchange["is_stream"]:
            ending = reading.stream(package, request, [exchange["bytes"]])
        else:
            ending = reading.parse(package, request, exchange["bytes"])
        expect = exchange["expect"]
        if ending.reply.outcome == "truncated":
            assert "cut off" in str(ending.error)
            counts["cut"] += 1
        elif expect["tool_calls"]:
            assert [call.name for call in ending.reply.tool_calls] == [
                call["name"] for call in expect["tool_calls"]
            ]
            counts["calls"] += 1
        else:
            assert ending.error is None, exchange["id"]
            data = ending.reply.output.to_dict()
            assert (data["value"] if output._wraps_value else data) == json.loads(
                expect["text"]
            )
            counts["answers"] += 1
    print(wire, counts)
    assert counts["answers"]
