"""Several models on several datasets."""

import re
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scikit_posthocs
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import semae
from helpers import clustered, failure, results
from helpers import semae as command
from semae.metrics.across_datasets import AcrossDatasets
from semae.report import drawing, figures
from semae.report.page import write_report

TRAIN = ["train", "-m", "data=files", "data.task=new_class", "report.enabled=false"]


def results_of(seed, n_datasets, n_models):
    """In 64ths, so that there are ties, and exact ones."""
    return (
        np.random.default_rng(seed).integers(40, size=(n_datasets, n_models)) - 3 * np.arange(n_models)
    ) / 64


@given(st.integers(0, 1000), st.integers(14, 30), st.integers(3, 6))
def test_friedman_and_wilcoxon_are_scipys_and_scikit_posthocs(seed, n_datasets, n_models):
    test = AcrossDatasets(values := results_of(seed, n_datasets, n_models))
    assert test.friedman == pytest.approx(tuple(stats.friedmanchisquare(*values.T)))
    expected = scikit_posthocs.posthoc_wilcoxon(list(values.T), p_adjust="holm").to_numpy()
    assert [holm for _, holm in test.pairs.values()] == pytest.approx([expected[pair] for pair in test.pairs])
    for first, last in test.cliques():
        assert expected[first : last + 1, first : last + 1].min() > 0.05


def test_bars_are_the_longest_stretches_without_a_difference():
    noise = np.tile([1, -1], 10)[:, None] * np.array([2, -2, 2, -2, 0])
    assert AcrossDatasets(noise - np.array([0, 0.1, 9, 9.1, 20])).cliques() == [(0, 1), (2, 3)]
    tied = AcrossDatasets(np.ones((5, 3)))
    assert (tied.cliques(), tied.friedman, tied.record(0, 1)) == ([(0, 2)], (0, 1), (0, 5, 0))


@pytest.fixture
def swept(monkeypatch):
    monkeypatch.setattr(figures, "figures", lambda study: ())
    for number, name in enumerate(["easy [1]", "hard", "数据"]):
        views, labels = clustered(120, (6, 5), seed=number, noise=1 + 3 * number)
        Path(f"sets/{name}").mkdir(parents=True)
        np.savez(f"sets/{name}/rows.npz", **views, label=labels)
    models = ["model=mean_distance,pyod", "model.detector=KNN,LOF"]
    command(*TRAIN, "data.path=sets/*/rows.npz", *models, "data.split_seed=0,1")


def test_each_dataset_counts_once_and_none_lends_its_curves(swept):
    report = write_report(Path("runs"), ["data.path"])
    runs = semae.results("runs")
    expected = runs.fillna({"model.detector": "mean"}).pivot_table("auc", "data.path", "model.detector")
    ranks = pd.read_csv("runs/report_files/ranks.csv")
    assert ranks["mean rank"].tolist() == pytest.approx(sorted(expected.rank(axis=1, ascending=False).mean()))
    assert set(ranks["model"]) == {"Mean distance", "PyOD KNN", "PyOD LOF"}
    friedman = pd.read_csv("runs/report_files/friedman.csv")
    assert friedman["p"][0] == pytest.approx(stats.friedmanchisquare(*expected.to_numpy().T).pvalue)
    assert [path.name for path in report.images] == ["critical_difference.png"]
    latex = Path("runs/report_files/datasets.tex").read_text()
    assert len(re.findall(r"rows\.npz & .*\\textbf\{[\d.]+ \$\\pm\$ [\d.]+\}", latex)) == 3
    assert b"Type3" not in Path("runs/report_files/critical_difference.pdf").read_bytes()
    page = Path("runs/report.html").read_text()
    assert page.index("over 3 datasets") < page.index("<img") < page.index("<table")
    written = pd.read_csv("runs/report_files/runs.csv")
    assert (list(written), len(runs)) == (list(runs), len(results()))
    np.testing.assert_allclose(written["auc"], [one["metrics"]["auc"] for one in results().values()])


def test_a_model_that_lacks_datasets_is_named_and_left_out_of_the_ranks(swept, capsys):
    command(*TRAIN, "data.path=sets/hard/rows.npz", "model=kde")
    report = write_report(Path("runs"))
    assert ("leave out KDE" in report.tables[0].note, len(report.tables[0].rows)) == (True, 3)
    assert "No file fits" in failure(capsys, *TRAIN, "data.path=sets/*.csv")


def test_every_character_of_a_name_is_drawn_or_spelt():
    figure, (axes,) = drawing.panels()
    axes.set_yticks([0, 1], [drawing.short("数据 данные"), drawing.short("a\U0010fffd")])
    with warnings.catch_warnings(action="error"):
        drawing.save(figure, Path("names.png"))
    assert axes.get_yticklabels()[1].get_text() == "a<U+10FFFD>"
