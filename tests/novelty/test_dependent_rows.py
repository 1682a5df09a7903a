"""The false-alarm rate when normal rows are repeated, ordered in time or grouped."""

import numpy as np
import pytest
from scipy.signal import lfilter

import semae
from generated import correlated
from helpers import clustered, only_run, quick, rows
from helpers import semae as command
from semae.metrics.novelty import auc
from semae.novelty.sample_groups import Dependence
from semae.numerics.folds import get_fold_masks

MODELS = ["consensus", "kde", "ocsvm", "mean_distance", "dae"]


def repeated(seed, jitter=0.0):
    rng = np.random.default_rng(seed)
    train = rng.permutation(correlated(200, 16, seed).repeat(3, axis=0))
    return train + jitter * rng.normal(size=train.shape), correlated(300, 16, 1000 + seed), None


def nearly_repeated(seed):
    return repeated(seed, 0.01)


def series(seed, rho=0.9):
    values = lfilter([(1 - rho**2) ** 0.5], [1, -rho], correlated(2100, 16, seed), axis=0)
    return values[100:1100], values[1100:], None


def grouped(seed, n_groups=40):
    groups, centres = np.arange(600) % n_groups, correlated(n_groups + 300, 16, seed)
    noise = 0.5 * correlated(900, 16, 1000 + seed)
    return centres[groups] + noise[:600], centres[n_groups:] + noise[600:], groups


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("case", [repeated, nearly_repeated, series, grouped])
def test_the_rate_holds_and_a_shift_is_still_flagged(case, model):
    alarms, caught = [], []
    for seed in range(6):
        train, new, groups = case(seed)
        detector = semae.Detector(model, seed=seed, **quick(model)).fit(train, groups=groups)
        alarms.append(detector.predict(new).mean())
        caught.append(detector.predict(new + 8).mean())
    assert np.mean(alarms) < 0.08
    assert np.mean(caught) > 0.9


@pytest.mark.parametrize("model", ["consensus", "kde", "dae"])
@pytest.mark.parametrize(
    ("data", "cause"),
    [(grouped(0, 5), "5 groups"), (grouped(0, 10), "10 groups"), (series(0, 0.998), "stay alike")],
)
def test_too_few_independent_rows_give_scores_and_a_reason_but_no_decisions(model, data, cause):
    train, new, groups = data
    detector = semae.Detector(model, **quick(model)).fit(train, groups=groups)
    assert np.isfinite(detector.decision_function(new)).all()
    with pytest.raises(semae.SemaeError, match=f"19 independent calibration rows.*{cause}"):
        detector.predict(new)


def test_both_commands_say_why_there_are_no_decisions(capsys):
    train, new, groups = grouped(0, 5)
    np.savez("train.npz", sensors=train, group=groups)
    np.savez("new.npz", sensors=new)
    command("train", "data=files", "data.path=train.npz")
    assert "5 groups" in capsys.readouterr().err
    assert "5 groups" in only_run()[1]["dependence"]
    command("score", "runs", "new.npz")
    assert "300 rows have no decision" in (message := capsys.readouterr().err)
    assert "5 groups" in message


def test_independent_rows_are_taken_as_such_even_when_sorted_by_class():
    views, labels = clustered(600)
    for order in (slice(None), np.argsort(labels, kind="stable")):
        found = Dependence.of(rows(views, order))
        assert (found.cause, found.count) == ("", 600)


def test_copies_share_a_fold_and_time_is_cut_into_unbroken_stretches():
    train = repeated(0)[0]
    folds, copy_of = Dependence.of({"x": train}).folds(0), np.unique(train, axis=0, return_inverse=True)[1]
    assert len(set(zip(folds, copy_of.ravel(), strict=True))) == 200
    assert np.count_nonzero(np.diff(Dependence.of({"x": series(0)[0]}).folds(0))) == 4


@pytest.mark.parametrize("model", MODELS)
def test_a_training_row_is_not_its_own_evidence(model):
    views, _ = clustered(500, widths=(12,))
    pile, is_odd = views["text"], np.arange(500) % 25 == 0
    pile[is_odd] += 2 * np.random.default_rng(0).normal(size=(20, 12))
    detector, in_folds = semae.Detector(model, **quick(model)), np.empty(500)
    for held in get_fold_masks(np.random.default_rng(1).permutation(500) % 5):
        in_folds[held] = detector.fit(pile[~held]).decision_function(pile[held])
    detector.fit(pile)
    for scores in (detector.decision_scores_, detector.decision_function(pile)):
        assert auc(is_odd, scores) > auc(is_odd, in_folds) - 0.03
    if model in ("consensus", "kde"):
        assert detector.predict(pile)[is_odd].mean() > 0.9
        np.testing.assert_array_equal(detector.decision_scores_, detector.decision_function(pile))


def test_every_row_calibrates_a_model_that_is_quick_to_refit():
    detector = semae.Detector().fit(clustered(600)[0])
    assert (detector.facts_["training_rows"], detector.facts_["calibration_rows"]) == (600, 600)
    assert detector.p_values({name: view + 50 for name, view in clustered(1)[0].items()})[0] == 1 / 601
