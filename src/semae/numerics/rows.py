"""Norms, normalization and distances of the rows of a matrix."""

import numpy as np


def compute_squared_norms(matrix: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", matrix, matrix)


def normalize_rows(matrix: np.ndarray) -> np.ndarray:
    """L2 normalization. A zero row stays zero."""
    norms = np.sqrt(compute_squared_norms(matrix))[:, None]
    return matrix / np.where(norms > 0, norms, 1)


def compute_signed_root(matrix: np.ndarray) -> np.ndarray:
    return np.copysign(np.sqrt(np.abs(matrix)), matrix)


def compute_squared_distances(
    rows: np.ndarray, references: np.ndarray, reference_norms: np.ndarray | None = None
) -> np.ndarray:
    """Rows x references, by one matrix product. Center both first if they lie far from the origin.

    `reference_norms` is `compute_squared_norms(references)`, from a caller that caches it.
    """
    distances = (-2 * rows) @ references.T
    distances += compute_squared_norms(rows)[:, None]
    distances += compute_squared_norms(references) if reference_norms is None else reference_norms
    return distances.clip(0, np.inf, out=distances)  # several times faster than np.maximum
