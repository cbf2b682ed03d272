"""The example service before a model server that refuses a prompt that is too long."""

import base64
import json
from contextlib import closing

import pytest

from generated import Document, load_messages

from ..client.server import Response, Server, chat, delta, failure
from .support import EXAMPLE, Worker, names

WINDOW = 24_000  # characters of messages
INVOICE = b"%PDF-1.4\n1 0 obj <</Type /Page>> endobj\n\xff\xfe\n%%EOF"
ENCODED = base64.b64encode(INVOICE).decode()
TICKET = {"summary": "A teapot broke.", "category": "product", "resolved": False}
COMPLAINT = "My teapot is broken. " * 100
ANSWERED = [("text", "I see."), ("done", {})]


def model(body):
    """Its first ticket breaks the schema."""
    if len(json.dumps(body["messages"])) > WINDOW:
        reason = "This model's maximum context length is 6000 tokens."
        return failure(400, reason, code="context_length_exceeded")
    if "response_format" not in body:
        return Response([delta("I see.", "stop"), b"data: [DONE]\n\n"])
    is_corrected = "/category" in body["messages"][-1]["content"]
    return chat(json.dumps(TICKET if is_corrected else {**TICKET, "category": "pots"}))


@pytest.fixture
def server():
    with Server([model] * 100) as server:
        yield server
        server.shutdown()


def service(folder, server, prompt_tokens=6000):
    settings = {"OPENAI_BASE_URL": server.url, "OPENAI_API_KEY": "test"}
    settings |= {
        "CHAT_MODEL": "openai_chat:m",
        "CHAT_PROMPT_TOKENS": str(prompt_tokens),
    }
    return closing(Worker(EXAMPLE, folder, **settings))


def test_a_long_chat_with_an_invoice_ends_in_a_ticket(tmp_path, server):
    with service(tmp_path, server) as worker:
        url = worker.new_chat()
        assert worker.post(url, text="See this.", invoice=ENCODED) == ANSWERED
        for _ in range(30):
            assert worker.post(url, text=COMPLAINT) == ANSWERED
        assert worker.http.post(f"{url}/ticket").json() == TICKET
        saved = load_messages(worker.http.get(url).text)
    invoice = Document(INVOICE, "application/pdf", name="invoice.pdf")
    assert (len(saved), saved[0]["content"]) == (62, [invoice, "See this."])
    for request in server.received[:2]:  # the second is built from the saved chat
        sent = request.body["messages"][0]["content"][0]["file"]
        assert sent["file_data"] == f"data:application/pdf;base64,{ENCODED}"


def test_with_no_trimming_the_same_chat_is_refused(tmp_path, server):
    with service(tmp_path, server, prompt_tokens=10**9) as worker:
        url = worker.new_chat()
        ends = [names(worker.post(url, text=COMPLAINT))[-1] for _ in range(15)]
        assert (ends[0], ends[-1]) == ("done", "refused")


def test_a_message_that_is_refused_does_not_jam_the_chat(tmp_path, server):
    with service(tmp_path, server) as worker:
        url = worker.new_chat()
        assert names(worker.post(url, text=COMPLAINT * 20)) == ["refused"]
        for invoice in ("", "abcde", base64.b64encode(bytes(10_000_001)).decode()):
            assert worker.http.post(url, json={"invoice": invoice}).status_code == 422
        assert worker.post(url, text="Hello") == ANSWERED
