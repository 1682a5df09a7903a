"""Locally linear reconstruction of a row from its neighbors, as in locally linear embedding."""

import numpy as np


def compute_offset_gram(offsets: np.ndarray) -> np.ndarray:
    """Rows x neighbors x neighbors in float64, from rows x neighbors x their offsets from the row."""
    return (offsets @ offsets.transpose(0, 2, 1)).astype(np.float64)


def solve_reconstruction(gram: np.ndarray, penalties: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Minimizes |sum(w * offsets)|^2 + sum(penalties * w^2) over weights w that sum to 1.

    Returns the weights and the square root of the minimum. `penalties` broadcasts to rows x neighbors, and is
    added to the diagonal of `gram` in place.
    """
    np.einsum("nii->ni", gram)[:] += penalties
    unnormalized = np.linalg.solve(gram, np.ones((*gram.shape[:2], 1)))[..., 0]
    totals = unnormalized.sum(axis=1)
    return unnormalized / totals[:, None], totals**-0.5
