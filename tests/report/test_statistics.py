import numpy as np
import pytest
import scikit_posthocs
import torch
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy import stats
from sklearn.metrics import roc_auc_score
from torchmetrics.functional.retrieval import retrieval_average_precision

from semae.metrics import resampling
from semae.metrics.novelty import auc, roc_curve
from semae.metrics.rank_tests import RankTest, holm
from semae.metrics.ranking import evaluate_ranking

SEEDS = st.integers(0, 10_000)


@given(SEEDS)
def test_auc_matches_scikit_learn_with_ties(seed):
    novel, scores = np.arange(30) < 11, np.random.default_rng(seed).integers(-4, 4, size=30)
    false, true = roc_curve(novel, scores)
    assert auc(novel, scores) == pytest.approx(roc_auc_score(novel, scores)) == np.trapezoid(true, false)


def test_auc_ranks_raw_scores():
    assert auc(np.array([False, False, True, True]), np.array([20.0, 21, 30, 31])) == 1


@given(SEEDS, st.booleans(), st.sampled_from([0, -100]))
def test_map_matches_torchmetrics_and_ignores_a_shift(seed, multiple, shift):
    rng = np.random.default_rng(seed)
    scores = rng.permuted(np.tile(np.arange(1.0, 71), (70, 1)), axis=1)
    labels = rng.random((70, 5)) < 0.2 if multiple else rng.integers(25, size=70)
    relevant = labels @ labels.T if multiple else labels[:, None] == labels
    ranking = evaluate_ranking(scores + shift, np.eye(70), labels)
    for found, cutoff in ((ranking.map50, 50), (ranking.map, None)):
        expected = [
            retrieval_average_precision(*map(torch.tensor, row), top_k=cutoff)
            for row in zip(scores, relevant, strict=True)
        ]
        assert found == pytest.approx(np.mean(expected), abs=1e-6)


def test_a_perfect_ranking_has_full_precision_at_every_recall():
    codes = np.eye(3)[labels := np.arange(30) % 3]
    np.testing.assert_allclose(evaluate_ranking(codes, codes, labels).precision, 1)


@given(st.lists(st.lists(st.integers(0, 6), min_size=2, max_size=8), min_size=2, max_size=5))
def test_rank_tests_match_scipy_with_ties(groups):
    assume(any(len(set(group)) > 1 for group in groups))
    test, sizes = RankTest.of(groups), np.cumsum([len(group) for group in groups])
    assert (test.h, test.p) == pytest.approx(tuple(stats.kruskal(*groups)), abs=1e-6)
    ranks = np.split(stats.rankdata(np.concatenate(groups)), sizes[:-1])
    assert test.f == pytest.approx(stats.f_oneway(*ranks).statistic, abs=1e-6)
    first, second, _, p = test.pairwise()
    np.testing.assert_allclose(
        holm(p), scikit_posthocs.posthoc_dunn(groups, p_adjust="holm").to_numpy()[first, second]
    )


def test_the_papers_tables_5_and_6_follow_from_its_sums_of_squares():
    test = RankTest(np.full(6, 10), np.zeros(6), 11001.8, 17981.0)
    assert (round(test.h, 1), round(test.f, 1), round(test.standard_errors[0], 1)) == (36.1, 17.0, 5.1)
    assert test.f_p == pytest.approx(4.5e-10, rel=0.02)


def test_all_tied_input_has_no_p_value():
    assert RankTest.of([[0.5, 0.5], [0.5, 0.5]]) is None


def test_each_bootstrap_auc_is_a_weighted_auc():
    novel, runs = np.arange(40) >= 25, list(np.random.default_rng(0).integers(9, size=(2, 40)))
    counts = np.vstack(next(resampling.resamples(25, 15)))
    expected = [
        np.mean([roc_auc_score(novel, run, sample_weight=counts[:, draw]) for run in runs])
        for draw in range(5)
    ]
    np.testing.assert_allclose(resampling.bootstrap_aucs(novel, runs)[:5], expected)


def test_the_permutation_p_value_matches_the_exact_mann_whitney_test():
    novel = np.arange(40) >= 25
    scores = np.random.default_rng(0).normal(size=40) + 0.2 * novel
    exact = stats.mannwhitneyu(scores[novel], scores[~novel], alternative="greater", method="exact").pvalue
    assert resampling.permutation_p(novel, [scores]) == pytest.approx(exact, abs=0.025)
