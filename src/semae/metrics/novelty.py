"""Novelty metrics."""

from collections.abc import Iterable

import numpy as np

THRESHOLDS = {"below_1e-4": 1e-4, "below_1e-5": 1e-5, "below_1e-6": 1e-6}


def auc(novel: np.ndarray, scores: np.ndarray) -> float:
    """The chance that a novel row outscores a normal one, with ties counting half."""
    normal, others = np.sort(scores[~novel]), scores[novel]
    below = np.searchsorted(normal, others, "left").sum() + np.searchsorted(normal, others, "right").sum()
    return float(below / (2 * len(normal) * len(others)))


def roc_curve(novel: np.ndarray, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    order = np.argsort(-scores, kind="stable")
    ends = np.r_[np.diff(scores[order]) != 0, True]
    false, true = np.cumsum(~novel[order])[ends], np.cumsum(novel[order])[ends]
    return np.r_[0, false / false[-1]], np.r_[0, true / true[-1]]


def score_metrics(novel: np.ndarray, scores: np.ndarray) -> dict[str, float]:
    """Tied rows pass a threshold together."""
    false, true = roc_curve(novel, scores)
    found, wrong = true[1:] * novel.sum(), false[1:] * (~novel).sum()
    return {
        "auc": auc(novel, scores),
        "average_precision": float(np.diff(true) @ (found / (found + wrong))),
        "false_alarms_at_95": float(false[np.argmax(true >= 0.95 - 1e-12)]),
    }


def sparsity(parameters: Iterable[np.ndarray]) -> dict[str, float]:
    """Fractions of the entries of weight matrices near zero, and their mean size. Biases do not count."""
    totals, count = np.zeros(len(THRESHOLDS) + 1), 0
    for weights in (matrix.reshape(-1) for matrix in parameters if matrix.ndim > 1):
        count += weights.size
        for start in range(0, weights.size, 2**17):
            sizes = np.abs(weights[start : start + 2**17])
            totals += [*(np.count_nonzero(sizes < limit) for limit in THRESHOLDS.values()), sizes.sum()]
    names = [*THRESHOLDS, "mean_abs"]
    return {
        f"sparsity/{name}": float(total / max(count, 1)) for name, total in zip(names, totals, strict=True)
    }
