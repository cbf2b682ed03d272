"""The tool loop, on the scripted model."""

import asyncio
import subprocess
import sys
import textwrap
import threading
from decimal import Decimal
from pathlib import Path

import pytest

from ..support import ROOT

REFUND = {
    "order_id": "CN123456789",
    "items": [{"sku": "a", "quantity": 1}],
    "amount": 19.99,
    "reason": "damaged",
}


def search(shop, query, id=None):
    return shop.ScriptedCall("search_sku", {"query": query}, id)


def contents(messages):
    return [r["content"] for m in messages for r in m.get("results", ())]


def test_handlers_get_typed_arguments_the_call_and_the_context(shop, via, messages):
    records = []
    llm = shop.ScriptedModel(
        [
            [search(shop, "tea"), shop.ScriptedCall("process_refund", REFUND, "r")],
            "Done",
        ],
        on_exchange=records.append,
    )
    handlers = [
        shop.handle(
            shop.tools.SearchSku,
            lambda args, unused=0: [args.query, args.limit, unused],
        ),
        shop.handle(
            shop.tools.ProcessRefund,
            lambda args, call, who: [args.amount, call.id, who],
        ),
    ]
    reply = via.run(llm, messages, handlers, context="ada", tool_choice="required")
    assert contents(messages) == [["tea", 10, 0], [Decimal("19.99"), "r", "ada"]]
    assert (reply.text, reply.attempts, messages[-1]) == ("Done", 2, reply.message)
    assert records[0].request.body["tools"] == ["search_sku", "process_refund"]
    assert [r.request.body["tool_choice"] for r in records] == ["required", None]


def test_rejected_calls_go_back_while_their_siblings_run(shop, via, messages):
    unhandled = shop.ScriptedCall("process_refund", REFUND)
    llm = shop.ScriptedModel(
        [[search(shop, ""), search(shop, "tea"), unhandled], "Done"]
    )
    via.run(llm, messages, [shop.handle(shop.tools.SearchSku, lambda args: args.query)])
    invalid, found, unknown = messages[2]["results"]
    assert invalid["is_error"] and "/query must have at least 1" in invalid["content"]
    assert (found["content"], unknown["is_error"]) == ("tea", True)


def test_each_call_runs_once_through_retries_and_recurring_ids(shop, via, messages):
    down = shop.ProviderError("busy", status=503, retryable=True)
    script = [
        search(shop, "a", "x"),
        down,
        [search(shop, "b", "x"), search(shop, "c", "x")],
        down,
        "Done",
    ]
    ran = []
    handler = shop.handle(shop.tools.SearchSku, lambda args: ran.append(args.query))
    via.run(shop.ScriptedModel(script, max_retries=1), messages, [handler])
    via.run(shop.ScriptedModel(["Still done"]), messages, [handler])
    assert ran == ["a", "b", "c"]


def test_the_step_limit_leaves_a_transcript_that_can_go_on(shop, via, messages):
    llm = shop.ScriptedModel([search(shop, "a"), search(shop, "b"), "Done"])
    handlers = [shop.handle(shop.tools.SearchSku, lambda args: args.query)]
    with pytest.raises(shop.StepLimitReached):
        via.run(llm, messages, handlers, max_steps=2)
    assert via.run(llm, messages, handlers).text == "Done"
    assert contents(messages) == ["a", "b"]


@pytest.mark.parametrize(
    ("concurrent", "finished"),
    [(False, ["a", "sold out"]), (True, ["a", "sold out", "d"])],
)
def test_a_crash_reaches_the_caller_and_finished_results_stay(
    shop, via, messages, concurrent, finished
):
    def find(args):
        if args.query == "b":
            raise shop.ToolError("sold out")
        if args.query == "c":
            raise KeyError("database password")
        return args.query

    llm = shop.ScriptedModel([[search(shop, q, q) for q in "abcd"], "Done"])
    handlers = [shop.handle(shop.tools.SearchSku, find)]
    with pytest.raises(KeyError):
        via.run(llm, messages, handlers, concurrent=concurrent)
    assert contents(messages) == finished
    with pytest.raises(shop.ApprovalNeeded) as raised:
        via.run(llm, messages, handlers)
    assert raised.value.calls[0].id == "c"


def test_concurrent_handlers_overlap(shop, via, messages):
    both = threading.Barrier(2, timeout=10)
    llm = shop.ScriptedModel([[search(shop, "a"), search(shop, "b")], "Done"])
    handler = shop.handle(
        shop.tools.SearchSku, lambda args: [both.wait(), args.query][1]
    )
    via.run(llm, messages, [handler], concurrent=True)
    assert contents(messages) == ["a", "b"]


def test_cancelling_keeps_the_results_that_are_in(shop, messages, monkeypatch):
    monkeypatch.setattr(f"{shop.__name__}.runtime.client.jobs.GRACE_SECONDS", 0.01)

    async def main():
        async def find(args):
            if args.query == "slow":
                task.cancel()
                await asyncio.Event().wait()
            return args.query

        llm = shop.ScriptedModel([[search(shop, "quick"), search(shop, "slow")]])
        task = asyncio.create_task(
            llm.arun(
                messages, [shop.handle(shop.tools.SearchSku, find)], concurrent=True
            )
        )
        await task

    with pytest.raises(asyncio.CancelledError):
        asyncio.run(main())
    assert contents(messages) == ["quick"]


def test_an_async_handler_needs_the_async_loop(shop, messages):
    async def find(args):
        return "never"

    with pytest.raises(TypeError, match="arun"):
        shop.ScriptedModel([search(shop, "a")]).run(
            messages, [shop.handle(shop.tools.SearchSku, find)]
        )


def test_a_result_that_is_not_json_still_answers_its_call(shop, via, messages):
    handlers = [shop.handle(shop.tools.SearchSku, lambda args: object())]
    llm = shop.ScriptedModel([search(shop, "a"), "Done"])
    with pytest.raises(TypeError, match="search_sku"):
        via.run(llm, messages, handlers)
    assert via.run(llm, messages, handlers).text == "Done"


def test_an_approval_is_for_one_call_even_if_its_id_recurs(shop, via, messages):
    ran = []
    handlers = [
        shop.handle(
            shop.tools.SearchSku,
            lambda a: ran.append(a.query),
            needs_approval=lambda a: a.query != "free",
        )
    ]
    llm = shop.ScriptedModel(
        [[search(shop, "a", "x"), search(shop, "free")], search(shop, "b", "x"), "Done"]
    )

    def paused(**decisions):
        with pytest.raises(shop.ApprovalNeeded) as raised:
            via.run(llm, messages, handlers, **decisions)
        return raised.value.calls

    first = paused()
    with pytest.raises(shop.RequestError, match="decision for 'axe'"):
        via.run(llm, messages, handlers, approve="axe")
    second = paused(approve=["x"])
    with pytest.raises(shop.RequestError, match="decision for 'x'"):
        via.run(llm, messages, handlers, approve=first)
    assert paused() == second
    assert via.run(llm, messages, handlers, deny=second).text == "Done"
    assert ran == ["free", "a"]
    assert "not approved" in contents(messages)[-1]


@pytest.mark.parametrize(
    ("name", "words"), [("search_sku", "/query is required"), ("gone", "no longer")]
)
def test_a_saved_call_is_checked_against_todays_tools(shop, via, messages, name, words):
    messages.append(
        {
            "role": "assistant",
            "content": "",
            "tool_calls": [shop.ToolCall("x", name, {})],
        }
    )
    handlers = [shop.handle(shop.tools.SearchSku, lambda args: "ran")]
    via.run(shop.ScriptedModel(["Sorry"]), messages, handlers, approve=["x"])
    assert words in contents(messages)[0]


def test_a_run_resumes_in_another_process_from_its_checkpoint(
    shop, via, messages, tmp_path
):
    saved = tmp_path / "saved.json"
    llm = shop.ScriptedModel([shop.ScriptedCall("process_refund", REFUND, "r")])
    handlers = [shop.handle(shop.tools.ProcessRefund, print, needs_approval=True)]
    with pytest.raises(shop.ApprovalNeeded):
        via.run(
            llm,
            messages,
            handlers,
            checkpoint=lambda m: saved.write_text(shop.dump_messages(m)),
        )
    program = f"""
        from {shop.__name__} import *
        from {shop.__name__}.tools import ProcessRefund
        messages = load_messages(open({str(saved)!r}).read())
        handlers = [handle(ProcessRefund, lambda args: print(repr(args.amount)))]
        print(ScriptedModel(["Refunded"]).run(messages, handlers, approve=["r"]).text)
    """
    output = subprocess.check_output(
        [sys.executable, "-c", textwrap.dedent(program)],
        cwd=Path(shop.__file__).parent.parent,
        text=True,
    )
    assert output == "Decimal('19.99')\nRefunded\n"


def test_the_scripted_model_streams_cuts_and_runs_out(shop, via, messages):
    cut = shop.ScriptedCall(shop.tools.SearchSku, '{"query": "te', is_cut=True)
    llm = shop.ScriptedModel(
        [cut, cut, lambda sent: [f"{len(sent)} so far", search(shop, "a")]]
    )
    with pytest.raises(shop.ReplyError, match="truncated"):
        via.send(llm, messages, shop.tools.TOOLS)
    shown = []
    assert (
        via.stream(llm, shown, messages, shop.tools.TOOLS).tool_calls[0].args.query
        == "a"
    )
    assert (shown[0], shown[-1]) == (shop.TextDelta("1 so far"), shop.CallEnded(0))
    with pytest.raises(shop.RequestError, match="no turn 4"):
        via.send(llm, messages)


@pytest.mark.parametrize("option", ["stream", "base_url", "model", "tools", "colour"])
def test_what_is_no_option_is_named(shop, via, messages, option):
    with pytest.raises(shop.RequestError, match=f"{option} is no option"):
        via.run(shop.ScriptedModel(["Hi"]), messages, [], **{option: True})


def test_the_example_agent_runs_offline():
    output = subprocess.check_output(
        [sys.executable, ROOT / "examples/support_agent.py"], text=True
    )
    assert output.count("amount=") == 1
    assert "amount=Decimal('19.99')" in output


def test_a_forced_call_is_made_once_whoever_forces_it_and_however_often(
    shop, via, messages
):
    records = []
    down = shop.ProviderError("busy", status=400)
    model = shop.ScriptedModel(
        [search(shop, "a"), down, "Done"], on_exchange=records.append
    )
    llm = shop.Router([shop.Route(model, tool_choice="required")])
    handlers = [shop.handle(shop.tools.SearchSku, lambda args: "found")]
    with pytest.raises(shop.ProviderError):
        via.run(llm, messages, handlers)
    via.run(llm, messages, handlers)
    assert [r.request.body["tool_choice"] for r in records] == ["required", None, None]


@pytest.mark.parametrize(("context", "who"), [("ada", "ada"), (None, "guest")])
def test_a_context_reaches_a_parameter_with_a_default(
    shop, via, messages, context, who
):
    handler = shop.handle(
        shop.tools.SearchSku, lambda args, call=None, who="guest": [call.id, who]
    )
    via.run(
        shop.ScriptedModel([search(shop, "a", "x"), "Done"]),
        messages,
        [handler],
        context=context,
    )
    assert contents(messages) == [["x", who]]


def test_a_result_is_kept_as_it_was_returned(shop, via, messages):
    basket = []
    handler = shop.handle(
        shop.tools.SearchSku, lambda args: basket.append(args.query) or basket
    )
    via.run(
        shop.ScriptedModel([search(shop, "a"), search(shop, "b"), "Done"]),
        messages,
        [handler],
    )
    assert contents(messages) == [["a"], ["a", "b"]]


def test_a_double_click_on_approve_runs_the_call_once(shop, messages):
    async def find(args):
        await asyncio.sleep(0)
        return "found"

    async def main():
        llm, handlers = shop.ScriptedModel(["Done"]), [
            shop.handle(shop.tools.SearchSku, find)
        ]
        runs = [llm.arun(messages, handlers, approve=[call]) for _ in range(2)]
        return await asyncio.gather(*runs, return_exceptions=True)

    call = shop.ToolCall("x", "search_sku", {"query": "a"})
    messages.append({"role": "assistant", "content": "", "tool_calls": [call]})
    assert [type(each) for each in asyncio.run(main())] == [
        shop.Reply,
        shop.RequestError,
    ]
    assert contents(messages) == ["found"]


def test_cancelling_records_a_thread_that_has_started_and_starts_no_other(
    shop, messages
):
    async def main():
        loop, cancelled = asyncio.get_running_loop(), threading.Event()

        def find(args):
            loop.call_soon_threadsafe(lambda: (task.cancel(), cancelled.set()))
            cancelled.wait(10)
            return args.query

        llm = shop.ScriptedModel([[search(shop, "a"), search(shop, "b")]])
        task = asyncio.create_task(
            llm.arun(messages, [shop.handle(shop.tools.SearchSku, find)])
        )
        await task

    with pytest.raises(asyncio.CancelledError):
        asyncio.run(main())
    assert contents(messages) == ["a"]


def test_a_handler_that_exhausts_an_iterator_raises(shop, via, messages):
    handler = shop.handle(shop.tools.SearchSku, lambda args: next(iter(())))
    with pytest.raises(RuntimeError, match="StopIteration"):
        via.run(shop.ScriptedModel([search(shop, "a")]), messages, [handler])


def test_the_conversation_may_go_on_while_an_approval_waits(shop, via, messages):
    call = shop.ToolCall("x", "search_sku", {"query": "a"})
    messages += [
        {"role": "assistant", "content": "", "tool_calls": [call]},
        {"role": "assistant", "content": "A colleague is checking."},
        {"role": "user", "content": "Fine"},
    ]
    handlers = [shop.handle(shop.tools.SearchSku, lambda args: "found")]
    via.run(shop.ScriptedModel(["Done"]), messages, handlers, approve=[call])
    sent = shop.providers.openai_chat.build_request("m", messages).body["messages"]
    assert [m["content"] for m in sent[2:]] == [
        "found",
        "A colleague is checking.",
        "Fine",
        "Done",
    ]


def test_cancelling_does_not_record_a_coroutine_that_never_started(shop, messages):
    async def main():
        loop, cancelled = asyncio.get_running_loop(), threading.Event()

        def find(args):
            loop.call_soon_threadsafe(lambda: (task.cancel(), cancelled.set()))
            cancelled.wait(10)
            return asyncio.sleep(0, "found")

        llm = shop.ScriptedModel([search(shop, "a", "x")])
        task = asyncio.create_task(
            llm.arun(messages, [shop.handle(shop.tools.SearchSku, find)])
        )
        await task

    with pytest.raises(asyncio.CancelledError):
        asyncio.run(main())
    assert [call.id for call in shop.unanswered_calls(messages)] == ["x"]
