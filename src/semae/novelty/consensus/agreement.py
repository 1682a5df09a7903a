"""Whether two modalities of a row point to the same semantic code.

Each modality is described by its kernel principal components, through a sample of landmark rows. For a
pair, regularised canonical correlation keeps what the two descriptions share, and the cosine between the two
codes is the agreement.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from semae.core.state import Storable
from semae.numerics.blocks import split_into_blocks
from semae.numerics.cca import solve_whitened_cca
from semae.numerics.kernels import compute_rbf_kernel
from semae.numerics.rows import compute_squared_norms, normalize_rows

KERNEL_RATE = 0.3
MOST_LANDMARKS = 600
MOST_SHARED = 32


@dataclass
class Landmarks(Storable):
    rows: np.ndarray
    rate: float = KERNEL_RATE

    @cached_property
    def _lengths(self) -> np.ndarray:
        return compute_squared_norms(self.rows)

    def kernel(self, embedded: np.ndarray) -> np.ndarray:
        return compute_rbf_kernel(embedded, self.rows, self.rate, self._lengths)


@dataclass
class Components:
    """One modality's whitened kernel principal components, which all of its pairs share."""

    landmarks: Landmarks
    basis: np.ndarray  # from the kernel to the components
    values: np.ndarray  # of the training rows, not centred

    @classmethod
    def fit(cls, rows: np.ndarray, count: int, ridge: float, rng: np.random.Generator) -> Components:
        landmarks = Landmarks(rows[rng.permutation(len(rows))[: max(MOST_LANDMARKS, 2 * count)]])
        basis = leading_basis(landmarks.kernel(landmarks.rows), count, rng)
        blocks = split_into_blocks(len(rows), len(basis), 2**18)
        values = np.concatenate([landmarks.kernel(rows[block]) @ basis for block in blocks])
        centred = values - values.mean(axis=0)
        variances, axes = np.linalg.eigh(centred.T @ centred / len(rows))
        whitener = axes / np.sqrt(np.maximum(variances, 0) + ridge / min(len(rows), 2000))
        return cls(landmarks, basis @ whitener, values @ whitener)


def leading_basis(kernel: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Nyström's map onto the kernel's leading eigenvectors, which a randomised iteration finds."""
    basis = rng.standard_normal((len(kernel), min(len(kernel), count)), dtype=np.float32)
    for _ in range(2):
        basis = np.linalg.qr(kernel @ basis)[0]
    values, vectors = np.linalg.eigh(basis.T @ kernel @ basis)
    return basis @ vectors / np.sqrt(np.maximum(values, 1e-3))


def cosine(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", normalize_rows(first), normalize_rows(second))


@dataclass
class Agreement(Storable):
    modalities: list[int]
    coefficients: list[np.ndarray]  # per modality: its landmarks x shared code
    offsets: list[np.ndarray]

    @classmethod
    def fit(
        cls,
        modalities: list[int],
        sides: list[Components],
        shared: list[np.ndarray],
        rng: np.random.Generator,
    ) -> tuple[Agreement, np.ndarray]:
        """`shared` marks each side's rows that have the other too. Also returns cosines of shuffled pairs."""
        values = [side.values[rows] for side, rows in zip(sides, shared, strict=True)]
        centres = [one.mean(axis=0) for one in values]
        first, second = values[0] - centres[0], values[1] - centres[1]
        *directions, correlations = solve_whitened_cca(first.T @ second / len(first), MOST_SHARED)
        # Both are weighted by the squared correlations, which mutes those that are only chance.
        maps = [side * correlations**2 for side in directions]
        coefficients = [side.basis @ mapping for side, mapping in zip(sides, maps, strict=True)]
        offsets = [centre @ mapping for centre, mapping in zip(centres, maps, strict=True)]
        one, other = rng.integers(len(first), size=(2, 1000))
        shuffled = cosine(first[one] @ maps[0], second[other] @ maps[1])[one != other]
        return cls(modalities, coefficients, offsets), shuffled

    def code(self, modality: int, kernel: np.ndarray) -> np.ndarray:
        side = self.modalities.index(modality)
        return kernel @ self.coefficients[side] - self.offsets[side]
