"""Each column's role and type."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from sklearn.datasets import load_breast_cancer

from generated import orders
from helpers import failure, only_run, semae
from semae import Detector, Retriever, SemaeError, load, read
from semae.data.readers import dates

RNG = np.random.default_rng(0)
BASE = pd.DataFrame(RNG.normal(size=(60, 2)).round(3), columns=["a", "b"])
FLAG = (np.arange(60) % 7 == 0).astype(int)


def saved(frame, header=True, **options):
    frame.to_csv("x.csv", index=False, header=header)
    return read("x.csv", **options)


def type_of(values, name="c"):
    dataset = saved(BASE.assign(**{name: values}))
    if dataset.widths["features"] == 2:
        return dataset.notes["left_aside"][name]
    return dataset.types["features"][2].name if dataset.types["features"] else "number"


@pytest.mark.parametrize(
    ("values", "kind"),
    [
        (["1.5", "?", "NA", "3", " ", "-"] * 10, "number"),
        (["1", "2", "3+"] * 20, "category"),
        (["3 years", "new", "7 years"] * 20, "category"),
        ([f"10.0.0.{number % 40}" for number in range(60)], "category"),
        (["TRUE", "false", ""] * 20, "boolean"),
        (["2024-03-01", "2024-03-02 10:30"] * 30, "time"),
        (["5 March 2024", "17 May 2023"] * 30, "time"),
        (["Jan 2024", "Feb 2024"] * 30, "time"),
        (["2024Q1", "2024Q2"] * 30, "time"),
        (["09:30", "14:05"] * 30, "time"),
        ([f"https://example.org/{number}.jpg" for number in range(60)], "URLs are never fetched"),
        (["one of two long answers", "the other of the answers"] * 30, "category"),
        ([f"x{number}" for number in range(60)], "no two rows alike"),
    ],
)
def test_types(values, kind):
    assert type_of(values) == kind


@pytest.mark.parametrize(
    "form",
    [
        "%Y-%m-%dT%H:%M:%SZ",
        "%Y/%m/%d %H:%M:%S",
        "%d.%m.%Y %H:%M:%S",
        "%d/%m/%y %H:%M:%S",
        "%m/%d/%Y %I:%M:%S %p",
        "%Y-%m-%d %H:%M:%S+05:30",
        "%d-%b-%Y %H:%M:%S",
        "%B %d, %Y %H:%M:%S",
    ],
)
def test_times_are_read_by_their_own_clock(form):
    times = orders(60)["placed"]
    seconds = saved(BASE.assign(when=times.dt.strftime(form))).views["features"][:, 2]
    np.testing.assert_array_equal(seconds, (times - pd.Timestamp(0)).dt.total_seconds())


@pytest.mark.parametrize("numbers", [[1704067200, 1706745600], [20240101, 20240201], [45292, 45323]])
def test_dates_may_be_numbers(numbers):
    assert saved(BASE.assign(order_date=numbers * 30)).views["features"][:2, 2].tolist() == [
        1704067200,
        1706745600,
    ]


def test_a_model_remembers_which_way_its_dates_are_written():
    def written(frame):
        return frame.assign(placed=frame["placed"].dt.strftime("%d/%m/%Y %H:%M:%S"))

    detector, new = Detector().fit(written(orders(200))), orders(5, start="2024-06-01", days=4)
    np.testing.assert_array_equal(detector.decision_function(written(new)), detector.decision_function(new))
    given = read(written(new), types={"placed": "%d/%m/%Y %H:%M:%S"})
    np.testing.assert_array_equal(detector.decision_function(given), detector.decision_function(new))


@pytest.mark.parametrize("name", ["anomaly", "is_anomaly", "Outlier", "isFraud", "attack"])
def test_names_of_faults_are_labels(name):
    dataset = saved(BASE.assign(**{name: FLAG * 1.0}))
    assert (dataset.widths, dataset.labels.tolist()) == ({"features": 2}, FLAG.tolist())


@pytest.mark.parametrize("name", ["index", "attack", "group_size"])
def test_a_measurement_is_a_feature_whatever_its_name(name):
    assert type_of(RNG.normal(size=60), name) == "number"


def test_a_column_that_restates_the_label_is_no_feature():
    frame = BASE.assign(attack_cat=np.where(FLAG, ["dos", "scan"] * 30, "normal"), label=FLAG)
    assert "left out: attack_cat (restates the label)" in repr(saved(frame))


@pytest.mark.parametrize(("name", "header"), [("patient_id", True), ("PolicyNumber", True), ("n", False)])
def test_a_running_number_is_the_id_and_stays_so(name, header):
    def numbered(start):
        return pd.concat([pd.DataFrame({name: start + 3 * np.arange(60)}), BASE], axis=1)

    detector = Detector().fit(saved(numbered(40), header))
    numbered(5000).to_csv("new.csv", index=False, header=header)
    np.testing.assert_array_equal(
        detector.decision_function("new.csv"), Detector().fit(BASE).decision_scores_
    )
    assert detector.explain("new.csv").index[0] == 5000


@pytest.mark.parametrize(
    ("column", "header", "option"),
    [
        ({"ticket": 100 + np.arange(60)}, True, "id"),
        ({"fraud_reported": np.where(FLAG, "Y", "N")}, True, "label"),
        ({"y": FLAG}, True, "label"),
        ({"2": FLAG}, False, "label"),
        ({"2": np.where(FLAG, "setosa", "virginica")}, False, "label"),
        ({"session_id": np.arange(60) // 3}, True, "group"),
    ],
)
def test_a_doubtful_column_stops_with_options_that_work(column, header, option):
    frame, (name,) = BASE.assign(**column), column
    with pytest.raises(SemaeError, match=f"'{name}' could be .* Set the {option} option to {name}"):
        saved(frame, header)
    assert (
        saved(frame, header, **{option: name}).widths
        == saved(frame, header, ignore=name).widths
        == {"features": 2}
    )
    assert saved(frame, header, types={name: "category"}).widths == {"features": 3}


def test_category_is_a_feature_unless_the_job_needs_a_label():
    frame = BASE.assign(category=["shoes", "bags", "hats"] * 20)
    assert Detector().fit(frame).predict(frame.assign(category="cars")).all()
    frame.to_csv("x.csv", index=False)
    semae("train", "data=files", "data.path=x.csv", "data.normal=[shoes,bags]")
    assert only_run()[1]["data"]["widths"] == {"features": 2}
    pairs = frame.assign(text_0=RNG.normal(size=60), text_1=RNG.normal(size=60))
    assert Retriever("cca3").fit(pairs).fitted.schema.columns["other"] == ["a", "b"]


def test_only_numbered_families_are_modalities():
    assert read(load_breast_cancer(as_frame=True).data).widths == {"features": 30}
    names = ["bill_length", "bill_depth", "pm10", "pm25", "text_emb_0", "text_emb_1", "V1", "V2", "V3"]
    frame = pd.DataFrame(RNG.normal(size=(9, 9)), columns=names)
    assert read(frame).widths == {"text": 2, "v": 3, "other": 4}
    assert read(frame, modalities=["bill"]).widths == {"bill": 2}


def test_every_command_says_how_it_read_its_input(capsys):
    frame = orders(80).assign(zip=RNG.choice([1010, 75001], 80), note="x", fold=["train", "test"] * 40)
    frame.assign(order_id=np.arange(80)).to_csv("x.csv", index=False)
    options = {"types": {"zip": "category"}, "ignore": ["no*"], "split": "fold"}
    lines = (
        "x.csv: 80 rows\n  features: time (placed); category (product, country, currency, zip); "
        "number (price, tax, count); boolean (gift)\n  id: order_id"
    )
    expected = lines + "\n  split: fold\n  left out: note (not asked for)"
    assert (
        repr(read("x.csv", **options)) == Detector().fit(read("x.csv", **options)).facts_["input"] == expected
    )
    semae(
        "train",
        "data=files",
        "data.path=x.csv",
        "data.types={zip:category}",
        "data.ignore=[no*]",
        "data.split=fold",
    )
    assert expected in capsys.readouterr().err
    semae("score", "runs", "x.csv", "-o", "scores.csv")
    assert lines + "\n  left out: note, fold" in capsys.readouterr().err
    with pytest.warns(UserWarning, match="unknown to the model: extra"):
        load("runs").predict(frame.assign(extra=1))
    frame.assign(price="high").to_csv("x.csv", index=False)
    assert "column 'price', row 0 holds 'high'" in failure(capsys, "score", "runs", "x.csv")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"types": {"c": "number"}}, "types option names 'c'"),
        ({"types": {"a": "float"}}, "choose from number"),
        ({"types": {"a": "text"}, "columns": {"both": ["a", "b"]}}, "cannot be a feature"),
        ({"encoders": "mustard"}, "for text and media"),
        ({"ignore": ["a", "c*"]}, "ignore option names 'c"),
        ({"split": "c"}, "no array or column 'c'"),
        ({"label": 7}, "no array or column '7'"),
        ({"sheet": "one"}, "for .xlsx files"),
        ({"samples": "columns"}, "for arrays"),
        ({"lable": "a"}, "no option lable"),
    ],
)
def test_an_option_is_used_or_refused(options, message):
    with pytest.raises(SemaeError, match=message):
        saved(BASE, **options)


@pytest.mark.filterwarnings("error")
def test_a_quarter_is_its_first_day():
    seconds = dates.parsed(pa.array(["2024Q1", "2023-Q4"]), "mixed")
    assert seconds.tolist() == np.array(["2024-01-01", "2023-10-01"], "M8[s]").astype(int).tolist()
