"""The example chat service, over HTTP, with two worker processes."""

import sqlite3
import time
from contextlib import closing

import pytest

from .support import EXAMPLE, Worker, names, text_of

ONE_REFUND = ["CN123456789 19.99"]
REFUNDED = "I have refunded 19.99."


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("service")


@pytest.fixture(scope="module")
def workers(folder):
    app = "tests.chat_service.worker:app"
    with closing(Worker(app, folder)) as first, closing(Worker(app, folder)) as second:
        second.new_chat()  # waits until it is up
        yield first, second


@pytest.fixture
def ledger(folder):
    (folder / "hold").unlink(missing_ok=True)
    (folder / "ledger").write_text("")
    return lambda: (folder / "ledger").read_text().splitlines()


@pytest.fixture
def database(folder):
    with closing(sqlite3.connect(folder / "chats.db", isolation_level=None)) as db:
        yield db


def wait_until(condition):
    deadline = time.monotonic() + 20
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def ask_for_refund(worker):
    chat = worker.new_chat()
    events = worker.post(chat, text="Please refund my teapot.")
    assert names(events) == ["tool_started", "tool_finished", "approval_needed"]
    (call,) = events[-1][1]
    assert (call["name"], call["arguments"]["amount"]) == ("process_refund", 19.99)
    return chat, [call["key"]]


def test_a_restart_two_approvals_and_a_disconnect_pay_one_refund(
    workers, folder, ledger, database
):
    chat, keys = ask_for_refund(workers[0])
    workers[0].kill()
    workers[0].start()
    assert ledger() == []

    # The lock holds back every save until both workers have loaded the waiting call.
    (folder / "hold").touch()
    database.execute("BEGIN IMMEDIATE")
    with (
        workers[0].stream(chat, approve=keys) as first,
        workers[1].stream(chat, approve=keys) as second,
    ):
        database.execute("ROLLBACK")
        openings = [next(first), next(second)]
        wait_until(ledger)
        assert sorted(names(openings)) == ["busy", "tool_started"]

    # The browser has gone, and the payment is still under way.
    for worker in workers:
        assert names(worker.post(chat, approve=keys)) == ["busy"]
        assert names(worker.post(chat, text="Hello?")) == ["busy"]
    (folder / "hold").unlink()
    wait_until(lambda: "refunded" in workers[1].http.get(chat).text)

    for worker in workers:
        assert names(worker.post(chat, approve=keys)) == ["refused"]
    assert workers[1].post(chat) == [("text", REFUNDED), ("done", {})]
    assert workers[0].post(chat) == [("done", {})]
    assert ledger() == ONE_REFUND


def test_a_worker_that_dies_in_mid_refund_is_not_paid_for_again(
    workers, folder, ledger, database
):
    first, second = workers
    chat, keys = ask_for_refund(first)
    (folder / "hold").touch()
    with first.stream(chat, approve=keys):
        wait_until(ledger)
        first.kill()
    first.start()
    assert names(second.post(chat, approve=keys)) == ["busy"]
    database.execute("UPDATE chats SET saved_at = saved_at - 3600")
    assert "Outcome unknown" in text_of(second.post(chat))
    assert ledger() == ONE_REFUND


def test_an_approval_may_come_much_later(workers, ledger, database):
    chat, keys = ask_for_refund(workers[0])
    database.execute("UPDATE chats SET saved_at = saved_at - 3600")
    assert text_of(workers[1].post(chat, approve=keys)) == REFUNDED
    assert ledger() == ONE_REFUND


def test_a_denied_refund_is_not_paid(workers, ledger):
    chat, keys = ask_for_refund(workers[0])
    assert "not approved" in text_of(workers[1].post(chat, deny=keys))
    workers[0].post(chat, approve=keys)
    assert ledger() == []


def test_bad_requests_are_refused(workers):
    http = workers[0].http
    assert http.post("/chats/absent", json={"text": "Hi"}).status_code == 404
    assert http.post(workers[0].new_chat(), json={"txt": "Hi"}).status_code == 422


def test_it_runs_as_it_is_with_no_key(tmp_path):
    with closing(Worker(EXAMPLE, tmp_path)) as worker:
        chat, keys = ask_for_refund(worker)
        assert worker.http.post(f"{chat}/ticket").status_code == 409
        assert text_of(worker.post(chat, approve=keys)) == REFUNDED
        ticket = worker.http.post(f"{chat}/ticket").json()
    assert ticket == {"summary": REFUNDED, "category": "refund", "resolved": True}
