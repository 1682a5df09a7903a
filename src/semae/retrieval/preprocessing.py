"""One modality's features prepared for a retrieval model."""

from dataclasses import dataclass

import numpy as np

from semae.core.errors import SemaeError, check_choice, check_number
from semae.core.state import Storable
from semae.numerics.rows import compute_signed_root, normalize_rows
from semae.retrieval.row_span import RowSpan


@dataclass
class Preprocessor(Storable):
    """In order: the row transform, centring, scaling to a mean squared length of 1, and PCA.

    Rows are "raw", "unit" (length 1), "root" (square roots at length 1, which suits histograms;
    features with negative values only get unit length) or "standard" (each column in its own spread).
    """

    rows: str
    mean: np.ndarray
    scale: float | np.ndarray = 1.0
    basis: np.ndarray | None = None

    @classmethod
    def fit(
        cls, name: str, view: np.ndarray, rows: str, rescale: bool, pca: float | None = None
    ) -> tuple[Preprocessor, np.ndarray]:
        check_choice("rows", rows, ["raw", "unit", "root", "standard"])
        if not np.ptp(view, axis=0).any():
            raise SemaeError(f"Modality {name!r} is the same in every training row.")
        rows = "unit" if rows == "root" and view.min() < 0 else rows
        # Unit length would leave one or two columns with little but their signs.
        fitted = cls(rows if view.shape[1] > 2 or rows == "standard" else "raw", np.zeros(view.shape[1]))
        features = fitted(view)
        fitted.mean = features.mean(axis=0)
        features -= fitted.mean
        if rows == "standard":
            fitted.scale = np.where(np.ptp(view, axis=0) > 0, features.std(axis=0), 1)
            features /= fitted.scale
        if rescale:
            length = float(np.linalg.norm(features) / len(view) ** 0.5) or 1.0
            fitted.scale = fitted.scale * length
            features /= length
        if pca is not None:
            check_number("pca", pca, 0.01, 1)
            span = RowSpan(features)
            variances, basis = np.linalg.eigh(span.rows.T @ span.rows)
            count = np.searchsorted(variances[::-1].cumsum(), pca * variances.sum() * (1 - 1e-12)) + 1
            fitted.basis = np.ascontiguousarray(span.lifted(basis[:, ::-1][:, :count]))
            features = features @ fitted.basis
        return fitted, features

    def __call__(self, view: np.ndarray) -> np.ndarray:
        features = view.astype(np.float64)
        if self.rows in ("unit", "root"):
            features = normalize_rows(compute_signed_root(features) if self.rows == "root" else features)
        features -= self.mean
        features /= self.scale
        return features if self.basis is None else features @ self.basis
