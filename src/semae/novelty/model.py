"""The interface of every detector: fit on normal rows, then evaluate new ones."""

from abc import abstractmethod
from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np

from semae.data.dataset import Views
from semae.data.scaling import MinMaxScaler
from semae.training.context import Context
from semae.training.model import Model


@dataclass
class Evaluation:
    """One value per row in every array."""

    score: np.ndarray  # higher is more novel
    terms: dict[str, np.ndarray] = field(default_factory=dict)  # parts of the score, each a score itself
    explanation: dict[str, np.ndarray] = field(default_factory=dict)

    @classmethod
    def sum_of(cls, terms: dict[str, np.ndarray]) -> Evaluation:
        score = np.sum(list(terms.values()), axis=0)
        if len(terms) == 1 and "total" in terms:
            return cls(score)
        even = np.float32(1 / len(terms))
        shares = {
            name: np.where(score > 0, term / np.where(score > 0, score, 1), even)
            for name, term in terms.items()
        }
        return cls(score, terms, shares)


@dataclass
class Expectation:
    """What rows of one modality would hold if they were normal."""

    values: np.ndarray
    units: np.ndarray  # per column, to compare deviations in

    def deviations(self, rows: np.ndarray) -> np.ndarray:
        with np.errstate(over="ignore"):
            return np.abs(rows - self.values) / self.units


class NoveltyModel(Model):
    """Constructors only store settings. What `fit` learns goes into attributes that end in an underscore."""

    job = "novelty"
    handles_missing: ClassVar[bool] = False
    has_expectations: ClassVar[bool] = False  # with `expected`, explanations name columns
    learns_novelties: ClassVar[bool] = False  # from `context.novelties`
    min_rows: ClassVar[int] = 2

    @abstractmethod
    def fit(self, views: Views, context: Context) -> None: ...

    @abstractmethod
    def evaluate(self, views: Views) -> Evaluation: ...

    def expected(self, name: str, rows: np.ndarray) -> Expectation:
        raise NotImplementedError


class ScaledModel(NoveltyModel):
    """A model that sees min-max scaled features, as all of the paper's do."""

    scaler_: MinMaxScaler

    def fit(self, views: Views, context: Context) -> None:
        self.scaler_ = MinMaxScaler.fit(views)
        self.fit_scaled(self.scaler_(views), context)

    def evaluate(self, views: Views) -> Evaluation:
        return self.evaluate_scaled(self.scaler_(views))

    @abstractmethod
    def fit_scaled(self, views: Views, context: Context) -> None: ...

    @abstractmethod
    def evaluate_scaled(self, views: Views) -> Evaluation: ...
