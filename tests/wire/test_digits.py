"""A number keeps every digit, wherever it travels."""

import dataclasses
import json
from decimal import Decimal

import pytest

from ..support import build_package, tool
from . import servers
from .desk import Desk, results
from .recordings import QUESTION

AMOUNT = "12345678901234567.89"
MONEY = {"type": "number", "multipleOf": 0.01}


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    schema = {"type": "object", "properties": {"amount": MONEY}}
    return build_package(tmp_path_factory.mktemp("digits"), [tool("pay", schema)])


@dataclasses.dataclass
class Receipt:
    paid: Decimal


def paying(desk):
    payload = servers.reply(desk.name, "", [servers.call("a", "pay", {"amount": 1.25})])
    return desk.parse(json.dumps(payload).replace("1.25", AMOUNT)).reply


@pytest.mark.parametrize(
    "result",
    [
        lambda call: call.args.amount,
        lambda call: {"paid": [call.args.amount], 1: None},
        lambda call: call.args,
        lambda call: call.args.to_dict(),
        lambda call: call.arguments,
        lambda call: Receipt(call.args.amount),
    ],
)
def test_an_amount_is_replayed_and_sent_in_a_result(desk, result):
    reply = paying(desk)
    [call] = reply.tool_calls
    messages = [QUESTION, reply.message, results((call.id, result(call)))]
    loaded = desk.package.load_messages(desk.package.dump_messages(messages))
    for transcript in (messages, loaded):
        for name in servers.PROVIDERS:
            content = Desk(desk.package, name).request(transcript).content
            assert content.count(AMOUNT.encode()) == 2, name
            json.loads(content)


def test_extra_keeps_its_digits(desk):
    extra = {"a": Decimal(AMOUNT), "b": paying(desk).tool_calls[0].arguments}
    assert desk.request(extra=extra).content.count(AMOUNT.encode()) == 2
