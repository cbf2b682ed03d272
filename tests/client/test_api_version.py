"""The version that the caller's headers choose decides which options are legal."""

import json

import httpx2
import pytest

from ..wire import servers
from .server import HELLO

OLDER = {"Anthropic-Version": "2023-06-01", "x-secret": "hunter2"}


def test_an_older_version_takes_a_temperature(shop):
    seen, exchanges = [], []

    def answer(request):
        sent = json.loads(request.content)
        seen.append((request.headers["anthropic-version"], sent["temperature"]))
        return httpx2.Response(200, json=servers.reply("anthropic", "Hi"))

    settings = {
        "api_key": "key",
        "http_client": httpx2.Client(transport=httpx2.MockTransport(answer)),
        "on_exchange": exchanges.append,
    }
    shop.connect("anthropic:m", headers=OLDER, **settings).send(HELLO, temperature=0)
    with pytest.raises(shop.RequestError, match="cannot take temperature"):
        shop.connect("anthropic:m", **settings).send(HELLO, temperature=0)
    assert seen == [("2023-06-01", 0)]
    assert "hunter2" not in str(exchanges[0].request.headers)
