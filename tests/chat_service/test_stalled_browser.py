"""A browser that stops reading holds the service's generator at a `yield`."""

import asyncio
import contextlib
import gc

import pytest

from examples.chat_service import app, shop, store
from generated import ScriptedCall, ScriptedModel, handle, unanswered_calls

REFUND = {
    "order_id": "CN123456789",
    "items": [{"sku": "TEAPOT-1", "quantity": 1}],
    "amount": 5,
    "reason": "damaged",
}


async def stall_and_disconnect(chat_id):
    posts = [{"type": "http.request", "body": b'{"text": "Refund it."}'}]

    async def receive():
        if posts:
            return posts.pop()
        await asyncio.sleep(0.2)
        return {"type": "http.disconnect"}

    async def send(message):
        if message["type"] == "http.response.body":
            await asyncio.Event().wait()

    request = {"type": "http", "method": "POST", "path": f"/chats/{chat_id}"}
    request |= {
        "headers": [(b"content-type", b"application/json")],
        "query_string": b"",
    }
    with contextlib.suppress(ExceptionGroup):  # FastAPI's, about the unsent events
        await app.app(request, receive, send)
    return store.load_chat(chat_id).messages


# FastAPI holds a few events, so one of these lengths stalls at the start of the refund.
@pytest.mark.parametrize("words", range(8))
def test_a_result_is_saved_by_the_end_of_the_request(words, tmp_path, monkeypatch):
    turn = ["word "] * words + [ScriptedCall("process_refund", REFUND)]
    handler = handle(shop.ProcessRefund, lambda args: "paid")
    monkeypatch.setattr(app, "llm", ScriptedModel([turn, "Refunded."]))
    monkeypatch.setattr(app, "HANDLERS", [handler])
    monkeypatch.setattr(store, "DATABASE", tmp_path / "chats.db")
    store.create_table()
    gc.disable()  # a collection would close a stream that the service had left open
    try:
        messages = asyncio.run(stall_and_disconnect(store.create_chat()))
    finally:
        gc.enable()
    assert not any(call.has_started for call in unanswered_calls(messages))
