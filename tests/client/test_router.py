"""Weights, stickiness and fallback."""

import itertools

import pytest

from .server import DROP, HELLO, LOOKUP, Response, chat, delta, failure


def router(shop, **weights):
    models = {
        name: shop.ScriptedModel(itertools.repeat(name), name=name) for name in weights
    }
    return shop.Router([shop.Route(models[name], weights[name]) for name in weights])


def chosen(llm, count=4000):
    return [llm.route_for(f"shopper-{number}").model.name for number in range(count)]


def test_keys_split_by_weight(shop):
    names = chosen(router(shop, a=30, b=70, spare=0))
    assert names.count("a") / len(names) == pytest.approx(0.3, abs=0.02)
    assert "spare" not in names


def test_a_key_gives_the_same_model_in_every_process_and_release(shop, via):
    llm = router(shop, a=30, b=70)
    answers = [
        via.send(llm, HELLO, key=f"shopper-{number}").model for number in range(12)
    ]
    assert "".join(answers) == "babbbbbbbabb"


def test_a_raised_weight_moves_keys_one_way_only(shop):
    moves = zip(
        chosen(router(shop, a=30, b=70, c=50)),
        chosen(router(shop, c=50, b=70, a=60)),
        strict=True,
    )
    assert {after for before, after in moves if before != after} == {"a"}


def test_a_run_without_a_key_stays_on_one_model(shop):
    def model(name):
        return shop.ScriptedModel(
            [*[shop.tools.SearchSku(query=name)] * 15, "Done"], name=name
        )

    asked = set()
    handler = shop.handle(shop.tools.SearchSku, lambda args: asked.add(args.query))
    shop.Router([shop.Route(model("a")), shop.Route(model("b"))]).run(
        list(HELLO), [handler]
    )
    assert len(asked) == 1


@pytest.fixture
def pair(shop, serve):
    def make(first, second, spare="compatible", **options):
        servers = serve(*first), serve(*second)
        main = shop.connect("openai_chat:main", base_url=servers[0].url, max_retries=1)
        other = shop.connect(f"{spare}:spare", base_url=servers[1].url, max_retries=0)
        return (
            shop.Router([shop.Route(other, 0, **options), shop.Route(main)]),
            servers[1].received,
        )

    return make


def test_another_provider_takes_over_mid_conversation(shop, pair, via):
    answer = Response(
        {"content": [{"type": "text", "text": "Shipped"}], "stop_reason": "end_turn"}
    )
    llm, received = pair(
        [chat(None, ("lookup_order", LOOKUP)), failure(503), DROP],
        [answer],
        "anthropic",
        temperature=None,
    )
    ran = []
    reply = via.run(
        llm,
        list(HELLO),
        [shop.handle(shop.tools.LookupOrder, ran.append)],
        temperature=0,
    )
    assert (reply.text, reply.model, reply.attempts, len(ran)) == (
        "Shipped",
        "anthropic:spare",
        4,
        1,
    )
    assert received[0].body["messages"][2]["content"][0]["tool_use_id"] == "call_0"
    assert any("openai_chat:main is down" in note for note in reply.notes)


@pytest.mark.parametrize("status", [400, 401, 404])
def test_a_fault_of_the_request_is_not_hidden_by_a_fallback(shop, pair, via, status):
    llm, received = pair([failure(status)], [chat("Hi")])
    with pytest.raises(shop.ProviderError):
        via.send(llm, HELLO)
    assert not received


def test_a_fallback_that_cannot_stand_in_leaves_the_outage_as_the_error(
    shop, pair, via
):
    llm, _ = pair([failure(503)] * 2, [], "ollama")
    with pytest.raises(shop.ProviderError, match="503") as raised:
        via.send(llm, HELLO, shop.tools.TOOLS, tool_choice="required")
    assert "cannot stand in" in raised.value.__notes__[-1]


def test_a_stream_falls_back_only_before_its_output(shop, pair, via):
    spare = Response([delta("B", "stop")])
    assert via.stream(pair([DROP, DROP], [spare])[0], [], HELLO).text == "B"
    broken = Response([delta("A"), b'data: {"error": {"code": 503}}\n\n'])
    llm, received = pair([broken], [spare])
    with pytest.raises(shop.ProviderError):
        via.stream(llm, [], HELLO)
    assert not received


@pytest.mark.parametrize(
    "outage",
    [
        Response([b"  "]),
        Response([b"<html>"]),
        Response({"choices": None}),
        chat(stop="server_error"),
    ],
)
def test_an_outage_that_comes_as_a_200_is_one_too(pair, via, outage):
    reply = via.send(pair([outage] * 2, [chat("Hi")])[0], HELLO)
    assert (reply.text, reply.attempts) == ("Hi", 3)


def test_a_fallback_leaves_out_just_the_options_that_it_cannot_take(pair, via):
    answer = Response({"message": {"content": "Hi"}, "done_reason": "stop"})
    llm, received = pair([failure(503)] * 2, [answer] * 2, "ollama")
    for attempts in (3, 1):  # the second turn skips the first route
        reply = via.send(llm, HELLO, temperature=0.5, reasoning_effort="minimal")
        (note,) = [note for note in reply.notes if "left out" in note]
        assert reply.attempts == attempts
        assert "left out reasoning_effort for ollama:spare" in note
        assert received[-1].body["options"] == {"temperature": 0.5}
        assert "think" not in received[-1].body


@pytest.mark.parametrize(
    ("message", "kept"),
    [
        ("Unsupported value: 'temperature' does not support 0.5", "reasoning_effort"),
        ("Unsupported parameter: 'reasoning.effort'", "temperature"),
        ('"llama3" does not support thinking', "temperature"),
    ],
)
def test_a_fallback_leaves_out_an_option_that_its_server_refuses(pair, message, kept):
    options = {"temperature": 0.5, "reasoning_effort": "low"}
    llm, received = pair([failure(503)] * 2, [failure(400, message), chat("Hi")])
    with llm:
        assert "left out" in llm.send(HELLO, **options).notes[-1]
    assert received[1].body.keys() & options.keys() == {kept}


def test_a_first_choice_that_cannot_take_an_option_raises(shop, serve):
    url = serve(failure(400, "Unsupported value: 'temperature'")).url
    routes = [
        shop.Route(shop.connect("ollama:m", base_url=url)),
        shop.Route(shop.ScriptedModel(["Hi"]), 0),
    ]
    with shop.Router(routes) as llm:
        pytest.raises(shop.RequestError, llm.send, HELLO, reasoning_effort="minimal")
        pytest.raises(shop.ProviderError, llm.send, HELLO, temperature=0.5)


def test_an_invalid_option_is_not_left_out(shop, pair):
    llm, received = pair([failure(503)] * 2, [chat("Hi")] * 2)
    with llm:
        llm.send(HELLO)
        with pytest.raises(shop.RequestError, match="temperature must be"):
            llm.send(HELLO, temperature=-1)
    assert len(received) == 1


@pytest.mark.parametrize(
    ("provider", "response"),
    [
        ("anthropic", failure(400, "Your credit balance is too low to access the API")),
        ("anthropic", failure(400, "You have reached your specified API usage limits.")),
        ("openrouter", failure(400, metadata={"raw": "Your credit balance is too low"})),
        ("openai_chat", failure(429, code="project_spend_limit_exceeded")),
        ("openai", failure(429, code="credit_balance_exhausted")),
        ("openai", failure(200, code="insufficient_quota")),
        ("azure", failure(403, code="billing_not_active")),
    ],
)  # fmt: skip
def test_an_account_out_of_credit_is_not_retried_but_falls_back(
    shop, serve, provider, response
):
    server = serve(response)
    main = shop.connect(f"{provider}:m", base_url=server.url)
    spare = shop.ScriptedModel(["A", "B"])
    with shop.Router([shop.Route(main), shop.Route(spare, 0)]) as llm:
        assert [llm.send(HELLO).attempts for _ in range(2)] == [2, 1]


def test_bad_calls_that_come_as_a_500_do_not_take_a_route_down(shop, serve):
    server = serve(*[Response({"error": "error parsing tool call: raw='{'"}, 500)] * 6)
    main = shop.connect("ollama:m", base_url=server.url)
    spare = shop.ScriptedModel("ABC")
    with shop.Router([shop.Route(main), shop.Route(spare, 0)]) as llm:
        assert [llm.send(HELLO).attempts for _ in range(3)] == [3, 3, 3]
