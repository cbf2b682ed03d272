"""A key that a server repeats reaches no error, note or record."""

import base64
import json
import traceback
from urllib.parse import quote

import pytest

from .server import HELLO, Response, chat, delta, failure

KEY = "Zq9/Xw+7Lm=Pt4/Rv&8Hn+2Kd/5Bs=Jc3"
FORMS = {
    "plain": KEY,
    "cut": KEY[:12],
    "url": quote(KEY, safe=""),
    "url, lower case": KEY.replace("/", "%2f").replace("+", "%2b"),
    "url, twice": quote(quote(KEY, safe="")),
    "json": KEY.replace("/", r"\/").replace("&", r"\u0026"),
    **{
        f"base64 after {start!r}": base64.b64encode(f"{start}{KEY}!".encode()).decode()
        for start in ("", "Bearer ", "user:")
    },
}


def event(data):
    return f"data: {json.dumps(data)}\n\n".encode()


PLACES = {
    "error": lambda echo: failure(503, f"bad {echo}", **{echo: [echo]}),
    "at the length limit": lambda echo: failure(503, "." * 3985 + echo),
    "page": lambda echo: Response([f"{'.' * 285}{echo}".encode()]),
    "not UTF-8": lambda echo: Response([b"\xff" + echo.encode()]),
    "wrong shape": lambda echo: Response({"choices": [{"message": {}}], "usage": {"prompt_tokens": echo}}),
    "tool name": lambda echo: chat(echo, (echo, "{}")),
    "arguments": lambda echo: chat(None, ("lookup_order", json.dumps({"order_id": echo, echo: 1}))),
    "header": lambda echo: Response({}, headers={f"broken {echo}": "x"}),
}  # fmt: skip
STREAMS = {
    "error": lambda echo: [delta(echo[:5]), delta(echo[5:]), event({"error": echo})],
    "cut": lambda echo: [delta(echo)],
    "broken": lambda echo: [f"data: {{{echo}\n\n".encode()],
}


def everything_in(value, seen):
    """All the text that can be reached from an error or a record."""
    if isinstance(value, (str, bytes, bytearray)):
        yield value if isinstance(value, str) else value.decode(errors="replace")
    elif id(value) not in seen:
        seen[id(value)] = value
        inside = []
        if isinstance(value, (dict, list, tuple)):
            inside = value.items() if isinstance(value, dict) else value
        elif isinstance(value, BaseException):
            inside = [value.args, vars(value), value.__cause__, value.__context__]
            inside += traceback.format_exception(value)
        elif hasattr(value, "__dataclass_fields__"):
            inside = [getattr(value, name) for name in value.__dataclass_fields__]
        for each in inside:
            yield from everything_in(each, seen)


def check_hidden(echo, *values):
    text = "\n".join(everything_in(values, {}))
    if echo in list(FORMS.values())[-3:]:
        echo = echo[10:-4]  # the ends of base64 stand for what is around the key
    pieces = (echo[at : at + 12] for at in range(len(echo) - 11))
    assert [piece for piece in pieces if piece in text] == []
    assert "[hidden]" in text or "cannot be read" in text


def connect(shop, server, **settings):
    return shop.connect(
        "compatible:m", base_url=server.url, **{"api_key": KEY, **settings}
    )


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("place", PLACES)
def test_an_echoed_key_is_hidden(shop, serve, via, place, form):
    records = []
    server = serve(*[PLACES[place](FORMS[form])] * 3)
    llm = connect(shop, server, on_exchange=records.append)
    with pytest.raises(shop.Error) as raised:
        via.send(llm, HELLO, shop.tools.TOOLS)
    check_hidden(FORMS[form], raised.value, records)


@pytest.mark.parametrize("kind", STREAMS)
def test_a_key_in_a_failed_stream_is_hidden(shop, serve, via, kind):
    llm = connect(shop, serve(Response(STREAMS[kind](KEY))))
    with pytest.raises(shop.Error) as raised:
        via.stream(llm, [], HELLO)
    check_hidden(KEY, raised.value)


def test_a_token_from_an_auth_hook_is_hidden_in_a_retrys_note(shop, serve, via):
    def sign(request):
        request.headers["authorization"] = f"Bearer {KEY}"
        return request

    server = serve(failure(503, KEY), chat("Hi"))
    llm = connect(shop, server, api_key=None, auth=sign, transport="httpx2")
    reply = via.send(llm, HELLO)
    check_hidden(KEY, reply.notes)


def test_valid_calls_and_successful_replies_are_not_changed(shop, serve):
    key, arguments = "CN123456789", '{"order_id": "CN123456789", "carrier": "sf"}'
    server = serve(chat(key), chat(None, ("lookup_order", arguments), (key, "{}")))
    with connect(shop, server, api_key=key) as llm:
        assert llm.send(HELLO).text == key
        with pytest.raises(shop.ReplyError, match="hidden") as raised:
            llm.send(HELLO, shop.tools.TOOLS)
    reply = raised.value.reply
    assert reply.tool_calls[0].arguments == json.loads(arguments)
    assert reply.message["tool_calls"] == [*reply.tool_calls, *reply.rejected]


def test_a_cause_that_shows_no_key_is_kept(shop, serve, via):
    server = serve(Response({"choices": [{"message": 1}], "echo": KEY}))
    with pytest.raises(shop.ProviderError) as raised:
        via.send(connect(shop, server, max_retries=0), HELLO)
    assert isinstance(raised.value.__cause__, (AttributeError, TypeError))
    check_hidden(KEY, raised.value)


def test_a_word_of_a_placeholder_key_stays_readable(shop, serve, via):
    server = serve(failure(400, "n is required, says sk-no-key-required"))
    with pytest.raises(shop.ProviderError) as raised:
        via.send(connect(shop, server, api_key="sk-no-key-required"), HELLO)
    assert raised.value.message == "n is required, says [hidden]"
