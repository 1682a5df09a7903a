from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import semae
from helpers import clustered, quick, rows
from semae.novelty.calibration import is_alarm, p_values, threshold


@given(st.lists(st.integers(-5, 5), min_size=1), st.integers(-6, 6))
def test_p_values_count_ties_as_at_least_as_large(normal, score):
    expected = (1 + sum(value >= score for value in normal)) / (1 + len(normal))
    assert p_values(np.sort(normal), np.array([score]))[0] == expected


def mean_rate(model, draw, n_seeds, **settings):
    detectors = (
        semae.Detector(model, seed=seed, false_alarm_rate=0.1, **settings) for seed in range(n_seeds)
    )
    return np.mean(
        [one.fit(draw(127, one.seed)).predict(draw(200, 1000 + one.seed)).mean() for one in detectors]
    )


@pytest.mark.parametrize("model", ["consensus", "kde", "mean_distance", "dae"])
def test_the_false_alarm_rate_holds_over_many_seeds(model):
    rate = mean_rate(model, lambda size, seed: clustered(size, seed=seed)[0], 60, **quick(model))
    assert rate == pytest.approx(0.1, abs=0.027)  # three standard errors


@pytest.mark.parametrize("model", ["kde", "mean_distance"])
def test_folds_do_not_silence_the_alarms_on_wide_rows(model):
    rate = mean_rate(model, lambda size, seed: np.random.default_rng(seed).normal(size=(size, 1000)), 10)
    assert 0.04 < rate < 0.1  # a fold's model has fewer rows, so the rate errs low


def test_the_rate_holds_for_each_pattern_of_missing_modalities():
    patterns = [pattern for size in (1, 2, 3) for pattern in combinations(("text", "audio", "video"), size)]
    rates = []
    for seed in range(30):
        (train, _), (test, _) = clustered(400, seed=seed), clustered(200, seed=1000 + seed)
        for index, view in enumerate(train.values()):
            view[index::10] = np.nan
        detector = semae.Detector(seed=seed, false_alarm_rate=0.1).fit(train)
        rates.append(
            [detector.predict({name: test[name] for name in pattern}).mean() for pattern in patterns]
        )
    np.testing.assert_allclose(np.mean(rates, axis=0), 0.09, atol=0.035)


def test_too_few_rows_for_the_rate_is_an_error_but_scores_remain():
    views, _ = clustered(200)
    with pytest.raises(semae.SemaeError, match="needs 999 calibration rows, and the model has 200"):
        semae.Detector().fit(views).predict(views, false_alarm_rate=0.001)
    small = semae.Detector().fit(rows(views, slice(15)))
    assert np.isfinite(small.decision_function(views)).all()
    with pytest.raises(semae.SemaeError, match="at least 19"):
        small.predict(views)


def test_given_calibration_rows_leave_the_training_set_whole():
    detector = semae.Detector().fit(clustered(80)[0], calibration=clustered(50, seed=1)[0])
    assert (detector.facts_["training_rows"], detector.facts_["calibration_rows"]) == (80, 50)


def test_repeats_of_normal_rows_do_not_alarm():
    views = rows(clustered(3)[0], np.arange(120) % 3)
    detector = semae.Detector().fit(views)
    assert not detector.predict(views).any()
    assert not any(detector.predict(rows(views, [row]))[0] for row in range(3))


@given(st.lists(st.floats(-1e6, 1e6, width=32), min_size=19, max_size=80), st.floats(0.05, 0.5))
def test_the_threshold_is_the_last_score_without_an_alarm(scores, rate):
    normal = np.sort(np.float32(scores))
    limit = np.float32(threshold(normal, rate))
    pair = np.array([limit, np.nextafter(limit, np.float32(np.inf))])
    assert is_alarm(p_values(normal, pair), rate).tolist() == [False, True]


@pytest.mark.parametrize("model", ["consensus", "kde", "dae"])
def test_the_threshold_gives_the_decisions(model):
    detector, (new, _) = semae.Detector(model).fit(clustered(200)[0]), clustered(500, seed=1)
    for rate in (0.05, 0.3):
        flagged = detector.set_params(false_alarm_rate=rate).predict(new)
        np.testing.assert_array_equal(detector.decision_function(new) > detector.threshold_, flagged)
    with pytest.raises(semae.SemaeError, match="999 calibration rows"):
        _ = detector.set_params(false_alarm_rate=0.001).threshold_
    assert not hasattr(detector, "threshold_")
