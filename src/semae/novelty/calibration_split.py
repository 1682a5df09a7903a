"""Which normal rows a detector trains on, and which calibrate it."""

from dataclasses import dataclass

import numpy as np

from semae.core.errors import check_number
from semae.data.dataset import Dataset
from semae.data.splits import Split
from semae.novelty.calibration import ENOUGH_UNITS, MIN_TRAINING_ROWS, rows_needed
from semae.novelty.cross_fitting import CrossFittedModel
from semae.novelty.model import NoveltyModel
from semae.novelty.sample_groups import Dependence, is_frequent_value
from semae.numerics.row_hashing import hash_rows

MAX_ROWS = 2000
USUAL_FRACTION = 0.15


@dataclass(frozen=True)
class CalibrationSplit:
    train: Dataset
    normal: Dataset | None = None  # the rows to calibrate on; `train` itself if each is scored by its fold
    dependence: Dependence | None = None  # among those

    @property
    def in_folds(self) -> bool:
        return self.normal is self.train


@dataclass(frozen=True)
class Calibration:
    false_alarm_rate: float
    fraction: float | str
    contamination: float = 0  # the share of novelties among the rows that are given as normal

    def divide(self, split: Split, model: NoveltyModel, seed: int) -> CalibrationSplit:
        """Rows that the data sets aside come first, then folds, and only then is any row held out."""
        fraction, needed = resolved_fraction(self.fraction, model), rows_needed(self.false_alarm_rate)
        check_number("contamination", self.contamination, 0, 0.5)
        train, spare = split.train, split.spare
        most, rng = max(MAX_ROWS, 5 * needed), np.random.default_rng(seed)
        if spare is not None and len(spare) > most:
            spare = spare.take(np.sort(rng.permutation(len(spare))[:most]))
        has_enough = spare is not None and len(spare) >= needed
        is_fixed = split.keep_train and (spare is not None or fraction != "auto")
        if is_fixed or not fraction or (has_enough and not split.leftover):
            return on_spare(train, spare, model)

        dependence = dependence_of(train, model)
        if isinstance(fraction, str):
            return CalibrationSplit(train, train, dependence)
        if has_enough and not dependence.cause:  # or else leftovers have relatives among the training rows
            return on_spare(train, spare, model)
        n_units = min(max(needed, ENOUGH_UNITS), dependence.count // 2) if dependence.cause else needed
        n_rows = max(needed, min(round(fraction * len(train)), most))
        held = dependence.held_out(n_rows, n_units if n_units >= min(needed, ENOUGH_UNITS) else 0, rng)
        if held.sum() < needed or (~held).sum() < MIN_TRAINING_ROWS:
            return (
                CalibrationSplit(train, None, dependence)
                if dependence.cause
                else on_spare(train, spare, model)
            )
        return CalibrationSplit(
            train.take(np.flatnonzero(~held)), train.take(np.flatnonzero(held)), dependence.among(held)
        )


def resolved_fraction(fraction: float | str, model: NoveltyModel) -> float | str:
    """It stays "auto" only where that means folds."""
    if fraction != "auto":
        check_number("The calibration fraction, unless it is auto,", fraction, 0, 0.9)
        return fraction
    return fraction if isinstance(model, CrossFittedModel) else USUAL_FRACTION


def dependence_of(rows: Dataset, model: NoveltyModel) -> Dependence:
    return Dependence.of(rows.dense(model.handles_missing), rows.groups, rows.labels)


def on_spare(train: Dataset, spare: Dataset | None, model: NoveltyModel) -> CalibrationSplit:
    if spare is None:
        return CalibrationSplit(train)
    train_keys, spare_keys = (
        np.concatenate([hash_rows(block.dense(model.handles_missing).values()) for block in rows.blocks()])
        for rows in (train, spare)
    )
    keys, counts = np.unique(train_keys, return_counts=True)
    unseen = ~np.isin(spare_keys, keys[~is_frequent_value(counts, len(train))])
    if not unseen.any():
        return CalibrationSplit(
            train, None, Dependence(np.zeros(0, dtype=int), cause="are copies of training rows")
        )
    spare = spare.take(np.flatnonzero(unseen))
    return CalibrationSplit(train, spare, dependence_of(spare, model))
