"""A cache of embeddings, whose keys are hashes of the content and the model."""

import sqlite3
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress

import numpy as np
from numpy.typing import NDArray

from suffuse._base.cache import SharedConnection, cache_path
from suffuse._base.errors import warn

MAX_BYTES = 2 * 2**30
# Writes do not wait for the disk, because a checksum reveals any row that a crash has damaged.
_SETUP = """
PRAGMA page_size = 16384;
PRAGMA synchronous = OFF;
CREATE TABLE IF NOT EXISTS vectors (key BLOB UNIQUE, vector BLOB, checksum INTEGER);
"""
_BYTES_USED = """
SELECT (page_count - freelist_count) * page_size
FROM pragma_page_count, pragma_freelist_count, pragma_page_size
"""
_DROP_OLDEST_TENTH = """
DELETE FROM vectors WHERE rowid <= (SELECT (9 * min(rowid) + max(rowid)) / 10 FROM vectors)
"""

Vector = NDArray[np.float32]

_connection = SharedConnection(_SETUP)


class Cache:
    """One run's use of the SQLite file for all models. A failure warns and ends that use."""

    def __init__(self) -> None:
        self.path = cache_path("embeddings.sqlite")
        self._has_failed = False

    def read(self, keys: Iterable[bytes]) -> dict[bytes, Vector]:
        """Return the vectors of those `keys` that are cached."""
        found: dict[bytes, Vector] = {}
        if self._has_failed:
            return found
        query = "SELECT vector, checksum FROM vectors WHERE key = ?"
        with _connection.lock, self._disable_on_error():
            database = _connection.open(self.path)
            for key in keys:
                for vector, checksum in database.execute(query, (key,)).fetchall():
                    if isinstance(vector, bytes) and checksum == zlib.crc32(key + vector):
                        found[key] = np.frombuffer(vector, "<f4")
        return found

    def write(self, vectors: dict[bytes, Vector]) -> None:
        """Commit these vectors now, so that an interrupted run can resume from here."""
        if self._has_failed:
            return
        packed = {key: vector.astype("<f4").tobytes() for key, vector in vectors.items()}
        rows = [(key, vector, zlib.crc32(key + vector)) for key, vector in packed.items()]
        with _connection.lock, self._disable_on_error(), _connection.open(self.path) as database:
            database.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?, ?)", rows)
            while database.execute(_BYTES_USED).fetchone()[0] > MAX_BYTES:
                if database.execute(_DROP_OLDEST_TENTH).rowcount == 0:
                    break

    @contextmanager
    def _disable_on_error(self) -> Iterator[None]:
        try:
            yield
        except (OSError, sqlite3.Error) as error:
            self._has_failed = True
            _connection.close()
            if getattr(error, "sqlite_errorname", "") in ("SQLITE_CORRUPT", "SQLITE_NOTADB"):
                with suppress(OSError):
                    self.path.unlink()  # The next run starts a new one.
            warn(
                f"this run's embeddings are not kept, since {self.path} cannot be used ({error})",
                "SUFFUSE_CACHE names another folder",
                code="cache_unusable",
            )
