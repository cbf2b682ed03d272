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
