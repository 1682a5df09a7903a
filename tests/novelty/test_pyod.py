"""PyOD's detectors as models."""

import numpy as np
import pytest
from pyod.models.copod import COPOD
from pyod.models.ecod import ECOD
from pyod.models.iforest import IForest
from sklearn.preprocessing import StandardScaler

import semae
from helpers import clustered
from semae.novelty import pyod_detector
from semae.novelty.ecdf_scores import EcdfScorer

TRAIN, TEST = clustered(100)[0], clustered(30, seed=1)[0]


def test_the_scores_are_pyods_own():
    ours = semae.Detector(
        "pyod", detector="IForest", options={"n_estimators": 9}, seed=4, calibration_fraction=0
    )
    train, test = (np.hstack(list(one.values())).astype(float) for one in (TRAIN, TEST))
    scale = StandardScaler().fit(train).transform
    expected = IForest(n_estimators=9, random_state=4).fit(scale(train)).decision_function(scale(test))
    np.testing.assert_allclose(ours.fit(TRAIN).decision_function(TEST), expected, atol=1e-6)


@pytest.mark.parametrize(
    "settings",
    [
        {"detector": "LODA"},
        {"detector": "ECOD"},
        {"detector": "DeepSVDD", "options": {"epochs": 1}},
        {"detector": "LOF", "per_modality": True, "scaling": "unit"},
    ],
)
def test_a_saved_detector_scores_as_it_did(settings):
    (fitted := semae.Detector("pyod", **settings).fit(TRAIN)).save("m.semae")
    np.testing.assert_array_equal(
        semae.load("m.semae").decision_function(TEST), fitted.decision_function(TEST)
    )


def test_one_that_would_score_otherwise_is_refused():
    fitted = semae.Detector("pyod").fit(TRAIN)
    fitted.fitted_.model.options = {"n_neighbors": 20}
    fitted.save("m.semae")
    with pytest.raises(semae.SemaeError, match="no longer gives the scores"):
        semae.load("m.semae").decision_function(TEST)


@pytest.mark.parametrize(
    ("settings", "message"), [({"detector": "knn"}, "it has .*KNN"), ({"options": {"k": 3}}, "no setting k")]
)
def test_mistakes_are_named(settings, message):
    with pytest.raises(semae.SemaeError, match=message):
        semae.Detector("pyod", **settings).fit(TRAIN)


@pytest.mark.parametrize("detector", ["COF", "SOS", "SOD", "LOCI", "LMDD", "CD", "DIF", "ROD", "ALAD"])
def test_a_detector_that_cannot_score_a_row_by_itself_is_refused(detector):
    with pytest.raises(semae.SemaeError, match=f"PyOD's {detector} .* cannot be calibrated"):
        semae.Detector("pyod", detector=detector).fit(TRAIN)


@pytest.mark.parametrize("detector", ["SOS", "CD"])
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_an_unlisted_detector_that_depends_on_its_batch_is_refused(detector, monkeypatch):
    monkeypatch.setattr(pyod_detector, "UNSUPPORTED_DETECTORS", {})
    with pytest.raises(semae.SemaeError, match=f"PyOD's {detector} .*batch"):
        semae.Detector("pyod", detector=detector).fit(TRAIN)


@pytest.mark.parametrize(
    "settings",
    [
        {"detector": "ECOD"},
        {"detector": "COPOD", "per_modality": True},
        {"detector": "VAE", "options": {"epoch_num": 2}},
    ],
)
def test_a_row_scores_the_same_in_any_batch_and_distant_rows_are_flagged(settings):
    detector = semae.Detector("pyod", **settings).fit(TRAIN)
    batch = {name: np.vstack([view, *[view + 50 * view.std()] * 10]) for name, view in TEST.items()}
    first_row = {name: view[:1] for name, view in TEST.items()}
    assert detector.decision_function(batch)[0] == pytest.approx(detector.decision_function(first_row)[0])
    assert detector.predict(batch)[30:].all()


@pytest.mark.parametrize("reference_class", [ECOD, COPOD])
@pytest.mark.parametrize("seed", range(3))
def test_ecdf_scores_are_pyods_for_a_batch_of_one_row(reference_class, seed):
    rng = np.random.default_rng(seed)
    train, test = (rng.standard_t(3, (count, 6)) for count in (41, 30))
    for rows in (train, test):
        rows[:, :2] = rows[:, :2].round()  # ties
    train[:, 2], test[::2, 2] = 0, 0  # a constant column
    reference, scorer = reference_class().fit(train), EcdfScorer(reference_class.__name__)
    scorer.fit(train)
    expected = [reference.decision_function(row[None])[0] for row in test]
    np.testing.assert_allclose(scorer.decision_function(test), expected)


def test_ae1svm_scores_a_single_row():
    detector = semae.Detector("pyod", detector="AE1SVM", options={"epochs": 1}).fit(TRAIN)
    first_row = {name: view[:1] for name, view in TEST.items()}
    assert detector.decision_function(first_row) == pytest.approx(
        detector.decision_function(TEST)[:1], rel=1e-4
    )
