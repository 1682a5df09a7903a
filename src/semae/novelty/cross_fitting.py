"""Detectors that are quick to refit, and so can judge each training row by a model that never saw it."""

import copy
from abc import abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Self

import numpy as np

from semae.core.state import Storable
from semae.data.dataset import Rows, Views, count_rows, take
from semae.data.scaling import MinMaxScaler
from semae.novelty.columns import sample_of
from semae.novelty.model import Evaluation, NoveltyModel, ScaledModel
from semae.numerics.folds import get_fold_masks
from semae.numerics.row_hashing import hash_rows
from semae.training.context import Context

Measures = dict[str, np.ndarray]  # what a model takes from rows before it judges them; an entry per row


def merged(parts: Iterable[tuple[np.ndarray, Measures]], n_rows: int) -> Measures:
    """Measures of several sets of rows in one, with NaN where a part lacks a measure."""
    whole: Measures = {}
    for rows, measures in parts:
        for name, values in measures.items():
            if name not in whole:
                whole[name] = np.full((n_rows, *values.shape[1:]), np.nan, dtype=np.float32)
            whole[name][rows] = values
    return whole


def needs_doubles(view: np.ndarray) -> bool:
    """Whether rounding to float32 would blur a column, as it does a timestamp."""
    if view.dtype == np.float32 or not len(rows := sample_of(view[~np.isnan(view[:, 0])])):
        return False
    extent = np.ptp(rows, axis=0)
    with np.errstate(over="ignore"):
        return bool(
            ((np.abs(rows - rows.astype(np.float32)).max(axis=0) > 1e-5 * extent) & (extent > 0)).any()
        )


@dataclass
class HeldOut(Storable):
    """The training rows' measures, each from a model without the row's fold, and keys to know them by."""

    measures: Measures
    keys: np.ndarray
    doubles: bool  # if not, a row is also known after a trip through float32 or a CSV file

    @classmethod
    def of(cls, views: Views, measures: Measures) -> HeldOut:
        doubles = any(map(needs_doubles, views.values()))
        return cls(measures, hash_rows(views.values(), np.float64 if doubles else np.float32), doubles)

    @cached_property
    def _sorted(self) -> tuple[np.ndarray, np.ndarray]:
        return np.unique(self.keys, return_index=True)

    def get_or_compute(self, views: Views, measure: Callable[[Views], Measures]) -> Measures:
        """The held-out measures of training rows, and `measure` of the others."""
        (known, first), keys = (
            self._sorted,
            hash_rows(views.values(), np.float64 if self.doubles else np.float32),
        )
        places = np.minimum(np.searchsorted(known, keys), len(known) - 1)
        old = known[places] == keys
        parts = [(old, take(self.measures, first[places[old]]))]
        if not old.all():
            parts.append((~old, measure(take(views, ~old) if old.any() else views)))
        return merged(parts, len(keys))


class CrossFittedModel(NoveltyModel):
    """It trains on all rows and is calibrated on all of them, and no row vouches for itself."""

    needs_folds: ClassVar[bool] = False  # even where other rows calibrate it
    held_out_: HeldOut | None = None

    @abstractmethod
    def measure(self, views: Views) -> Measures: ...

    @abstractmethod
    def judge(self, measures: Measures) -> Evaluation: ...

    def evaluate(self, views: Views) -> Evaluation:
        if self.held_out_ is None:
            return self.judge(self.measure(views))
        return self.judge(self.held_out_.get_or_compute(views, self.measure))

    def held_out_scores(self, rows: Rows, pattern: np.ndarray) -> np.ndarray:
        """Of some training rows, as if they had just the modalities in `pattern`."""
        assert self.held_out_ is not None
        return self.judge(take(self.held_out_.measures, rows)).score


def terms_of(evaluation: Evaluation) -> Measures:
    return evaluation.terms or {"total": evaluation.score}


class RefittedModel(CrossFittedModel, ScaledModel):
    """A scaled model that is simply fitted again without each fold."""

    def with_choices_fixed(self) -> Self:
        """A copy that repeats no search: a fold's scores must be on the whole model's scale."""
        return copy.copy(self)

    def fit(self, views: Views, context: Context) -> None:
        self.held_out_ = None
        trusted = context.trusted(count_rows(views))
        super().fit(views if trusted.all() else take(views, trusted), context)
        if context.folds is None:
            return

        whole = self.scaler_(views)

        def without(held: np.ndarray) -> tuple[np.ndarray, Measures]:
            # Fewer rows span a smaller range, which would lift all of a fold's scores; on wide data, past
            # those of any new row. So each modality is brought back to its size in the whole model.
            kept = ~held & trusted if (~held & trusted).sum() >= self.min_rows else ~held
            scaled = MinMaxScaler.fit(take(views, kept))(views)
            for name, view in scaled.items():
                if size := view[kept].std(axis=0).sum():
                    view *= whole[name][kept].std(axis=0).sum() / size
            model = self.with_choices_fixed()
            model.fit_scaled(take(scaled, kept), context)
            return held, terms_of(model.evaluate_scaled(take(scaled, held)))

        self.held_out_ = HeldOut.of(
            views, merged(map(without, get_fold_masks(context.folds)), count_rows(views))
        )

    def measure(self, views: Views) -> Measures:
        return terms_of(self.evaluate_scaled(self.scaler_(views)))

    def judge(self, measures: Measures) -> Evaluation:
        return Evaluation.sum_of(measures)
