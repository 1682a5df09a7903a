"""Baselines that are one generalised eigenproblem: CCA, PLS, 3-view CCA, ml-CCA and GMLDA."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from semae.core.errors import check_number
from semae.numerics.blocks import split_into_blocks
from semae.numerics.rows import compute_squared_distances
from semae.retrieval.model import LinearModel
from semae.retrieval.row_span import RowSpan
from semae.training.context import Context

Matrices = list[np.ndarray]


@dataclass(kw_only=True)
class EigenModel(LinearModel):
    """Maximises w'Aw under w'Bw = 1, where B has one block per modality."""

    code: int | None  # None: one fewer than the classes, or 16 without labels
    ridge: float  # added to each block of B, in units of its mean diagonal
    power: float  # directions are weighted by their eigenvalue to this power

    @abstractmethod
    def matrices(self, features: Matrices, labels: np.ndarray) -> tuple[np.ndarray, Matrices]: ...

    def solve(self, features: Matrices, labels: np.ndarray, context: Context) -> Matrices:
        from scipy.linalg import block_diag, eigh

        code = self.code if self.code is not None else max(1, labels.shape[1] - 1) if labels.size else 16
        check_number("code", code, 1, whole=True)
        check_number("ridge", self.ridge, 1e-12)
        check_number("power", self.power)
        spans = [RowSpan(rows) for rows in features]
        objective, blocks = self.matrices([span.rows for span in spans], labels)
        full_widths = [*(rows.shape[1] for rows in features), labels.shape[1]]
        blocks = [
            block + self.ridge * self.unit(block, width) * np.eye(len(block))
            for block, width in zip(blocks, full_widths, strict=False)
        ]
        widths = [len(block) for block in blocks]
        count = min(code, sum(widths) - max(widths))
        values, vectors = eigh(
            objective, block_diag(*blocks), subset_by_index=[sum(widths) - count, sum(widths) - 1]
        )
        weighted = (vectors * (np.maximum(values, 0) / abs(values[-1])) ** self.power)[:, ::-1]
        parts = np.split(weighted, np.cumsum(widths))
        return [span.lifted(part) for span, part in zip(spans, parts, strict=False)]

    def unit(self, block: np.ndarray, width: int) -> float:
        """The block's mean diagonal in the features' own columns."""
        return block.trace() / width or 1


def between(left: Matrices, right: Matrices, own: Matrices | None = None) -> np.ndarray:
    """left_p' right_q off the diagonal, and `own` (or zeros) on it."""
    own = own or [np.zeros((part.shape[1], part.shape[1])) for part in left]
    return np.block(
        [[own[p] if p == q else a.T @ b for q, b in enumerate(right)] for p, a in enumerate(left)]
    )


@dataclass(kw_only=True)
class CCA(EigenModel):
    ALGORITHM_VERSION = 1

    needs_labels: ClassVar[bool] = False

    def matrices(self, features: Matrices, labels: np.ndarray) -> tuple[np.ndarray, Matrices]:
        return between(features, features), [rows.T @ rows for rows in features]


@dataclass(kw_only=True)
class PLS(EigenModel):
    """The symmetric form: the leading singular vectors of the cross-covariance."""

    ALGORITHM_VERSION = 1

    needs_labels: ClassVar[bool] = False

    def matrices(self, features: Matrices, labels: np.ndarray) -> tuple[np.ndarray, Matrices]:
        return between(features, features), [np.eye(rows.shape[1]) for rows in features]

    def unit(self, block: np.ndarray, width: int) -> float:
        return 1


@dataclass(kw_only=True)
class ThreeViewCCA(EigenModel):
    """Gong et al. 2014: the labels are one more view."""

    ALGORITHM_VERSION = 1

    def matrices(self, features: Matrices, labels: np.ndarray) -> tuple[np.ndarray, Matrices]:
        views = [*features, labels - labels.mean(axis=0)]
        grams = [rows.T @ rows for rows in views]
        return between(views, views, grams), grams


@dataclass(kw_only=True)
class MultiLabelCCA(EigenModel):
    """Ranjan et al. 2015: CCA over all pairs of rows, weighted by exp(-|y_i - y_j| / bandwidth)."""

    ALGORITHM_VERSION = 1

    bandwidth: float

    def matrices(self, features: Matrices, labels: np.ndarray) -> tuple[np.ndarray, Matrices]:
        from scipy.sparse import csr_array

        check_number("bandwidth", self.bandwidth, 1e-9)
        # Rows with equal labels have equal weights, so sums over distinct label sets stand in for them.
        kinds, kind_of = np.unique(labels, axis=0, return_inverse=True)
        members = csr_array((np.ones(len(labels)), (kind_of, np.arange(len(labels)))))
        sums = members @ np.column_stack([*features, np.ones(len(labels))])
        spread = np.vstack(
            [
                np.exp(-np.sqrt(compute_squared_distances(kinds[block], kinds)) / self.bandwidth) @ sums
                for block in split_into_blocks(len(kinds), len(kinds))
            ]
        )
        ends = np.cumsum([rows.shape[1] for rows in features])
        objective = between(np.split(sums, ends, axis=1)[:-1], np.split(spread, ends, axis=1)[:-1])
        return objective, [rows.T @ (rows * spread[kind_of, -1:]) for rows in features]


@dataclass(kw_only=True)
class GMLDA(EigenModel):
    """Sharma et al. 2012: LDA in each modality, coupled through the class means."""

    ALGORITHM_VERSION = 1

    coupling: float  # in units of rows per class

    def matrices(self, features: Matrices, labels: np.ndarray) -> tuple[np.ndarray, Matrices]:
        check_number("coupling", self.coupling)
        shares = labels / np.maximum(labels.sum(axis=1, keepdims=True), 1)
        sizes = np.maximum(shares.sum(axis=0), 1e-12)[:, None]
        means = [shares.T @ rows / sizes for rows in features]
        among = [mean.T @ (sizes * mean) for mean in means]
        within = [rows.T @ rows - scatter for rows, scatter in zip(features, among, strict=True)]
        coupled = [self.coupling * sizes.mean() * mean for mean in means]
        traces = [max(np.trace(scatter), 1e-9) for scatter in within]
        return between(coupled, means, among), [
            one * traces[0] / trace for one, trace in zip(within, traces, strict=True)
        ]
