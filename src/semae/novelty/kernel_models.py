"""OC-SVM and KDE. Each search computes the distances between training rows once."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np

from semae.core.errors import SemaeError, check_number
from semae.data.dataset import Views, count_rows
from semae.novelty.cross_fitting import RefittedModel
from semae.novelty.model import Evaluation
from semae.numerics.blocks import split_into_blocks
from semae.numerics.folds import draw_fold_masks, partition_rows
from semae.numerics.kernels import compute_log_sum_exp, exponentiate_distances
from semae.numerics.rows import compute_squared_distances
from semae.training.context import Context

MAX_ROWS = 20_000


def candidates(name: str, values: Any) -> list[float]:
    listed = list(values) if isinstance(values, list | tuple | np.ndarray) else [values]
    for value in listed or [0]:
        check_number(name, value, 1e-12)
    return listed


class KernelModel(RefittedModel):
    """Scores a row by minus the log of a weighted sum of Gaussian kernels around training rows."""

    min_rows: ClassVar[int] = 10
    gamma_: float
    weights_: np.ndarray
    offset_: float
    centre_: np.ndarray
    rows_: np.ndarray

    @abstractmethod
    def fit_distances(self, distances: np.ndarray, width: int, context: Context) -> None: ...

    def fit(self, views: Views, context: Context) -> None:
        if count_rows(views) > MAX_ROWS:
            raise SemaeError(
                f"{type(self).__name__} compares all pairs of rows, so it takes at most {MAX_ROWS:,}; "
                f"there are {count_rows(views):,}. The consensus model has no such limit."
            )
        super().fit(views, context)

    def fit_scaled(self, views: Views, context: Context) -> None:
        rows = np.hstack(list(views.values()))
        self.centre_ = rows.mean(axis=0)
        rows -= self.centre_
        # A product with its own transpose is symmetric, which halves the work.
        distances = rows @ rows.T
        norms = distances.diagonal().copy()
        distances *= -2
        distances += norms
        distances += norms[:, None]
        self.fit_distances(np.maximum(distances, 0, out=distances), rows.shape[1], context)
        used = self.weights_ > 0
        self.rows_, self.weights_ = rows[used], self.weights_[used].astype(np.float32)

    def evaluate_scaled(self, views: Views) -> Evaluation:
        rows = np.hstack(list(views.values())) - self.centre_
        sums = [
            compute_log_sum_exp(
                compute_squared_distances(rows[block], self.rows_), 1, -self.gamma_, self.weights_
            )
            for block in split_into_blocks(len(rows), len(self.rows_))
        ]
        return Evaluation(self.offset_ - np.concatenate(sums))


@dataclass(kw_only=True)
class OCSVM(KernelModel):
    """One-class SVM. Its hold-out has no novelties, so the gamma that rejects nearest nu of it wins.

    The score ranks rows as the distance to the hyperplane does, and is positive outside the boundary.
    """

    ALGORITHM_VERSION = 1

    nu: float = 0.1
    gamma: float | Sequence[float] = tuple(2.0**power for power in range(-10, 0))
    holdout: float = 0.1

    def facts(self) -> dict[str, Any]:
        return {"gamma": self.gamma_}

    def with_choices_fixed(self) -> Self:
        return replace(self, gamma=self.gamma_)

    def fit_distances(self, distances: np.ndarray, width: int, context: Context) -> None:
        check_number("nu", self.nu, 1e-6, 0.999)
        check_number("holdout", self.holdout, 0.01, 0.9)
        gammas = candidates("gamma", self.gamma)
        if len(gammas) > 1:
            n_held = max(1, round(self.holdout * len(distances)))
            kept, held = partition_rows(
                np.arange(len(distances)), n_held, None, np.random.default_rng(context.seed)
            )
            within, across = distances[np.ix_(kept, kept)], distances[np.ix_(held, kept)]

            def rejection_gap(gamma: float) -> float:
                weights, offset = self.solve(within, gamma)
                scores = offset - compute_log_sum_exp(across[:, weights > 0], 1, -gamma, weights[weights > 0])
                return round(abs(float((scores > 0).mean()) - self.nu), 9)

            gammas = [min(gammas, key=rejection_gap)]
        self.gamma_ = float(gammas[0])
        self.weights_, self.offset_ = self.solve(distances, self.gamma_)

    def solve(self, distances: np.ndarray, gamma: float) -> tuple[np.ndarray, float]:
        from sklearn.svm import OneClassSVM

        kernel = exponentiate_distances(distances.astype(np.float64), gamma, min_exponent=-60)
        svm = OneClassSVM(kernel="precomputed", nu=self.nu)
        svm.random_state = 0  # or it draws an unused seed from NumPy's global generator
        svm.fit(kernel)
        weights = np.zeros(len(distances))
        weights[svm.support_] = svm.dual_coef_[0]
        return weights, float(np.log(max(svm.offset_[0], 1e-300)))


@dataclass(kw_only=True)
class KDE(KernelModel):
    """Minus the exact Gaussian log-density up to a constant, at the best cross-validated bandwidth."""

    ALGORITHM_VERSION = 1

    bandwidth: float | Sequence[float] = tuple(float(f"{2 ** (power / 2):.6g}") for power in range(-9, 11))
    n_folds: int = 5

    def facts(self) -> dict[str, Any]:
        return {"bandwidth": self._bandwidth}

    def with_choices_fixed(self) -> Self:
        return replace(self, bandwidth=self._bandwidth)

    def fit_distances(self, distances: np.ndarray, width: int, context: Context) -> None:
        check_number("n_folds", self.n_folds, 2, whole=True)
        bandwidths = np.array(candidates("bandwidth", self.bandwidth), dtype=float)
        log_volumes = width / 2 * np.log(2 * np.pi * bandwidths**2)
        likelihoods = -len(distances) * log_volumes
        if len(bandwidths) > 1:
            for held in draw_fold_masks(
                len(distances), self.n_folds, None, np.random.default_rng(context.seed)
            ):
                across = distances[np.ix_(held, ~held)]
                for block in split_into_blocks(len(across), across.shape[1], 2**17):
                    likelihoods += [
                        compute_log_sum_exp(across[block], 1, float(-0.5 / h**2)).sum(dtype=np.float64)
                        for h in bandwidths
                    ]
        best = likelihoods.argmax()
        self._bandwidth = float(bandwidths[best])
        self.gamma_ = float(0.5 / bandwidths[best] ** 2)
        # The volume term is left out of the score: on wide data it would swallow float32's digits.
        self.weights_, self.offset_ = np.ones(len(distances)), float(np.log(len(distances)))
