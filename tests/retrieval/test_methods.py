"""Graphs, label codes and baselines against their dense, textbook forms."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import subspace_angles
from scipy.spatial.distance import cdist
from sklearn.cross_decomposition import CCA, PLSSVD
from sklearn.linear_model import MultiTaskLasso

import semae
from helpers import clustered
from semae.numerics.top_k import scan_gallery
from semae.retrieval import graphs
from semae.retrieval.eigen_baselines import GMLDA, MultiLabelCCA
from semae.retrieval.label_codes import METHODS, hamming_loss, label_code

VIEWS, LABELS = clustered(80, (7, 5), noise=3)
X1, X2 = (view.astype(float) - view.mean(axis=0, dtype=float) for view in VIEWS.values())
Y = np.eye(4)[LABELS]
RAW = {"rows": "raw", "rescale": False, "similarity": "inner"}


def hat(X):
    return X @ np.linalg.solve(X.T @ X + 0.1 * np.eye(X.shape[1]), X.T)


def projections(model, **settings):
    return list(
        semae.Retriever(model, **RAW, **settings).fit(VIEWS, LABELS).fitted_.model.projections_.values()
    )


def test_the_hypergraph_laplacian_is_zhous():
    distances = cdist(X1, X1, "sqeuclidean")
    members = np.argsort(distances, axis=1)[:, :4]
    near = np.take_along_axis(distances, members, axis=1)
    weights, H = np.exp(-near / near[:, 1:].mean()).sum(axis=1), np.zeros((80, 80))
    H[members, np.arange(80)[:, None]] = 1
    scaled = H / np.sqrt(H @ weights)[:, None]
    np.testing.assert_allclose(
        graphs.hypergraph_laplacian(X1, 3).toarray(), np.eye(80) - scaled * weights / 4 @ scaled.T, atol=1e-12
    )


def test_neighbours_of_many_rows_are_sought_in_parts(monkeypatch):
    monkeypatch.setattr(graphs, "EXACT_ROWS", 30)
    indexes, distances = graphs.nearest_neighbours(X1, 3)
    np.testing.assert_allclose(distances, np.square(X1[indexes] - X1[:, None]).sum(axis=2))
    assert distances.min() > 0


@pytest.mark.parametrize("method", ["cplst", "mcplst", "faie"])
def test_codes_span_the_top_eigenvectors_of_their_dense_matrix(method):
    signs = 2 * Y - 1
    centred = signs - signs.mean(axis=0)
    if method == "faie":
        expected = np.linalg.eigh(signs @ signs.T + 0.1 * hat(np.c_[X1, X2]))[1][:, -2:]
    else:
        expected = (
            centred
            @ np.linalg.eigh(centred.T @ (hat(X1) + (method == "mcplst") * hat(X2)) @ centred)[1][:, -2:]
        )
    assert subspace_angles(label_code(method, [X1, X2], Y, 2, 0.1, 0).codes, expected).max() < 1e-7


@pytest.mark.parametrize("method", METHODS)
def test_a_full_size_code_decodes_to_the_labels(method):
    code = label_code(method, [X1, X2], Y, 4, 0.1, 0)
    np.testing.assert_array_equal(code.decode(code.codes), 2 * Y - 1)
    assert hamming_loss(code, Y, Y, Y) == 0


def test_labels_that_binary_relevance_drops_come_out_negative():
    code = label_code("none", [X1], Y, 1, 0.1, 0)
    assert hamming_loss(code, Y, Y, Y) == (80 - (code.codes > 0).sum()) / Y.size


def test_cca_and_pls_match_scikit_learn():
    cca = CCA(2, scale=False, tol=1e-14, max_iter=10_000).fit(X1, X2)
    assert subspace_angles(projections("cca", code=2, ridge=1e-12, power=0)[0], cca.x_rotations_).max() < 1e-4
    assert (
        subspace_angles(
            projections("pls", code=2, power=0)[1], PLSSVD(2, scale=False).fit(X1, X2).y_weights_
        ).max()
        < 1e-6
    )


def test_ml_cca_and_gmlda_match_their_all_pairs_forms():
    common = RAW | {"pca": None, "code": 2, "ridge": 0, "power": 0}
    several = np.maximum(Y, np.roll(Y, 1, axis=0))
    F = np.exp(-cdist(several, several) / 0.7)
    objective, blocks = MultiLabelCCA(**common, bandwidth=0.7).matrices([X1, X2], several)
    np.testing.assert_allclose(objective[:7, 7:], X1.T @ F @ X2)
    np.testing.assert_allclose(blocks[1], X2.T @ np.diag(F.sum(axis=0)) @ X2)
    G = Y / Y.sum(axis=0) @ Y.T
    objective, blocks = GMLDA(**common, coupling=1).matrices([X1, X2], Y)
    np.testing.assert_allclose(objective[7:, 7:], X2.T @ G @ X2)
    np.testing.assert_allclose(blocks[0], X1.T @ (np.eye(80) - G) @ X1)


def test_jfssl_without_its_graph_is_the_multi_task_lasso():
    lasso = MultiTaskLasso(alpha=20 / 160, tol=1e-12).fit(X1, Y)
    np.testing.assert_allclose(
        projections("jfssl", sparsity=20, coupling=0, rounds=500)[0], lasso.coef_.T, atol=5e-4
    )


def test_jfssl_is_stationary_for_the_dense_graph():
    W1, W2 = projections("jfssl", sparsity=1e-9, coupling=1, rounds=300)
    across = np.block([[0 * Y @ Y.T, Y @ Y.T], [Y @ Y.T, 0 * Y @ Y.T]])
    L = np.diag(across.sum(axis=1)) - across
    L[:80, :80] += graphs.heat_laplacian(X1, 5).toarray()
    assert np.abs(X1.T @ (X1 @ W1 - Y + 4 / 80 * (L @ np.r_[X1 @ W1, X2 @ W2])[:80])).max() < 1e-5


@given(st.integers(1, 200), st.integers(1, 12), st.integers(0, 99))
def test_blocked_search_equals_a_stable_sort(n_items, k, seed):
    rng, k = np.random.default_rng(seed), min(k, n_items)
    queries, gallery = (
        rng.integers(-3, 3, size=(5, 2)).astype("f4"),
        rng.integers(-3, 3, size=(n_items, 2)).astype("f4"),
    )
    scores, indexes = scan_gallery(queries, gallery, k, step=13)
    np.testing.assert_array_equal(indexes, np.argsort(-queries @ gallery.T, axis=1, kind="stable")[:, :k])
    np.testing.assert_array_equal(scores, np.take_along_axis(queries @ gallery.T, indexes, axis=1))
