"""Cut and damaged recordings give a reply or one of our errors, and never jam."""

import random

import pytest

from . import reading
from .damage import check_survives, flip_byte, swap_value
from .recordings import FORMATS, exchanges, modules_for


def read(exchange, package, request, data):
    if exchange["is_stream"]:
        return reading.stream(package, request, [data])
    return reading.parse(package, request, data)


@pytest.mark.parametrize("wire", FORMATS)
def test_cut_and_damaged_replies(recorded, wire):
    seeded, cuts, damaged = random.Random(2), 0, 0
    for exchange in exchanges(wire):
        data = exchange["bytes"]
        if exchange["status"] != 200 or len(data) > 40_000:
            continue
        module = seeded.choice(modules_for(exchange))
        package, request = recorded(wire).request(exchange, module)
        whole = read(exchange, package, request, data)
        for _ in range(4 if exchange["is_stream"] else 1):
            cuts += 1
            ending = read(
                exchange, package, request, data[: seeded.randrange(len(data))]
            )
            check_survives(package, module, ending)
            calls = ending.reply.tool_calls if ending.reply else []
            assert all(call in whole.calls for call in calls), exchange["id"]
            if not ending.error:  # only what follows the turn's end was lost
                assert (ending.reply.text, ending.calls) == (
                    whole.reply.text,
                    whole.calls,
                )
        variants = [flip_byte(data, seeded)]
        if not exchange.get("events"):
            variants += [
                swap_value(data, exchange["is_stream"], seeded) for _ in range(2)
            ]
        for variant in variants:
            damaged += 1
            check_survives(package, module, read(exchange, package, request, variant))
    print(f"{wire}: {cuts} cut, {damaged} damaged")
    assert cuts and damaged
