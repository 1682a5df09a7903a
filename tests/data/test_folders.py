from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from semae import Detector, SemaeError, read

RNG = np.random.default_rng(0)
FRAME = pd.DataFrame(RNG.normal(size=(60, 3)).round(3), columns=["temp", "volt", "load"])
CLASSES = RNG.integers(3, size=60)


def folder(**files):
    Path("f").mkdir()
    for name, text in files.items():
        Path(f"f/{name}.csv").write_text(text)
    return read("f")


def test_a_folders_rows_are_matched_by_id():
    dataset = folder(a="id,p\nx,1\ny,2\nz,3\n", b="ID,q\nz,30\nx,10\n", labels="id,kind\ny,B\nz,C\nx,A\n")
    np.testing.assert_equal(dataset.views, {"a": [[1], [2], [3]], "b": [[10], [np.nan], [30]]})
    assert dataset.labels.tolist() == ["A", "B", "C"]
    with pytest.raises(SemaeError, match="row y lacks modality 'b'"):
        dataset.dense()


@pytest.mark.parametrize(
    ("other", "message"),
    [("id,q\nu,1\nv,2\n", "shares no id"), ("q\n1\n2\n3\n", "unequal row counts: a.csv has 2, b.csv has 3")],
)
def test_files_that_do_not_belong_together(other, message):
    with pytest.raises(SemaeError, match=message):
        folder(a="id,p\nx,1\ny,2\n", b=other)


@pytest.mark.parametrize(("width", "empty"), [(2, ","), (1, ""), (1, '""')])
def test_an_empty_row_keeps_its_place(width, empty):
    def text(gap, offset):
        rows = [empty if row == gap else ",".join([f"{row + offset}.5"] * width) for row in range(8)]
        return "\n".join([",".join("pq"[:width]), *rows]) + "\n"

    dataset = folder(text=text(1, 0) + "\n", audio=text(5, 100))
    np.testing.assert_equal(dataset.views["text"][:, 0], [0.5, np.nan, 2.5, 3.5, 4.5, 5.5, 6.5, 7.5])
    np.testing.assert_equal(dataset.views["audio"][4:7, 0], [104.5, np.nan, 106.5])


def test_an_empty_row_that_one_file_has_too_many_is_skipped():
    dataset = folder(a="p,q\n1,1\n,\n2,2\n", b="r,s\n10,10\n20,20\n")
    assert (dataset.views["a"][1, 0], dataset.views["b"][1, 0]) == (2, 20)


@pytest.mark.parametrize("header", [False, True])
@pytest.mark.parametrize("options", [{}, {"label": -1}])
def test_a_last_column_that_every_file_repeats_is_the_label(header, options):
    Path("f").mkdir()
    Path("new").mkdir()
    for name, width in (("colour", 5), ("shape", 3)):
        features = pd.DataFrame(RNG.normal(size=(60, width)))
        pd.concat([features, pd.DataFrame(CLASSES)], axis=1).to_csv(
            f"f/{name}.csv", header=header, index=False
        )
        features.to_csv(f"new/{name}.csv", header=header, index=False)
    dataset = read("f", **options)
    assert (dataset.widths, dataset.labels.tolist()) == ({"colour": 5, "shape": 3}, CLASSES.tolist())
    detector = Detector("mean_distance").fit(dataset)
    np.testing.assert_array_equal(detector.decision_function("f"), detector.decision_function("new"))


@pytest.mark.parametrize("names", [("pump_train", "pump_test"), ("train", "test"), ("Train-a", "Test-a")])
def test_training_and_test_files_are_one_table_with_a_split(names):
    parts = FRAME[:30], FRAME[30:].iloc[:, ::-1]
    dataset = folder(**{name: part.to_csv(index=False) for name, part in zip(names, parts, strict=True)})
    np.testing.assert_array_equal(dataset.views["features"], FRAME)
    assert dataset.split.tolist() == ["train"] * 30 + ["test"] * 30


def test_arrays_in_parts_keep_their_labels():
    Path("f").mkdir()
    for part, rows in (("train", slice(40)), ("test", slice(40, None))):
        np.save(f"f/X_{part}.npy", FRAME[rows])
        np.save(f"f/y_{part}.npy", CLASSES[rows])
    dataset = read("f")
    assert (dataset.widths, dataset.labels.tolist(), dataset.split[40]) == (
        {"X": 3},
        CLASSES.tolist(),
        "test",
    )


def test_parts_with_other_columns_are_refused():
    with pytest.raises(SemaeError, match=r"column load is in only one of train\.csv and test\.csv"):
        folder(train=FRAME.to_csv(index=False), test=FRAME.iloc[:, :2].to_csv(index=False))


@pytest.mark.parametrize(
    "name", ["t.parquet/{}.parquet", "t/part-0000{}.snappy.parquet", "t/data-0000{}-of-00002.parquet"]
)
def test_shards_are_one_table(name):
    Path(name).parent.mkdir()
    for number in (0, 1):
        FRAME[30 * number :][:30].to_parquet(name.format(number), index=False)
    np.testing.assert_equal(read(Path(name).parent).views, {"features": FRAME.to_numpy()})


def test_a_partitions_name_is_a_column():
    FRAME.assign(label=CLASSES, site=["a b"] * 20 + ["c"] * 40).to_parquet(
        "t", partition_cols=["site", "label"], index=False
    )
    dataset = read("t")
    assert dataset.types["features"][3].levels == ("a b", "c")
    assert dict(zip(dataset.views["features"][:, 0], dataset.labels, strict=True)) == dict(
        zip(FRAME["temp"], CLASSES, strict=True)
    )


def test_what_a_folder_holds_besides_is_named():
    folder(a="p\n1\n2\n")
    Path("f/more.npz").touch()
    assert "left out: more.npz" in repr(read("f"))
