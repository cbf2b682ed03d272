"""Chats in SQLite. A save goes through only over the version that was loaded."""

import os
import secrets
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass

from generated import Message, dump_messages, load_messages

DATABASE = os.environ.get("CHAT_DATABASE", "chats.db")


class Conflict(Exception):
    """Another request has saved this chat since it was loaded."""


@dataclass
class Chat:
    id: str
    version: int
    saved_at: float
    messages: list[Message]

    def save(self, messages: list[Message]) -> None:
        with _transaction() as db:
            swapped = db.execute(
                "UPDATE chats SET version = version + 1, saved_at = ?, transcript = ?"
                " WHERE id = ? AND version = ?",
                [time.time(), dump_messages(messages), self.id, self.version],
            )
            if not swapped.rowcount:
                raise Conflict
        self.version += 1


def create_table() -> None:
    with _transaction() as db:
        db.execute(
            "CREATE TABLE IF NOT EXISTS chats"
            " (id TEXT PRIMARY KEY, version INTEGER, saved_at REAL, transcript TEXT)"
        )


def create_chat() -> str:
    chat_id = secrets.token_hex(16)
    with _transaction() as db:
        row = chat_id, time.time(), dump_messages([])
        db.execute("INSERT INTO chats VALUES (?, 0, ?, ?)", row)
    return chat_id


def load_chat(chat_id: str) -> Chat | None:
    with _transaction() as db:
        query = "SELECT version, saved_at, transcript FROM chats WHERE id = ?"
        row = db.execute(query, [chat_id]).fetchone()
    if row is None:
        return None
    version, saved_at, transcript = row
    return Chat(chat_id, version, saved_at, load_messages(transcript))


@contextmanager
def _transaction() -> Iterator[sqlite3.Connection]:
    # Each has a connection of its own, since checkpoints run in threads.
    with closing(sqlite3.connect(DATABASE, timeout=30)) as db, db:
        yield db
