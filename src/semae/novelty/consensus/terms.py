"""Raw measures as z-scores, against those of the training rows when they were held out."""

from dataclasses import dataclass

import numpy as np

from semae.core.state import Storable

# Of the distance, the residual, the residual over the neighbourhood's size, and the radius from the centre.
BLENDS = {"table": (1, 1, 0.5, 0.2), "descriptor": (1, 1, 0, 0.6), "vector": (1, 1, 0, 0)}
GUARD_GAINS = (5.0, 50.0)  # for the logarithms of spreads out of range, and of changed constants
APART_WEIGHT = 0.4
LEAST_CONTRAST = 0.02


def moments(values: np.ndarray, least_spread: float) -> tuple[np.ndarray, np.ndarray]:
    """The mean and the spread, which a few wild training rows cannot inflate."""
    tame = np.minimum(values, np.quantile(values, 0.98, axis=0, method="lower"))
    return tame.mean(axis=0), np.maximum(tame.std(axis=0), least_spread)


def contrast_at(distance: float) -> float:
    """Of a modality whose neighbours lie this far apart, where random rows lie the root of 2."""
    return float(np.clip(np.log(2**0.5 / distance), LEAST_CONTRAST, 2))


@dataclass
class Unusual(Storable):
    """One modality's z-score."""

    least_size: float
    weights: np.ndarray
    offset: float
    guard_levels: np.ndarray
    contrast: float  # near 0 where neighbours are no closer than random rows, as in noise

    @classmethod
    def fit(cls, held_out: np.ndarray, blend: tuple[float, ...], varies: bool) -> Unusual:
        distance, _, size = held_out[:, :3].mean(axis=0)
        contrast = contrast_at(distance) if varies else LEAST_CONTRAST
        # A guard is silent well past what normal rows do: in sparse counts, most have an unseen column.
        levels = np.maximum(np.quantile(held_out[:, 4:], 0.995, axis=0), (0.7, 0)) + 0.5
        fitted = cls(0.3 * float(size) + 0.01, np.zeros(4), 0, levels, contrast)
        distances = fitted.distances(held_out)
        weights = np.array(blend) / moments(distances, 3e-3)[1]
        mean, spread = moments(distances @ weights, 1)
        fitted.weights, fitted.offset = weights / spread, float(mean / spread)
        return fitted

    def distances(self, measures: np.ndarray) -> np.ndarray:
        distance, residual, size, radius = measures[:, :4].T
        return np.column_stack([distance, residual, residual / (size + self.least_size), radius])

    def __call__(self, measures: np.ndarray) -> np.ndarray:
        # One column among many can be far out and hardly move a distance, so the guards watch each.
        guards = np.maximum(measures[:, 4:] - self.guard_levels, 0) @ GUARD_GAINS
        return self.distances(measures) @ self.weights - self.offset + guards


@dataclass
class PairScoreNormalizer(Storable):
    """One pair's z-score."""

    modalities: list[int]
    typical: float
    mean: float
    spread: float
    separation: float  # between true and shuffled pairs, in spreads: how informative the pair is
    apart_mean: float
    apart_spread: float

    @classmethod
    def fit(cls, modalities: list[int], held_out: np.ndarray, shuffled: np.ndarray) -> PairScoreNormalizer:
        apart = np.nan_to_num(held_out[:, 1], nan=1)
        typical = float(np.median(held_out[:, 0]))
        true = apply_neighbor_support(held_out, typical)
        spread = max(float(np.sqrt((true.var() + shuffled.var()) / 2)), 0.02)
        # Vouching also lifts pairs that merely lie close by chance, so it cannot make a pair informative.
        gap = min(true.mean(), typical + 0.1 * abs(typical)) - shuffled.mean()
        return cls(
            modalities,
            typical,
            float(true.mean()),
            spread,
            max(float(gap) / spread, 0),
            float(apart.mean()),
            max(float(apart.std()), 0.1),
        )

    def __call__(self, measures: np.ndarray) -> np.ndarray:
        apart = np.nan_to_num((measures[:, 1] - self.apart_mean) / self.apart_spread)
        return (
            self.mean - apply_neighbor_support(measures, self.typical)
        ) / self.spread + APART_WEIGHT * apart


def apply_neighbor_support(measures: np.ndarray, typical: float) -> np.ndarray:
    """The cosine, raised to the typical one where a training row vouches: codes know little of rare kinds."""
    cosine, _, doubt = measures.T
    return cosine + np.maximum(typical - cosine, 0) * np.nan_to_num(1 - doubt)
