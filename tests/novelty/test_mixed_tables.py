"""Categories, times and gaps as features."""

import numpy as np
import pandas as pd
import pytest
from safetensors.numpy import load_file

import semae
from generated import orders
from helpers import DETECTORS, only_run, quick
from helpers import semae as command
from semae.lightning import FeatureDataModule

TRAIN, NEW = orders(1500), orders(2000, seed=1, start="2026-03-01")


@pytest.fixture(scope="module")
def detector():
    return semae.Detector().fit(TRAIN)


def with_gaps(frame, share, seed=0):
    gaps = np.random.default_rng(seed).random(frame.shape) < share
    gaps[gaps.all(axis=1), 0] = False
    return frame.astype(dict.fromkeys(frame.select_dtypes(bool), "boolean")).mask(gaps)


@pytest.mark.parametrize(
    ("change", "column", "expected"),
    [
        ({"product": "piano"}, {"product"}, None),
        (
            {"currency": lambda frame: frame["currency"].map({"EUR": "JPY"}).fillna("EUR")},
            {"currency", "country"},
            None,
        ),
        (
            {"placed": lambda frame: frame["placed"].dt.normalize() + pd.Timedelta(hours=2)},
            {"placed"},
            "about ",
        ),
        ({"count": 40}, {"count"}, None),
    ],
)
def test_a_wrong_cell_is_flagged_and_named(detector, change, column, expected):
    wrong = NEW[:200].assign(**change)
    explanation = detector.explain(wrong)
    assert detector.predict(wrong).mean() > 0.9
    assert explanation["column"].isin(column).mean() > 0.9
    named = explanation[explanation["column"].isin(column)]
    assert all(
        str(wrong.loc[row, one["column"]]) == str(one["value"]).removesuffix(".0")
        for row, one in named.iterrows()
    )
    assert expected is None or named["expected"].str.startswith(expected).all()


def test_the_expected_category_is_the_one_that_the_other_cells_call_for(detector):
    explanation = detector.explain(NEW[:100].assign(currency="XYZ"))
    named = explanation["expected"] != "various"  # where most neighbours agree
    assert named.mean() > 0.5
    assert (explanation["expected"] == NEW["currency"][:100])[named].mean() > 0.9


def test_spelling_does_not_make_a_category_new(detector):
    shouted = NEW[:50].assign(
        country=" " + NEW["country"].str.upper(), gift=NEW["gift"].map({True: "yes", False: "no"})
    )
    np.testing.assert_array_equal(detector.decision_function(shouted), detector.decision_function(NEW[:50]))


def test_new_names_are_normal_where_they_keep_coming():
    def with_customers(frame, seed):
        return frame.assign(customer=[f"c{one}" for one in np.random.default_rng(seed).zipf(1.2, len(frame))])

    assert semae.Detector().fit(with_customers(TRAIN, 0)).predict(with_customers(NEW, 1)).mean() < 0.07


@pytest.mark.parametrize("step", ["1s", "1min", "1h", "1D", "30D"])
@pytest.mark.parametrize("form", ["times", "unix", "counter"])
def test_time_that_moves_on_is_not_novel(step, form):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(2000, 3)), columns=list("abc"))
    times = pd.date_range("1990-01-01", periods=2000, freq=step, unit="s")
    frame["timestamp"] = {"times": times, "unix": times.astype(int), "counter": np.arange(2000) / 10}[form]
    assert semae.Detector().fit(frame[:1000]).predict(frame[1000:]).mean() < 0.075


def test_the_span_between_two_times_is_a_feature():
    def shipped(frame, hours):
        return frame.assign(shipped=frame["placed"] + pd.to_timedelta(hours + frame["count"], unit="h"))

    detector = semae.Detector().fit(shipped(TRAIN, 48))
    assert detector.predict(shipped(NEW, 48)).mean() < 0.07
    early = shipped(NEW[:50], 48 - 7 * 24)
    assert detector.predict(early).all()
    assert detector.explain(early)["expected"].str.match(r"2 days, .* after placed").all()


@pytest.mark.parametrize("model", ["consensus", "kde"])
@pytest.mark.parametrize(
    ("in_training", "in_new_rows"), [(0, 0.1), (0, 0.4), (0.1, 0), (0.1, 0.1), (0.35, 0.35)]
)
def test_the_false_alarm_rate_holds_with_gaps(model, in_training, in_new_rows):
    detector = semae.Detector(model).fit(with_gaps(TRAIN, in_training))
    assert detector.predict(with_gaps(NEW, in_new_rows, seed=1)).mean() < 0.07


def test_a_gap_is_not_filled_between_two_values_that_would_fit():
    angles = np.random.default_rng(0).uniform(0, 7, 2000)
    ring = pd.DataFrame({"p": np.cos(angles), "q": np.sin(angles)}) + np.random.default_rng(1).normal(
        0, 0.02, (2000, 2)
    )
    assert semae.Detector().fit(ring[:1000]).predict(ring[1000:].assign(q=np.nan)).mean() < 0.07


def test_a_row_with_gaps_is_judged_by_what_it_has(detector):
    wrong = NEW[:100].assign(price=np.nan, country=None, count=40)
    assert detector.predict(wrong).all()
    assert (detector.explain(wrong)["column"] == "count").all()


def test_a_row_with_gaps_is_not_its_own_evidence_in_any_batch():
    rows = with_gaps(TRAIN[:400], 0.2)
    detector = semae.Detector().fit(rows)
    alone = [detector.decision_function(rows[row : row + 1])[0] for row in range(30)]
    np.testing.assert_allclose(alone, detector.decision_scores_[:30], rtol=1e-5, atol=1e-5)


@pytest.mark.parametrize("model", DETECTORS)
def test_every_detector_takes_a_mixed_table_and_saves_its_encoders(model):
    rows, new = with_gaps(TRAIN[:150], 0.05), with_gaps(NEW[:20], 0.2).assign(product="piano")
    detector = semae.Detector(model, **quick(model)).fit(rows)
    detector.save("m.semae")
    np.testing.assert_array_equal(
        semae.load("m.semae").decision_function(new), detector.decision_function(new)
    )


def test_encoders_see_no_test_row():
    rows = TRAIN[:200].assign(split=["train"] * 150 + ["test"] * 50)
    rows.loc[150:, "product"] = "piano"
    rows.to_csv("x.csv", index=False)
    command("train", "data=files", "data.path=x.csv")
    assert only_run()[1]["encoded"]["product"] == "5 categories"
    assert only_run()[1]["metrics"]["false_alarm_rate"] == 1


def test_a_model_without_rows_keeps_none_to_fill_gaps():
    rows = pd.DataFrame(np.random.default_rng(0).normal(size=(100, 4)), columns=list("abcd"))
    semae.Detector("mean_distance").fit(rows).save("m.semae")
    stored = [array for array in load_file("m.semae").values() if array.shape[1:] == (4,)]
    assert stored
    assert not np.isin(np.vstack(stored), rows).any()


def test_retrieval_and_lightning_take_encoded_tables():
    rows = semae.read(TRAIN, columns={"place": ["country"], "money": ["currency", "tax"]})
    _, found = semae.Retriever("cca").fit(rows).search([{"country": "Peru"}], NEW[["currency", "tax"]], k=5)
    assert set(NEW["currency"][found[0]]) == {"PEN"}
    data = FeatureDataModule(TRAIN, ignore="gift", batch_size=None)
    features, _ = next(iter(data.train_dataloader()))
    assert (
        features["features"].shape[1] == data.widths["features"] == data.encode(NEW)["features"].shape[1] > 8
    )


def test_onnx_refuses_what_its_graph_could_not_encode():
    with pytest.raises(semae.SemaeError, match="numbers alone"):
        semae.Detector("dae", epochs=1).fit(TRAIN[:50]).export_onnx("m.onnx")


def test_real_tables_need_no_option(real_data):
    claims = semae.read(real_data / "raw/vehicle_claims/index.csv")
    assert (len(claims), claims.widths, claims.labels.sum()) == (15_420, {"features": 31}, 923)
    clothes = pd.read_csv(real_data / "raw/fashion/index.csv").sample(frac=1, random_state=0)
    clothes = clothes.drop(columns=["image", "title"])
    detector = semae.Detector().fit(clothes[:800])
    for column in ("gender", "baseColour", "season", "usage"):
        assert (detector.explain(clothes[800:].assign(**{column: "Zebra"}))["column"] == column).mean() > 0.95


@pytest.mark.parametrize("value", ["timed out", 504, 0.0])
def test_a_value_in_a_column_that_was_always_empty_is_novel(value):
    semae.Detector().fit(TRAIN[:300].assign(error=None)).save("m.semae")
    detector, new = semae.load("m.semae"), NEW[:100]
    assert detector.predict(new.assign(error=["NA", None] * 50)).mean() < 0.15
    new.assign(error=value).to_csv("new.csv", index=False)
    for rows in (new.assign(error=value), "new.csv", semae.read("new.csv")):
        assert detector.predict(rows).all()
        assert detector.explain(rows)[["column", "expected"]].value_counts()["error", "empty"] >= 95
