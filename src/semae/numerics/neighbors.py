"""Exact Euclidean nearest neighbors, by reduction to maximum inner product search."""

import numpy as np

from semae.numerics.rows import compute_squared_norms
from semae.numerics.top_k import find_top_k

EXTRA_CANDIDATE_COUNT = 3


def augment_gallery(rows: np.ndarray) -> np.ndarray:
    """Appends -|x|^2 / 2, so that inner products with [query, 1] rank the rows as their distances do."""
    return np.column_stack([rows, compute_squared_norms(rows) / -2])


def search_augmented_gallery(gallery: np.ndarray, queries: np.ndarray, k: int) -> np.ndarray:
    """`find_nearest_neighbors` for a caller that caches the result of `augment_gallery`."""
    return find_top_k(np.column_stack([queries, np.ones(len(queries), dtype=np.float32)]), gallery, k)[1]


def find_nearest_neighbors(rows: np.ndarray, queries: np.ndarray, k: int) -> np.ndarray:
    """Queries x k indexes into `rows`, nearest first."""
    return search_augmented_gallery(augment_gallery(rows), queries, k)


def compute_neighbor_distances(rows: np.ndarray, queries: np.ndarray, neighbors: np.ndarray) -> np.ndarray:
    """Squared distances from each query to its `neighbors`, by subtraction, which keeps small ones exact."""
    return np.stack([compute_squared_norms(rows[indexes] - queries) for indexes in neighbors.T], axis=1)


def build_knn_graph(rows: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    """Indexes and squared distances of each row's k nearest other rows.

    Candidates come from a float32 search, and are ranked by their distances at the precision of `rows`.
    """
    scaled = (rows / (np.abs(rows).max() or 1)).astype(np.float32)
    candidates = find_nearest_neighbors(scaled, scaled, k + 1 + EXTRA_CANDIDATE_COUNT)
    distances = compute_neighbor_distances(rows, rows, candidates)
    distances[candidates == np.arange(len(rows))[:, None]] = np.inf
    nearest = np.argsort(distances, axis=1, kind="stable")[:, :k]
    return np.take_along_axis(candidates, nearest, axis=1), np.take_along_axis(distances, nearest, axis=1)
