"""A gallery that is embedded once, and can be saved, reopened and added to."""

import json
import threading
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np

from semae.core import storage
from semae.core.atomic_files import open_atomically
from semae.core.errors import SemaeError, listed
from semae.core.state import Storable
from semae.data.dataset import Dataset
from semae.data.readers.assemble import UNUSABLE_NAMED_INDEX
from semae.data.readers.inputs import as_dataset
from semae.numerics.inner_product_index import InnerProductIndex
from semae.retrieval.pipeline import FittedRetriever

# Threads may share an index. The lock is the module's, so that an index can still be pickled.
update_lock = threading.Lock()


def check_ids(rows: Dataset) -> None:
    if (
        "id" not in rows.notes.get("roles", {})
        and UNUSABLE_NAMED_INDEX in rows.notes.get("left_aside", {}).values()
    ):
        raise SemaeError(
            f"{rows.source}: its named index has duplicates or missing values, so it cannot identify items. "
            "Add an id column, or drop the index to number the items."
        )


@dataclass(eq=False, repr=False)
class GalleryIndex(Storable):
    """`ids[found]` names the items that a search found. It holds its retriever, so that it can grow."""

    retriever: FittedRetriever
    modality: str
    exact: bool
    items: InnerProductIndex
    ids: np.ndarray = field(default_factory=lambda: np.zeros(0, dtype=np.int64))

    @classmethod
    def of(
        cls, retriever: FittedRetriever, gallery: Dataset, modality: str | None, exact: bool, remedy: str
    ) -> Self:
        """`remedy` says how to choose a modality, where the gallery has several."""
        name, embeddings = retriever.embed_one(gallery, modality, remedy)
        index = cls(retriever, name, exact, InnerProductIndex(embeddings[:0]))
        return index.extended(gallery, embeddings)

    @classmethod
    def opened(cls, path: Path, allow_changed_code: bool) -> Self:
        if not isinstance(index := storage.load(path, allow_changed_code), cls):
            raise SemaeError(f"{path} is a model, and no index.")
        return index

    def on_load(self, path: Path, checksum: str, allow_changed_code: bool) -> None:
        self._checksums_by_path[path] = checksum

    def verify_code(self) -> bool:
        return self.retriever.verify_code()

    @cached_property
    def _checksums_by_path(self) -> dict[Path, str]:
        """The content that each file had when this index last read or wrote it."""
        return {}

    def __len__(self) -> int:
        return len(self.ids)

    def __repr__(self) -> str:
        search = "exact" if self.items.centroids is None else "approximate"
        return f"An index of {len(self):,} items of {self.modality!r}, with {search} search"

    def add(self, gallery: Any) -> Self:
        """Rows without ids of their own are numbered on. An id that is already there is refused."""
        check_ids(rows := as_dataset(gallery, self.retriever.schema.hints(only=self.modality)))
        return self.extended(rows, self.retriever.embed_one(rows, self.modality, "")[1])

    def extended(self, rows: Dataset, embeddings: np.ndarray) -> Self:
        if len(embeddings):
            simulators = None if self.exact else self.retriever.get_query_simulators(self.modality)
            with update_lock:
                self.ids, self.items = self.append_ids(rows), self.items.add_rows(embeddings, simulators)
        return self

    def append_ids(self, rows: Dataset) -> np.ndarray:
        """The index's ids followed by those of `rows`."""
        new_ids = rows.ids
        if not len(self):
            return new_ids
        if "id" not in rows.notes.get("roles", {}) and np.array_equal(new_ids, np.arange(len(new_ids))):
            new_ids = new_ids + len(self)
            if self.ids.dtype.kind == "i" and np.isin(new_ids, self.ids).any():
                new_ids = rows.ids + self.ids.max() + 1
        if new_ids.dtype.kind == self.ids.dtype.kind == "i":
            ids, duplicates = self.ids, set(np.intersect1d(new_ids, self.ids).tolist())
        else:
            ids, new_ids = self.ids.astype(object), new_ids.astype(object)
            duplicates = set(map(str, new_ids)) & set(map(str, ids))
        if duplicates:
            raise SemaeError(f"{rows.source}: the index already has the id {listed(sorted(duplicates), 5)}.")
        return np.concatenate([ids, new_ids])

    def used_with(self, retriever: FittedRetriever, modality: str | None = None, exact: bool = False) -> Self:
        """The retriever takes its equal's place, since it may know where its encoders are now."""
        if retriever is not self.retriever and retriever.fingerprint() != self.retriever.fingerprint():
            raise SemaeError("This index was built by another model. Use that one, or build the index again.")
        if modality is not None and modality.casefold() != self.modality.casefold():
            raise SemaeError(f"This index holds {self.modality!r}, not {modality!r}.")
        if exact and not self.exact:
            raise SemaeError("This index was built without exact search; build it again to change that.")
        self.retriever = retriever
        return self

    def save(self, path: str | Path) -> None:
        """Refuses to overwrite what another writer has saved since this index read or wrote the file."""
        storage.check_kind(path := Path(path), storage.INDEX)
        with open_atomically(path) as file:
            expected_checksum = self._checksums_by_path.get(path.resolve())
            if expected_checksum and storage.read_metadata(path).get("checksum") not in (
                None,
                expected_checksum,
            ):
                raise SemaeError(
                    f"{path} has changed since this index was loaded or saved, and saving would lose that "
                    "change. Load it again and repeat the addition, or save under another name."
                )
            checksum = storage.write(self, file, storage.INDEX)
        self._checksums_by_path[path.resolve()] = checksum

    def state(self) -> dict[str, Any]:
        """A model file holds only numeric arrays, so other ids go in as the bytes of their JSON."""
        with update_lock:
            state = super().state()
        if state["ids"].dtype.kind == "i":
            return state
        return state | {"ids": np.frombuffer(json.dumps(state["ids"].tolist(), default=str).encode(), "u1")}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        if state["ids"].dtype == np.uint8:
            state = state | {"ids": np.array(json.loads(state["ids"].tobytes()), dtype=object)}
        return super().from_state(state)
