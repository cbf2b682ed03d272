"""Reading a streamed reply to its end, from a transport in memory."""

import json
from collections.abc import Iterator
from importlib import import_module

import httpx2

from .events import reply_events
from .inputs import workloads
from .measure import Row, Work, race, repeated, rows

SDK = "vendor's SDK"
TOOL = "add_issue_comment"


def run() -> Iterator[Row]:
    for provider in ("openai_chat", "anthropic"):
        times = race(_works(provider, ["word "] * 2000, is_call=False), 5)
        yield from rows(f"Stream of 2,000 text events, {provider}", times, {SDK: 3})
        whole, quarter = (
            _works(provider, _arguments(size), is_call=True) for size in (2**20, 2**18)
        )
        times = race({**whole, "4 x 256 KB": repeated(quarter["ours"], 4)}, 3)
        yield from rows(f"Stream of 1 MB of arguments, {provider}", times, {SDK: 3})


def _arguments(size: int) -> list[str]:
    text = json.dumps(
        {
            "owner": "octo",
            "repo": "shop",
            "issue_number": 1,
            "body": "word " * (size // 5),
        }
    )
    return [text[start : start + 512] for start in range(0, len(text), 512)]


def _works(provider: str, pieces: list[str], is_call: bool) -> dict[str, Work]:
    chunks = reply_events(provider, pieces, TOOL if is_call else None)
    headers = {"content-type": "text/event-stream"}
    client = httpx2.Client(
        transport=httpx2.MockTransport(
            lambda _: httpx2.Response(200, headers=headers, content=iter(chunks))
        )
    )
    settings = {
        "base_url": "http://127.0.0.1",
        "api_key": "none",
        "http_client": client,
    }
    package = workloads()[1].package
    llm, tools = package.connect(f"{provider}:m", **settings), [
        package.tools.by_name(TOOL)
    ]
    messages = [{"role": "user", "content": "Go on."}]
    if provider == "anthropic":
        api, final = (
            import_module("anthropic").Anthropic(**settings).messages,
            "get_final_message",
        )
    else:
        api, final = (
            import_module("openai").OpenAI(**settings).chat.completions,
            "get_final_completion",
        )

    def ours() -> object:
        with llm.stream(messages, tools) as stream:
            return list(stream), stream.finish()

    def theirs() -> object:
        with api.stream(model="m", messages=messages, max_tokens=100) as stream:
            return sum(1 for _ in stream), getattr(stream, final)()

    return {"ours": ours, SDK: theirs}
