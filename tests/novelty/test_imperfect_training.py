"""Training rows with novelties among them, unmarked or marked, and flags for a whole batch."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import false_discovery_control

import semae
from helpers import DETECTORS, clustered, failure, only_run, quick, results, separation
from helpers import semae as command
from semae.novelty.calibration import apply_benjamini_hochberg


def drawn(n_rows, seed, shift=0.0, columns=slice(None)):
    rows = np.random.default_rng(seed).normal(size=(n_rows, 12))
    rows[:, columns] += shift
    return rows


NORMAL, NEW = drawn(570, 0), drawn(2000, 1)
PILE, IS_NOVEL = np.r_[NORMAL, 0.5 * drawn(30, 2, 6)], np.arange(600) >= 570


@pytest.mark.parametrize("model", ["consensus", "kde", "mean_distance", "dae"])
def test_with_contamination_a_cluster_of_novelties_is_not_learned(model):
    detector = semae.Detector(model, contamination=0.05, **quick(model)).fit(PILE)
    assert detector.predict(0.5 * drawn(200, 3, 6)).mean() > 0.95
    assert detector.predict(NEW).mean() < 0.08
    assert detector.facts_["training_rows"] <= 570


def test_fit_predict_flags_the_share_that_is_asked_for_also_after_loading():
    detector = semae.Detector(contamination=0.05)
    np.testing.assert_array_equal(detector.fit_predict(PILE), IS_NOVEL)
    np.testing.assert_array_equal(detector.decision_scores_, detector.decision_function(PILE))
    detector.save("robust.semae")
    np.testing.assert_array_equal(semae.load("robust.semae").labels_, IS_NOVEL)
    assert semae.Detector().fit(PILE).predict(0.5 * drawn(200, 3, 6)).mean() < 0.2
    assert semae.Detector(false_alarm_rate=0.1).fit_predict(PILE).sum() == 60


def test_contamination_that_is_not_there_keeps_the_rate_and_a_sparse_class():
    def rows(seed):
        return np.r_[drawn(800, seed), 3 * drawn(200, seed + 1, 8)]

    detector = semae.Detector(contamination=0.05).fit(rows(0))
    assert detector.predict(rows(5)).mean() < 0.07
    assert detector.predict(rows(5)[800:]).mean() < 0.35


@pytest.mark.parametrize("share", [-0.1, 0.6, "auto"])
def test_an_impossible_contamination_is_refused(share):
    with pytest.raises(semae.SemaeError, match="contamination"):
        semae.Detector(contamination=share).fit(NORMAL)


@pytest.mark.parametrize("model", [one for one in DETECTORS if one != "consensus"])
def test_no_model_trains_on_a_known_novelty(model):
    marked, clean = (semae.Detector(model, **quick(model)) for _ in range(2))
    marked.fit(PILE[::4], IS_NOVEL[::4])
    np.testing.assert_array_equal(marked.p_values(NEW[:50]), clean.fit(NORMAL[::4]).p_values(NEW[:50]))
    assert marked.facts_["novelties_left_out"] == 7


def test_known_novelties_catch_their_like_and_spare_the_rest():
    known, y = drawn(5, 2, 2.5, [0, 1]), np.arange(575) >= 570
    taught, plain = semae.Detector().fit(np.r_[NORMAL, known], y), semae.Detector().fit(NORMAL)
    alike, unseen = drawn(500, 3, 2.5, [0, 1]), drawn(500, 4, 4, [5, 6])
    assert separation(taught, NEW, alike) > separation(plain, NEW, alike) + 0.04
    assert separation(taught, NEW, unseen) > separation(plain, NEW, unseen) - 0.01
    assert taught.predict(NEW).mean() < 0.07
    assert taught.decision_scores_[y].mean() > np.quantile(taught.decision_scores_[~y], 0.9)
    taught.save("taught.semae")
    np.testing.assert_array_equal(semae.load("taught.semae").p_values(alike), taught.p_values(alike))


def test_known_novelties_may_lack_a_modality_and_new_rows_too():
    (views, labels), (new, new_labels) = clustered(500), clustered(1000, seed=1)
    views["text"][labels == 3] = np.nan
    detector = semae.Detector().fit(views, labels == 3)
    for names in (list(new), ["text"], ["audio"]):
        flags = detector.predict({name: new[name] for name in names})
        assert flags[new_labels < 3].mean() < 0.08
        assert flags[new_labels == 3].mean() > 0.9


def test_a_category_that_only_known_novelties_have_stays_unseen():
    frame = pd.DataFrame(PILE[:, :2] % 1).assign(state=np.where(IS_NOVEL, "broken", ["on", "off"] * 300))
    detector = semae.Detector().fit(frame, pd.Series(IS_NOVEL))
    assert detector.predict(frame[-30:].assign(**{"state": "broken"})).all()


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (np.where(IS_NOVEL, -1, 1), "y holds -1"),
        (np.arange(600) % 3, "y holds 2"),
        (np.where(IS_NOVEL, np.nan, 0), "y holds nan"),
        (np.where(IS_NOVEL, "bad", "good"), "y holds 'good', 'bad'"),
        (pd.array([None, *IS_NOVEL[1:]], dtype="boolean"), "y holds <NA>"),
        (np.ones(600), "every row"),
        (np.zeros(5), "each of the 600 rows"),
    ],
)
def test_any_other_y_is_refused(y, message):
    with pytest.raises(semae.SemaeError, match=message):
        semae.Detector().fit(PILE, y)


def test_the_command_line_learns_from_the_training_split_as_python_does():
    split = np.repeat(["train", "test"], [600, 100])
    rows, label = np.r_[PILE, NEW[:50], drawn(50, 3, 1)], np.r_[IS_NOVEL, np.arange(100) >= 50]
    np.savez("rows.npz", features=rows, label=label.astype(int), split=split)
    train = ["train", "data=files", "data.path=rows.npz", "data.normal=[0]"]
    command(*train)
    folder, result = only_run()
    assert (result["known_novelties"], result["training_rows"]) == (30, 570)
    expected = semae.Detector().fit(PILE, IS_NOVEL).decision_function(rows[600:])
    np.testing.assert_allclose(pd.read_csv(folder / "scores.csv").score, expected, rtol=1e-5, atol=1e-5)
    command(*train, "calibration.contamination=0.1")
    (robust,) = results().keys() - {folder}
    assert semae.load(robust).contamination == 0.1


@given(st.lists(st.integers(1, 997), min_size=1, max_size=40), st.sampled_from([0.01, 0.1, 0.5]))
def test_discoveries_are_benjamini_and_hochbergs(counts, rate):
    p = (np.array(counts) / 997) ** 3
    np.testing.assert_array_equal(apply_benjamini_hochberg(p, rate), false_discovery_control(p) <= rate)


def test_the_share_of_false_flags_is_bounded_where_a_false_alarm_rate_is_not(capsys):
    shares = []
    for seed in range(10):
        detector = semae.Detector().fit(drawn(800, seed))
        batch = np.r_[drawn(970, seed + 100), drawn(30, seed + 200, 2)]
        flags = detector.predict(batch, false_discovery_rate=0.1), detector.predict(batch)
        shares.append([*(one[:970].sum() / max(one.sum(), 1) for one in flags), flags[0][970:].mean()])
    bounded, unbounded, recall = np.mean(shares, axis=0)
    assert bounded <= 0.1 < 0.5 < unbounded
    assert recall > 0.9
    assert detector.predict([], false_discovery_rate=0.1).shape == (0,)

    detector.save("detector.semae")
    np.save("batch.npy", batch)
    command("score", "detector.semae", "batch.npy", "--false-discovery-rate", 0.1, "-o", "scores.csv")
    np.testing.assert_array_equal(pd.read_csv("scores.csv").flagged, flags[0])
    message = failure(capsys, "score", "detector.semae", "batch.npy", "--false-discovery-rate", 2)
    assert "--false-discovery-rate" in message
    with pytest.raises(semae.SemaeError, match="not both"):
        detector.predict(batch, 0.05, false_discovery_rate=0.1)
