"""The streamed tool loop on real servers. `python -m tests.live.servers` starts them."""

import asyncio
import itertools
import os
from contextlib import closing

import pytest

from ..chat_service.support import EXAMPLE, Worker, names, text_of
from .servers import MODEL
from .test_conversations import ARGUMENTS, PLACES, QUESTION, connect

pytestmark = pytest.mark.skipif(
    "CODEGEN_OLLAMA_URL" not in os.environ, reason="needs python -m tests.live.servers"
)


class Chat:
    def __init__(self, shop):
        self.messages = [{"role": "user", "content": QUESTION}]
        self.handlers = [shop.handle(shop.tools.LookupOrder, self.look_up)]
        self.looked_up, self.saved, self._shop = [], None, shop

    def look_up(self, args):
        self.looked_up.append(args.to_dict())
        return {"state": "shipped"}

    def save(self, messages):
        self.saved = self._shop.dump_messages(messages)


def run_blocking(llm, chat):
    with llm, llm.stream_run(chat.messages, chat.handlers, checkpoint=chat.save) as run:
        return list(run), run.finish()


def run_async(llm, chat):
    async def main():
        run = llm.astream_run(chat.messages, chat.handlers, checkpoint=chat.save)
        async with llm, run:
            return [event async for event in run], await run.finish()

    return asyncio.run(main())


@pytest.mark.parametrize("run", [run_blocking, run_async])
@pytest.mark.parametrize(("server", "provider"), PLACES)
def test_a_run_shows_a_call_its_result_and_an_answer(shop, server, provider, run):
    chat = Chat(shop)
    events, reply = run(connect(shop, server, provider), chat)
    assert [kind.__name__ for kind, _ in itertools.groupby(map(type, events))] == [
        *("CallStarted", "ArgumentsDelta", "CallEnded", "TurnEnded"),
        *("ToolStarted", "ToolFinished", "TextDelta", "TurnEnded"),
    ]
    shown = [event.text for event in events if isinstance(event, shop.TextDelta)]
    assert len(shown) > 1
    assert "".join(shown) == reply.text
    assert "ship" in reply.text
    assert chat.looked_up == [ARGUMENTS]
    assert chat.saved == shop.dump_messages(chat.messages)
    assert reply.attempts >= 2  # one a turn, unless a server drops a connection
    assert reply.usage["input_tokens"] > reply.usage["output_tokens"] > 0


@pytest.mark.parametrize("last_event", ["TurnEnded", "TextDelta"])
@pytest.mark.parametrize("servers", [("OLLAMA", "LLAMA"), ("LLAMA", "OLLAMA")], ids=str)
def test_a_run_that_is_left_goes_on_at_the_other_server(shop, servers, last_event):
    chat = Chat(shop)
    with (
        connect(shop, servers[0], "anthropic") as llm,
        llm.stream_run(chat.messages, chat.handlers, checkpoint=chat.save) as run,
    ):
        assert any(type(event).__name__ == last_event for event in run)
    assert len(chat.looked_up) == (last_event == "TextDelta")
    chat.messages = shop.load_messages(chat.saved)
    _, reply = run_async(connect(shop, servers[1], "compatible"), chat)
    assert "ship" in reply.text
    assert chat.looked_up == [ARGUMENTS]


def test_the_example_service_runs_on_a_real_model(tmp_path):
    url = os.environ["CODEGEN_OLLAMA_URL"]
    worker = Worker(EXAMPLE, tmp_path, CHAT_MODEL=f"ollama:{MODEL}", OLLAMA_HOST=url)
    with closing(worker):
        events = worker.post(worker.new_chat(), text=QUESTION)
    assert names(events)[:2] == ["tool_started", "tool_finished"]
    assert events[0][1]["arguments"] == ARGUMENTS
    assert "ship" in text_of(events)
    assert names(events)[-1] == "done"
