"""Fitting and measuring a model on a split, for each job."""

import logging
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from semae.core.state import Storable
from semae.data.schema import Schema
from semae.data.splits import Split
from semae.experiments import own_metrics
from semae.metrics.novelty import auc, score_metrics
from semae.metrics.ranking import RECALLS, evaluate_directions, partner_metrics, ranking_metrics
from semae.novelty.calibration_split import Calibration
from semae.novelty.pipeline import Columns, FittedDetector, joined
from semae.retrieval.pipeline import FittedRetriever, check_trainable
from semae.retrieval.tuning import cross_validated_map
from semae.training.context import Context

log = logging.getLogger(__name__)
SCATTER_POINTS = 100


@dataclass
class EvaluationResult:
    fitted: Storable | None
    metrics: dict[str, float] = field(default_factory=dict)
    facts: dict[str, Any] = field(default_factory=dict)
    scores: Columns | None = None
    curves: dict[str, Any] | None = None


def measure_detector(
    model: Any,
    split: Split,
    calibration: Calibration,
    context: Context,
    parameters: dict[str, Any],
    own: dict[str, Any],
) -> EvaluationResult:
    fitted, facts = FittedDetector.fit(model, split, calibration, context, parameters)
    if fitted.dependence and (reason := fitted.why_undecided()):
        log.warning("This model gives no decisions. %s", reason)
    measured = EvaluationResult(fitted, model.measurements(), facts)
    if split.test is None or split.novel is None:
        return measured
    scores = joined(fitted.tables(split.test, details=True))
    measured.scores = {"id": scores["id"], "novel": split.novel} | scores
    if split.has_both_kinds:
        measured.metrics |= score_metrics(split.novel, scores["score"])
        measured.metrics |= own_metrics.of_scores(own, split.novel, scores["score"], scores["flagged"])
        for name in (name for name in scores if name.startswith("term/")):
            if len(np.unique(split.novel[known := ~np.isnan(scores[name])])) == 2:
                measured.metrics[f"auc/{name.removeprefix('term/')}"] = auc(
                    split.novel[known], scores[name][known]
                )
    decided = ~np.isnan(scores["flagged"])
    for name, rows in (("false_alarm_rate", ~split.novel), ("detection_rate", split.novel)):
        if (rows & decided).any():
            measured.metrics[name] = float(scores["flagged"][rows & decided].mean())
    if split.swapped is not None:
        measured.scores["swapped"] = split.swapped
        caught = split.novel & (scores["flagged"] == 1)
        if "disagrees" in scores and len(split.train.views) > 2 and caught.any():
            measured.metrics["swap_named"] = float((scores["disagrees"] == split.swapped)[caught].mean())
    return measured


def measure_retriever(
    model: Any, split: Split, context: Context, parameters: dict[str, Any], own: dict[str, Any]
) -> EvaluationResult:
    fitted, facts = FittedRetriever.fit(model, split, context, parameters)
    if split.test is None:
        return EvaluationResult(fitted, facts=facts)
    embeddings = fitted.embed(split.test)
    gallery = (fitted.embed(split.gallery), split.gallery.labels) if split.gallery else (None, None)
    rankings = evaluate_directions(embeddings, split.test.labels, *gallery)
    train, test = map(fitted.schema.encode, (split.train, split.test))
    metrics = fitted.model.measurements() | ranking_metrics(rankings) | partner_metrics(embeddings)
    metrics |= fitted.model.extra_metrics(train, test, context.seed)
    metrics |= own_metrics.of_embeddings(own, embeddings, split.test.labels, *gallery)
    curves = {
        "recall": RECALLS.round(2),
        "precision": {direction: ranking.precision.round(5) for direction, ranking in rankings.items()},
        "scatter": latent_scatter(embeddings, split.test.labels),
    }
    return EvaluationResult(
        fitted, metrics, facts | {"test_labels": split.test.labels is not None}, curves=curves
    )


def validate_retriever(model: Any, split: Split, seed: int) -> EvaluationResult:
    check_trainable(model, split.train)
    train = Schema.of(split.train).encode(split.train)
    return EvaluationResult(None, {"validation": cross_validated_map(model, train, seed)})


def latent_scatter(embeddings: dict[str, np.ndarray], labels: np.ndarray | None) -> dict[str, Any]:
    """The first two code dimensions of the three largest classes, as in the DRSAE paper's Figure 1."""
    if labels is None or labels.ndim > 1 or next(iter(embeddings.values())).shape[1] < 2:
        return {}
    classes, sizes = np.unique(labels, return_counts=True)
    return {
        str(label): {
            name: (
                points[labels == label][:SCATTER_POINTS, :2].astype(float) / (points[:, :2].std() or 1)
            ).round(4)
            for name, points in embeddings.items()
        }
        for label in classes[np.argsort(-sizes, kind="stable")[:3]]
    }
