"""A typed final answer through the client: asking again, and recovering from a refusal."""

import pytest

from .server import LOOKUP, chat, failure
from .test_run import search

GOOD, BAD = '{"query": "tea"}', '{"query": ""}'


def test_a_bad_answer_is_asked_for_again_once(shop, via, messages):
    answer = shop.tools.SearchSku
    llm = shop.ScriptedModel([BAD, GOOD, BAD, "Tea."])
    assert via.send(llm, messages, output=answer).output == answer(query="tea")
    assert "/query must have at least 1" in llm.transcripts[1][-1]["content"]
    with pytest.raises(shop.InvalidAnswer, match="the answer must be valid JSON"):
        via.send(llm, messages, output=answer)


def test_a_run_keeps_asking_and_records_only_the_good_answer(shop, via, messages):
    answer = shop.tools.LookupOrder(order_id="CN123456789", carrier="sf")
    llm = shop.ScriptedModel([search(shop, "a"), "{}", "{}", "{}", answer])
    handlers, shown = [shop.handle(shop.tools.SearchSku, repr)], []
    reply = via.stream_run(llm, shown, messages, handlers, output=type(answer))
    assert (reply.output, reply.attempts, len(messages)) == (answer, 5, 4)
    assert sum(isinstance(event, shop.TurnRestarted) for event in shown) == 3
    assert "is required" in llm.transcripts[3][-1]["content"]


def test_a_run_that_never_gets_an_answer_ends(shop, via, messages):
    llm = shop.ScriptedModel([BAD] * 4)
    with pytest.raises(shop.StepLimitReached, match="/query must have at least"):
        via.run(llm, messages, [], output=shop.tools.SearchSku, max_steps=2)
    assert len(messages) == 1


def test_after_words_the_answer_is_asked_for_alone(shop, via, serve, messages):
    turns = (
        chat(None, ("lookup_order", LOOKUP)),
        chat("It is tea."),
        chat(BAD),
        chat(GOOD),
    )
    server = serve(*turns)
    llm = shop.connect("compatible:m", base_url=server.url)
    handlers = [shop.handle(shop.tools.LookupOrder, lambda args: "tea")]
    reply = via.run(llm, messages, handlers, output=shop.tools.SearchSku)
    assert (reply.output.query, messages[-1]["content"], len(messages)) == (
        "tea",
        GOOD,
        4,
    )
    sent = [("tools" in r.body, "response_format" in r.body) for r in server.received]
    assert sent == [(True, False), (True, False), (False, True), (False, True)]


def test_a_refused_schema_field_is_not_tried_again(shop, via, serve, messages):
    refusal = failure(400, "This model does not support response format `json_schema`.")
    server = serve(refusal, *[chat(None, ("final_answer", GOOD))] * 2)
    llm = shop.connect("compatible:m", base_url=server.url)
    for _ in range(2):
        assert (
            via.send(llm, messages, output=shop.tools.SearchSku).output.query == "tea"
        )
    assert ["response_format" in r.body for r in server.received] == [
        True,
        False,
        False,
    ]
