"""Finished pieces of a count, kept so that a broken-off run and a job array's parts lose none."""

import contextlib
import functools
import hashlib
import io
import json
import logging
import sqlite3
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgpack
import numpy as np
import pydantic

log = logging.getLogger(__name__)

WHOLE = "whole"
# With one writer to a file, SQLite needs no shared memory, which a cluster's disk may lack.
_SET_UP = """
PRAGMA locking_mode = EXCLUSIVE;
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
CREATE TABLE IF NOT EXISTS pieces (key BLOB PRIMARY KEY, value BLOB);
"""


class Journal:
    """A database for each part of a run. The whole run reads them all."""

    def __init__(self, folder: Path, part: str, context: object) -> None:
        """`context` is all but the input that a result depends on."""
        self._context = json.dumps(context, sort_keys=True).encode()
        self._lock, self._path = threading.Lock(), folder / f"{part}.sqlite"
        self._used: set[bytes] = set()
        with self._disk_faults():
            self._own = _opened(self._path)
            for path in sorted(folder.glob("part*.sqlite")) if part == WHOLE else ():
                with contextlib.closing(_opened(path)) as other, self._own:
                    rows = other.execute("SELECT * FROM pieces")
                    self._own.executemany("INSERT OR IGNORE INTO pieces VALUES (?, ?)", rows)
            if number := self._own.execute("SELECT count(*) FROM pieces").fetchone()[0]:
                log.info("Going on from %d results of earlier runs", number)

    def get(self, kind: Any, digest: bytes) -> Any:
        """The value of this type that was put for the input with this digest, or None."""
        with self._lock, self._disk_faults():
            query = "SELECT value FROM pieces WHERE key = ?"
            found = self._own.execute(query, [self._key(digest)]).fetchone()
        if found is None:
            return None
        plain = msgpack.unpackb(found[0], ext_hook=lambda _, array: np.load(io.BytesIO(array)))
        return _adapter(kind).validate_python(plain)

    def put(self, digest: bytes, value: Any) -> None:
        plain = _adapter(value.__class__).dump_python(value, warnings=False)
        row = self._key(digest), msgpack.packb(plain, default=_packed)
        with self._lock, self._disk_faults(), self._own:
            self._own.execute("INSERT OR REPLACE INTO pieces VALUES (?, ?)", row)

    def pruned(self) -> Path:
        """Its file, with only what this run has used."""
        with self._lock, self._disk_faults(), self._own:
            keys = {key for (key,) in self._own.execute("SELECT key FROM pieces")} - self._used
            self._own.executemany("DELETE FROM pieces WHERE key = ?", zip(keys))
        return self._path

    def close(self) -> None:
        with self._lock:
            self._own.close()

    def _key(self, digest: bytes) -> bytes:
        self._used.add(key := hashlib.sha256(self._context + digest).digest())
        return key

    @contextlib.contextmanager
    def _disk_faults(self) -> Iterator[None]:
        """As an OSError, which stops the run: it is not the fault of one photo."""
        try:
            yield
        except sqlite3.Error as error:
            raise OSError(
                f"Cannot use the journal in {self._path.parent}: {error}. If the disk has room, "
                "delete that folder and count again."
            ) from error


def _opened(path: Path) -> sqlite3.Connection:
    connection = sqlite3.connect(path, check_same_thread=False)
    connection.executescript(_SET_UP)
    return connection


@functools.cache
def _adapter(kind: Any) -> pydantic.TypeAdapter:
    """Never pickle: a results folder may come from anyone."""
    return pydantic.TypeAdapter(kind | None, config={"arbitrary_types_allowed": True})


def _packed(value: np.ndarray | np.generic) -> object:
    if isinstance(value, np.generic):
        return value.item()
    np.save(file := io.BytesIO(), value)
    return msgpack.ExtType(0, file.getvalue())
