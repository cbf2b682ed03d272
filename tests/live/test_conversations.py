"""Whole conversations on real servers. `python -m tests.live.servers` starts them."""

import os
import subprocess
import sys

import pytest

from ..support import ROOT
from .servers import MODEL

pytestmark = pytest.mark.skipif(
    "CODEGEN_OLLAMA_URL" not in os.environ, reason="needs python -m tests.live.servers"
)
QUESTION = "Look up order CN123456789 with carrier ems."
ARGUMENTS = {"order_id": "CN123456789", "carrier": "ems"}
PATHS = {
    "ollama": "",
    "anthropic": "",
    "openai_chat": "/v1",
    "openai": "/v1",
    "compatible": "/v1",
}
PLACES = [(server, provider) for server in ("OLLAMA", "LLAMA") for provider in PATHS]
PLACES.remove(("LLAMA", "ollama"))


def connect(shop, server, provider):
    url = os.environ[f"CODEGEN_{server}_URL"] + PATHS[provider]
    # Ollama's OpenAI routes sample unless told not to; Messages takes no temperature.
    temperature = None if provider == "anthropic" else 0
    return shop.connect(
        f"{provider}:{MODEL}", base_url=url, max_tokens=120, temperature=temperature
    )


def ask(shop, llm, messages, is_streamed):
    tools = [shop.tools.LookupOrder]
    if not is_streamed:
        return llm.send(messages, tools)
    with llm.stream(messages, tools) as stream:
        events = list(stream)
        reply = stream.finish()
    assert (
        "".join(e.text for e in events if isinstance(e, shop.TextDelta)) == reply.text
    )
    started = [e.name for e in events if isinstance(e, shop.CallStarted)]
    assert started == [call.name for call in reply.tool_calls]
    return reply


def converse(shop, first, second, is_streamed):
    messages = [{"role": "user", "content": QUESTION}]
    reply = ask(shop, first, messages, is_streamed)
    (call,) = reply.tool_calls
    assert call.args == shop.tools.LookupOrder(**ARGUMENTS)
    assert reply.usage["input_tokens"] > reply.usage["output_tokens"] > 0
    result = {"id": call.id, "content": {"state": "shipped"}}
    messages += [reply.message, {"role": "tool_results", "results": [result]}]
    saved = shop.load_messages(shop.dump_messages(messages))
    answer = ask(shop, second, saved, is_streamed)
    assert answer.outcome == "done"
    assert "ship" in answer.text


@pytest.mark.parametrize("is_streamed", [False, True], ids=["plain", "streamed"])
@pytest.mark.parametrize(("server", "provider"), PLACES)
def test_a_call_and_then_an_answer(shop, server, provider, is_streamed):
    with connect(shop, server, provider) as llm:
        converse(shop, llm, llm, is_streamed)


def test_a_conversation_changes_server_and_format(shop):
    with (
        connect(shop, "OLLAMA", "ollama") as first,
        connect(shop, "LLAMA", "anthropic") as second,
    ):
        converse(shop, first, second, is_streamed=False)


def test_a_cut_call_that_the_server_calls_complete_is_rejected(shop):
    messages = [{"role": "user", "content": QUESTION}]
    with (
        connect(shop, "LLAMA", "openai") as llm,
        pytest.raises(shop.ReplyError) as raised,
    ):
        llm.send(messages, [shop.tools.LookupOrder], max_tokens=30, max_tokens_limit=30)
    assert raised.value.reply.stop == "completed"
    assert [call.kind for call in raised.value.reply.rejected] == ["truncated"]


def test_a_cut_call_is_asked_for_again_with_more_room(shop):
    messages = [{"role": "user", "content": QUESTION}]
    with connect(shop, "LLAMA", "compatible") as llm:
        reply = llm.send(messages, [shop.tools.LookupOrder], max_tokens=30)
    assert (reply.attempts, reply.tool_calls[0].arguments) == (2, ARGUMENTS)


def test_an_unknown_model_gives_the_servers_message(shop):
    llm = shop.connect("ollama:absent", base_url=os.environ["CODEGEN_OLLAMA_URL"])
    with llm, pytest.raises(shop.ProviderError, match="404.*absent"):
        llm.send([{"role": "user", "content": "Hello"}])


def test_the_example_agent_runs_on_a_real_model():
    environment = {**os.environ, "OLLAMA_HOST": os.environ["CODEGEN_OLLAMA_URL"]}
    command = [
        sys.executable,
        ROOT / "examples/support_agent.py",
        f"ollama:{MODEL}",
        QUESTION,
    ]
    done = subprocess.run(
        command, env=environment, capture_output=True, text=True, input=""
    )
    assert done.returncode == 0, done.stderr
    assert "lookup_order" in done.stdout
    assert "ship" in done.stdout.rpartition("agent:")[2]


def test_a_plain_loop_with_every_tool_on_offer(shop):
    messages, looked_up = [{"role": "user", "content": QUESTION}], []
    with connect(shop, "OLLAMA", "ollama") as llm:
        for _ in range(3):
            reply = llm.send(messages, shop.tools.TOOLS)
            messages.append(reply.message)
            if not reply.wants_tool:
                break
            looked_up += [call.args for call in reply.tool_calls]
            results = [
                {"id": call.id, "content": {"state": "shipped"}}
                for call in reply.tool_calls
            ]
            messages.append({"role": "tool_results", "results": results})
    assert looked_up == [shop.tools.LookupOrder(**ARGUMENTS)]
    assert "ship" in reply.text
