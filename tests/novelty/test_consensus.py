import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import minimize

import semae
from helpers import clustered, results, rows, separation
from helpers import semae as command
from semae.novelty.consensus.neighbours import HULL_RIDGE, LEAST_SQUARE, local_fit

(TRAIN, _), (TEST, LABELS) = clustered(400), clustered(200, seed=1)
DETECTOR = semae.Detector().fit(TRAIN)


@pytest.mark.parametrize("name", TEST)
def test_it_sees_and_names_a_swapped_modality(name):
    swapped = rows(TEST | {name: np.roll(TEST[name], 1, axis=0)}, np.roll(LABELS, 1) != LABELS)
    assert separation(DETECTOR, TEST, swapped) > 0.97
    assert (DETECTOR.explain(swapped)["disagrees"] == name).mean() > 0.9
    assert separation(semae.Detector(agreement=False).fit(TRAIN), TEST, swapped) < 0.7


def test_of_two_modalities_both_are_named():
    pair = {"text": TEST["text"][LABELS == 0][:9], "video": TEST["video"][LABELS == 1][:9]}
    assert set(DETECTOR.explain(pair)["disagrees"]) == {"text+video"}


def test_a_fault_in_gain_is_unusual():
    louder = TEST | {"audio": 20 * TEST["audio"]}
    assert separation(DETECTOR, TEST, louder) > 0.99
    assert (DETECTOR.explain(louder)["unusual"] == "audio").mean() > 0.95


@settings(max_examples=8)
@given(st.integers(-12, 12))
def test_units_do_not_matter(exponent):
    def converted(views):
        return views | {"audio": views["audio"] * np.float32(3.7 * 10.0**exponent)}

    scores = semae.Detector().fit(converted(TRAIN)).decision_function(converted(TEST))
    np.testing.assert_allclose(scores, DETECTOR.decision_function(TEST), atol=0.02)


def test_a_large_offset_costs_little():
    def shifted(views):
        return {name: view.astype(float) + 1e6 for name, view in views.items()}

    swapped = rows(TEST | {"text": np.roll(TEST["text"], 1, axis=0)}, np.roll(LABELS, 1) != LABELS)
    assert separation(semae.Detector().fit(shifted(TRAIN)), shifted(TEST), shifted(swapped)) > 0.97


def test_an_absent_modality_equals_one_of_nan_and_has_no_share():
    blank = TEST | {"video": np.full_like(TEST["video"], np.nan)}
    absent = {name: TEST[name] for name in ("text", "audio")}
    np.testing.assert_array_equal(DETECTOR.decision_function(blank), DETECTOR.decision_function(absent))
    assert not DETECTOR.explain(absent)["video"].any()
    with pytest.raises(semae.SemaeError, match="row 0 has no modality"):
        DETECTOR.decision_function({"video": blank["video"]})


def test_it_trains_when_no_row_is_complete():
    train = {
        name: np.where((np.arange(400) % 3 == index)[:, None], np.nan, view)
        for index, (name, view) in enumerate(TRAIN.items())
    }
    swapped = rows(TEST | {"text": np.roll(TEST["text"], 1, axis=0)}, np.roll(LABELS, 1) != LABELS)
    assert separation(semae.Detector().fit(train), TEST, swapped) > 0.95


def test_one_modality_twenty_rows_and_a_sampled_reference():
    normal, novel = TEST["text"][LABELS == 0], TEST["text"][LABELS != 0]
    assert separation(semae.Detector().fit(normal[:20]), normal[20:], novel) > 0.95
    assert semae.Detector(max_rows=50).fit(TRAIN).facts_["kept"]["text"]["rows"] == 50


@given(st.integers(0, 1000), st.integers(1, 30))
def test_the_residual_is_that_of_the_best_blend_of_neighbours(seed, width):
    offsets = np.random.default_rng(seed).normal(size=(10, width))
    ridge = HULL_RIDGE * np.square(offsets).sum(axis=1).mean() + LEAST_SQUARE
    best = minimize(
        lambda weights: np.square(weights @ offsets).sum() + ridge * weights @ weights,
        np.full(10, 0.1),
        constraints={"type": "eq", "fun": lambda weights: weights.sum() - 1},
        tol=1e-12,
    )
    distance = np.sort(np.linalg.norm(offsets, axis=1).clip(LEAST_SQUARE**0.5))[:5].mean()
    expected = [distance, best.fun**0.5, offsets.var(axis=0).sum() ** 0.5]
    np.testing.assert_allclose(local_fit(offsets[None], 5)[0], expected, rtol=1e-5)


def test_real_mismatches_are_found_and_named(real_data):
    command("train", "data=files", f"data.path={real_data}/multiview/scene15.mat", "data.task=mismatch")
    (result,) = results().values()
    assert result["metrics"]["auc"] > 0.93
    assert result["metrics"]["swap_named"] > 0.8
