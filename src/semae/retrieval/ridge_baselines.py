"""Baselines that regress each modality onto the labels with an L2,1 penalty: LGCFL and JFSSL.

Neither has public code by its authors. Both are reconstructions from their objectives.
"""

from dataclasses import dataclass

import numpy as np

from semae.core.errors import check_number
from semae.retrieval.model import LinearModel
from semae.retrieval.row_span import Regression
from semae.training.context import Context

Matrices = list[np.ndarray]


@dataclass(kw_only=True)
class ReweightedRidge(LinearModel):
    sparsity: float
    rounds: int

    def start(self, features: Matrices, labels: np.ndarray) -> Matrices:
        check_number("sparsity", self.sparsity, 1e-9)
        check_number("rounds", self.rounds, 1, whole=True)
        return [np.ones((rows.shape[1], labels.shape[1])) / labels.shape[1] for rows in features]

    def step(self, regression: Regression, targets: np.ndarray, previous: np.ndarray) -> np.ndarray:
        """One ridge solve, under the quadratic bound of the L2,1 norm at the previous weights."""
        penalties = self.sparsity / (2 * np.sqrt(np.square(previous).sum(axis=1) + 1e-8))
        return regression.solve(penalties, targets)


@dataclass(kw_only=True)
class LGCFL(ReweightedRidge):
    """Kang et al. 2015: targets may be dragged outwards. Each feature is its own group."""

    ALGORITHM_VERSION = 1

    def solve(self, features: Matrices, labels: np.ndarray, context: Context) -> Matrices:
        weights, signs = self.start(features, labels), 2 * labels - 1
        for index, rows in enumerate(features):
            regression, targets = Regression(rows), labels
            for _ in range(self.rounds):
                weights[index] = self.step(regression, targets, weights[index])
                fitted = rows @ weights[index] + targets.mean(axis=0)
                targets = labels + signs * np.maximum(signs * (fitted - labels), 0)
        return weights


@dataclass(kw_only=True)
class JFSSL(ReweightedRidge):
    """Wang et al. 2016: a graph ties neighbours within a modality, and rows of a class across modalities."""

    ALGORITHM_VERSION = 1

    coupling: float  # in units of classes per row, since a row's degree is about rows per class
    neighbours: int

    def solve(self, features: Matrices, labels: np.ndarray, context: Context) -> Matrices:
        from scipy.sparse import csr_array, diags_array

        from semae.retrieval.graphs import heat_laplacian

        check_number("coupling", self.coupling)
        check_number("neighbours", self.neighbours, 1, 1000, whole=True)
        weights, strength = self.start(features, labels), self.coupling * labels.shape[1] / len(labels)
        own = diags_array(1 + strength * (len(features) - 1) * (labels @ labels.sum(axis=0)))
        regressions = [
            Regression(rows, own + strength * heat_laplacian(rows, self.neighbours)) for rows in features
        ]
        members = csr_array(labels)
        sums = [rows.T @ members for rows in features]
        for _ in range(self.rounds):
            for p, regression in enumerate(regressions):
                others = sum(sums[q].T @ weights[q] for q in range(len(features)) if q != p)
                weights[p] = self.step(regression, labels + strength * (members @ others), weights[p])
        return weights
