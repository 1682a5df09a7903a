import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from semae.numerics.l2_index import IVFQuantizer, L2Index
from semae.numerics.row_hashing import hash_rows

RNG = np.random.default_rng(0)


def built(rows):
    return L2Index.build(rows, 5, IVFQuantizer.fit(rows, 5, seed=0))


def excess(index, queries, k=5):
    """The mean distance to the rows found, over that to the nearest ones."""
    distances = cdist(queries, index.rows)
    found = np.take_along_axis(distances, index.find_neighbors(queries, k), axis=1)
    return found.mean() / np.sort(distances)[:, :k].mean()


def low_rank(n_rows, width, rank, noise):
    rows = RNG.normal(size=(n_rows, rank)) @ np.eye(rank, width) + noise * RNG.normal(size=(n_rows, width))
    return rows.astype(np.float32)


@given(st.integers(5, 300), st.integers(1, 40))
def test_a_search_of_few_rows_is_exact(n_rows, width):
    rows, queries = np.random.default_rng(n_rows).standard_normal((2, n_rows, width), dtype=np.float32)
    index = built(rows)
    assert excess(index, queries) == pytest.approx(1, abs=1e-4)
    places = index.find_neighbors(queries, 5)
    expected = np.take_along_axis(cdist(queries, rows, "sqeuclidean"), places, axis=1)
    np.testing.assert_allclose(index.compute_squared_distances(queries, places), expected, atol=1e-4)


@pytest.mark.parametrize(("rank", "width"), [(4, 4), (8, 40), (8, 100)])
def test_inverted_lists_find_rows_nearly_as_near(rank, width):
    index = built(low_rank(21_000, width, rank, 0.05))
    assert index.centroids is not None
    assert excess(index, low_rank(200, width, rank, 0.05)) < 1.02


def test_principal_axes_are_used_only_where_they_lose_nothing():
    rows = low_rank(3000, 128, 10, 0.05)
    index = built(rows)
    assert index.axes.shape == (128, 24)
    assert excess(index, low_rank(200, 128, 10, 0.05)) < 1.005
    assert built(low_rank(3000, 128, 128, 0)).axes is None


def test_rare_kinds_off_the_principal_axes_are_still_found():
    rows, kinds = low_rank(8000, 400, 10, 0.01), RNG.normal(size=(30, 400)).astype(np.float32)
    rows[:180] += kinds.repeat(6, axis=0) / 4
    index = built(rows)
    assert excess(index, low_rank(30, 400, 10, 0.01) + kinds / 4) < 1.01


@given(
    st.lists(st.lists(st.sampled_from([0.0, -0.0, 1.0, 2.0, 0.5, -1.0]), min_size=3, max_size=3), min_size=1)
)
def test_keys_are_equal_just_for_equal_rows(values):
    rows, keys = np.array(values), hash_rows([np.array(values)])
    np.testing.assert_array_equal(keys[:, None] == keys, (rows[:, None] == rows).all(axis=2))
