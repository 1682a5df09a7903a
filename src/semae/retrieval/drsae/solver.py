"""Block coordinate descent on DRSAE's objective. docs/retrieval.md has the equations.

Shapes: features X are n x d, codes U and C are n x r, labels S are n x c, projections P are r x d,
and the class map A is c x r.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from semae.retrieval.drsae.non_negative import non_negative_solutions
from semae.retrieval.drsae.shifted import ShiftedSystem
from semae.retrieval.row_span import Regression, RowSpan

NORM_FLOOR = 1e-10


@dataclass(frozen=True)
class Weights:
    alpha: float  # reconstruction
    beta: float  # label code
    sigma: float  # discriminative
    mu: float  # graph
    gamma: float  # Frobenius norm of the encodings
    delta: float  # L2,1 norm of the projections


class Modality:
    """One modality's projection, and the matrices that it is solved from: d x d, or n x n if that is less."""

    def __init__(self, features: np.ndarray, laplacian: Any, weights: Weights) -> None:
        self.features, self.laplacian, self.weights = features, laplacian, weights
        self.span = RowSpan(features)
        rows = self.span.rows
        self.gram = rows.T @ rows
        self.smoothness = 0 if laplacian is None else weights.mu * (rows.T @ (laplacian @ rows))
        self.projection: np.ndarray = np.zeros((0, features.shape[1]))
        self.encoded: np.ndarray = np.zeros((len(features), 0))
        self.system: ShiftedSystem | None = None

    def bounds(self) -> tuple[float, Any]:
        """The norms that are not squared enter through their quadratic bounds at the current projection."""
        if not len(self.projection):
            return 1, 0
        weights, columns = self.weights, np.maximum(np.linalg.norm(self.projection, axis=0), NORM_FLOOR)
        gain = 1 + weights.gamma / (2 * max(float(np.linalg.norm(self.encoded)), NORM_FLOOR))
        return gain, weights.delta and weights.delta / (2 * columns)

    def update(self, codes: np.ndarray, values: np.ndarray, basis: np.ndarray) -> None:
        """Solve alpha U'U P + P B = (1 + alpha) U'X. In the eigenbasis of U'U, each row is a shifted B."""
        weights, (gain, diagonal) = self.weights, self.bounds()
        shifts = np.maximum(weights.alpha * values, 1e-13 * np.trace(self.gram) + 1e-300)
        if self.span.is_wide and np.any(diagonal):
            solved = self.solved_by_columns(gain, diagonal, shifts, codes @ basis)
        else:
            if self.system is None or weights.gamma or weights.delta:
                self.system = ShiftedSystem(
                    gain * self.gram + self.smoothness + np.eye(len(self.gram)) * diagonal
                )
            solved = self.span.lifted(self.system.solve(shifts, basis.T @ (codes.T @ self.span.rows)).T).T
        self.projection = (1 + weights.alpha) * basis @ solved
        self.encoded = self.features @ self.projection.T

    def solved_by_columns(
        self, gain: float, diagonal: np.ndarray, shifts: np.ndarray, targets: np.ndarray
    ) -> np.ndarray:
        """The L2,1 norm weighs each column by itself, which takes the solution out of the rows' span."""
        coupling = gain * sparse.eye_array(len(targets))
        coupling += 0 if self.laplacian is None else self.weights.mu * self.laplacian
        n_rows, width = self.features.shape
        if len(shifts) * n_rows**2 > width**2:
            matrix = self.features.T @ (coupling @ self.features) + np.diag(diagonal)
            return ShiftedSystem(matrix).solve(shifts, targets.T @ self.features)
        regression = Regression(self.features, coupling)
        return np.array(
            [regression.solve(diagonal + shift, one) for shift, one in zip(shifts, targets.T, strict=True)]
        )

    def terms(self, codes: np.ndarray, code_gram: np.ndarray) -> dict[str, float]:
        weights, projection = self.weights, self.projection
        decoded = np.vdot(projection @ projection.T, code_gram)
        return {
            "encoding": np.square(self.encoded - codes).sum(),
            "reconstruction": weights.alpha
            * (np.trace(self.gram) - 2 * np.vdot(self.encoded, codes) + decoded),
            "graph": 0
            if self.laplacian is None
            else weights.mu * np.vdot(self.encoded, self.laplacian @ self.encoded),
            "frobenius": weights.gamma * float(np.linalg.norm(self.encoded)),
            "l21": weights.delta * np.linalg.norm(projection, axis=0).sum(),
        }


class Solver:
    def __init__(
        self, modalities: list[Modality], target: np.ndarray, labels: np.ndarray, weights: Weights
    ) -> None:
        self.modalities, self.target, self.labels, self.weights = modalities, target, labels, weights
        self.members = sparse.csr_array(labels)
        self.codes, self.code_gram = target, target.T @ target
        self.class_map = np.zeros((labels.shape[1], target.shape[1]))
        self.update_class_map()

    def round(self) -> None:
        self.update_projections()
        self.update_codes()
        self.update_class_map()

    def update_projections(self) -> None:
        values, basis = np.linalg.eigh(self.code_gram)
        # Directions that the code does not use get no projection, which keeps a singular B solvable.
        basis[:, values <= 1e-12 * values[-1]] = 0
        for modality in self.modalities:
            modality.update(self.codes, values, basis)

    def progress(self) -> list[np.ndarray]:
        """All that the rounds so far have changed."""
        return [self.codes, self.class_map, *(modality.projection for modality in self.modalities)]

    def continue_from(self, progress: list[np.ndarray]) -> None:
        self.codes, self.class_map, *projections = progress
        self.code_gram = self.codes.T @ self.codes
        for modality, projection in zip(self.modalities, projections, strict=True):
            modality.projection, modality.encoded = projection, modality.features @ projection.T

    def update_codes(self) -> None:
        weights, class_map, gain = self.weights, self.class_map, 1 + self.weights.alpha
        matrix = (len(self.modalities) + weights.beta) * np.eye(self.codes.shape[1])
        matrix += weights.sigma * class_map.T @ class_map
        pull = self.members @ (weights.sigma / gain * class_map)
        pull += weights.beta / gain * self.target
        for modality in self.modalities:
            matrix += weights.alpha * modality.projection @ modality.projection.T
            pull += modality.encoded
        self.codes = pull @ (gain * np.linalg.inv(matrix))
        self.code_gram = self.codes.T @ self.codes

    def update_class_map(self) -> None:
        if self.weights.sigma:
            self.class_map = non_negative_solutions(
                self.code_gram, self.members.T @ self.codes, self.class_map
            )

    def terms(self) -> dict[str, float]:
        """The weighted terms of the objective, which is their sum."""
        parts = [modality.terms(self.codes, self.code_gram) for modality in self.modalities]
        return {name: float(sum(part[name] for part in parts)) for name in parts[0]} | {
            "label_code": self.weights.beta * float(np.square(self.codes - self.target).sum()),
            "discriminative": self.weights.sigma
            * float(np.square(self.labels - self.codes @ self.class_map.T).sum()),
        }
