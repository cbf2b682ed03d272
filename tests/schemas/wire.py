"""Stand in for a provider: read the tool that a request offers, and call it."""

import importlib
import json

from .provider_rules import unpack

OPTIONALLY_STRICT = ("anthropic", "deepseek")
QUESTION = [{"role": "user", "content": "Go."}]


def runtime(package, name):
    return importlib.import_module(f"{package.__name__}.runtime.{name}")


def providers_of(package):
    modules = vars(package.providers).items()
    return {
        name: module for name, module in modules if hasattr(module, "build_request")
    }


class Offered:
    """One tool as one provider is told of it."""

    def __init__(self, package, provider, name):
        self.provider = provider
        self.request = getattr(package.providers, provider).build_request(
            "model", QUESTION, tools=[package.tools.by_name(name)]
        )
        [self.declaration] = declarations_in(self.request)
        inner, self.schema = unpack(self.declaration)
        self.name = inner["name"]
        self.description = inner.get("description", "")
        self.is_strict = bool(inner.get("strict"))
        table = importlib.import_module(f"{package.__name__}.declarations.{provider}")
        self.fallback = table.DECLARATIONS[name].fallback
        self._steps = table.DECLARATIONS[name].steps
        self._to_wire = runtime(package, "request.declarations").to_wire

    def to_wire(self, arguments):
        return self._to_wire(arguments, self._steps)

    def call(self, arguments):
        """The parsed reply to a call with these arguments, as a value or as text."""
        return self.request.parse(
            json.dumps(_reply(self.provider, self.name, arguments))
        )


def declarations_in(request):
    tools = request.body.get("toolConfig", {}).get("tools") or request.body["tools"]
    return tools[0].get("functionDeclarations", tools)


def _reply(provider, name, arguments):
    text = arguments if isinstance(arguments, str) else json.dumps(arguments)
    if provider == "anthropic":
        block = {"type": "tool_use", "id": "c1", "name": name, "input": arguments}
        return {"type": "message", "content": [block], "stop_reason": "tool_use"}
    if provider == "bedrock":
        block = {"toolUse": {"toolUseId": "c1", "name": name, "input": arguments}}
        return {"output": {"message": {"content": [block]}}, "stopReason": "tool_use"}
    if provider == "gemini":
        parts = [{"functionCall": {"name": name, "args": arguments}}]
        return {"candidates": [{"content": {"parts": parts}, "finishReason": "STOP"}]}
    if provider == "ollama":
        calls = [{"function": {"name": name, "arguments": arguments}}]
        return {"message": {"tool_calls": calls}, "done": True, "done_reason": "stop"}
    if provider == "openai_responses":
        item = {
            "type": "function_call",
            "call_id": "c1",
            "name": name,
            "arguments": text,
        }
        return {"status": "completed", "output": [item]}
    calls = [{"id": "c1", "function": {"name": name, "arguments": text}}]
    return {
        "choices": [{"message": {"tool_calls": calls}, "finish_reason": "tool_calls"}]
    }
