"""Dimensionality reduction for neighbor search, used only where a trial shows that it loses nothing."""

import numpy as np

from semae.numerics.blocks import split_into_blocks
from semae.numerics.neighbors import find_nearest_neighbors
from semae.numerics.rows import compute_squared_norms

MIN_PROJECTED_ROWS, PCA_SAMPLE_ROWS, TRIAL_GALLERY_ROWS, TRIAL_QUERY_COUNT = 2000, 1000, 20_000, 64
CANDIDATE_DIMENSIONS = (24, 48, 128)
MAX_DISTANCE_RATIO = 1.005  # of the mean neighbor distance with a projection to that without


def find_principal_axes(rows: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Orthonormal columns in order of decreasing second moment, by randomized subspace iteration."""
    axes = rng.standard_normal((rows.shape[1], count), dtype=np.float32)
    for _ in range(2):
        axes = np.linalg.qr(rows.T @ (rows @ axes))[0]
    projected = rows @ axes
    return axes @ np.linalg.eigh(projected.T @ projected)[1][:, ::-1]


def project_rows(rows: np.ndarray, axes: np.ndarray | None, as_queries: bool = False) -> np.ndarray:
    """Coordinates along `axes`, then the residual's norm. A query's residual is taken to be orthogonal."""
    if axes is None:
        return rows
    projected = rows @ axes
    residual_norms = np.sqrt(np.maximum(compute_squared_norms(rows) - compute_squared_norms(projected), 0))
    return np.column_stack([projected, 0 * residual_norms if as_queries else residual_norms])


def select_projection(rows: np.ndarray, k: int, rng: np.random.Generator) -> np.ndarray | None:
    """The fewest principal axes that find k neighbors about as near, or None if half the columns do not."""
    dimensions = [dimension for dimension in CANDIDATE_DIMENSIONS if 2 * dimension <= rows.shape[1]]
    if len(rows) < MIN_PROJECTED_ROWS or not dimensions:
        return None
    order = rng.permutation(len(rows))
    principal_axes = find_principal_axes(rows[order[:PCA_SAMPLE_ROWS]], dimensions[-1], rng)

    def sum_distances(queries: np.ndarray, gallery: np.ndarray, axes: np.ndarray | None) -> np.ndarray:
        """Of the mean neighbor distances, for each half of the queries."""
        projected_queries = project_rows(queries, axes, as_queries=True)
        neighbors = gallery[find_nearest_neighbors(project_rows(gallery, axes), projected_queries, k + 1)]
        mean_distances = np.sort(np.linalg.norm(neighbors - queries[:, None], axis=2))[:, 1:].mean(axis=1)
        return mean_distances.reshape(2, -1).sum(axis=1)

    for axes in (principal_axes[:, :dimension].copy() for dimension in dimensions):
        # Rare clusters may lie off the axes, so half of the queries are the rows with the largest residuals.
        residuals = [project_rows(rows[block], axes)[:, -1] for block in split_into_blocks(*rows.shape)]
        outliers = np.argsort(-np.concatenate(residuals))[: TRIAL_GALLERY_ROWS // 10]
        gallery = rows[np.union1d(order[:TRIAL_GALLERY_ROWS], outliers)]
        queries = rows[np.r_[order[-TRIAL_QUERY_COUNT:], outliers[:TRIAL_QUERY_COUNT]]]
        exact_distances = sum_distances(queries, gallery, None)
        if (sum_distances(queries, gallery, axes) <= MAX_DISTANCE_RATIO * exact_distances).all():
            return axes
    return None
