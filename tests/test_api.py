import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from safetensors import safe_open
from safetensors.numpy import save_file
from scipy import sparse
from scipy.io import savemat

import semae
from helpers import clustered, failure, results, rows
from helpers import semae as command
from semae.core import storage

VIEWS, LABELS = clustered(100, (4, 9))
FRAMES = {name: pd.DataFrame(view).add_prefix(f"{name}_") for name, view in VIEWS.items()}
TABLE = pd.concat(FRAMES.values(), axis=1)


def output(capsys, *arguments):
    capsys.readouterr()
    command(*arguments)
    return pd.read_csv(io.StringIO(capsys.readouterr().out), dtype={"score": "f4"})


@pytest.mark.parametrize(
    "features",
    [
        list(VIEWS.values()),
        {name: view.tolist() for name, view in VIEWS.items()},
        {name: torch.tensor(view, requires_grad=True) for name, view in VIEWS.items()},
        {name: sparse.coo_matrix(view) for name, view in VIEWS.items()},
        FRAMES | {"audio": FRAMES["audio"][::-1]},
        TABLE,
    ],
)
def test_every_kind_of_input_gives_the_same_scores(features):
    expected = semae.Detector("kde").fit(VIEWS).decision_function(VIEWS)
    np.testing.assert_allclose(
        semae.Detector("kde").fit(features).decision_function(features), expected, rtol=1e-3, atol=1e-3
    )


def test_columns_are_matched_by_name_in_any_order_and_case():
    detector = semae.Detector().fit(TABLE)
    shuffled = TABLE.iloc[:, ::-1].rename(columns=str.upper)
    np.testing.assert_array_equal(detector.decision_function(shuffled), detector.decision_function(TABLE))
    with pytest.raises(semae.SemaeError, match="'text' lacks column text_1"):
        detector.decision_function(TABLE.drop(columns="text_1"))


@pytest.mark.parametrize(
    ("features", "message"),
    [
        (VIEWS | {"audio": VIEWS["audio"][:, 1:]}, "'audio' has width 8; the model expects 9"),
        (VIEWS | {"smell": VIEWS["audio"]}, "unknown modality smell"),
        ({"text": VIEWS["text"]}, "audio is missing"),
        (VIEWS | {"audio": VIEWS["audio"][1:]}, "text has 100, audio has 99"),
        (VIEWS | {"text": np.where(np.eye(100, 4, -7), np.nan, 1)}, "'text', row 7, column 0 is NaN"),
        (VIEWS | {"text": [["a"] * 4] * 100}, "'text' is not a matrix of numbers"),
    ],
)
def test_bad_input_names_its_cause(features, message):
    with pytest.raises(semae.SemaeError, match=message):
        semae.Detector("mean_distance").fit(VIEWS).decision_function(features)


def test_a_large_offset_does_not_swallow_the_signal():
    small = VIEWS["text"].astype(float)
    expected = semae.Detector("mean_distance").fit(small).decision_function(small)
    np.testing.assert_allclose(
        semae.Detector("mean_distance").fit(small + 1e9).decision_function(small + 1e9), expected, rtol=1e-3
    )


@pytest.mark.parametrize("model", ["consensus", "msenet"])
def test_command_line_and_python_agree_on_scores(model, capsys):
    np.savez("x.npz", **VIEWS, id=[f"=row{n}" for n in range(100)])
    command("train", "data=files", "data.path=x.npz", f"model={model}", "seed=2")
    table, detector = (
        output(capsys, "score", "runs", "x.npz", "--explain"),
        semae.Detector(model, seed=2).fit(VIEWS),
    )
    np.testing.assert_array_equal(table["score"], detector.decision_function(VIEWS))
    np.testing.assert_array_equal(table["flagged"], detector.predict(VIEWS))
    np.testing.assert_allclose(table["share/text"], detector.explain(VIEWS)["text"], rtol=1e-6)
    assert table["id"][1] == "'=row1"
    np.testing.assert_array_equal(semae.load("runs").fit(VIEWS).decision_function(VIEWS), table["score"])


def test_command_line_and_python_agree_on_search(capsys):
    np.savez("x.npz", **VIEWS, label=LABELS, id=np.arange(100) + 500)
    np.save("q.npy", VIEWS["text"][:3])
    command("train", "data=files", "data.path=x.npz", "model=drsae", "data.test_fraction=0")
    search = [
        "search",
        next(iter(results())),
        "--queries",
        "q.npy",
        "--query-modality",
        "text",
        "--gallery",
        "x.npz",
        "-k",
        4,
    ]
    assert "--gallery-modality" in failure(capsys, *search)
    table = output(capsys, *search, "--gallery-modality", "audio")
    scores, found = (
        semae.Retriever().fit(VIEWS, LABELS).search({"text": VIEWS["text"][:3]}, {"audio": VIEWS["audio"]}, 4)
    )
    np.testing.assert_array_equal(table["item"], found.ravel() + 500)
    np.testing.assert_array_equal(table["score"], scores.ravel())


def test_score_reads_blocks_single_rows_and_files_with_unchosen_modalities(capsys, monkeypatch):
    monkeypatch.setattr("semae.data.dataset.BLOCK_VALUES", 100)
    savemat("x.mat", VIEWS)
    savemat("one.mat", rows(VIEWS, [7]))
    command("train", "data=files", "data.path=x.mat", "data.modalities=[audio]", "model=mean_distance")
    table = output(capsys, "score", "runs", "x.mat")
    assert table["id"].tolist() == list(range(100))
    assert output(capsys, "score", "runs", "one.mat")["score"][0] == table["score"][7]


def test_a_failed_score_keeps_the_earlier_output_and_never_overwrites_its_input(capsys):
    semae.Detector().fit(TABLE).save("m.semae")
    TABLE.to_csv("x.csv")
    Path("out.csv").write_text("earlier")
    assert "999 calibration rows" in failure(
        capsys, "score", "m.semae", "x.csv", "--false-alarm-rate", 0.001, "-o", "out.csv"
    )
    assert Path("out.csv").read_text() == "earlier"
    assert "among the inputs" in failure(capsys, "score", "m.semae", "x.csv", "-o", "x.csv")


@pytest.mark.parametrize(
    "damage", [lambda data: data[:-9], lambda data: data[:-1] + bytes([data[-1] ^ 1]), lambda _: b"x"]
)
def test_a_damaged_model_is_refused(damage):
    semae.Detector().fit(VIEWS).save(path := Path("m.semae"))
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(semae.SemaeError, match=r"m\.semae: .*damaged"):
        semae.load(path)


@pytest.mark.parametrize(
    ("reference", "version", "message"),
    [
        ("this:s", 1, "import it first"),
        ("subprocess:Popen", 2, "not a semae model class"),
        ("subprocess:Popen", 1, "not a semae model class"),
        ("a:b", 5, "newer semae"),
    ],
)
def test_a_model_file_cannot_name_code_to_run_or_come_from_the_future(reference, version, message):
    tree = json.dumps({"class": reference, "items": []} if version == 1 else {"tag": reference, "state": {}})
    save_file(
        {}, "m.semae", {"semae_format": str(version), "tree": tree, "checksum": storage.checksum(tree, {})}
    )
    with pytest.raises(semae.SemaeError, match=message):
        semae.load("m.semae")


def test_a_failed_save_keeps_the_earlier_file(monkeypatch):
    detector = semae.Detector().fit(VIEWS)
    detector.save("m.semae")
    monkeypatch.setattr(storage, "write_arrays", lambda file, *_: file.write(b"half") / 0)
    with pytest.raises(ZeroDivisionError):
        detector.save("m.semae")
    with safe_open("m.semae", "numpy") as file:
        assert (file.metadata()["semae_format"], [path.name for path in Path().iterdir()]) == (
            "4",
            ["m.semae"],
        )


def test_new_rows_may_leave_their_label_blank(capsys):
    semae.Detector().fit(TABLE).save("m.semae")
    TABLE.assign(label=np.nan, remark="checked").to_csv("x.csv")
    assert len(output(capsys, "score", "m.semae", "x.csv")) == 100
