"""Wide features in no more columns than they have rows."""

from typing import Any

import numpy as np


def is_wide(features: np.ndarray) -> bool:
    return features.shape[1] > len(features)


class RowSpan:
    """`rows` has the features' inner products, so a model that ignores rotations may be solved on it."""

    def __init__(self, features: np.ndarray) -> None:
        self.features = self.rows = features
        self.is_wide = is_wide(features)
        if self.is_wide:
            values, vectors = np.linalg.eigh(features @ features.T)
            kept = values >= 1e-13 * values[-1]
            roots = np.sqrt(values[kept] + 1e-300)
            self.rows, self.dual = vectors[:, kept] * roots, vectors[:, kept] / roots

    def lifted(self, weights: np.ndarray) -> np.ndarray:
        """Weights on the columns of `rows`, as weights on the features."""
        return self.features.T @ (self.dual @ weights) if self.is_wide else weights


class Regression:
    """Solves (X'CX + D) w = X't for diagonal matrices D, with one unknown per column or per row.

    The coupling C is sparse and symmetric, or None for the identity.
    """

    def __init__(self, features: np.ndarray, coupling: Any = None) -> None:
        self.features = features
        self.coupled = features if coupling is None else coupling @ features
        self.gram = None if is_wide(features) else features.T @ self.coupled

    def solve(self, diagonal: Any, targets: np.ndarray) -> np.ndarray:
        if self.gram is not None:
            return np.linalg.solve(self.gram + np.eye(len(self.gram)) * diagonal, self.features.T @ targets)
        scaled = self.features / diagonal
        return scaled.T @ np.linalg.solve(self.coupled @ scaled.T + np.eye(len(scaled)), targets)
