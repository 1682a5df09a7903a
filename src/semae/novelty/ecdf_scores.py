"""ECOD and COPOD scores that do not depend on the batch.

PyOD estimates each column's distribution from the training rows and the scored batch together, so many
similar anomalies mask each other. These are its scores for a batch of one row, without a refit per row.
"""

import numpy as np
from sklearn.base import BaseEstimator


class EcdfScorer(BaseEstimator):
    """`detector` is "ECOD" or "COPOD"."""

    def __init__(self, detector: str) -> None:
        self.detector = detector

    def fit(self, rows: np.ndarray, y: None = None) -> None:
        self.sorted_columns = np.sort(rows.T.astype(np.float64, order="C"), axis=1)
        self.mean = self.sorted_columns.mean(axis=1)
        deviations = self.sorted_columns - self.mean[:, None]
        self.square_sum, self.cube_sum = (deviations**2).sum(axis=1), (deviations**3).sum(axis=1)
        self.decision_scores_ = self.decision_function(rows)  # MultiModalOD standardizes by these

    def decision_function(self, rows: np.ndarray) -> np.ndarray:
        training_count = self.sorted_columns.shape[1]
        count, scores = training_count + 1, np.zeros(len(rows))
        for index, (column, values) in enumerate(zip(self.sorted_columns, rows.T, strict=True)):
            left_tail = -np.log((np.searchsorted(column, values, "right") + 1) / count)
            right_tail = -np.log((count - np.searchsorted(column, values, "left")) / count)
            # The third central moment of the training values and one more, by Pébay's update formula.
            shift = (values - self.mean[index]) / count
            cube_sum = self.cube_sum[index] - 3 * shift * self.square_sum[index]
            cube_sum += shift**3 * count * training_count * (count - 2)
            skewed_tail = left_tail * (cube_sum <= 0) + right_tail * (cube_sum >= 0)
            two_tails = (
                np.maximum(left_tail, right_tail) if self.detector == "ECOD" else (left_tail + right_tail) / 2
            )
            scores += np.maximum(skewed_tail, two_tails)
        return scores
