"""Keeps every answer that was paid for. Nothing is evicted, and a damaged file is not deleted."""

import hashlib
import json
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from suffuse._base.cache import SharedConnection, cache_path
from suffuse._base.errors import InputError
from suffuse.llm._prompt import Answer

_connection = SharedConnection(
    "CREATE TABLE IF NOT EXISTS answers (key BLOB PRIMARY KEY, name TEXT, defect TEXT)"
)


def key_of(*parts: Any) -> bytes:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).digest()


class AnswerStore:
    def __init__(self) -> None:
        self.path = cache_path("answers.sqlite")

    def read(self, keys: Iterable[bytes]) -> dict[bytes, Answer]:
        query = "SELECT name, defect FROM answers WHERE key = ?"
        with self._transaction() as database:
            return {key: Answer(*row) for key in keys for row in database.execute(query, (key,))}

    def write(self, key: bytes, answer: Answer) -> None:
        with self._transaction() as database:
            database.execute("INSERT OR REPLACE INTO answers VALUES (?, ?, ?)", (key, *answer))

    def check_writable(self) -> None:
        self.write(b"", Answer())

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        with _connection.lock:
            try:
                with _connection.open(self.path) as database:
                    yield database
            except (OSError, sqlite3.Error) as error:
                _connection.close()
                raise InputError(
                    f"the chat model's answers cannot be kept in {self.path} ({error})",
                    "make that file usable, or set SUFFUSE_CACHE to another folder",
                    code="cache_unusable",
                    path=str(self.path),
                ) from None
