"""The example service, with a payment that the test can count and hold up."""

import asyncio
from pathlib import Path

from examples.chat_service import shop, store
from examples.chat_service.app import app

__all__ = ["app"]
FOLDER = Path(store.DATABASE).parent


async def pay(order_id, amount, idempotency_key):
    # The key is ignored, so that a second payment shows as a second line.
    with (FOLDER / "ledger").open("a") as ledger:
        ledger.write(f"{order_id} {amount}\n")
    while (FOLDER / "hold").exists():
        await asyncio.sleep(0.01)


shop.pay = pay
