"""Centred features of unit spread, for whichever modalities are given."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from torch import Tensor

from semae.core.errors import SemaeError
from semae.data.scaling import MinMaxScaler
from semae.training.scaler import Scaler

NARROW = 64  # columns
MOST_VALUES = 2**23  # of a modality, in the sample that sets its scale
OUTLIER_FACTOR = 20  # times the deviation that nine in ten stay within
LONGEST = 10.0  # a scaled row's root mean square, which is about 1


class StandardScaler(Scaler):
    """A wider modality has one scale for all columns, which keeps rare words and faint dimensions small."""

    def expected(self, features: Mapping[str, Any]) -> list[str]:
        return [name for name in self.shapes if name in features] or list(self.shapes)

    def fit(self, batches: Iterable[Mapping[str, Tensor]]) -> MinMaxScaler:
        samples = {name: Sample() for name in self.shapes}
        for features in batches:
            for name, values in self.shaped(features).items():
                if not values.isfinite().all():
                    raise SemaeError(f"The training rows of {name!r} hold NaN or infinite values.")
                samples[name].add(values.reshape(-1, values.shape[-1]).cpu().numpy())
        centres, spreads = {}, {}
        for name, sample in samples.items():
            centres[name], spreads[name] = centre_and_spread(np.concatenate(sample.parts, dtype=np.float64))
        return MinMaxScaler(centres, spreads)


class Sample:
    """Every row is kept with the same chance, which halves whenever there are too many."""

    def __init__(self) -> None:
        self.parts: list[np.ndarray] = []
        self.chance, self.size, self.rng = 1.0, 0, np.random.default_rng(0)

    def add(self, rows: np.ndarray) -> None:
        self.parts.append(self.thinned(rows, self.chance))
        self.size += self.parts[-1].size
        while self.size > max(MOST_VALUES, 1000 * rows.shape[1]):
            self.parts, self.chance = [self.thinned(part, 0.5) for part in self.parts], self.chance / 2
            self.size = sum(part.size for part in self.parts)

    def thinned(self, rows: np.ndarray, chance: float) -> np.ndarray:
        return rows[self.rng.random(len(rows)) < chance]


def centre_and_spread(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean and standard deviation, without wild values such as a placeholder of -9999."""
    origin, is_narrow = np.median(rows, axis=0), rows.shape[1] <= NARROW
    rows = rows - origin  # or an offset swallows the digits
    deviations = np.abs(rows) if is_narrow else np.linalg.norm(rows, axis=1, keepdims=True)
    usual = np.array([np.quantile(one[one > 0], 0.9) if one.any() else 0 for one in deviations.T])
    is_tame = deviations <= OUTLIER_FACTOR * usual
    variances = rows.var(axis=0, where=is_tame)
    variances = variances if is_narrow else np.full(len(variances), variances.mean())
    return origin + rows.mean(axis=0, where=is_tame), np.where(variances > 0, np.sqrt(variances), 1)


def clip_row_norms(scaled: Tensor) -> Tensor:
    """Wild rows shortened, so that none of them decides a batch's gradient."""
    lengths = scaled.flatten(1).float().square().mean(dim=1).sqrt()
    return scaled / (lengths / LONGEST).clamp(min=1).to(scaled).reshape(-1, *[1] * (scaled.ndim - 1))
