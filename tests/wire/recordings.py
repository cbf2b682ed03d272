"""Recorded exchanges, and packages built from the tools that they declared."""

import base64
import functools
import gzip
import json

from ..support import ROOT, build_package, corpus, tool

COHERE = ROOT / "examples" / "cohere"
FORMATS = (
    "openai_chat", "openai_responses", "anthropic", "gemini", "bedrock", "ollama", "cohere",
)  # fmt: skip
_OWN_MODULE = {"openai": "openai_chat", "deepseek": "deepseek", "mistral": "mistral"}


@functools.cache
def exchanges(wire):
    with gzip.open(corpus("traffic") / f"{wire}.jsonl.gz") as lines:
        found = [json.loads(line) for line in lines]
    if wire == "ollama":
        lines = corpus("ollama-local.jsonl").read_text("utf-8").splitlines()
        found += [_local_exchange(json.loads(line)) for line in lines]
    for each in found:
        each["is_stream"] = each["stream"] and each["status"] == 200
        is_binary = wire == "bedrock" and each["is_stream"]
        text = each["response"]
        each["bytes"] = base64.b64decode(text) if is_binary else text.encode()
    return found


def _local_exchange(record):
    """These come with no SDK's reading, so their lines are joined here."""
    lines = record["response"]
    lines = lines if isinstance(lines, list) else [lines]
    messages = [line.get("message", {}) for line in lines]
    calls = [call for message in messages for call in message.get("tool_calls", ())]
    expect = {
        "text": "".join(message.get("content", "") for message in messages),
        "tool_calls": [{"id": call["id"], **call["function"]} for call in calls],
        "stop": lines[-1].get("done_reason"),
        "input_tokens": lines[-1].get("prompt_eval_count"),
        "output_tokens": lines[-1].get("eval_count"),
    }
    return {
        **record,
        "wire": "ollama",
        "provider": "ollama",
        "conversation": record["id"],
        "turn": 0,
        "headers": {},
        "response": "".join(json.dumps(line) + "\n" for line in lines),
        "expect": expect if record["status"] == 200 else None,
    }


def modules_for(exchange):
    """The provider modules that must read it, its own first."""
    if exchange["wire"] != "openai_chat":
        return [exchange["wire"]]
    own = _OWN_MODULE.get(exchange["provider"])
    return [own, "compatible"] if own else ["compatible"]


def objects_in(value):
    """Every JSON object in a value, outermost first."""
    if isinstance(value, dict):
        yield value
        value = list(value.values())
    if isinstance(value, list):
        for item in value:
            yield from objects_in(item)


_SCHEMA_KEYS = (
    "parameters", "input_schema", "inputSchema", "parametersJsonSchema", "parameters_json_schema",
)  # fmt: skip


def called_schemas(exchange):
    """The declared schema of each tool that the reply calls."""
    request = exchange["request"]
    called = {call["name"] for call in (exchange["expect"] or {}).get("tool_calls", ())}
    # Tools may also be declared in the middle of a conversation.
    places = [request.get("tools"), request.get("toolConfig")]
    places += [each.get("tools") for each in objects_in(request.get("input"))]
    schemas = {}
    for each in objects_in(places) if called else ():
        if isinstance(each.get("name"), str) and each["name"] in called:
            schema = next((each[key] for key in _SCHEMA_KEYS if each.get(key)), {})
            schema = _json_schema(schema.get("json", schema))
            schemas.setdefault(each["name"], {"type": "object", **schema})
    return schemas


def _json_schema(schema):
    """Gemini's own form has capitals and `nullable`. Descriptions only add variants."""
    schema = json.loads(json.dumps(schema))
    for node in objects_in(schema):
        if isinstance(node.get("description"), str):
            del node["description"]
        if isinstance(node.get("type"), str):
            node["type"] = node["type"].lower()
            if node.pop("nullable", False):
                node["type"] = [node["type"], "null"]
    return schema


class _Group:
    def __init__(self, folder):
        self.folder, self.schemas, self.modules = folder, {}, set()

    def fits(self, schemas):
        return all(
            self.schemas.get(name, each) == each for name, each in schemas.items()
        )

    @functools.cached_property
    def package(self):
        specs = [tool(name, schema) for name, schema in self.schemas.items()]
        return build_package(
            self.folder, specs, providers=tuple(self.modules), templates=COHERE
        )


class Packages:
    """One name has several schemas, so the recordings are spread over packages."""

    def __init__(self, folder, wire):
        groups, self._group_of = [], {}
        for exchange in exchanges(wire):
            schemas = called_schemas(exchange)
            group = next((each for each in groups if each.fits(schemas)), None)
            if group is None:
                groups.append(group := _Group(folder))
            group.schemas.update(schemas)
            group.modules.update(modules_for(exchange))
            self._group_of[exchange["id"]] = group

    def request(self, exchange, module):
        """The package, and a request that offers the tools that the reply calls."""
        package = self._group_of[exchange["id"]].package
        tools = [package.tools.by_name(name) for name in called_schemas(exchange)]
        provider = getattr(package.providers, module)
        return package, provider.build_request("m", [QUESTION], tools)


QUESTION = {"role": "user", "content": "Hello"}
