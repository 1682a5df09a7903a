"""The shared arithmetic, against SciPy and scikit-learn."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import null_space
from scipy.spatial.distance import cdist
from scipy.special import logsumexp
from sklearn.metrics.pairwise import rbf_kernel

from semae.numerics.cca import solve_whitened_cca
from semae.numerics.kernels import compute_log_sum_exp, compute_rbf_kernel
from semae.numerics.local_reconstruction import compute_offset_gram, solve_reconstruction
from semae.numerics.neighbors import build_knn_graph

GENERATORS = st.integers(0, 1000).map(np.random.default_rng)


@given(GENERATORS, st.sampled_from([1, 40.0, -0.5]), st.sampled_from(["f4", "f8"]))
def test_log_sum_exp_is_scipys(rng, scale, dtype):
    values, weights = (1000 * rng.normal(size=(7, 9))).astype(dtype), rng.random(9).astype(dtype)
    scaled = scale * values.astype(float)
    np.testing.assert_allclose(compute_log_sum_exp(values, 0, scale), logsumexp(scaled, 0), rtol=1e-5)
    np.testing.assert_allclose(
        compute_log_sum_exp(values, 1, scale, weights), logsumexp(scaled, 1, weights), rtol=1e-5
    )


def test_log_sum_exp_ignores_impossible_terms():
    sums = compute_log_sum_exp(np.array([[-np.inf, -np.inf], [2.0, -np.inf]]))
    assert sums[0] == 2
    assert -np.inf < sums[1] < -1e299


@given(GENERATORS)
def test_the_rbf_kernel_is_scikit_learns(rng):
    rows, landmarks = rng.normal(size=(2, 20, 5))
    np.testing.assert_allclose(compute_rbf_kernel(rows, landmarks, 0.3), rbf_kernel(rows, landmarks, 0.3))


@given(GENERATORS, st.integers(2, 60), st.integers(1, 8))
def test_the_knn_graph_excludes_the_row_itself_but_not_its_duplicates(rng, row_count, k):
    rows, k = rng.normal(size=(10, 3))[rng.integers(10, size=row_count)], min(k, row_count - 1)
    indexes, distances = build_knn_graph(rows, k)
    expected = cdist(rows, rows, "sqeuclidean") + np.diag(np.full(row_count, np.inf))
    np.testing.assert_allclose(distances, np.sort(expected)[:, :k])
    np.testing.assert_allclose(distances, np.take_along_axis(expected, indexes, axis=1))


@given(GENERATORS)
def test_whitened_cca_is_a_truncated_svd(rng):
    left, right, correlations = solve_whitened_cca(matrix := rng.normal(size=(6, 9)), 3)
    u, singular_values, vt = np.linalg.svd(matrix)
    np.testing.assert_allclose(correlations, singular_values[:3])
    np.testing.assert_allclose(left @ right.T, u[:, :3] @ vt[:3], atol=1e-9)


@given(GENERATORS)
def test_reconstruction_solves_the_constrained_least_squares_problem(rng):
    offsets, penalties = rng.normal(size=(5, 3)), 0.1 + rng.random(5)
    (weights,), (residual,) = solve_reconstruction(compute_offset_gram(offsets[None]), penalties)
    design, uniform, basis = (
        np.vstack([offsets.T, np.diag(penalties**0.5)]),
        np.full(5, 0.2),
        null_space(np.ones((1, 5))),
    )
    expected = uniform + basis @ np.linalg.lstsq(design @ basis, -design @ uniform)[0]
    np.testing.assert_allclose(weights, expected, atol=1e-9)
    assert residual == pytest.approx(np.linalg.norm(design @ expected))
