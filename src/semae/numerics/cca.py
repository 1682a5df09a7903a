"""Regularized canonical correlation analysis (CCA) of two sets of features."""

from functools import cache

import numpy as np

MIN_RETAINED_ENERGY = 0.995


def solve_whitened_cca(cross_covariance: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The leading `count` directions of each whitened side and their correlations, in descending order.

    That is a truncated SVD. The eigendecomposition of the Gram matrix is faster, and as exact for these.
    """
    eigenvalues, left = np.linalg.eigh(cross_covariance @ cross_covariance.T)
    leading = np.arange(len(eigenvalues))[::-1][:count]
    correlations, left = np.sqrt(np.maximum(eigenvalues[leading], 1e-12)), left[:, leading]
    return left, cross_covariance.T @ left / correlations, correlations


class RegularizedCCA:
    """Solves for any ridge from one eigendecomposition of each side's covariance.

    Args:
        scatter: The sum of outer products of the concatenated, centered features.
        row_count: The number of rows in that sum.
        first_dimension: The number of features of the first side, which come first.
    """

    def __init__(self, scatter: np.ndarray, row_count: int, first_dimension: int) -> None:
        covariance, first, second = scatter / row_count, slice(first_dimension), slice(first_dimension, None)
        self.spectra = [np.linalg.eigh(covariance[side, side]) for side in (first, second)]
        self.cross_covariance = self.spectra[0][1].T @ covariance[first, second] @ self.spectra[1][1]
        self.get_directions = cache(self.solve)

    def solve(self, ridge: float, count: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each side's directions in its own features, and their correlations, in descending order."""
        first_scales, second_scales = ((np.maximum(values, 0) + ridge) ** -0.5 for values, _ in self.spectra)
        whitened = first_scales[:, None] * self.cross_covariance * second_scales
        left, right, correlations = solve_whitened_cca(whitened, min(count, *whitened.shape))
        return (
            self.spectra[0][1] @ (first_scales[:, None] * left),
            self.spectra[1][1] @ (second_scales[:, None] * right),
            correlations,
        )

    def compute_projections(self, ridge: float, power: float, count: int) -> list[np.ndarray]:
        """Directions weighted by their correlation to `power`, without those of negligible weight."""
        *directions, correlations = self.get_directions(ridge, count)
        weights = (correlations / correlations[0]) ** power
        energy = np.square(weights).cumsum()
        kept_count = int(np.searchsorted(energy, MIN_RETAINED_ENERGY * energy[-1])) + 1
        return [(side[:, :kept_count] * weights[:kept_count]).astype(np.float32) for side in directions]
