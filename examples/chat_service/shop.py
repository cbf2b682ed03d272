"""The shop's tools, and a script that stands in for a model."""

import asyncio
import itertools
from collections.abc import Sequence
from decimal import Decimal

from generated import (
    Handler,
    Message,
    Model,
    ScriptedModel,
    Tool,
    ToolCall,
    ToolError,
    handle,
)
from generated.tools import LookupOrder, ProcessRefund, Ticket

ORDERS = {"CN123456789": Decimal("19.99")}  # what was paid for each
REFUND_TIMEOUT = 30
ASK_FOR_TICKET: Message = {"role": "user", "content": "Write the ticket for this chat."}


async def pay(order_id: str, amount: Decimal, idempotency_key: str) -> None:
    """Call your payment service here."""
    await asyncio.sleep(1)
    print(f"paid {amount} for {order_id}, with key {idempotency_key}")


def price_of(order_id: str) -> Decimal:
    if order_id not in ORDERS:
        raise ToolError("There is no such order.")
    return ORDERS[order_id]


async def lookup_order(args: LookupOrder) -> object:
    return {"state": "shipped", "sku": "TEAPOT-1", "paid": price_of(args.order_id)}


async def process_refund(args: ProcessRefund, call: ToolCall) -> object:
    if args.amount > price_of(args.order_id):
        raise ToolError("That is more than was paid.")
    await pay(args.order_id, args.amount, idempotency_key=call.key)
    return {"refunded": args.amount}


HANDLERS: list[Handler[None]] = [
    handle(LookupOrder, lookup_order, idempotent=True),
    handle(ProcessRefund, process_refund, needs_approval=True, timeout=REFUND_TIMEOUT),
]


def offline_model() -> Model:
    """Whatever it is asked, it looks up the order, refunds it, and says how that went."""
    return ScriptedModel(itertools.repeat(_next_turn))


def _next_turn(messages: Sequence[Message]) -> Tool | str:
    last = messages[-1]
    if last == ASK_FOR_TICKET:
        said = str(messages[-2].get("content"))
        return Ticket(summary=said, category="refund", resolved="refunded" in said)
    if last["role"] != "tool_results":
        return LookupOrder(order_id="CN123456789", carrier="sf")
    match last["results"][0]["content"]:
        case {"sku": sku, "paid": paid}:
            items = [{"sku": sku, "quantity": 1}]
            refund = {"order_id": "CN123456789", "items": items, "reason": "damaged"}
            return ProcessRefund.from_dict({**refund, "amount": paid})
        case {"refunded": amount}:
            return f"I have refunded {amount}."
        case problem:
            return f"I cannot confirm a refund. {problem}"
