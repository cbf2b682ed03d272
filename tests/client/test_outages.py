"""What a Router remembers of an outage, and how deadlines bound a turn."""

import asyncio
import importlib
import itertools
import math
import os
import threading
import time
import types

import pytest

from .server import HELLO, Response, chat, delta, failure


@pytest.fixture
def clock(shop, monkeypatch, waits):
    """The time that the router and the retries see. Only tests and waits move it."""
    # A transport compares its deadline with the real clock, so this one starts there.
    clock = types.SimpleNamespace(now=time.monotonic() // 1)
    fake = types.SimpleNamespace(monotonic=lambda: clock.now + sum(waits))
    for name in ("retries", "route_health", "router"):
        module = importlib.import_module(f"{shop.__name__}.runtime.client.{name}")
        monkeypatch.setattr(module, "time", fake)
    return clock


@pytest.fixture
def scripted(shop, clock):
    def make(name, answer=None):
        """A model that gives its `answer`, which a test may change, every time."""

        def turn(_):
            return model.answer() if callable(model.answer) else model.answer

        model = shop.ScriptedModel(itertools.repeat(turn), name=name, max_retries=2)
        model.answer = answer or name
        return model

    return make


@pytest.fixture
def pair(shop, scripted):
    def make(first, second=None, **options):
        main, spare = scripted("main", first), scripted("spare", second)
        routes = [shop.Route(main, **options), shop.Route(spare, 0)]
        return shop.Router(routes), main, spare

    return make


@pytest.fixture
def error(shop):
    def make(status=503, retryable=True, **more):
        return shop.ProviderError("no", status=status, retryable=retryable, **more)

    return make


def texts(llm, count, **options):
    return {llm.send(HELLO, **options).text for _ in range(count)}


@pytest.mark.parametrize(
    ("failure", "attempts"),
    [
        ({}, 3),
        ({"status": None}, 3),
        ({"status": 429, "retry_after": 5}, 1),
        ({"status": 429, "retry_after": 1}, 2),
        ({"status": None, "timed_out": True}, 1),
        ({"status": 402, "retryable": False}, 1),
        ({"status": 500}, 4),
        ({"status": 200}, 4),
    ],
)
def test_an_outage_is_paid_for_once(pair, error, via, waits, failure, attempts):
    llm, main, _ = pair(error(**failure))
    replies = [via.send(llm, HELLO) for _ in range(20)]
    assert {reply.text for reply in replies} == {"spare"}
    assert len(main.transcripts) == attempts
    assert sum(waits) < 2
    assert replies[-1].notes == ["main is down, so others come first"]


def test_probes_get_rarer_and_a_good_one_ends_the_outage(pair, error, clock):
    llm, main, _ = pair(error())
    llm.send(HELLO)
    probed_at = []
    for second in range(1, 200):
        clock.now += 1.0001
        if llm.send(HELLO).attempts == 2:
            probed_at.append(second)
    assert probed_at == [5, 15, 35, 75, 135, 195]
    main.answer = "main"
    clock.now += 60
    assert texts(llm, 5) == {"main"}


@pytest.mark.parametrize(("hint", "pause"), [(30, 30), (86400, 600)])
def test_no_probe_comes_before_the_provider_wants_it(pair, error, clock, hint, pause):
    llm, main, _ = pair(error(429, retry_after=hint))
    llm.send(HELLO)
    main.answer = "main"
    clock.now += pause - 1
    assert texts(llm, 1) == {"spare"}
    clock.now += 2
    assert texts(llm, 1) == {"main"}


@pytest.mark.parametrize("status", [500, 429, 200, 400])
def test_one_odd_request_does_not_take_a_route_down(shop, pair, error, status):
    llm, main, _ = pair(None)
    for _ in range(3):
        main.answer = error(status, retryable=status != 400)
        if status == 400:
            pytest.raises(shop.ProviderError, llm.send, HELLO)
        else:
            assert texts(llm, 1) == {"spare"}
        main.answer = "main"
        assert texts(llm, 1) == {"main"}


def test_a_slow_turn_does_not_undo_what_later_turns_found(pair, error, clock):
    llm, main, _ = pair(None)

    def slow(meanwhile, in_the_end):
        def answer():
            clock.now += 1
            main.answer = meanwhile
            llm.send(HELLO)
            return in_the_end

        return answer

    main.answer = slow("main", error(None, timed_out=True))
    assert [llm.send(HELLO).text for _ in range(2)] == ["spare", "main"]
    main.answer = slow(error(), "main")
    assert texts(llm, 1) == {"main"}
    main.answer = "main"
    assert texts(llm, 1) == {"spare"}


def test_when_all_are_down_each_gets_its_usual_retries(shop, pair, error, via, waits):
    busy = error(429, retry_after=5)
    llm, main, spare = pair(busy, error())
    for turns in (1, 2):
        with pytest.raises(shop.ProviderError):
            via.send(llm, HELLO)
        assert (len(main.transcripts), len(spare.transcripts)) == (3 * turns,) * 2
    assert sum(waits[:3]) >= 5  # the postponed retry still honoured the hint
    spare.answer = "spare"
    assert via.send(llm, HELLO).text == "spare"


def test_a_postponed_retry_is_made_if_the_fallback_cannot_stand_in(shop, pair, error):
    answers = iter([error(None, timed_out=True), "main"])
    llm, _, _ = pair(answers.__next__, shop.RequestError("it cannot"))
    assert llm.send(HELLO).text == "main"


@pytest.fixture
def probing(pair, error, clock):
    """A router whose main route is being probed by a thread that does not return."""
    llm, main, _ = pair(error())
    llm.send(HELLO)
    clock.now += 10
    has_started, may_end = threading.Event(), threading.Event()

    def hang():
        main.answer = "main"
        has_started.set()
        may_end.wait(30)
        return "main"

    main.answer = hang
    probe = threading.Thread(target=llm.send, args=(HELLO,))
    probe.start()
    assert has_started.wait(30)
    yield llm
    may_end.set()
    probe.join()
    assert texts(llm, 1) == {"main"}


def test_one_request_at_a_time_probes(probing, clock):
    clock.now += 1000
    assert texts(probing, 5) == {"spare"}


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_does_not_wait_for_its_parents_probe(probing):
    if not (child := os.fork()):
        try:
            os._exit(texts(probing, 1) != {"main"})
        finally:
            os._exit(2)
    assert os.waitpid(child, 0)[1] == 0


@pytest.mark.parametrize("stop", [KeyboardInterrupt, asyncio.CancelledError])
def test_an_interrupted_probe_makes_way_for_the_next(pair, error, clock, via, stop):
    def interrupt():
        raise stop

    llm, main, _ = pair(error())
    llm.send(HELLO)
    clock.now += 10
    main.answer = interrupt
    with pytest.raises(stop):
        via.send(llm, HELLO)
    main.answer = "main"
    assert texts(llm, 1) == {"main"}


def test_a_probe_that_streams_ends_the_outage_with_its_first_event(pair, error, clock):
    llm, main, _ = pair(error())
    llm.send(HELLO)
    clock.now += 10
    main.answer = "main"
    with llm.stream(HELLO) as unread:
        next(unread)
        assert texts(llm, 1) == {"main"}


def test_a_turn_that_may_restart_falls_back_after_output(shop, serve, scripted):
    broken = Response([delta("A"), b'data: {"error": {"code": 503}}\n\n'])
    main = shop.connect("openai_chat:m", base_url=serve(broken).url, max_retries=0)
    llm = shop.Router([shop.Route(main), shop.Route(scripted("spare"), 0)])
    turn, waiting = (
        importlib.import_module(f"{shop.__name__}.runtime.client.{name}")
        for name in ("turn", "waiting")
    )
    totals, shown = turn.Totals(), []

    async def read():
        asked = turn.TurnRequest(waiting.BLOCKING, HELLO, None, {}, True, True, totals)
        async for step in llm.take_turn(asked._replace(may_restart=True)):
            totals.has_shown_output |= isinstance(step, list)
            shown.append(step)

    with llm:
        waiting.finish_now(read())
    first, restart, second, _ = shown
    assert (first, second) == ([shop.TextDelta("A")], [shop.TextDelta("spare")])
    assert "openai_chat:m is down" in restart.reason


@pytest.mark.parametrize("bad", [0, -1, math.nan, math.inf, True, "30"])
def test_a_deadline_is_checked_wherever_it_is_given(shop, serve, pair, bad):
    llm, main, _ = pair(None)
    url = serve().url
    for use in (
        lambda: shop.connect("compatible:m", base_url=url, deadline=bad),
        lambda: shop.Route(main, deadline=bad),
        lambda: main.send(HELLO, deadline=bad),
        lambda: llm.send(HELLO, deadline=bad),
    ):
        with pytest.raises(shop.RequestError, match="deadline must be"):
            use()


def test_no_wait_goes_past_the_deadline(shop, scripted, error, via, waits):
    llm = scripted("m", error(429, retry_after=4))
    with pytest.raises(shop.ProviderError, match="429") as raised:
        via.send(llm, HELLO, deadline=7)
    assert (len(llm.transcripts), len(waits)) == (2, 1)
    assert "passes the deadline" in raised.value.__notes__[-1]


@pytest.fixture
def hang(clock, error):
    def answer():
        clock.now += 30
        return error(None, timed_out=True)

    return answer


def test_a_calls_deadline_spans_all_routes(shop, pair, hang, error):
    llm, main, spare = pair(hang, error(429, retry_after=15), deadline=30)
    with pytest.raises(shop.ProviderError, match="429"):
        llm.send(HELLO, deadline=40)
    assert (len(main.transcripts), len(spare.transcripts)) == (1, 1)


def test_a_routes_deadline_leaves_time_for_the_fallback(pair, hang):
    assert texts(pair(hang, deadline=30)[0], 1, deadline=40) == {"spare"}


def test_a_calls_deadline_takes_a_route_down_only_if_it_recurs(shop, pair, hang):
    llm, main, spare = pair(hang)
    for _ in range(2):
        pytest.raises(shop.ProviderError, llm.send, HELLO, deadline=30)
    assert (len(main.transcripts), len(spare.transcripts)) == (2, 0)
    assert texts(llm, 1, deadline=30) == {"spare"}


def test_a_call_may_allow_more_than_the_default(pair, error, clock):
    def slow():
        clock.now += 4000
        main.answer = "main"
        return error()

    llm, main, _ = pair(slow)
    assert texts(llm, 1, deadline=5000) == {"main"}


@pytest.mark.parametrize("is_spare_up", [True, False])
def test_turns_that_queue_for_a_route_leave_it_once_it_is_down(
    shop, serve, scripted, error, is_spare_up
):
    down = failure(503, headers={"retry-after": "5"})
    server = serve(down, *[chat("main")] * 20)
    main = shop.connect("compatible:m", base_url=server.url, max_connections=1)
    spare = scripted("spare", None if is_spare_up else error(retryable=False))
    router = shop.Router([shop.Route(main), shop.Route(spare, 0)])

    async def crowd():
        async with router:
            return await asyncio.gather(*(router.asend(HELLO) for _ in range(20)))

    answered_by = {reply.text for reply in asyncio.run(crowd())}
    if is_spare_up:
        assert (answered_by, len(server.received)) == ({"spare"}, 1)
    else:
        assert answered_by == {"main"}


def test_time_between_attempts_counts_against_a_routes_retries(pair, clock, error):
    def fail_slowly():
        clock.now += 3
        return error()

    router, main, _ = pair(fail_slowly)
    assert (router.send(HELLO).text, len(main.transcripts)) == ("spare", 2)
