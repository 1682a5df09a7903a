"""One table in each of its forms."""

from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import semae
from generated import orders
from helpers import clustered, quick
from helpers import semae as command

TABLE = orders(120).assign(order_id=np.arange(120) + 7)
TABLE.loc[3, "price"], TABLE.loc[5, "country"], TABLE.loc[8, "placed"] = np.nan, None, pd.NaT


def hugging_face(frame):
    from datasets import Dataset

    return Dataset.from_pandas(frame[::-1], preserve_index=False).select(range(len(frame))[::-1])


def file(name, write):
    def saved(frame):
        write(frame, name)
        return name

    return saved


def arff(frame, name):
    kinds = dict.fromkeys(frame, "numeric") | {"placed": 'date "yyyy-MM-dd HH:mm:ss"'}
    kinds |= {
        one: "{" + ",".join(frame[one].dropna().unique()) + "}" for one in ("product", "country", "currency")
    }
    rows = frame.astype({"gift": int}).to_csv(index=False, header=False, na_rep="?")
    attributes = "".join(f"@attribute {one} {kinds[one]}\n" for one in frame)
    Path(name).write_text(f"@relation r\n{attributes}@data\n{rows}")


FORMS = {
    "polars": pl.from_pandas,
    "arrow": pa.Table.from_pandas,
    "records": lambda frame: frame.to_dict("records"),
    "hugging face": hugging_face,
    "categorical": lambda frame: frame.astype({"country": "category", "count": "Int64"}),
    "time zone": lambda frame: frame.assign(placed=frame["placed"].dt.tz_localize("Asia/Tokyo")),
    "read": semae.read,
    "csv": file("x.csv", lambda frame, name: frame.to_csv(name, index=False)),
    "german csv": file(
        "x.csv", lambda frame, name: frame.to_csv(name, sep=";", decimal=",", date_format="%d.%m.%Y %H:%M:%S")
    ),
    "parquet": file("x.parquet", pd.DataFrame.to_parquet),
    "json lines": file(
        "x.jsonl", lambda frame, name: frame.to_json(name, orient="records", lines=True, date_format="iso")
    ),
    "xlsx": file("x.xlsx", lambda frame, name: frame.to_excel(name, index=False, startrow=2, startcol=1)),
    "arff": file("x.arff", arff),
}


@pytest.fixture(scope="module")
def detector():
    return semae.Detector().fit(TABLE)


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_model_and_scores(form, detector):
    np.testing.assert_array_equal(
        semae.Detector().fit(FORMS[form](TABLE)).decision_scores_, detector.decision_scores_
    )
    new = orders(9, seed=1).assign(order_id=np.arange(9)).iloc[:, ::-1]
    np.testing.assert_array_equal(
        detector.decision_function(FORMS[form](new)), detector.decision_function(new)
    )


@pytest.mark.parametrize("form", ["polars", "arrow", "records", "json lines", "csv"])
def test_a_column_of_vectors_is_a_modality(form):
    vectors = clustered(9, (4,))[0]["text"].astype(float).round(4)
    dataset = semae.read(FORMS[form](pd.DataFrame({"embedding": [None, *vectors[1:].tolist()], "age": 3})))
    vectors[0] = np.nan
    np.testing.assert_array_equal(dataset.views["embedding"], vectors)


def test_a_record_may_lack_its_vector():
    views, _ = clustered(60, (4, 1))
    detector = semae.Detector().fit(
        pd.DataFrame({"embedding": list(views["text"]), "age": views["audio"][:, 0]})
    )
    np.testing.assert_array_equal(
        detector.decision_function([{"embedding": None, "age": 1.5}]),
        detector.decision_function({"other": [[1.5]]}),
    )


def test_json_lines_as_pythons_json_writes_them():
    Path("x.jsonl").write_text('{"a": NaN, "b": 1.5}\n\n{"a": 2, "b": "n/a"}\n')
    np.testing.assert_equal(semae.read("x.jsonl").views, {"features": [[np.nan, 1.5], [2, np.nan]]})
    Path("x.jsonl").write_text('{"a": 1}\n{"a": \n')
    with pytest.raises(semae.SemaeError, match="line 2 is not one JSON object"):
        semae.read("x.jsonl")


def test_a_workbook_with_several_sheets_needs_one_named():
    with pd.ExcelWriter("x.xlsx") as book:
        TABLE[:5].to_excel(book, sheet_name="May")
        TABLE.to_excel(book, sheet_name="June")
    with pytest.raises(semae.SemaeError, match="May, June in the sheet option"):
        semae.read("x.xlsx")
    assert len(semae.read("x.xlsx", sheet="june")) == 120


@pytest.mark.parametrize("form", ["polars", "records", "csv", "parquet", "json lines"])
def test_an_empty_batch_gives_empty_scores(form, detector):
    empty = FORMS[form](TABLE[:0])
    assert detector.decision_function(empty).shape == detector.predict(empty).shape == (0,)
    assert list(detector.explain(empty)) == list(detector.explain(TABLE[:1]))


@pytest.mark.parametrize("model", ["consensus", "kde", "msenet", "drsae", "kernel_drsae"])
def test_empty_matrices_give_empty_results(model, capsys):
    views, labels = clustered(60, (4, 3))
    np.savez("empty.npz", **(empty := {name: view[:0] for name, view in views.items()}))
    if "drsae" in model:
        retriever = semae.Retriever(model).fit(views, labels)
        assert retriever.search({"text": empty["text"]}, {"audio": views["audio"]}, 3)[1].shape == (0, 3)
    else:
        semae.Detector(model, **quick(model)).fit(views).save("m.semae")
        command("score", "m.semae", "empty.npz")
        assert capsys.readouterr().out == "id,score,p_value,flagged\n"
