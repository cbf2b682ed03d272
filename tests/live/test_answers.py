"""Typed answers on real servers. `python -m tests.live.servers` starts them."""

import json
import shutil

import pytest

from ..support import ROOT, build_package
from .test_conversations import (  # noqa: F401
    ARGUMENTS,
    PLACES,
    QUESTION,
    connect,
    pytestmark,
)

STATUS = {
    "type": "object",
    "properties": {"status": {"enum": ["packed", "shipped", "lost"]}},
    "required": ["status"],
    "additionalProperties": False,
}
IGNORING = [("OLLAMA", "anthropic"), ("LLAMA", "anthropic"), ("LLAMA", "openai")]
ENFORCING = [place for place in PLACES if place not in IGNORING]
both_ways = pytest.mark.parametrize("is_streamed", [False, True])


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    folder = tmp_path_factory.mktemp("answers")
    specs = folder / "specs"
    shutil.copytree(ROOT / "specs", specs)
    answer = {"name": "progress", "description": "An order's status.", "output": STATUS}
    (specs / "progress.json").write_text(json.dumps(answer))
    return build_package(folder, specs)


def run(shop, place, is_streamed, messages, handlers):
    options = {"output": shop.tools.Progress, "max_steps": 2}
    with connect(shop, *place) as llm:
        if not is_streamed:
            return llm.run(messages, handlers, **options)
        with llm.stream_run(messages, handlers, **options) as stream:
            shown = ""
            for event in stream:
                if isinstance(event, shop.TextDelta):
                    shown += event.text
                elif isinstance(event, shop.TurnRestarted | shop.ToolFinished):
                    shown = ""
            reply = stream.finish()
    assert json.loads(shown) == reply.output.to_dict()
    return reply


@both_ways
@pytest.mark.parametrize("place", PLACES, ids="-".join)
def test_an_answer_with_no_tools(shop, place, is_streamed):
    # Where a server ignores the field, the small model needs an example to follow.
    messages = [
        {"role": "user", "content": "Order 1 is packed."},
        {"role": "assistant", "content": '{"status": "packed"}'},
        {"role": "user", "content": "Order 2 is shipped."},
    ]
    reply = run(shop, place, is_streamed, messages, [])
    assert reply.output == shop.tools.Progress(status="shipped")


@both_ways
@pytest.mark.parametrize("place", PLACES, ids="-".join)
def test_an_answer_comes_from_a_call_and_is_not_invented(shop, place, is_streamed):
    earlier = {"order_id": "DE987654321", "carrier": "sf"}
    call = shop.ToolCall("c1", "lookup_order", earlier)
    result = {"id": "c1", "content": {"state": "packed"}}
    messages = [
        {"role": "user", "content": "Look up order DE987654321 with carrier sf."},
        {"role": "assistant", "content": "", "tool_calls": [call]},
        {"role": "tool_results", "results": [result]},
        {"role": "assistant", "content": '{"status": "packed"}'},
        {"role": "user", "content": QUESTION},
    ]
    looked_up = []

    def look_up(args):
        looked_up.append(args.to_dict())
        return {"state": "lost"}

    handlers = [shop.handle(shop.tools.LookupOrder, look_up)]
    reply = run(shop, place, is_streamed, messages, handlers)
    assert looked_up == [ARGUMENTS]
    assert reply.output == shop.tools.Progress(status="lost")
    assert json.loads(messages[-1]["content"]) == {"status": "lost"}


@both_ways
@pytest.mark.parametrize("place", ENFORCING, ids="-".join)
def test_a_server_that_enforces_the_schema_needs_no_example(shop, place, is_streamed):
    messages = [{"role": "user", "content": "Order 2 is shipped."}]
    reply = run(shop, place, is_streamed, messages, [])
    assert isinstance(reply.output, shop.tools.Progress)
    assert reply.attempts == 1
