"""A run as a stream of events, and what leaving or cancelling it does."""

import asyncio
import json
import threading
import time

import anyio
import pytest

from .server import LOOKUP, Response, chat, delta, failure
from .test_run import contents, search


def names(events):
    return [type(event).__name__ for event in events]


def test_events_come_in_order_through_a_router(shop, via, messages):
    model = shop.ScriptedModel([["Looking.", search(shop, "a", "x")], "Done"])
    handlers = [shop.handle(shop.tools.SearchSku, lambda args: args.query)]
    shown = []
    reply = via.stream_run(shop.Router([shop.Route(model)]), shown, messages, handlers)
    assert names(shown) == [
        *("TextDelta", "CallStarted", "ArgumentsDelta", "CallEnded", "TurnEnded"),
        *("ToolStarted", "ToolFinished", "TextDelta", "TurnEnded"),
    ]
    assert shown[6].result == {"id": "x", "content": "a"}
    assert (reply.text, reply.attempts, shown[-1].reply.attempts) == ("Done", 2, 1)


def test_a_quick_handler_is_reported_while_a_slow_one_runs(shop, via, messages):
    class Shown(list):
        def append(self, event):
            if isinstance(event, shop.ToolFinished):
                super().append(event.result["content"])
                quick_is_shown.set()

    def find(args):
        return args.query == "quick" or [quick_is_shown.wait(10)]

    quick_is_shown, shown = threading.Event(), Shown()
    llm = shop.ScriptedModel([[search(shop, "slow"), search(shop, "quick")], "Done"])
    handlers = [shop.handle(shop.tools.SearchSku, find)]
    via.stream_run(llm, shown, messages, handlers, concurrent=True)
    assert (shown, contents(messages)) == ([True, [True]], [[True], True])


def test_a_turn_that_is_asked_again_says_so(shop, via, messages):
    llm = shop.ScriptedModel([["Hm.", search(shop, "")], "Done"])
    shown = []
    via.stream_run(llm, shown, messages, [shop.handle(shop.tools.SearchSku, repr)])
    assert names(shown)[-3:] == ["TurnRestarted", "TextDelta", "TurnEnded"]
    assert [message["content"] for message in messages] == ["Hello", "Done"]


@pytest.mark.parametrize("is_dropped", [True, False])
def test_a_broken_stream_falls_back_after_output(
    shop, via, serve, messages, is_dropped
):
    broken = serve(Response([delta("Wro")], is_dropped=is_dropped), *[failure(503)] * 2)
    first = shop.connect("compatible:m", base_url=broken.url)
    llm = shop.Router([shop.Route(first), shop.Route(shop.ScriptedModel(["Right"]), 0)])
    shown = []
    assert via.stream_run(llm, shown, messages, []).text == "Right"
    assert names(shown) == ["TextDelta", "TurnRestarted", "TextDelta", "TurnEnded"]


@pytest.mark.parametrize(
    "leave_at", ["CallEnded", "TurnEnded", "ToolStarted", "ToolFinished"]
)
def test_leaving_starts_nothing_new_and_the_run_can_go_on(
    shop, via, messages, leave_at
):
    class Leaving(list):
        def append(self, event):
            if type(event).__name__ == leave_at:
                raise ConnectionResetError

    def model(sent):
        return "Done" if len(sent) > 1 else [search(shop, "a"), search(shop, "b")]

    ran, llm = [], shop.ScriptedModel([model] * 3)
    handlers = [shop.handle(shop.tools.SearchSku, lambda args: ran.append(args.query))]
    with pytest.raises(ConnectionResetError):
        via.stream_run(llm, Leaving(), messages, handlers)
    assert "b" not in ran and len(contents(messages)) == len(ran)
    assert (via.run(llm, messages, handlers).text, ran) == ("Done", ["a", "b"])


@pytest.mark.parametrize("kind", ["thread", "async"])
@pytest.mark.parametrize("cancel", ["anyio", "twice"])
def test_a_cancel_keeps_and_saves_the_result_of_a_payment(shop, messages, kind, cancel):
    saves, paid = [], threading.Event()

    def pay(args):
        paid.set()
        time.sleep(0.2)
        return "paid"

    async def pay_later(args):
        paid.set()
        await asyncio.sleep(0.2)
        return "paid"

    async def save(messages):
        await asyncio.sleep(0.001)
        saves.append(contents(messages))

    async def run():
        llm = shop.ScriptedModel([[search(shop, "a"), search(shop, "b")]])
        handler = shop.handle(
            shop.tools.SearchSku, pay if kind == "thread" else pay_later
        )
        async with llm.astream_run(messages, [handler], checkpoint=save) as stream:
            await stream.finish()

    async def main():
        if cancel == "anyio":
            async with anyio.create_task_group() as group:
                group.start_soon(run)
                await asyncio.to_thread(paid.wait, 10)
                group.cancel_scope.cancel()
            return
        task = asyncio.create_task(run())
        await asyncio.to_thread(paid.wait, 10)
        while task.cancel():
            await asyncio.sleep(0.02)
        assert task.cancelled()

    asyncio.run(main())
    assert saves[-1] == ["paid"]
    assert [call.status for call in shop.unanswered_calls(messages)] == ["waiting"]


@pytest.mark.parametrize("kind", ["thread", "async"])
@pytest.mark.parametrize("has_checkpoint", [False, True])
def test_no_handler_starts_after_a_cancel(shop, kind, has_checkpoint):
    async def save(messages):
        pass

    async def cancelled_after(passes):
        """Whether the handler began, and whether that was after the cancel."""
        began = []

        def find(args):
            began.append(task.cancelling())

        async def find_later(args):
            find(args)

        llm = shop.ScriptedModel([search(shop, "a"), "Done"])
        handler = shop.handle(
            shop.tools.SearchSku, find_later if kind == "async" else find
        )
        messages = [{"role": "user", "content": "Hello"}]
        checkpoint = save if has_checkpoint else None
        task = asyncio.create_task(llm.arun(messages, [handler], checkpoint=checkpoint))
        for _ in range(passes):
            await asyncio.sleep(0)
            time.sleep(0.002)  # a thread that has been started gets to run
        task.cancel()
        await asyncio.wait([task])
        assert len(began) == len(contents(messages))
        assert all(c.status == "waiting" for c in shop.unanswered_calls(messages))
        return tuple(began)

    assert {asyncio.run(cancelled_after(passes)) for passes in range(16)} == {(), (0,)}


def test_a_server_that_does_not_stream_still_gives_events(shop, via, serve, messages):
    server = serve(
        chat("<think>Hm.</think>Looking.", ("lookup_order", LOOKUP)), chat("Done")
    )
    llm, shown = shop.connect("compatible:m", base_url=server.url), []
    via.stream_run(llm, shown, messages, [shop.handle(shop.tools.LookupOrder, repr)])
    assert shown[:3] == [
        shop.ReasoningDelta("Hm."),
        shop.TextDelta("Looking."),
        shop.CallStarted(0, "call_0", "lookup_order"),
    ]
    assert json.loads(shown[3].text) == json.loads(LOOKUP)
    assert shown[4] == shop.CallEnded(0) and shown[-2] == shop.TextDelta("Done")


def test_a_last_event_with_no_line_end_is_shown(shop, via, serve, messages):
    server = serve(Response([delta("Do"), delta("ne", "stop").rstrip()]))
    llm, shown = shop.connect("compatible:m", base_url=server.url), []
    assert via.stream(llm, shown, messages).text == "Done"
    assert shown == [shop.TextDelta("Do"), shop.TextDelta("ne")]


def test_a_tool_with_two_handlers_is_named(shop, messages):
    tools = [shop.tools.LookupOrder, shop.tools.SearchSku, shop.tools.SearchSku]
    with pytest.raises(shop.RequestError, match="^search_sku has two handlers"):
        shop.ScriptedModel([]).run(messages, [shop.handle(t, repr) for t in tools])
