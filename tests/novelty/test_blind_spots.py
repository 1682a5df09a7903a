"""Faults in a table that the default detector has to see, whatever the columns' units."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import semae
from generated import correlated, rare_kinds
from helpers import clustered, only_run, separation
from helpers import semae as command


def small_column(train, new):
    centre, spread = np.r_[0.05, [500] * 7], np.r_[0.005, [100] * 7]
    train, new = centre + spread * train[:, :8], centre + spread * new[:, :8]
    return train, new, new * np.r_[10, [1] * 7]


def all_sensors_rise(train, new):
    return 293 + train, 293 + new, 298 + new


def flag_never_set(train, new):
    train, new = (np.c_[100 * rows, np.zeros(len(rows))] for rows in (train, new))
    return train, new, np.c_[new[:, :-1], np.ones(len(new))]


def placeholders(train, new):
    train[:5, 0] = -9999
    return train, new, new + 20 * np.eye(new.shape[1])[0]


def huge(train, new):
    return 1e200 * train, 1e200 * new, 1e200 * (new + 5)


def tiny(train, new):
    return 1e-200 * train, 1e-200 * new, 1e-200 * (new + 5)


@pytest.mark.parametrize("width", [8, 32, 100])
@pytest.mark.parametrize("case", [small_column, all_sensors_rise, flag_never_set, placeholders, huge, tiny])
def test_the_fault_is_flagged_and_normal_rows_are_not(case, width):
    train, normal, faulty = case(correlated(1000, width), correlated(400, width, seed=1))
    detector = semae.Detector().fit(train)
    assert detector.predict(faulty).mean() >= 0.95
    assert detector.predict(normal).mean() < 0.09  # three standard errors


@settings(max_examples=10)
@given(st.integers(0, 1000), st.sampled_from([3, 12, 40]))
def test_a_columns_unit_and_origin_change_no_score(seed, width):
    rng = np.random.default_rng(seed)
    train, new = np.exp(correlated(200, width) / 2), np.exp(correlated(50, width, seed=1))
    unit = rng.choice([-1, 1], width) * 10 ** rng.uniform(-9, 9, width)
    origin = unit * 10 ** rng.uniform(-2, 6, width)
    converted = semae.Detector().fit(train * unit + origin).decision_function(new * unit + origin)
    np.testing.assert_allclose(converted, semae.Detector().fit(train).decision_function(new), atol=0.01)


def test_rare_normal_kinds_are_told_from_unseen_ones():
    train, known, unseen = rare_kinds(24_000, 60)
    detector = semae.Detector().fit(train)
    assert separation(detector, known, unseen) > 0.99
    assert {(one["rows"], one["search"]) for one in detector.facts_["kept"].values()} == {
        (24_000, "inverted lists")
    }
    detector.save("m.semae")
    np.testing.assert_array_equal(
        semae.load("m.semae").decision_function(known), detector.decision_function(known)
    )


def test_the_explanation_names_the_column_with_its_value_and_the_expected_one(capsys):
    train, new = (
        pd.DataFrame(20 + correlated(size, 5, seed=size), columns=["speed", "load", "heat", "flow", "wear"])
        for size in (500, 20)
    )
    faulty = new.assign(heat=new["heat"] + 30)
    detector = semae.Detector().fit(train)
    detector.save("m.semae")
    faulty.to_csv("new.csv", index=False)
    command("score", "m.semae", "new.csv", "--explain", "-o", "scores.csv")
    for told in (detector.explain(faulty), pd.read_csv("scores.csv")):
        assert set(told["column"]) == {"heat"}
        np.testing.assert_allclose(told["value"].astype(float), faulty["heat"], rtol=1e-6)
        assert told["expected"].between(train["heat"].min(), train["heat"].max()).all()
    assert "column" not in semae.Detector().fit(clustered(60)[0]).explain(clustered(5)[0])


def test_the_reported_files(real_data):
    if not (cases := real_data.parent / "cases/detector").is_dir():
        pytest.skip("the reported files are not beside SEMAE_DATA")

    def flagged(train, new):
        return semae.Detector().fit(semae.read(cases / train)).predict(semae.read(cases / new)).mean()

    assert 0.02 < flagged("train_rows_repeated_3x.npz", "train_rows_repeated_3x.new_normal.npz") < 0.08
    assert flagged("never_set_flag.train.csv", "never_set_flag.new.csv") == 1
    command("train", "data=files", f"data.path={cases}/standardised_table_X_y.mat", "data.normal=[0]")
    assert only_run()[1]["metrics"]["auc"] >= 0.98


def test_real_tables(real_data):
    for name, least in (("cardio", 0.9), ("annthyroid", 0.9), ("satimage-2", 0.99)):
        command(
            "train",
            "data=files",
            f"data.path={real_data}/adbench/{name}.npz",
            "data.normal=[0]",
            f"out={name}",
        )
        assert only_run(name)[1]["metrics"]["auc"] > least
