"""The similarity of two modalities' rows, as an inner product."""

from dataclasses import dataclass

import numpy as np

from semae.core.state import Storable
from semae.numerics.blocks import split_into_blocks
from semae.numerics.kernels import compute_log_sum_exp
from semae.numerics.rows import normalize_rows

Z_THRESHOLD = 3  # standard errors
MIN_EFFECT_SIZE = 0.4  # spreads; unrelated spaces reach that where their rows form a few clusters


def spread(first: np.ndarray, second: np.ndarray) -> float:
    """Of the cosines of random pairings of unit rows, without what either row alone explains.

    A few whitened training rows are all equally far apart, but new ones scatter as random directions do.
    """
    first, second = (rows[:300] - rows[:300].mean(axis=0) for rows in (first, second))
    return max(float((first @ second.T)[~np.eye(len(first), dtype=bool)].std()), first.shape[1] ** -0.5)


def directions(rows: np.ndarray) -> np.ndarray:
    return normalize_rows(rows.astype(np.float64)).astype(np.float32)


def share_a_space(first: np.ndarray, second: np.ndarray) -> bool:
    """Whether partners are alike as they stand, by more than chance allows."""
    if first.shape[1] != second.shape[1] or first.shape[1] < 8:
        return False
    first, second = (normalize_rows(one - one.mean(axis=0)) for one in map(directions, (first, second)))
    likeness = float(np.vdot(first, second)) / len(first) / spread(first, second)
    return likeness > MIN_EFFECT_SIZE + Z_THRESHOLD / len(first) ** 0.5


@dataclass
class HubnessCorrectedSimilarity(Storable):
    """The cosine of the codes, blended with that of the features, in spreads of random pairings.

    Some rows are near to everything. Each row therefore carries a penalty: its soft maximum over the other
    side's training rows. That is one more column, which meets a 1 on the other side.
    """

    weights: list[float]  # of the codes and of the features
    temperature: float
    centres: list[np.ndarray]  # of the features; a shared space has a gap between its modalities
    banks: list[np.ndarray]
    offsets: list[float]

    @classmethod
    def fit(
        cls, codes: list[np.ndarray], features: list[np.ndarray], blend: float, temperature: float
    ) -> HubnessCorrectedSimilarity:
        centres = [one.mean(axis=0) for one in features]
        centred = (normalize_rows(one - centre) for one, centre in zip(features, centres, strict=True))
        shares = [(1 - blend) / spread(*map(normalize_rows, codes)), blend and blend / spread(*centred)]
        match = cls([share**0.5 for share in shares], temperature, centres, [], [0, 0])
        if temperature:
            match.banks = [match.joined(side, codes[side], features[side]) for side in (0, 1)]
            match.offsets = [float(match.penalty(side, match.banks[side][:300]).mean()) for side in (0, 1)]
        return match

    def joined(self, side: int, codes: np.ndarray, features: np.ndarray) -> np.ndarray:
        parts = [self.weights[0] * normalize_rows(codes)] if self.weights[0] else []
        if self.weights[1]:
            parts.append(self.weights[1] * normalize_rows(features - self.centres[side]))
        return np.hstack(parts)

    def penalty(self, side: int, rows: np.ndarray) -> np.ndarray:
        bank, result = self.banks[1 - side], np.empty(len(rows), dtype=np.float32)
        for block in split_into_blocks(len(rows), len(bank), 2**19):
            scores = rows[block] @ bank.T
            result[block] = self.temperature * compute_log_sum_exp(scores, 1, 1 / self.temperature)
        return result - self.offsets[side]

    def __call__(self, side: int, codes: np.ndarray, features: np.ndarray) -> np.ndarray:
        rows = self.joined(side, codes, features)
        if not self.temperature:
            return rows
        extra = [-self.penalty(side, rows), np.ones(len(rows), dtype=np.float32)]
        return np.column_stack([rows, *(extra[::-1] if side else extra)])
