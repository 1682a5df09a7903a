"""What every detector promises."""

import pickle
import random
from functools import cache
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest
import torch
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

import semae
from helpers import DETECTORS, clustered, quick, rows
from semae.metrics.novelty import auc

pytestmark = pytest.mark.parametrize("model", DETECTORS)
VIEWS, LABELS = clustered(400)
TRAIN, TEST = rows(VIEWS, np.flatnonzero(LABELS[:300] == 0)), rows(VIEWS, slice(300, None))


@cache
def fitted(model):
    return semae.Detector(model).fit(TRAIN)


def test_defaults_find_a_new_class(model):
    scores = fitted(model).decision_function(TEST)
    assert auc(LABELS[300:] != 0, scores) > 0.85
    assert (scores.dtype, len(np.unique(scores))) == (np.float32, 100)


def test_a_row_scores_the_same_alone_and_in_any_batch(model):
    together = fitted(model).decision_function(TEST)
    alone = [fitted(model).decision_function(rows(TEST, [row]))[0] for row in range(5)]
    np.testing.assert_allclose(alone, together[:5], rtol=1e-3, atol=1e-4)


def test_saving_changes_nothing(model):
    fitted(model).save("m.semae")
    for copy in (semae.load("m.semae"), pickle.loads(pickle.dumps(fitted(model)))):
        np.testing.assert_array_equal(copy.decision_function(TEST), fitted(model).decision_function(TEST))
        np.testing.assert_array_equal(copy.p_values(TEST), fitted(model).p_values(TEST))
        assert copy.get_params() == fitted(model).get_params()


def test_fitting_repeats_at_seed_zero_and_leaves_no_trace(model, capfd):
    def states():
        return random.getstate(), pickle.dumps(np.random.get_state()), torch.get_rng_state().tolist()

    import_module("rich.style")  # scikit-learn imports it on use, and it then draws from `random`
    detector, inputs, before = semae.Detector(model, seed=0, **quick(model)), pickle.dumps(TRAIN), states()
    first = detector.fit(TRAIN).decision_function(TEST)
    assert (states(), pickle.dumps(TRAIN)) == (before, inputs)
    torch.rand(3)
    np.testing.assert_array_equal(clone(detector).fit(TRAIN).decision_function(TEST), first)
    assert (tuple(capfd.readouterr()), list(Path().iterdir())) == (("", ""), [])


def test_it_is_a_scikit_learn_estimator(model):
    detector = semae.Detector(model, **quick(model)).set_params(seed=3)
    assert clone(detector).get_params().items() >= ({"model": model, "seed": 3} | quick(model)).items()
    with pytest.raises(NotFittedError):
        detector.predict(TEST)
    with pytest.raises(ValueError, match="no setting depth"):
        detector.set_params(depth=1)


def test_narrow_constant_and_integer_features_work(model):
    counts = np.random.default_rng(0).integers(9, size=(60, 3), dtype=np.uint8)
    views = {
        "one": counts[:, :1],
        "constant": np.full((60, 9), 7),
        "mixed": np.c_[counts, np.ones(60, np.uint8)],
    }
    detector = semae.Detector(model, **quick(model)).fit(views)
    scores = detector.decision_function(views)
    assert np.isfinite(scores).all()
    assert detector.predict(views | {"one": np.full((60, 1), 1e30)}).all()


def test_shares_add_up_and_point_at_the_changed_modality(model):
    odd = rows(TRAIN, slice(20)) | {"audio": TRAIN["audio"][:20, ::-1] * 6}
    if model in ("ocsvm", "kde", "deep_svdd", "pyod"):
        with pytest.raises(semae.SemaeError, match="no score per modality"):
            fitted(model).explain(odd)
        return
    shares = fitted(model).explain(odd).select_dtypes("number")
    np.testing.assert_allclose(shares.sum(axis=1), 1, rtol=1e-5)
    assert shares.mean().idxmax() == "audio"


def test_too_few_rows_are_refused(model):
    with pytest.raises(semae.SemaeError, match="Too few rows"):
        semae.Detector(model).fit(rows(TRAIN, [0]))
