"""Files written by released versions, from generated data. They are never regenerated."""

import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from safetensors import safe_open

import own_classes  # noqa: F401  (the models in */own/ need their classes imported)
import own_parts  # noqa: F401
import semae
from helpers import DETECTORS, RETRIEVERS, ROOT, clustered, history_in, quick, results, scores_in
from helpers import semae as command
from semae.core.checksums import sealed
from semae.core.config import option, target_of
from semae.core.state import TAG_OF, place_of
from semae.numerics import inner_product_index
from semae.report.page import warnings_about, write_report
from semae.report.runs import collect

STORED = ROOT / "tests/stored"
RERUN = [
    "train",
    "-m",
    "data=files",
    "data.path=generated.npz",
    "data.task=new_class",
    "report.enabled=false",
]
RERUN += ["model=msenet,deep_svdd,kde,drsae", "model.epochs=3", "model.pretrain_epochs=2"]
MODELS = sorted([*STORED.glob("*/*.semae"), *STORED.glob("*/*/*.semae")])


@pytest.mark.parametrize("path", MODELS, ids=lambda path: str(path.relative_to(STORED)))
def test_a_released_model_gives_what_it_gave_and_again_once_saved_anew(path):
    rows, expected = (
        semae.read(next(path.parent.glob("rows.*"))),
        np.load(path.with_name("expected.npz"))[path.stem],
    )
    semae.load(path).save("anew.semae")
    for model in map(semae.load, (path, "anew.semae")):
        if isinstance(model, semae.Detector):
            np.testing.assert_allclose(model.decision_function(rows), expected[0], rtol=1e-4, atol=1e-5)
            np.testing.assert_array_equal(model.p_values(rows), expected[1])
        else:
            np.testing.assert_allclose(model.transform(rows)["text"], expected, atol=1e-5)


def test_a_released_index_answers_as_it_did():
    folder = STORED / "format3/since_0_4"
    index, queries = semae.load(folder / "gallery.index"), semae.read(folder / "rows.npz", modalities="text")
    _, found = semae.load(folder / "contrastive.semae").search(queries, index, 3)
    np.testing.assert_array_equal(found, np.load(folder / "expected.npz")["gallery"])
    assert index.ids[7] == "item 7"


@pytest.mark.parametrize("folder", sorted(STORED.glob("*/finished")), ids=lambda path: path.parent.name)
def test_released_run_folders_are_reported(folder, tmp_path):
    report = write_report(shutil.copytree(folder, tmp_path / "copy"))
    assert (report.n_runs, sum(table.title == "Results" for table in report.tables)) == (2, 2)


def test_an_upgrade_repeats_just_the_runs_whose_results_may_have_changed():
    shutil.copytree(STORED / "format1/rerun", ".", dirs_exist_ok=True)
    shutil.copytree("runs", "before")
    assert write_report(Path("before")).n_runs == 4
    command(*RERUN, "calibration.fraction=0.15")
    command(*RERUN, "calibration.fraction=0.15", "out=anew")
    for folder, result in results("before").items():
        is_detector = result["config"]["model"]["job"] == "novelty"  # their calibration has been revised
        assert (results()[Path("runs", folder.name)] != result) == is_detector
        anew = results("anew")[Path("anew", folder.name)]
        assert {name: anew["metrics"][name] for name in result["metrics"]} == pytest.approx(
            result["metrics"], rel=1e-3
        )
        assert set(history_in(folder)) == set(history_in(Path("anew", folder.name)))
        if is_detector:
            np.testing.assert_allclose(scores_in(Path("anew", folder.name)), scores_in(folder), rtol=1e-3)
            assert len(semae.load(folder).decision_function(semae.read("generated.npz"))) == 80


@pytest.mark.parametrize("name", DETECTORS + RETRIEVERS)
def test_each_of_semaes_models_has_a_tag(name):
    assert place_of(target_of(option("model", name))) in TAG_OF


@pytest.mark.parametrize("name", ["consensus", "msenet"])
def test_a_model_file_names_no_place_in_the_source(name):
    semae.Detector(name, **quick(name)).fit(clustered(60)[0]).save("m.semae")
    with safe_open("m.semae", "numpy") as file:
        tree = file.metadata()["tree"]
    assert (json.loads(tree)["tag"], "semae." in tree) == ("detector", False)


def test_an_attribute_that_is_not_declared_is_neither_saved_nor_dropped():
    detector = semae.Detector("kde").fit(clustered(60)[0])
    detector.fitted_.model.renamed_ = 1
    with pytest.raises(semae.SemaeError, match="does not declare the attribute renamed_"):
        detector.save("m.semae")


def test_a_released_approximate_index_answers_and_grows(monkeypatch):
    monkeypatch.setattr(inner_product_index, "MAX_EXACT_ROWS", 500)
    directory = STORED / "format3/batches"
    index, rows = semae.load(directory / "approximate.index"), semae.read(directory / "rows.npz")
    queries = index.retriever.embed(rows)["text"]
    np.testing.assert_array_equal(
        index.items.search(queries, 3)[1], np.load(directory / "expected.npz")["approximate"]
    )
    items = index.add(rows.select(["audio"])).items
    assert (items.batch_starts, items.clustered_row_count) == ([0, 600], 620)


@pytest.mark.parametrize(
    ("overrides", "is_repeated"),
    [
        ("model=consensus", False),
        ("model=kernel_drsae", False),
        ("model=contrastive model.epochs=1", False),
        ("model=cca", False),
        ("model=pyod", False),
        ("model=pyod model.detector=ECOD", True),
        (
            "model=dae model.epochs=1 optimizer=adamw "
            "+callbacks.stop._target_=lightning.pytorch.callbacks.Timer",
            False,
        ),
        ("model=mean_distance model._target_=custom_module.Custom +model.epochs=1", False),
    ],
)
def test_a_finished_run_of_0_4_1_is_repeated_only_if_its_result_has_changed(
    overrides, is_repeated, monkeypatch
):
    """Of each run, only result.json is stored."""
    shutil.copytree(STORED / "format3/rerun", ".", dirs_exist_ok=True)
    shutil.copy(STORED / "format1/rerun/generated.npz", ".")
    monkeypatch.syspath_prepend(Path.cwd())
    stored_results = results()
    command(
        "train",
        "data=files",
        "data.path=generated.npz",
        "data.task=new_class",
        "save_model=false",
        *overrides.split(),
    )
    assert (results().keys(), results() != stored_results) == (stored_results.keys(), is_repeated)


def test_an_upgrade_is_no_mixed_code_and_does_not_hide_a_later_edit(monkeypatch):
    shutil.copytree(STORED / "format3/rerun", ".", dirs_exist_ok=True)
    shutil.copy(STORED / "format1/rerun/generated.npz", ".")
    arguments = ["train", "data=files", "data.path=generated.npz", "data.task=new_class", "save_model=false"]
    command(*arguments, "model=cca", "seed=[0,1]")
    command(*arguments, "-m", "model=pyod", "model.detector=KNN,ECOD", "seed=1", "report.enabled=false")
    assert not [warning for warning in warnings_about(collect(Path("runs"))[0]) if "Mixed code" in warning]

    # Format 2 did not cover a metric's source, so the time of its last edit decides.
    monkeypatch.syspath_prepend(Path.cwd())
    Path("custom_metric.py").write_text("from torchmetrics.classification import BinaryAUROC as Custom")
    (path,) = Path("runs").glob("*consensus*/result.json")
    result = json.loads(path.read_text())
    result["config"]["metrics"] = {"custom": "custom_metric.Custom"}
    path.write_text(json.dumps(sealed(result)))
    for offset, is_repeated in ((-1, False), (1, True)):
        os.utime("custom_metric.py", (0, result["finished_at"] + offset))
        previous_results = results()
        command(*arguments, "+metrics.custom=custom_metric.Custom")
        assert (results() != previous_results) == is_repeated
