"""What a run measures."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

from helpers import failure, only_run, semae
from semae.metrics.novelty import score_metrics

BINARY = "torchmetrics.classification.Binary"


@given(st.integers(0, 1000), st.integers(2, 200))
def test_average_precision_and_false_alarms_are_scikit_learns(seed, n_rows):
    rng = np.random.default_rng(seed)
    novel = np.r_[True, False, rng.random(n_rows - 2) < 0.4]
    scores = rng.integers(12, size=n_rows) + 3.0 * novel
    false, true, _ = metrics.roc_curve(novel, scores, drop_intermediate=False)
    found = score_metrics(novel, scores)
    assert found["average_precision"] == pytest.approx(metrics.average_precision_score(novel, scores))
    assert found["false_alarms_at_95"] == pytest.approx(false[true >= 0.95].min())


def test_a_torchmetrics_metric_sees_the_ranking_and_the_decisions(train):
    semae(*train, "model=kde")
    semae(*train, "model=kde", f"+metrics.f1={BINARY}F1Score", f"+metrics.roc={{_target_:{BINARY}AUROC}}")
    folder, result = only_run()
    scores = pd.read_csv(folder / "scores.csv")
    assert result["metrics"]["metrics/f1"] == pytest.approx(metrics.f1_score(scores.novel, scores.flagged))
    assert result["metrics"]["metrics/roc"] == pytest.approx(result["metrics"]["auc"])
    semae("report", "runs")
    assert {"f1", "roc"} <= set(pd.read_csv("runs/report_files/results.csv"))


def test_a_retrieval_metric_keeps_negative_scores():
    semae(
        "train",
        "model=drsae",
        "data.modalities=[top,bottom]",
        "+metrics.m=torchmetrics.retrieval.RetrievalMAP",
    )
    found = only_run()[1]["metrics"]
    expected = (found["map/top_to_bottom"] + found["map/bottom_to_top"]) / 2
    assert found["metrics/m"] == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ([f"+metrics.m={BINARY}ConfusionMatrix"], "several values"),
        ([f"+metrics.m={BINARY}F1Score", "calibration.fraction=0"], "needs decisions"),
        ([f"+metrics.m={BINARY}F1Score", "validate=true"], "test rows"),
        (["+metrics.m=builtins.dict"], "must name a torchmetrics metric"),
        (["+metrics.m=torchmetrics.retrieval.RetrievalMAP"], "for binary classification"),
    ],
)
def test_a_metric_that_would_mislead_is_refused(train, capsys, overrides, message):
    assert message in failure(capsys, *train, "model=mean_distance", *overrides)
