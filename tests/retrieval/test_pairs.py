"""Retrieval of a row's own partner, without labels."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import block_diag, eigh
from sklearn.decomposition import KernelPCA

import semae
from benchmarks.pairs import split_pairs
from helpers import clustered, only_run, rows
from helpers import semae as command
from semae.metrics.ranking import partner_metrics, partner_ranks
from semae.numerics.cca import RegularizedCCA
from semae.retrieval.kernel_cca.components import Components
from semae.retrieval.kernel_cca.estimator import held_out


def curved(n_rows, seed=0):
    """Generated pairs whose second side is an even function of the first, which nothing linear can follow."""
    latent = np.random.default_rng(seed).uniform(-1, 1, (n_rows, 3))
    return {"a": latent, "b": np.cos(latent @ np.random.default_rng(9).normal(size=(3, 8)) * 1.5)}


def one_space(n_rows, seed):
    rng = np.random.default_rng(seed)
    meaning, offsets = rng.normal(size=(n_rows, 100)), 2 * np.random.default_rng(9).normal(size=(2, 100))
    return {
        name: meaning + rng.normal(size=meaning.shape) + one for name, one in zip("ab", offsets, strict=True)
    }


def recall(retriever, test):
    return retriever.score(test)["recall10_mean"]


@given(st.integers(0, 1000), st.integers(1, 40))
def test_a_partners_rank_is_its_place_in_a_stable_sort(seed, n_rows):
    queries, gallery = np.random.default_rng(seed).integers(-2, 3, (2, n_rows, 2)).astype("f4")
    order = np.argsort(-queries @ gallery.T, axis=1, kind="stable")
    assert partner_ranks(queries, gallery).tolist() == [
        list(one).index(row) + 1 for row, one in enumerate(order)
    ]


def test_a_collapsed_model_scores_as_chance_does():
    metrics = partner_metrics({"a": np.ones((100, 2)), "b": np.ones((100, 2))})
    assert [metrics[f"{name}_mean"] for name in ("recall1", "recall10", "median_rank")] == [0.01, 0.1, 50.5]


def test_the_components_are_scikit_learns():
    train, new = (clustered(60, seed=seed)[0]["text"] for seed in (0, 1))
    ours = Components.fit("text", train, 40, "raw", 0.5)
    theirs = KernelPCA(40, kernel="rbf", gamma=0.25).fit(ours.preprocessor(train))
    found, expected = (one @ one.T for one in (ours(new), theirs.transform(ours.preprocessor(new))))
    np.testing.assert_allclose(found / found.trace(), expected / expected.trace(), atol=1e-5)


@given(st.integers(0, 100), st.sampled_from([1e-4, 0.1, 3]))
def test_the_correlations_solve_the_generalised_eigenproblem(seed, ridge):
    joined = np.hstack(list(clustered(50, (4, 6), seed=seed)[0].values())).astype(float)
    moments = joined.T @ joined
    own = moments / 50 * block_diag(np.ones((4, 4)), np.ones((6, 6)))
    expected = eigh(moments / 50 - own, own + ridge * np.eye(10))[0][::-1][:4]
    first, second, correlations = RegularizedCCA(moments, 50, 4).get_directions(ridge, 9)
    np.testing.assert_allclose(correlations, expected, rtol=1e-6)
    np.testing.assert_allclose(first.T @ moments[:4, 4:] @ second / 50, np.diag(expected), atol=1e-6)


def test_the_default_follows_a_curve_that_cca_cannot():
    fitted = semae.Retriever().fit(curved(300))
    assert (
        recall(fitted, curved(200, 1))
        > 0.9
        > 0.4
        > recall(semae.Retriever("cca").fit(curved(300)), curved(200, 1))
    )
    fitted.save("m.semae")
    assert (fitted.model, semae.load("m.semae").model) == ("auto", "kernel_cca")


def test_rows_past_the_landmarks_count():
    def fitted(n_rows):
        return semae.Retriever(landmarks=60).fit(clustered(n_rows, (30, 30), noise=1.5)[0])

    test = clustered(300, (30, 30), seed=1, noise=1.5)[0]
    assert recall(fitted(3000), test) > recall(fitted(60), test) + 0.05


def test_a_column_in_large_units_does_not_drown_the_others():
    def priced(seed):
        views = clustered(200, (8, 8), seed=seed, noise=0.1)[0]
        return views | {"text": np.c_[views["text"], np.random.default_rng(seed).normal(0, 1e4, 200)]}

    assert recall(semae.Retriever().fit(priced(0)), priced(1)) > 0.9


def test_a_photos_captions_are_held_out_together():
    photo = np.repeat(np.arange(30), 5)
    views = {"photo": curved(30)["a"][photo], "caption": curved(150)["b"], "kind": photo[:, None] % 2.0}
    masks = held_out(views, None, np.random.default_rng(0))
    assert [set(photo[one]) & set(photo[~one]) for one in masks] == [set()] * 4


def test_a_third_modality_costs_a_pair_nothing():
    train, test = (curved(300, seed) for seed in (0, 1))
    noisy = semae.Retriever().fit(train | {"c": np.random.default_rng(0).normal(size=(300, 20))})
    assert recall(noisy, test) > recall(semae.Retriever().fit(train), test) - 0.03


@pytest.mark.parametrize("n_pairs", [8, 30, 100])
def test_a_handful_of_pairs_is_enough_in_a_shared_space(n_pairs):
    assert recall(semae.Retriever().fit(one_space(n_pairs, 0)), one_space(200, 1)) > 0.9


def test_equal_widths_alone_make_no_shared_space():
    assert semae.Retriever().fit(clustered(30, (40, 40))[0]).facts_["chosen"]["text+audio"]["blend"] == 0


def test_a_given_blend_is_used_or_refused():
    fitted = semae.Retriever(blend=0.5).fit(clustered(30, (40, 40))[0])
    assert fitted.facts_["chosen"]["text+audio"]["blend"] == 0.5
    with pytest.raises(semae.SemaeError, match="one width"):
        semae.Retriever(blend=0.5).fit(curved(30))


def test_a_run_without_labels_has_the_metrics_that_score_gives():
    views = curved(150)
    np.savez("pairs.npz", **views, split=np.repeat(["train", "test"], [100, 50]))
    command("train", "data=files", "data.path=pairs.npz", "model=kernel_cca")
    folder, result = only_run()
    assert semae.load(folder).score(rows(views, slice(100, None))) == pytest.approx(result["metrics"])
    with pytest.raises(semae.SemaeError, match="two modalities"):
        semae.load(folder).score({"a": views["a"]})


@pytest.mark.parametrize("name", ["bbcsport", "cub"])
@pytest.mark.slow
def test_it_beats_cca_on_real_pairs(real_data, name):
    train, test = split_pairs(semae.read(f"{real_data}/multiview/{name}.mat"), 0)
    assert recall(semae.Retriever().fit(train), test) > recall(semae.Retriever("cca").fit(train), test)
