"""An SQLite cache of scores: one row for each batch, keyed by hashes of the texts."""

import hashlib
import logging
import os
import sqlite3
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec
import numpy as np

from auditnb.scoring.batches import Batch
from auditnb.scoring.protocol import Scores

# A new schema takes a new file name, so that releases can share a directory.
_FILE_NAME = "scores-1.sqlite"
_SCHEMA = """
CREATE TABLE IF NOT EXISTS batches (
    id INTEGER PRIMARY KEY AUTOINCREMENT, model TEXT, expires REAL,
    labels BLOB, hashes BLOB, probabilities BLOB, truncated BLOB
);
CREATE INDEX IF NOT EXISTS by_model ON batches (model);
CREATE INDEX IF NOT EXISTS by_expiry ON batches (expires);
"""
_SELECT = """
SELECT labels, hashes, probabilities, truncated FROM batches WHERE model = ? AND id < ?
"""
_HASH_BYTES = 16
_SECONDS_PER_DAY = 86_400


def get_cache_directory() -> Path:
    from platformdirs import user_cache_path

    return Path(os.environ.get("AUDITNB_CACHE") or user_cache_path("auditnb")).expanduser()


class ScoreCache:
    """One model's cached scores. After an I/O error it logs a warning and disables itself."""

    def __init__(self, key: str | None, is_persistent: bool) -> None:
        self._key = key
        self._lifetime = (90 if is_persistent else 1) * _SECONDS_PER_DAY
        self.score_count = 0
        """The number of cached scores that this run has loaded or saved."""
        self._first_saved_id = sys.maxsize
        self._db: sqlite3.Connection | None = None

    @contextmanager
    def open_connection(self) -> Iterator[None]:
        try:
            if self._key is not None:
                self._open_database()
            yield
        finally:
            self._close_database()

    def load_batches(self, texts: Sequence[str]) -> list[Batch]:
        """Return earlier runs' scores for `texts`, with each text in at most one batch."""
        batches: list[Batch] = []
        if self._db is None:
            return batches
        rows_by_hash = {digest: row for row, digest in enumerate(self._hash_texts(texts))}
        parameters = (self._key, self._first_saved_id)
        with self._disable_on_error():
            for labels, hashes, values, truncated in self._db.execute(_SELECT, parameters):
                starts = range(0, len(hashes), _HASH_BYTES)
                rows = np.array(
                    [rows_by_hash.pop(hashes[start : start + _HASH_BYTES], -1) for start in starts]
                )
                if (is_hit := rows >= 0).any():
                    scores = Scores(
                        msgspec.json.decode(labels, type=tuple[str, ...] | None),
                        np.frombuffer(values, "<f8").reshape(len(rows), -1)[is_hit],
                        np.frombuffer(truncated, bool)[is_hit],
                    )
                    batches.append(Batch(rows[is_hit], scores))
                    self.score_count += int(is_hit.sum())
        return batches

    def save_batch(self, texts: Sequence[str], scores: Scores) -> None:
        if self._db is None:
            return
        row = (
            self._key,
            time.time() + self._lifetime,
            msgspec.json.encode(scores.labels),
            b"".join(self._hash_texts(texts)),
            scores.probabilities.astype("<f8").tobytes(),
            scores.truncated.tobytes(),
        )
        with self._disable_on_error():
            cursor = self._db.execute("INSERT INTO batches VALUES (NULL, ?, ?, ?, ?, ?, ?)", row)
            self._first_saved_id = min(self._first_saved_id, cursor.lastrowid or 0)
            self.score_count += len(texts)

    def delete_model_scores(self) -> None:
        self._delete_rows("model = ?", self._key)
        self.score_count = 0

    def _delete_rows(self, condition: str, value: object) -> None:
        if self._db is not None:
            with self._disable_on_error():
                self._db.execute(f"DELETE FROM batches WHERE {condition}", (value,))

    def _hash_texts(self, texts: Sequence[str]) -> list[bytes]:
        salted = (f"{self._key}{text}".encode(errors="surrogatepass") for text in texts)
        return [hashlib.sha256(text).digest()[:_HASH_BYTES] for text in salted]

    def _open_database(self) -> None:
        with self._disable_on_error():
            get_cache_directory().mkdir(parents=True, exist_ok=True, mode=0o700)
            self._db = sqlite3.connect(
                get_cache_directory() / _FILE_NAME, timeout=60, isolation_level=None
            )
            with suppress(sqlite3.OperationalError):  # another process is setting the mode
                self._db.execute("PRAGMA journal_mode = WAL")
            self._db.executescript(f"PRAGMA synchronous = NORMAL; {_SCHEMA}")
        self._delete_rows("expires < ?", time.time())

    def _close_database(self) -> None:
        if self._db is not None:
            self._db.close()
        self._db = None

    @contextmanager
    def _disable_on_error(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError, ValueError) as error:
            logging.getLogger("auditnb").warning(
                "Continuing without the cache %s (%s). Set AUDITNB_CACHE to another directory.",
                get_cache_directory() / _FILE_NAME,
                error,
            )
            self._key = None
            self._close_database()
