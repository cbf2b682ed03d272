"""Real tools and calls from the corpus, and packages built from them."""

import functools
import importlib
import itertools
import json
import os
import sys
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

from codegen.compiler import compile_package
from codegen.diagnostics import Failure
from codegen.load import load_specs
from codegen.output.compare import compare
from codegen.output.write import apply
from codegen.settings import Settings

_scratch = tempfile.TemporaryDirectory()
SCRATCH = Path(_scratch.name)
sys.path.insert(0, _scratch.name)
Json = dict[str, Any]


def corpus(part: str) -> Path:
    return Path(os.environ["CODEGEN_CORPUS"], part)


@functools.cache
def tools_in(path: Path) -> list[Json]:
    """As MCP tools in standard JSON Schema, which every peer can read."""
    specs = load_specs([path])
    return [
        {"name": s.name, "description": s.description, "inputSchema": s.schema}
        for s in specs
    ]


def many_tools(count: int) -> list[Json]:
    """Taken from each corpus file in turn. Past the corpus's end, they repeat."""
    files = []
    for path in sorted(corpus("tools").glob("*.json")):
        try:
            files.append(tools_in(path))
        except Failure:  # one has dangling references
            continue
    mixed = [tool for row in itertools.zip_longest(*files) for tool in row if tool]
    chosen = itertools.islice(itertools.cycle(mixed), count)
    return [
        {**tool, "name": f"{tool['name'][:50]}_{n}"} for n, tool in enumerate(chosen)
    ]


def recorded_calls(file: str) -> list[Json]:
    calls = map(json.loads, corpus("calls/bfcl.jsonl").read_text().splitlines())
    return [call for call in calls if call["valid"] and call["file"] == file]


def write_tools(name: str, tools: list[Json]) -> Path:
    path = SCRATCH / f"{name}.json"
    path.write_text(json.dumps({"tools": tools}))
    return path


def package(name: str, tools: list[Json]) -> Any:
    build = compile_package(Settings(specs=(write_tools(name, tools),)))
    apply(compare(build, SCRATCH / name), SCRATCH / name)
    importlib.invalidate_caches()
    for module in ("tools", *(f"providers.{provider}" for provider in build.providers)):
        importlib.import_module(f"{name}.{module}")
    return importlib.import_module(name)


class Workload(NamedTuple):
    """Twenty tools, and some valid calls to them."""

    name: str
    tools: list[Json]
    calls: list[tuple[str, Json]]
    package: Any

    def transcript(self, length: int = 21) -> list[Json]:
        messages: list[Json] = [
            {
                "role": "system",
                "content": "You help the customers of an online shop. Use the tools, and be brief.",
            }
        ]
        for number, (name, arguments) in enumerate(itertools.cycle(self.calls)):
            if len(messages) >= length:
                break
            call = self.package.ToolCall(f"call{number:05}", name, arguments)
            result = json.dumps({"status": "ok", "id": number, "details": arguments})
            messages += [
                {
                    "role": "user",
                    "content": f"Thanks. Could you also look into request {number} for me, please?",
                },
                {"role": "assistant", "content": "", "tool_calls": [call]},
                {
                    "role": "tool_results",
                    "results": [{"id": call.id, "content": result}],
                },
                {
                    "role": "assistant",
                    "content": "That is done, and everything looks as it should. Anything else?",
                },
            ]
        return [*messages[: length - 1], {"role": "user", "content": "Yes, once more."}]


@functools.cache
def workloads() -> list[Workload]:
    recorded = {
        c["tool"]: c["arguments"]
        for c in recorded_calls("bfcl-live-multiple.json")
        if "." not in c["tool"]
    }
    small = [
        t
        for t in tools_in(corpus("tools/bfcl-live-multiple.json"))
        if t["name"] in recorded
    ][:20]
    github = tools_in(corpus("tools/github.json"))
    large = [tool for tool in github if "issue" in tool["name"]][:20]
    comment = {
        "owner": "octo",
        "repo": "shop",
        "issue_number": 42,
        "body": "Fixed in the last release.",
    }
    return [
        Workload(
            "BFCL",
            small,
            [(t["name"], recorded[t["name"]]) for t in small],
            package("small", small),
        ),
        Workload(
            "GitHub", large, [("add_issue_comment", comment)], package("large", large)
        ),
    ]
