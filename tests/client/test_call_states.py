"""A call waits, has started or has ended, and no decision makes it run twice."""

import dataclasses
import json
import threading

import pytest

from .test_run import contents, search


class Crash(BaseException):
    """Stands for the death of the process."""


class Till:
    """Three searches in one turn, which stand for three payments."""

    def __init__(self, shop, via, messages):
        self.shop, self.via, self.messages = shop, via, messages
        self.paid, self.saves, self.fail_at = [], [], None
        self.llm = shop.ScriptedModel([[search(shop, q, q) for q in "123"], "Done"])
        self.options = {}

    def pay(self, args):
        self.paid.append(args.query)
        if args.query == self.fail_at:
            self.fail_at = None
            raise Crash
        return f"paid {args.query}"

    def run(self, **options):
        handlers = [
            self.shop.handle(self.shop.tools.SearchSku, self.pay, **self.options)
        ]
        options.setdefault("checkpoint", self.save)
        return self.via.run(self.llm, self.messages, handlers, **options)

    def save(self, messages):
        self.saves.append(self.shop.dump_messages(messages))

    def stopped_by(self, kind, match=None, **options):
        with pytest.raises(kind, match=match) as raised:
            self.run(**options)
        return raised.value

    def pause(self):
        self.options = {"needs_approval": True}
        return self.stopped_by(self.shop.ApprovalNeeded).calls

    def crash_in(self, query, **options):
        self.fail_at = query
        self.stopped_by(Crash, **options)
        self.reload()

    def reload(self):
        self.messages = self.shop.load_messages(self.saves[-1])


@pytest.fixture
def till(shop, via, messages):
    return Till(shop, via, messages)


def statuses(shop, saved):
    return "".join(c.status[0] for c in shop.load_messages(saved)[1]["tool_calls"])


def test_the_checkpoint_sees_each_start_and_each_result(shop, till):
    till.run()
    seen = [statuses(shop, saved) for saved in till.saves]
    assert seen == ["www", "sww", "eww", "esw", "eew", "ees", "eee", "eee"]
    assert [json.loads(saved)["format"] for saved in till.saves] == [2] * 6 + [1] * 2


def test_a_key_is_random_and_the_same_in_every_copy(shop, via, till):
    other = Till(shop, via, list(till.messages))
    till.run(), other.run()
    keys = {
        tuple(call.key for call in shop.load_messages(saved)[1]["tool_calls"])
        for saved in (*till.saves, *other.saves)
    }
    assert len(keys) == 2 and len({key for three in keys for key in three}) == 6


@pytest.mark.parametrize("decisions", [{}, {"approve": ["1", "2", "3"]}, {"deny": "2"}])
def test_a_call_that_started_is_neither_approved_nor_denied(shop, till, decisions):
    till.crash_in("2")
    unknown = till.stopped_by(shop.OutcomeUnknown, **decisions)
    assert isinstance(unknown, shop.ApprovalNeeded)
    assert ([call.id for call in unknown.calls], till.paid) == (["2"], ["1", "2"])


@pytest.mark.parametrize("way", ["record", "close", "rerun"])
def test_an_unknown_outcome_is_settled_and_the_rest_goes_on(shop, till, way):
    till.crash_in("2")
    calls = till.stopped_by(shop.OutcomeUnknown).calls
    if way == "record":
        found = {"id": "2", "content": "paid 2"}
        till.messages.append({"role": "tool_results", "results": [found]})
    elif way == "close":
        shop.close_unanswered(till.messages, calls)
    assert till.run(rerun=calls if way == "rerun" else None).text == "Done"
    assert till.paid == list("1223" if way == "rerun" else "123")
    second = "Outcome unknown" if way == "close" else "paid 2"
    assert [text.partition(":")[0] for text in contents(till.messages)] == [
        "paid 1",
        second,
        "paid 3",
    ]


def test_closing_all_tells_the_model_which_did_not_run(shop, till):
    till.crash_in("2")
    shop.close_unanswered(till.messages)
    _, started, waiting = contents(till.messages)
    assert ("unknown" in started, waiting) == (True, "This call was not run.")


def test_an_idempotent_call_runs_again_with_no_second_approval(till):
    calls = till.pause()
    till.options["idempotent"] = True
    till.crash_in("3", approve=calls)
    assert (till.run().text, till.paid) == ("Done", list("1233"))


def test_a_started_call_whose_tool_is_gone_is_never_said_not_to_have_run(shop, till):
    till.crash_in("3")
    with pytest.raises(shop.RequestError, match="no longer available"):
        till.via.run(till.llm, till.messages, [], rerun=["3"])
    assert contents(till.messages) == ["paid 1", "paid 2"]


def test_a_dict_of_decisions_is_read_and_a_reason_reaches_the_model(till):
    till.pause()
    till.run(approve={"1": True, "2": False}, deny={"3": "Over the limit."})
    assert till.paid == ["1"]
    assert contents(till.messages)[1:] == [
        "This call was not approved. Do not repeat it.",
        "This call was not approved. The reason: Over the limit.",
    ]


@pytest.mark.parametrize(
    ("decisions", "words"),
    [
        ({"approve": {"1": "no"}}, "True or False"),
        ({"approve": True}, "calls or their ids"),
        ({"approve": [("1", False)]}, "calls or their ids"),
        ({"deny": {"1": False}}, "a reason in words"),
        ({"approve": ["1"], "deny": ["1"]}, "both"),
        ({"approve": ["1", "4"]}, "decision for '4'"),
        ({"deny": ["4"]}, "decision for '4'"),
        ({"rerun": ["1"]}, "has not started"),
    ],
)
def test_a_doubtful_decision_runs_and_sends_nothing(shop, till, decisions, words):
    till.pause()
    till.stopped_by(shop.RequestError, words, **decisions)
    assert (till.paid, len(till.llm.transcripts)) == ([], 1)


def test_an_approval_sent_again_after_the_end_costs_no_turn(shop, till):
    calls = till.pause()
    till.run(approve=calls)
    till.reload()
    till.stopped_by(shop.RequestError, "has ended", approve=calls)
    assert (till.paid, len(till.llm.transcripts)) == (list("123"), 2)


def test_a_correction_is_checked_run_and_recorded(shop, till):
    first, second, _ = calls = till.pause()
    first.arguments["query"], second.arguments["query"] = "less", 5
    assert first.args.query == "less"
    till.run(approve=calls)
    till.reload()
    assert till.paid == ["less", "3"]
    assert till.messages[1]["tool_calls"][0].arguments == {"query": "less"}
    assert "not run: /query must be a string" in contents(till.messages)[1]


@pytest.mark.parametrize("edit", ["args", "copy", "transcript", "replace"])
def test_a_correction_that_the_transcript_would_not_show_is_refused(shop, till, edit):
    call = till.pause()[0]
    if edit in ("copy", "transcript"):
        till.reload()
        edited = call if edit == "copy" else shop.unanswered_calls(till.messages)[0]
        edited.arguments["query"] = "less"
    elif edit == "replace":
        call = dataclasses.replace(call, arguments={"query": "less"})
    else:
        call.args.query = "less"
    till.stopped_by(shop.RequestError, "other arguments", approve=[call])
    assert till.paid == []


@pytest.mark.parametrize(("idempotent", "runs"), [(False, "ab"), (True, "aab")])
def test_identical_calls_in_one_turn_run_once(shop, till, idempotent, runs):
    again = shop.ScriptedCall("search_sku", '{ "limit": 5.0, "query": "a" }')
    first = shop.ScriptedCall("search_sku", {"query": "a", "limit": 5})
    till.llm = shop.ScriptedModel([[first, again, search(shop, "b")], "Done"])
    till.options = {"idempotent": idempotent}
    till.crash_in("b")
    shop.close_unanswered(till.messages)
    till.run()
    assert till.paid == list(runs)
    assert ("make the call again" in contents(till.messages)[1]) != idempotent


def test_a_checkpoint_that_refuses_a_start_keeps_the_handler_from_running(shop, till):
    def refuse(messages):
        seen.append(shop.dump_messages(messages))
        raise LookupError("another worker has saved first")

    seen, calls = [], till.pause()
    till.stopped_by(LookupError, approve=calls, checkpoint=refuse)
    assert (till.paid, [statuses(shop, saved) for saved in seen]) == ([], ["sww"])
    assert till.run(approve=calls).text == "Done"


def test_a_checkpoint_that_is_a_generator_starts_nothing(shop, till):
    def save(messages):
        yield messages

    error = till.stopped_by(shop.RequestError, approve=till.pause(), checkpoint=save)
    assert ("nothing was saved" in str(error), till.paid) == (True, [])


def test_closing_calls_by_their_ids_is_refused(shop, till):
    calls = till.pause()
    with pytest.raises(shop.RequestError, match="not their ids"):
        shop.close_unanswered(till.messages, [call.id for call in calls])
    shop.close_unanswered(till.messages, iter(calls))
    assert shop.unanswered_calls(till.messages) == []


def test_a_timeout_leaves_the_outcome_unknown(shop, till):
    release = threading.Event()
    till.pay = lambda args: till.paid.append(args.query) or release.wait(10)
    calls = till.pause()
    till.options["timeout"] = 0.05
    for _ in range(2):
        unknown = till.stopped_by(shop.OutcomeUnknown, approve=calls)
        assert ([call.id for call in unknown.calls], till.paid) == (["1"], ["1"])
    release.set()


def test_an_idempotent_call_that_times_out_is_reported_to_the_model(till):
    release = threading.Event()
    till.pay = lambda args: release.wait(10)
    till.options = {"timeout": 0.01, "idempotent": True}
    assert till.run().text == "Done"
    assert "timed out" in contents(till.messages)[0]
    release.set()


def test_a_turn_that_the_caller_appended_needs_approval(shop, till):
    till.messages.append(
        till.via.send(till.llm, till.messages, shop.tools.TOOLS).message
    )
    for _ in range(2):  # pausing must not make them look as if they had never run
        pause = till.stopped_by(shop.ApprovalNeeded)
        till.reload()
        assert type(pause) is shop.ApprovalNeeded and all(c.key for c in pause.calls)
    till.run(approve=pause.calls)
    assert till.paid == list("123")


@pytest.mark.parametrize("slip", ["returns a coroutine", "starts another run"])
def test_a_handler_that_was_entered_never_waits_again(shop, messages, slip):
    async def notify(_):
        pass

    def pay(args):
        if slip == "starts another run":
            shop.ScriptedModel(["Hi"]).run(messages[:1], [], checkpoint=notify)
        return notify(args)

    def status_after(function):
        copy, llm = list(messages), shop.ScriptedModel([search(shop, "a")])
        with pytest.raises(TypeError, match="is async"):
            llm.run(copy, [shop.handle(shop.tools.SearchSku, function)])
        return shop.unanswered_calls(copy)[0].status

    assert (status_after(pay), status_after(notify)) == ("started", "waiting")


def test_a_repeat_that_may_have_run_is_not_said_to_be_skipped(shop, till):
    calls = [
        {"id": id, "name": "search_sku", "arguments": {"query": "a"}} for id in "12"
    ]
    turn = {"role": "assistant", "content": "", "tool_calls": calls}
    till.messages += shop.load_messages(json.dumps({"format": 1, "messages": [turn]}))
    assert [call.id for call in till.stopped_by(shop.ApprovalNeeded).calls] == ["1"]
    assert contents(till.messages)[0].startswith("Outcome unknown")


@pytest.mark.parametrize("at", ["TurnEnded", "ToolFinished"])
@pytest.mark.parametrize("edit", ["close", "answer", "reload", "remove"])
def test_calls_that_are_changed_under_a_run_do_not_start(shop, via, till, at, edit):
    messages = till.messages

    class Editing(list):
        def append(self, event):
            if type(event).__name__ != at:
                return
            if edit == "close":
                shop.close_unanswered(messages)
            elif edit == "answer":
                results = [{"id": "2", "content": "paid by hand"}]
                messages.append({"role": "tool_results", "results": results})
            elif edit == "reload":
                messages[:] = shop.load_messages(shop.dump_messages(messages))
            else:
                messages[1]["tool_calls"] = messages[1]["tool_calls"][:1]

    handlers = [shop.handle(shop.tools.SearchSku, till.pay)]
    with pytest.raises(shop.RequestError, match="changed during the run"):
        via.stream_run(till.llm, Editing(), messages, handlers)
    assert till.paid == ([] if at == "TurnEnded" else ["1"])
    till.run()
    assert len(till.paid) == len(set(till.paid))


def test_a_call_that_is_closed_under_a_run_is_not_offered_for_approval(shop, till):
    till.options = {"needs_approval": True}
    till.stopped_by(shop.RequestError, "changed", checkpoint=shop.close_unanswered)
    assert contents(till.messages) == ["This call was not run."] * 3


def test_a_checkpoint_may_drop_earlier_messages_and_add_the_users(shop, till):
    def edit(messages):
        if len(messages) == 3 and messages[0]["content"] == "Hello":
            messages[:] = [*messages[1:], {"role": "user", "content": "Hurry"}]

    assert till.run(checkpoint=edit).text == "Done"
    assert contents(till.messages) == ["paid 1", "paid 2", "paid 3"]


@pytest.mark.parametrize("edit", ["args", "arguments"])
def test_a_call_that_is_edited_after_its_approval_does_not_start(shop, till, edit):
    def raise_amount(messages):
        if contents(messages) and edit == "args":
            calls[1].args.query = "more"
        elif contents(messages):
            calls[1].arguments["query"] = "more"

    calls = till.pause()
    till.stopped_by(shop.RequestError, approve=calls, checkpoint=raise_amount)
    assert (till.paid, calls[1].status) == (["1"], "waiting")


@pytest.mark.parametrize("where", ["handler", "checkpoint"])
def test_an_exception_that_is_falsy_still_stops_the_run(shop, till, where):
    class Problems(Exception):
        def __len__(self):
            return 0

    def fail(_):
        raise Problems

    if where == "handler":
        till.pay = fail
    till.stopped_by(Problems, checkpoint=fail if where == "checkpoint" else None)
    assert (till.paid, contents(till.messages)) == ([], [])


def test_a_timeout_may_be_longer_than_a_thread_can_wait(till):
    till.pay = lambda args: threading.Event().wait(0.02)
    till.options = {"timeout": 2**63}
    assert till.run().text == "Done"
