"""A modality's kernel principal components."""

from dataclasses import dataclass, replace

import numpy as np

from semae.core.errors import check_number
from semae.core.state import Storable
from semae.numerics.blocks import split_into_blocks
from semae.numerics.kernels import compute_rbf_kernel
from semae.numerics.projection import find_principal_axes
from semae.retrieval.preprocessing import Preprocessor

NOISE_FLOOR = 1e-6  # of the largest variance; float32 resolves nothing below it


@dataclass
class Components(Storable):
    """Linear in a row's Gaussian kernel values at the landmarks. Their variances sum to about 1."""

    preprocessor: Preprocessor
    landmarks: np.ndarray
    sharpness: float
    mean: np.ndarray
    axes: np.ndarray

    @classmethod
    def fit(cls, name: str, sample: np.ndarray, count: int, rows: str, sharpness: float) -> Components:
        check_number("sharpness", sharpness, 0.01)
        preprocessor, landmarks = Preprocessor.fit(name, sample, rows, rescale=True)
        fitted = cls(preprocessor, landmarks.astype(np.float32), sharpness, np.zeros(0), np.zeros(0))
        kernel = fitted.kernel(sample)
        fitted.mean = kernel.mean(axis=0)
        kernel -= fitted.mean
        kernel -= kernel.mean(axis=1, keepdims=True)
        if 2 * count < len(kernel):
            basis = find_principal_axes(kernel, count, np.random.default_rng(0)).astype(np.float64)
            values, vectors = np.linalg.eigh(basis.T @ kernel @ basis)
            vectors = basis @ vectors
        else:
            values, vectors = np.linalg.eigh(kernel.astype(np.float64))
        kept = np.flatnonzero(values > NOISE_FLOOR * values[-1])[-count:]
        axes = vectors[:, kept] / np.sqrt(values[kept] * kernel.trace() / len(kernel))
        return replace(fitted, axes=(axes - axes.mean(axis=0)).astype(np.float32))

    def kernel(self, rows: np.ndarray) -> np.ndarray:
        # Two rows lie at a squared distance of 2 on average.
        return compute_rbf_kernel(
            self.preprocessor(rows).astype(np.float32), self.landmarks, self.sharpness / 2
        )

    def followed_by(self, projection: np.ndarray) -> Components:
        return replace(self, axes=self.axes @ projection)

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        blocks = split_into_blocks(len(rows), max(self.landmarks.shape), 2**21)
        return np.vstack([(self.kernel(rows[block]) - self.mean) @ self.axes for block in blocks])
