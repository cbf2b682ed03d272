"""Runs that nobody waits for: the event loop shuts down, or the stream is dropped."""

import asyncio
import gc
import threading
import time

import pytest

from .test_run import contents, search


def finishes(function):
    """In a thread, so that a hang fails the test."""
    thread = threading.Thread(target=function, daemon=True)
    thread.start()
    thread.join(10)
    return not thread.is_alive()


@pytest.mark.parametrize("passes", [None, 0, 1, 2, 3, 4])
@pytest.mark.parametrize("slow", ["handler", "checkpoint"])
def test_a_shutdown_waits_for_a_payment_and_its_save(shop, messages, slow, passes):
    saves, is_busy = [], threading.Event()

    def work():
        is_busy.set()
        time.sleep(0.1)

    def pay(args):
        if slow == "handler":
            work()
        return "paid"

    def save(messages):
        if slow == "checkpoint" and contents(messages):
            work()
        saves.append(contents(messages))

    async def main():
        llm = shop.ScriptedModel([search(shop, "a"), "Done"])
        handlers = [shop.handle(shop.tools.SearchSku, pay)]
        task = asyncio.create_task(llm.arun(messages, handlers, checkpoint=save))
        await asyncio.to_thread(is_busy.wait, 10)
        if passes is not None:  # a server cancels its requests shortly before it ends
            task.cancel()
            for _ in range(passes):
                await asyncio.sleep(0)

    asyncio.run(main())
    assert saves[-1] == ["paid"]


@pytest.mark.parametrize("fate", ["kept", "dropped", "in a cycle"])
def test_a_shutdown_saves_the_payment_of_a_stream_left_open(shop, messages, fate):
    saves, kept, began = [], [], threading.Event()

    def pay(args):
        began.set()
        time.sleep(0.1)
        return "paid"

    async def main():
        stream = shop.ScriptedModel([search(shop, "a")]).astream_run(
            messages,
            [shop.handle(shop.tools.SearchSku, pay)],
            checkpoint=lambda messages: saves.append(contents(messages)),
        )
        while not isinstance(await anext(stream), shop.ToolStarted):
            pass
        began.wait(10)
        if fate == "kept":
            kept.append(stream)
        elif fate == "in a cycle":
            stream.cycle = stream
        del stream
        gc.collect()

    assert finishes(lambda: asyncio.run(main()))
    assert saves[-1] == ["paid"]


def test_a_shutdown_waits_no_longer_than_a_handlers_timeout(shop, messages):
    began, release = threading.Event(), threading.Event()

    def pay(args):
        began.set()
        release.wait(60)

    async def main():
        handlers = [shop.handle(shop.tools.SearchSku, pay, timeout=0.2)]
        run = shop.ScriptedModel([search(shop, "a")]).arun(messages, handlers)
        task = asyncio.create_task(run)
        await asyncio.to_thread(began.wait, 10)
        return task

    assert finishes(lambda: asyncio.run(main()))
    release.set()
    assert [call.status for call in shop.unanswered_calls(messages)] == ["started"]


def test_a_handler_that_collects_its_own_stream_does_not_wait_for_itself(
    shop, messages
):
    began, is_dropped, ended = (threading.Event() for _ in range(3))

    def pay(args):
        began.set()
        is_dropped.wait(10)
        gc.collect()  # any allocation may do this
        ended.set()

    handlers = [shop.handle(shop.tools.SearchSku, pay, timeout=20)]
    stream = shop.ScriptedModel([search(shop, "a")]).stream_run(messages, handlers)
    while not isinstance(next(stream), shop.ToolStarted):
        pass
    began.wait(10)
    stream.cycle = stream
    del stream
    is_dropped.set()
    assert ended.wait(10)
    assert [call.status for call in shop.unanswered_calls(messages)] == ["started"]
