"""The interface that every retrieval model shares."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from semae.core.errors import SemaeError, check_choice
from semae.core.limits import check_size
from semae.core.state import learned
from semae.data.dataset import Dataset, Views
from semae.numerics.rows import normalize_rows
from semae.retrieval.preprocessing import Preprocessor
from semae.training.context import Context
from semae.training.model import Model


class RetrievalModel(Model):
    """A dataclass of settings. Any that is given as a list is chosen by cross-validation before `fit`."""

    job = "retrieval"
    needs_labels: ClassVar[bool] = True
    tunes_itself: ClassVar[bool] = False

    @abstractmethod
    def fit(self, views: Views, labels: np.ndarray, context: Context) -> None:
        """`labels` is a 0/1 matrix of rows x classes, with no columns if there are no labels."""

    @abstractmethod
    def embed(self, modality: str, rows: np.ndarray) -> np.ndarray:
        """Embeddings whose inner product is the similarity."""

    def extra_metrics(self, train: Dataset, test: Dataset, seed: int) -> dict[str, float]:
        return {}


@dataclass(kw_only=True)
class LinearModel(RetrievalModel):
    """One projection per modality, on preprocessed and centred features."""

    rows: str
    rescale: bool
    pca: float | None
    similarity: str

    preprocessors_: dict[str, Preprocessor] = learned()
    projections_: dict[str, np.ndarray] = learned()

    @abstractmethod
    def solve(self, features: list[np.ndarray], labels: np.ndarray, context: Context) -> list[np.ndarray]:
        """A features x code matrix per modality."""

    def fit(self, views: Views, labels: np.ndarray, context: Context) -> None:
        self.projections_ = dict(zip(views, self.solve(self.prepare(views), labels, context), strict=True))

    def prepare(self, views: Views) -> list[np.ndarray]:
        """Fit the preprocessors, and return what they make of the rows."""
        check_choice("similarity", self.similarity, ["inner", "cosine"])
        check_size(
            "The covariance of the features", 8 * 4 * sum(min(view.shape) for view in views.values()) ** 2
        )
        self.preprocessors_, features = {}, []
        for name, view in views.items():
            self.preprocessors_[name], prepared = Preprocessor.fit(
                name, view, self.rows, self.rescale, self.pca
            )
            features.append(prepared)
        return features

    def embed(self, modality: str, rows: np.ndarray) -> np.ndarray:
        codes = self.preprocessors_[modality](rows) @ self.projections_[modality]
        return normalize_rows(codes) if self.similarity == "cosine" else codes


def indicator(labels: np.ndarray | None, n_rows: int, classes: np.ndarray | None = None) -> np.ndarray:
    if labels is None:
        return np.zeros((n_rows, 0))
    if labels.ndim == 2:
        return labels.astype(np.float64)
    classes = np.unique(labels) if classes is None else classes
    if len(classes) < 2:
        raise SemaeError("The training rows have only one class; this model needs at least two.")
    check_size(f"A label matrix of {len(classes):,} classes", 8 * len(classes) * (n_rows + 3 * len(classes)))
    return (labels[:, None] == classes).astype(np.float64)
