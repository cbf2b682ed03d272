"""A shop's support agent.

python examples/support_agent.py                          # offline, with no key
python examples/support_agent.py anthropic:claude-opus-5  # on a real model
python examples/support_agent.py ollama:gemma4 "Where is order CN123456789?"
"""

import sys
from dataclasses import dataclass, field
from decimal import Decimal
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))  # for `generated`

from generated import (
    ApprovalNeeded,
    Error,
    Handler,
    Message,
    Model,
    OutcomeUnknown,
    ScriptedCall,
    ScriptedModel,
    ToolCall,
    ToolError,
    connect,
    handle,
)
from generated.tools import LookupOrder, ProcessRefund

QUESTION = (
    "The teapot in order CN123456789, sent by sf, arrived broken. Please refund it."
)
APPROVAL_FROM = Decimal(10)


@dataclass
class Shopper:
    orders: dict[str, Decimal]  # what was paid for each
    refunds: list[Decimal] = field(default_factory=list[Decimal])

    def paid(self, order_id: str) -> Decimal:
        if order_id not in self.orders:
            raise ToolError("This shopper has no such order.")
        return self.orders[order_id]


def lookup_order(args: LookupOrder, call: ToolCall, shopper: Shopper) -> object:
    print(f"  {call.name}: {args}")
    return {"state": "shipped", "sku": "TEAPOT-1", "paid": shopper.paid(args.order_id)}


def process_refund(args: ProcessRefund, call: ToolCall, shopper: Shopper) -> object:
    print(f"  {call.name}: {args}")
    if args.amount + sum(shopper.refunds) > shopper.paid(args.order_id):
        raise ToolError("That is more than was paid.")
    shopper.refunds.append(args.amount)
    return {"refunded": args.amount}


HANDLERS: list[Handler[Shopper]] = [
    handle(LookupOrder, lookup_order),
    handle(
        ProcessRefund,
        process_refund,
        needs_approval=lambda a: a.amount >= APPROVAL_FROM,
    ),
]


def offline_model() -> Model:
    refund = {
        "order_id": "CN123456789",
        "items": [{"sku": "TEAPOT-1", "quantity": 1}],
        "reason": "damaged",
    }
    return ScriptedModel(
        [
            LookupOrder(order_id="CN123456789", carrier="sf"),
            # Not a whole number of cents: it is sent back, and never reaches the handler.
            ScriptedCall(ProcessRefund, {**refund, "amount": 19.999}),
            ScriptedCall(ProcessRefund, {**refund, "amount": 19.99}),
            "I have refunded 19.99 for the teapot. Sorry about that!",
        ]
    )


def serve(llm: Model, question: str) -> str:
    shopper = Shopper({"CN123456789": Decimal("19.99")})
    messages: list[Message] = [{"role": "user", "content": question}]
    approved: list[ToolCall] = []
    while True:
        try:
            return llm.run(messages, HANDLERS, context=shopper, approve=approved).text
        except OutcomeUnknown:
            raise  # approving cannot settle these; see docs/tool-loop.md
        except ApprovalNeeded as pause:
            # A real shop would save dump_messages(messages) here, and ask a person.
            approved = pause.calls
            print(f"  approving {', '.join(call.name for call in approved)}")


def main(spec: str = "", question: str = QUESTION) -> None:
    try:
        with connect(spec) if spec else offline_model() as llm:
            print(f"shopper: {question}")
            print(f"agent: {serve(llm, question)}")
    except Error as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main(*sys.argv[1:3])
