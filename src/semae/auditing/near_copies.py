"""Rows that differ by far less than neighbours do, as a photo does from itself saved again."""

import numpy as np

from semae.novelty.columns import sample_of
from semae.novelty.unsupervised_scoring import PLENTY_OF_ROWS
from semae.numerics.l2_index import IVFQuantizer, L2Index
from semae.numerics.neighbors import compute_neighbor_distances, find_nearest_neighbors
from semae.numerics.rows import compute_squared_norms

COUNT, PROBES = 8, 1000
# Shares of the distance to the COUNT-th neighbour: a row's own, and the pile's usual one.
NEAR, TIGHT = 0.25, 0.02
LEAST_DIMENSION, CHANCE = 3, 1e-5
MANY_COLUMNS, FINE_COLUMNS = 65, 5


def is_detailed(matrices: list[np.ndarray]) -> bool:
    """Rows with equal categories and one or two close numbers are no copies."""
    if sum(matrix.shape[1] for matrix in matrices) >= MANY_COLUMNS:
        return True
    columns = [column for matrix in matrices for column in sample_of(matrix)[:500].T]
    return sum(len(np.unique(column)) > len(column) / 3 for column in columns) >= FINE_COLUMNS


def with_near_copies(groups: np.ndarray, points: np.ndarray, every_row: bool) -> np.ndarray:
    """Groups of equal rows, merged. Without `every_row`, a large pile shows only its large groups."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    points = points[np.unique(groups, return_index=True)[1]]
    if len(points) <= 2 * COUNT:
        return groups
    links = near_links(points, every_row)
    graph = coo_array((np.ones(links.shape[1], dtype=bool), tuple(links)), (len(points),) * 2)
    return connected_components(graph, directed=False)[1][groups]


def near_links(points: np.ndarray, every_row: bool) -> np.ndarray:
    rows = np.random.default_rng(0).permutation(len(points))[: None if every_row else PROBES]
    layout = IVFQuantizer.fit(points, COUNT + 1, 0, PLENTY_OF_ROWS) if every_row else IVFQuantizer()
    nearest = L2Index.build(points, COUNT + 1, layout).find_neighbors(points[rows], COUNT + 1)
    apart = np.sqrt(compute_neighbor_distances(points, points[rows], nearest)) + 1e-20
    _, *ordered = np.sort(apart).T
    usual = np.median(ordered[-1])
    # The fewer dimensions the rows span, the more often two are close by chance.
    dimension = np.log(2) / max(np.median(np.log(ordered[-1] / ordered[COUNT // 2 - 1])), 1e-3)
    if dimension < LEAST_DIMENSION:
        return np.zeros((2, 0), dtype=int)
    near = min(NEAR, CHANCE ** (1 / dimension)) * np.minimum(ordered[-1], 2 * usual)
    row, place = np.nonzero(apart < np.maximum(near, TIGHT * usual)[:, None])
    links = [[rows[row], nearest[row, place]]]
    if len(crowded := rows[ordered[-1] < TIGHT * usual][:PROBES]):
        partners = crowded[find_nearest_neighbors(points[crowded], points, 1)[:, 0]]
        close = np.flatnonzero(compute_squared_norms(points - points[partners]) < (2 * TIGHT * usual) ** 2)
        links.append([close, partners[close]])
    return np.hstack(links)
