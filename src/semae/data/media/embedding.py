"""A raw column as a matrix. Each distinct item is encoded once, by whichever process gets to it first."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import xxhash
from filelock import Timeout
from tqdm.auto import tqdm

from semae.core.errors import SemaeError
from semae.core.limits import check_size
from semae.data.media.choice import require_extra
from semae.data.media.encoding import encoded
from semae.data.media.items import SizeLimitError, content_key, item_of
from semae.data.media.store import VERSION, Store
from semae.data.recipe import CALLABLE, Recipe
from semae.data.summary import printable

# So many items are claimed, encoded and saved as one, and at most so many are lost to an interruption.
CHUNK = {"text": 512, "image": 128, "frames": 16, "audio": 64, "sound": 16}
Shard = tuple[int, int]  # its number, and how many there are


class MediaDecodeError(SemaeError):
    pass


@dataclass
class Embedding:
    name: str
    recipe: Recipe
    cell: Callable[[int], Any]
    n_rows: int
    row_name: Callable[[int], object]
    folder: Path  # that paths are relative to
    rows: dict[str, list[int]] = field(default_factory=dict)  # for each content
    failures: dict[int, Exception] = field(default_factory=dict)
    done: set[str] = field(default_factory=set)
    matrix: np.ndarray | None = None
    digest: str = ""
    store: Store | None = None

    def item(self, row: int) -> Any:
        return item_of(self.cell(row), self.recipe.source, self.folder)

    def look(self) -> None:
        """Takes what the cache has, and reads the headers of the rest."""
        digest = xxhash.xxh3_128(repr([VERSION, self.recipe.essence]).encode())
        for row in range(self.n_rows):
            try:
                if (item := self.item(row)) is not None:
                    self.rows.setdefault(key := content_key(item), []).append(row)
                    digest.update(f"{row}{key}".encode())
            except (ValueError, OSError, TypeError) as error:
                self.failures[row] = error
        self.digest = digest.hexdigest()
        self.store = None if self.recipe.revision == CALLABLE else Store(self.recipe)
        pending = self.still_needed(list(self.rows))
        if pending and self.recipe.source != "text":
            require_extra(self.recipe.column, "av", "PIL")
            from semae.data.media.decoding import check_header

            for key in pending:
                try:
                    check_header(self.item(self.rows[key][0]), self.recipe.source)
                except Exception as error:  # each codec has its own
                    self.take(key, error)

    def still_needed(self, keys: list[str]) -> list[str]:
        keys = [key for key in keys if key not in self.done]
        for key, vector in self.store.get(keys) if self.store else ():
            self.take(key, vector)
        return [key for key in keys if key not in self.done]

    def take(self, key: str, result: np.ndarray | Exception) -> None:
        self.done.add(key)
        if isinstance(result, Exception):
            self.failures |= dict.fromkeys(self.rows[key], result)
            return
        if self.matrix is None:
            check_size(f"The features of {self.name!r}", 4.0 * self.n_rows * len(result))
            self.matrix = np.full((self.n_rows, len(result)), np.nan, dtype=np.float32)
        self.matrix[self.rows[key]] = result

    def encode(self, shard: Shard) -> None:
        """The chunks are the same in every process, so those that run side by side share the work."""
        keys, size = list(self.rows), CHUNK[self.recipe.source]
        chunks = [keys[start : start + size] for start in range(0, len(keys), size)][shard[0] :: shard[1]]
        total = sum(key not in self.done for chunk in chunks for key in chunk)
        with tqdm(
            total=total, desc=printable(self.name), unit="item", delay=1, leave=False, disable=None
        ) as bar:
            for wait in (False, True):
                for chunk in (one for one in chunks if not self.done.issuperset(one)):
                    before = len(self.done)
                    try:
                        with self.store.claimed(chunk, wait) if self.store else nullcontext():
                            self.encode_chunk(self.still_needed(chunk), shard[0])
                    except Timeout:
                        continue
                    bar.update(len(self.done) - before)

    def encode_chunk(self, keys: list[str], turn: int) -> None:
        results = encoded({key: self.item(self.rows[key][0]) for key in keys}, self.recipe, turn)
        if self.store:
            self.store.put({key: one for key, one in results.items() if isinstance(one, np.ndarray)})
        for key, result in results.items():
            self.take(key, result)

    def complaints(self) -> list[str]:
        def line(row: int, error: Exception) -> str:
            cell = self.cell(row)
            shown = f" ({cell})" if isinstance(cell, str | Path) and self.recipe.source != "text" else ""
            reason = getattr(error, "strerror", None) or str(error) or type(error).__name__
            return printable(f"row {self.row_name(row)}, column {self.recipe.column!r}{shown}: {reason}")

        return [line(row, error) for row, error in sorted(self.failures.items())]


def embed(embeddings: Sequence[Embedding], source: str, shard: Shard = (0, 1)) -> None:
    """What can be read is encoded and kept before the rest is reported, unless something is too large."""
    for embedding in embeddings:
        embedding.look()
    failures = [list(one.failures.values()) for one in embeddings]
    is_hopeless = any(errors and not one.rows for one, errors in zip(embeddings, failures, strict=True))
    if not is_hopeless and not any(
        isinstance(error, SizeLimitError) for errors in failures for error in errors
    ):
        for embedding in embeddings:
            embedding.encode(shard)
    if lines := list(dict.fromkeys(line for one in embeddings for line in one.complaints())):
        shown = lines[:3] if is_hopeless else lines
        raise MediaDecodeError(
            f"{source}: {len(lines):,} of its cells cannot be read. Correct or empty them, or name their "
            "column in the ignore option:\n  " + "\n  ".join([*shown, *["..."] * (shown != lines)])
        )
