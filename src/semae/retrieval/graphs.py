"""Sparse Laplacians of neighbour graphs. No dense n x n matrix is formed."""

import numpy as np
from scipy import sparse

from semae.numerics.neighbors import build_knn_graph

# Exact search is quadratic, so past this many rows neighbours are sought within random parts of that size.
EXACT_ROWS = 20_000


def nearest_neighbours(rows: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    """Indexes and squared distances of each row's k nearest other rows."""
    k = min(k, len(rows) - 1)
    if len(rows) <= EXACT_ROWS:
        return build_knn_graph(rows, k)
    indexes, distances = np.empty((len(rows), k), dtype=np.intp), np.empty((len(rows), k))
    for part in np.array_split(np.random.default_rng(0).permutation(len(rows)), -(-len(rows) // EXACT_ROWS)):
        within, distances[part] = build_knn_graph(rows[part], k)
        indexes[part] = part[within]
    return indexes, distances


def heat_graph(rows: np.ndarray, k: int) -> sparse.csr_array:
    """Row i holds exp(-d^2 / t) at its neighbours, with t the mean squared neighbour distance."""
    indexes, distances = nearest_neighbours(rows, k)
    weights = np.exp(-distances / (distances.mean() or 1))
    starts = np.arange(len(rows) + 1) * indexes.shape[1]
    return sparse.csr_array((weights.ravel(), indexes.ravel(), starts), shape=(len(rows), len(rows)))


def heat_laplacian(rows: np.ndarray, k: int) -> sparse.csr_array:
    """D - W, as the paper's listed steps build it."""
    directed = heat_graph(rows, k)
    weights = directed.maximum(directed.T)
    return (sparse.diags_array(weights.sum(axis=1)) - weights).tocsr()


def hypergraph_laplacian(rows: np.ndarray, k: int) -> sparse.csr_array:
    """Zhou, Huang and Schoelkopf's normalised Laplacian, with a hyperedge of each row and its neighbours."""
    identity = sparse.eye_array(len(rows))
    members = heat_graph(rows, k)
    weights = 1 + members.sum(axis=1)
    members.data[:] = 1
    edges = members + identity
    scaled = edges @ sparse.diags_array((edges.T @ weights) ** -0.5)
    return (identity - scaled.T @ sparse.diags_array(weights / edges.sum(axis=1)) @ scaled).tocsr()


LAPLACIANS = {"heat": heat_laplacian, "hypergraph": hypergraph_laplacian}
