"""Euclidean nearest neighbors: exact among few rows, and through faiss's inverted file (IVF) among many."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from semae.core.state import Storable
from semae.numerics.blocks import split_into_blocks
from semae.numerics.clustering import assign_to_centroids, fit_centroids
from semae.numerics.neighbors import augment_gallery, search_augmented_gallery
from semae.numerics.projection import project_rows, select_projection
from semae.numerics.row_hashing import count_earlier_duplicates, hash_rows
from semae.numerics.rows import compute_squared_norms

MAX_EXACT_ROWS = 20_000
PROBE_COUNT = 8  # inverted lists that a query scans
MIN_FLOAT16_DIMENSION = 32  # a scan is bound by memory, so wide rows are scanned in 16 bits
MAX_FLOAT16_NORM = 3e4


def select_searchable_rows(rows: np.ndarray, k: int, mask: np.ndarray | None = None) -> np.ndarray:
    """The indexes in `mask`, with at most k duplicates of a row, since more would only lengthen a list."""
    indexes = np.arange(len(rows)) if mask is None else np.flatnonzero(mask)
    return indexes[count_earlier_duplicates(hash_rows([rows])[indexes]) < k]


@dataclass(frozen=True)
class IVFQuantizer:
    """The costly part of an index. It also serves a subset of the rows, or a slightly rescaled copy."""

    axes: np.ndarray | None = None  # the projection to search in; None for all columns
    centroids: np.ndarray | None = None  # None for exact search
    list_ids: np.ndarray | None = None  # each row's centroid

    @classmethod
    def fit(cls, rows: np.ndarray, k: int, seed: int, max_exact_rows: int = MAX_EXACT_ROWS) -> IVFQuantizer:
        rng = np.random.default_rng(seed)
        axes = select_projection(rows, k, rng)
        if len(rows) <= max_exact_rows or len(indexes := select_searchable_rows(rows, k)) <= max_exact_rows:
            return cls(axes)
        list_count = round(3 * math.sqrt(len(indexes)))
        sample = project_rows(rows[rng.choice(indexes, 24 * list_count, replace=False)], axes)
        centroids = fit_centroids(sample, list_count)
        return cls(axes, centroids, assign_to_centroids(rows, centroids, axes))

    def select_rows(self, mask: np.ndarray) -> IVFQuantizer:
        return self if self.list_ids is None else replace(self, list_ids=self.list_ids[mask])


@dataclass
class L2Index(Storable):
    """Only arrays are stored. The faiss index is assembled from them at the first search."""

    rows: np.ndarray  # float32, and near the origin
    searchable_indexes: np.ndarray
    axes: np.ndarray | None = None
    centroids: np.ndarray | None = None
    list_ids: np.ndarray | None = None  # the centroid of each searchable row

    @classmethod
    def build(
        cls, rows: np.ndarray, k: int, quantizer: IVFQuantizer, mask: np.ndarray | None = None
    ) -> L2Index:
        """For searches of up to `k` neighbors among the rows in `mask`."""
        indexes = select_searchable_rows(rows, k, mask)
        if quantizer.centroids is None or quantizer.list_ids is None:
            return cls(rows, indexes, quantizer.axes)
        nonempty_lists, list_ids = np.unique(quantizer.list_ids[indexes], return_inverse=True)
        return cls(
            rows, indexes, quantizer.axes, quantizer.centroids[nonempty_lists], list_ids.astype(np.int32)
        )

    def __getstate__(self) -> dict[str, Any]:
        return self.state()

    @cached_property
    def _squared_norms(self) -> np.ndarray:
        return compute_squared_norms(self.rows)

    @cached_property
    def _augmented_gallery(self) -> np.ndarray:
        return augment_gallery(project_rows(self.rows[self.searchable_indexes], self.axes))

    @cached_property
    def _faiss_index(self) -> Any:
        import faiss

        assert self.centroids is not None and self.list_ids is not None
        list_count, dimension = self.centroids.shape
        quantizer = faiss.IndexFlatL2(dimension)
        quantizer.add(self.centroids)
        index: Any
        if dimension >= MIN_FLOAT16_DIMENSION and self._squared_norms.max() < MAX_FLOAT16_NORM**2:
            index = faiss.IndexIVFScalarQuantizer(
                quantizer, dimension, list_count, faiss.ScalarQuantizer.QT_fp16
            )
        else:
            index = faiss.IndexIVFFlat(quantizer, dimension, list_count)
        index.is_trained, index.nprobe = True, PROBE_COUNT
        # On noisy rows every query probes the longest lists, so a scan is capped, at one list or more.
        list_sizes = np.bincount(self.list_ids)
        index.max_codes = int(max(1.5 * PROBE_COUNT * list_sizes.mean(), list_sizes.max()))
        for block in split_into_blocks(len(self.searchable_indexes), self.rows.shape[1]):
            ids, list_ids = self.searchable_indexes[block], self.list_ids[block].astype(np.int64)
            rows = project_rows(self.rows[ids], self.axes)
            index.add_core(len(ids), *map(faiss.swig_ptr, (rows, ids, list_ids)))
        return index

    def compute_squared_distances(self, queries: np.ndarray, indexes: np.ndarray) -> np.ndarray:
        """From each query to the rows at its `indexes`; NaN where an index is -1."""
        products = np.empty(indexes.shape, dtype=np.float32)
        for block in split_into_blocks(len(queries), indexes.shape[1] * queries.shape[1], 2**16):
            products[block] = (self.rows.take(indexes[block], axis=0) @ queries[block, :, None])[..., 0]
        distances = self._squared_norms[indexes] - 2 * products + compute_squared_norms(queries)[:, None]
        return np.where(indexes < 0, np.nan, np.maximum(distances, 0))

    def find_neighbors(self, queries: np.ndarray, k: int) -> np.ndarray:
        """Queries x k row indexes, nearest first. If fewer are found, the nearest is repeated."""
        neighbors, queries = np.full((len(queries), k), -1), project_rows(queries, self.axes, as_queries=True)
        if self.centroids is not None:
            # In the order of their lists, which are then still in the CPU's cache for the next query.
            order = np.argsort(self._faiss_index.quantizer.search(queries, 1)[1][:, 0])
            neighbors[order] = self._faiss_index.search(queries[order], k)[1]
        elif len(queries):
            nearest = search_augmented_gallery(self._augmented_gallery, queries, k)
            neighbors[:, : len(self.searchable_indexes)] = self.searchable_indexes[nearest]
        return np.where(neighbors < 0, np.maximum(neighbors[:, :1], 0), neighbors)
