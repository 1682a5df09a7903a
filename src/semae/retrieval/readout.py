"""Class probabilities from codes, by logistic regression on held-out codes."""

from dataclasses import dataclass

import numpy as np

from semae.core.state import Storable
from semae.numerics.kernels import compute_log_sum_exp

PENALTY = 0.5
MOST_MIXED = 200  # classes; past that, a weight for each pair has too few rows to learn from


@dataclass
class Readout(Storable):
    weights: np.ndarray
    bias: np.ndarray
    exclusive: bool

    @classmethod
    def fit(cls, codes: np.ndarray, labels: np.ndarray) -> Readout:
        """Weights are a multiple of the identity plus a penalised rest, so rare classes are safe."""
        from scipy.optimize import minimize

        n_classes, codes = labels.shape[1], codes.astype(np.float64)
        n_mixed = n_classes if n_classes <= MOST_MIXED else 0
        readout = cls(np.eye(n_classes), np.zeros(n_classes), bool((labels.sum(axis=1) == 1).all()))
        ridges = np.r_[0.01, np.full(n_classes, 0.01), np.full(n_mixed**2, PENALTY)]

        def loss(values: np.ndarray) -> tuple[float, np.ndarray]:
            gain, readout.bias = values[0], values[1 : n_classes + 1]
            rest = values[n_classes + 1 :].reshape(n_mixed, n_mixed)
            readout.weights = gain * np.eye(n_classes) + (rest if n_mixed else 0)
            logits = (codes @ readout.weights if n_mixed else gain * codes) + readout.bias
            normaliser = readout.normaliser(logits)
            errors = np.exp(logits - normaliser) - labels
            slope = np.r_[np.vdot(codes, errors), errors.sum(axis=0), (codes[:, :n_mixed].T @ errors).ravel()]
            value = normaliser.sum() - np.vdot(logits, labels) + ridges @ values**2 / 2
            return value, slope + ridges * values

        loss(minimize(loss, np.zeros(len(ridges)), jac=True, method="L-BFGS-B", options={"maxiter": 300}).x)
        return readout

    def normaliser(self, logits: np.ndarray) -> np.ndarray:
        if not self.exclusive:
            return np.logaddexp(0, logits)
        return compute_log_sum_exp(logits, axis=1)[:, None]

    def __call__(self, codes: np.ndarray) -> np.ndarray:
        logits = codes @ self.weights + self.bias
        return np.exp(logits - self.normaliser(logits))
