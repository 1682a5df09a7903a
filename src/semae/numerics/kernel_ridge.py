"""Kernel ridge regression with exact leave-one-out predictions, in float32."""

import numpy as np
from scipy.linalg.lapack import spotrf, spotri

from semae.core.errors import SemaeError


class KernelRidge:
    def __init__(self, kernel: np.ndarray, ridge: float) -> None:
        shifted = kernel.astype(np.float32)
        shifted.flat[:: len(kernel) + 1] += ridge
        factor, failed = spotrf(shifted.T, overwrite_a=True)
        if failed:
            raise SemaeError(f"The kernel matrix is singular at ridge {ridge:g}; raise the ridge.")
        self.triangle, _ = spotri(factor, overwrite_c=True)  # of the inverse
        self.diagonal = self.triangle.diagonal()[:, None]

    def fit(self, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Dual coefficients, and each row's prediction by a model that has not seen it."""
        coefficients = self.triangle @ targets + self.triangle.T @ targets - self.diagonal * targets
        return coefficients, targets - coefficients / self.diagonal
