"""Exponential kernels and log-sum-exp. Exponents have a floor, since subnormal numbers are slow."""

import numpy as np

from semae.numerics.rows import compute_squared_distances

MIN_KERNEL_EXPONENT = -30  # products of two kernel values stay normal in float32
MIN_EXPONENT_BY_ITEM_SIZE = {4: -60, 8: -700}


def compute_rbf_kernel(
    rows: np.ndarray, landmarks: np.ndarray, gamma: float, landmark_norms: np.ndarray | None = None
) -> np.ndarray:
    """exp(-gamma |x - y|^2), as rows x landmarks. `landmark_norms` are squared."""
    return exponentiate_distances(compute_squared_distances(rows, landmarks, landmark_norms), gamma)


def compute_laplace_kernel(rows: np.ndarray, landmarks: np.ndarray, gamma: float) -> np.ndarray:
    """exp(-gamma |x - y|) with the Euclidean norm, as rows x landmarks."""
    distances = compute_squared_distances(rows, landmarks)
    distances += 1e-3  # the square root would magnify the rounding error between equal rows
    return exponentiate_distances(np.sqrt(distances, out=distances), gamma)


def exponentiate_distances(
    distances: np.ndarray, gamma: float, min_exponent: float = MIN_KERNEL_EXPONENT
) -> np.ndarray:
    """exp(-gamma * distances), in place."""
    distances *= -gamma
    return np.exp(distances.clip(min_exponent, 0, out=distances), out=distances)


def compute_log_sum_exp(
    values: np.ndarray, axis: int = 0, scale: float = 1, weights: np.ndarray | None = None
) -> np.ndarray:
    """log sum(weights * exp(scale * values)) along `axis`, which must be the last if there are `weights`.

    It is exact where the sum itself would underflow, and several times faster than SciPy's.
    """
    limit = min(1e300, float(np.finfo(values.dtype).max))  # infinite values have no difference
    extreme = (values.max if scale > 0 else values.min)(axis=axis, keepdims=True).clip(-limit, limit)
    terms = values - extreme
    if scale != 1:
        terms *= scale
    np.exp(terms.clip(MIN_EXPONENT_BY_ITEM_SIZE[terms.itemsize], 0, out=terms), out=terms)
    total = terms.sum(axis=axis) if weights is None else terms @ weights
    return np.log(total) + scale * extreme.squeeze(axis)
