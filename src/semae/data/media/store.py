"""Features kept on disk by the content that they were made from, in one SQLite file for each recipe."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import numpy as np
import xxhash
from filelock import FileLock

from semae.core.errors import SemaeError
from semae.core.output import slug
from semae.data.recipe import Recipe
from semae.data.sources.source import cache_folder

# Raise it when a change to decoding or pooling alters features.
VERSION = 1
PER_QUERY = 500


class Store:
    def __init__(self, recipe: Recipe) -> None:
        mark = xxhash.xxh3_64_hexdigest(repr([VERSION, recipe.essence]).encode())
        (folder := cache_folder() / "features").mkdir(mode=0o700, parents=True, exist_ok=True)
        self.path = folder / f"{slug(Path(recipe.model).name)}-{mark}.sqlite"

    @contextmanager
    def opened(self) -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(self.path, timeout=600)) as database, database:
                database.execute(
                    "create table if not exists features (key text primary key, vector, checksum)"
                )
                yield database
        except sqlite3.DatabaseError as error:
            raise SemaeError(
                f"The cache {self.path} cannot be used ({error}). It is safe to delete."
            ) from None

    def get(self, keys: Sequence[str]) -> Iterator[tuple[str, np.ndarray]]:
        """A damaged entry counts as absent."""
        for start in range(0, len(keys), PER_QUERY):
            some = keys[start : start + PER_QUERY]
            with self.opened() as database:
                marks = ",".join("?" * len(some))
                rows = database.execute(f"select * from features where key in ({marks})", some).fetchall()
            for key, vector, checksum in rows:
                if isinstance(vector, bytes) and checksum == sealed(key, vector):
                    yield key, np.frombuffer(vector, dtype=np.float32)

    def put(self, vectors: dict[str, np.ndarray]) -> None:
        rows = [(key, one := vector.tobytes(), sealed(key, one)) for key, vector in vectors.items()]
        with self.opened() as database:
            database.executemany("insert or replace into features values (?, ?, ?)", rows)

    @contextmanager
    def claimed(self, keys: Sequence[str], wait: bool) -> Iterator[None]:
        """Keeps other processes off these items. If one has them, it waits or raises filelock's Timeout."""
        lock = self.path.with_suffix(f".{xxhash.xxh3_64_hexdigest(''.join(keys).encode())}.lock")
        with FileLock(lock).acquire(blocking=wait):
            yield
            with suppress(OSError):  # whoever waits for it finds the work done
                lock.unlink()


def sealed(key: str, vector: bytes) -> str:
    return xxhash.xxh3_64_hexdigest(key.encode() + vector)
