"""The torchmetrics metrics that a config names, on a run's test rows."""

from collections.abc import Iterator
from itertools import permutations
from typing import Any

import numpy as np

from semae.core.config import Config, build
from semae.core.errors import SemaeError
from semae.core.limits import check_size
from semae.data.dataset import Views
from semae.metrics.ranking import relevance

PREFIX = "metrics/"


def own_metrics(config: Config, job: str) -> dict[str, Any]:
    """Each entry is a class's full name, or a config with its `_target_`."""
    if not (entries := config["metrics"]):
        return {}
    from torchmetrics import Metric
    from torchmetrics.retrieval.base import RetrievalMetric

    if config["validate"]:
        raise SemaeError("metrics are taken on test rows, which validate=true leaves alone.")
    metrics = {}
    for name, entry in entries.items():
        entry = {"_target_": entry} if isinstance(entry, str) else entry
        metric = build(entry) if isinstance(entry, dict) and "_target_" in entry else None
        if not isinstance(metric, Metric) or isinstance(metric, RetrievalMetric) != (job == "retrieval"):
            kind = "retrieval" if job == "retrieval" else "binary classification"
            raise SemaeError(f"metrics.{name} must name a torchmetrics metric for {kind}.")
        metrics[PREFIX + name] = metric
    return metrics


def values(metrics: dict[str, Any], *arrays: np.ndarray) -> Iterator[tuple[str, float]]:
    import torch

    for name, metric in metrics.items():
        metric.reset()
        metric.update(*map(torch.from_numpy, arrays))
        if not torch.is_tensor(value := metric.compute()) or value.numel() != 1:
            raise SemaeError(f"{name.replace('/', '.')} gives several values; a run's metric is one number.")
        yield name, float(value)


def of_scores(metrics: dict[str, Any], novel: np.ndarray, scores: np.ndarray, flagged: np.ndarray) -> Config:
    """torchmetrics would squash scores until they tie, so it gets their ranks, above 0.5 if flagged."""
    if not metrics:
        return {}
    if np.isnan(flagged).any() and (
        names := [name for name, one in metrics.items() if hasattr(one, "threshold")]
    ):
        raise SemaeError(
            f"{names[0].replace('/', '.')} needs decisions, and this model is not calibrated for them."
        )
    ranks = (1 + np.unique(scores, return_inverse=True)[1]) / (len(scores) + 1)
    return dict(values(metrics, (ranks + (flagged == 1)) / 2, novel.astype(np.int64)))


def of_embeddings(
    metrics: dict[str, Any], queries: Views, labels: np.ndarray | None, gallery: Views | None, found: Any
) -> Config:
    """The mean over directions. `found` are the gallery's labels. torchmetrics drops scores below zero."""
    results = []
    for query, item in permutations(queries, 2) if metrics else ():
        items = (gallery or queries)[item]
        check_size("What torchmetrics keeps of every query and item", 60 * len(queries[query]) * len(items))
        scores = queries[query] @ items.T
        relevant = relevance(np.arange(len(scores)) if labels is None else labels, found)(slice(None))
        shifted = (scores - scores.min()) / (np.ptp(scores) or 1) + 1e-3
        indexes = np.repeat(np.arange(len(scores)), len(items))
        results.append(dict(values(metrics, shifted.ravel(), relevant.ravel(), indexes)))
    return {name: float(np.mean([one[name] for one in results])) for name in metrics}
