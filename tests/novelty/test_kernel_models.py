import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.special import logsumexp
from sklearn.preprocessing import MinMaxScaler
from sklearn.svm import OneClassSVM

import semae
from helpers import clustered
from semae.numerics.folds import draw_fold_masks, partition_rows
from semae.numerics.kernel_ridge import KernelRidge


def scaled(train, test):
    scaler = MinMaxScaler().fit(train.astype(float))
    return scaler.transform(train.astype(float)), scaler.transform(test.astype(float))


def log_density(train, test, bandwidth):
    kernels = logsumexp(-cdist(test, train, "sqeuclidean") / (2 * bandwidth**2), axis=1)
    return kernels - np.log(len(train)) - train.shape[1] / 2 * np.log(2 * np.pi * bandwidth**2)


def test_kde_is_the_exact_density_on_wide_data_at_the_most_likely_bandwidth():
    train, test = np.random.default_rng(0).normal(size=(2, 300, 300))
    detector = semae.Detector("kde", calibration_fraction=0).fit(train)
    inside, outside = scaled(train, 1.3 * test)
    held_out = draw_fold_masks(300, 5, None, np.random.default_rng(0))
    best = max(
        2 ** np.arange(-4.5, 5.1, 0.5),
        key=lambda h: sum(log_density(inside[~m], inside[m], h).sum() for m in held_out),
    )
    assert detector.facts_["bandwidth"] == pytest.approx(best, rel=1e-5)
    assert np.ptp(detector.decision_function(1.3 * test) + log_density(inside, outside, best)) < 0.01


def test_ocsvm_matches_scikit_learn_at_the_gamma_that_rejects_nearest_nu():
    train, test = clustered(300)[0]["video"], clustered(60, seed=1, noise=1)[0]["video"]
    detector = semae.Detector("ocsvm", calibration_fraction=0).fit(train)
    inside, outside = scaled(train, test)
    kept, held = partition_rows(np.arange(300), 30, None, np.random.default_rng(0))
    gaps = {
        gamma: abs((OneClassSVM(gamma=gamma, nu=0.1).fit(inside[kept]).predict(inside[held]) < 0).sum() - 3)
        for gamma in 2.0 ** np.arange(-10, 0)
    }
    assert gaps[detector.facts_["gamma"]] == min(gaps.values())
    svm = OneClassSVM(gamma=detector.facts_["gamma"], nu=0.1).fit(inside)
    np.testing.assert_allclose(
        detector.decision_function(test), np.log(svm.offset_ / svm.score_samples(outside)), atol=1e-3
    )


def test_too_many_rows_are_refused_at_once():
    with pytest.raises(semae.SemaeError, match="at most 20,000"):
        semae.Detector("kde").fit(np.zeros((50_000, 2)))


def test_held_out_kernel_ridge_equals_refitting():
    rng = np.random.default_rng(0)
    points, targets = rng.normal(size=(20, 3)), rng.normal(size=(20, 2))
    kernel = np.exp(-cdist(points, points, "sqeuclidean") / 4)

    def refitted(row):
        rest = np.setdiff1d(np.arange(20), [row])
        return kernel[row, rest] @ np.linalg.solve(
            kernel[np.ix_(rest, rest)] + 0.3 * np.eye(len(rest)), targets[rest]
        )

    _, alone = KernelRidge(kernel, 0.3).fit(targets)
    np.testing.assert_allclose(alone, [refitted(row) for row in range(20)], atol=1e-4)
