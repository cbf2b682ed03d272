"""What a handler is given, what it may return, and where it runs."""

import asyncio
import dataclasses
import enum
import functools
import threading
import uuid
from decimal import Decimal

import pydantic
import pytest

from .server import LOOKUP, chat, failure
from .test_run import contents, search


def result_of(shop, via, function, context=None, **options):
    messages = [{"role": "user", "content": "Hello"}]
    llm = shop.ScriptedModel([search(shop, "a", "x"), "Done"])
    handlers = [shop.handle(shop.tools.SearchSku, function, **options)]
    via.run(llm, messages, handlers, context=context)
    assert shop.load_messages(shop.dump_messages(messages)) == messages
    return contents(messages)[0]


@pytest.mark.parametrize(
    ("function", "given", "not_given"),
    [
        (lambda args, call, *, context="nobody": context, "ada", "nobody"),
        (lambda args, *, context: context, "ada", None),
        (lambda args, context: context, "ada", None),
        (lambda args, ctx="nobody": ctx, "ada", "nobody"),
        (lambda args, limit=3, context=0: [limit, context], [3, "ada"], [3, 0]),
        (lambda args, context, call: [context, call.id], ["ada", "x"], [None, "x"]),
        (lambda args, *, call: call.id, "x", "x"),
        (lambda args, c, who, /: [c.id, who], ["x", "ada"], ["x", None]),
        (lambda args, call, *, db="own": db, "own", "own"),
        (lambda *all: len(all), 1, 1),
        (functools.partial(lambda args, context: context, context=7), 7, 7),
    ],
)
def test_a_parameter_for_the_context_gets_it(shop, via, function, given, not_given):
    assert result_of(shop, via, function, "ada") == given
    assert result_of(shop, via, function) == not_given


def yields(args):
    yield args


async def yields_later(args):
    yield args


@pytest.mark.parametrize(
    "function",
    [
        lambda: None,
        lambda args, call, context, more: None,
        lambda args, *, db: None,
        yields,
        yields_later,
        functools.partial(yields),
    ],
)
def test_a_function_that_could_not_run_is_refused_at_once(shop, function):
    with pytest.raises(shop.RequestError):
        shop.handle(shop.tools.SearchSku, function)


def test_a_returned_generator_is_not_recorded_as_a_result(shop, via, messages):
    handlers = [shop.handle(shop.tools.SearchSku, lambda args: yields(args))]
    with pytest.raises(TypeError, match="generator"):
        via.run(shop.ScriptedModel([search(shop, "a")]), messages, handlers)
    assert contents(messages) == []


class State(enum.Enum):
    PAID = "paid"


@dataclasses.dataclass
class Receipt:
    amount: Decimal
    states: frozenset


class Order(pydantic.BaseModel):
    id: uuid.UUID


@pytest.mark.parametrize(
    ("returned", "kept"),
    [
        (State.PAID, "paid"),
        ({"b", "a"}, ["a", "b"]),
        ({State.PAID: (1, 2)}, {"paid": [1, 2]}),
        ([Order(id=uuid.UUID(int=1))], [{"id": str(uuid.UUID(int=1))}]),
        (
            Receipt(Decimal("1.10"), frozenset({State.PAID})),
            {"amount": Decimal("1.10"), "states": ["paid"]},
        ),
    ],
)
def test_a_typed_result_is_kept_as_plain_data(shop, via, returned, kept):
    assert repr(result_of(shop, via, lambda args: returned)) == repr(kept)


def test_needs_approval_sees_the_context(shop, via):
    def rule(args, call, shopper):
        return shopper != "ada"

    assert result_of(shop, via, lambda args: 1, "ada", needs_approval=rule) == 1
    with pytest.raises(shop.ApprovalNeeded):
        result_of(shop, via, lambda args: 1, "bob", needs_approval=rule)


@pytest.mark.parametrize("hook", ["needs_approval", "checkpoint", "on_exchange"])
def test_a_hook_may_be_async_but_is_never_skipped(shop, messages, hook):
    called, ran = [], []

    async def function(value):
        await asyncio.sleep(0)
        called.append(value)

    def parts():
        hooks = dict.fromkeys(["checkpoint", "on_exchange", "needs_approval"])
        hooks[hook] = function
        script = [search(shop, "a"), "Done"]
        llm = shop.ScriptedModel(script, on_exchange=hooks.pop("on_exchange"))
        rule = hooks.pop("needs_approval") or False
        return (
            llm,
            [shop.handle(shop.tools.SearchSku, ran.append, needs_approval=rule)],
            hooks,
        )

    llm, handlers, options = parts()
    with pytest.raises(TypeError, match="is async"):
        llm.run(list(messages), handlers, **options)
    assert ran == []
    llm, handlers, options = parts()
    assert asyncio.run(llm.arun(messages, handlers, **options)).text == "Done"
    assert called and len(ran) == 1


def test_a_blocking_run_keeps_handlers_and_checkpoints_in_its_thread(shop, messages):
    threads = set()

    def note(_):
        threads.add(threading.current_thread())

    llm = shop.ScriptedModel([search(shop, "a"), "Done"])
    llm.run(messages, [shop.handle(shop.tools.SearchSku, note)], checkpoint=note)
    llm = shop.ScriptedModel([[search(shop, "a"), search(shop, "b")], "Done"])
    handlers = [shop.handle(shop.tools.SearchSku, repr)]
    llm.run(messages, handlers, checkpoint=note, concurrent=True)
    assert threads == {threading.current_thread()}


def test_slow_handlers_leave_the_event_loops_own_threads_free(shop, messages):
    everyone = threading.Barrier(65, timeout=20)

    async def main():
        handlers = [shop.handle(shop.tools.SearchSku, lambda args: everyone.wait())]
        llms = [shop.ScriptedModel([search(shop, "a"), "Done"]) for _ in range(64)]
        runs = [llm.arun(list(messages), handlers) for llm in llms]
        return await asyncio.gather(*runs, asyncio.to_thread(everyone.wait))

    assert [reply.text for reply in asyncio.run(main())[:-1]] == ["Done"] * 64


@pytest.mark.parametrize("fault", ["provider", "handler", "cut"])
def test_an_error_in_mid_run_has_the_usage_so_far(shop, via, serve, messages, fault):
    def look_up(args):
        return 1 / (fault != "handler")

    last = chat(stop="length") if fault == "cut" else failure(400)
    server = serve(chat(None, ("lookup_order", LOOKUP)), last, last)
    llm = shop.connect("compatible:m", base_url=server.url)
    with pytest.raises((shop.Error, ZeroDivisionError)) as raised:
        via.run(llm, messages, [shop.handle(shop.tools.LookupOrder, look_up)])
    turns = len(server.received) if fault == "cut" else 1
    assert raised.value.usage["total_tokens"] == 15 * turns
