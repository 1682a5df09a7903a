"""The log-odds of each way to be novel: a new kind of row, one unusual modality, or one that is swapped."""

import math
from dataclasses import dataclass

import numpy as np

from semae.core.state import Storable
from semae.novelty.model import Evaluation
from semae.numerics.kernels import compute_log_sum_exp

SHIFT = 1.5  # how many spreads a novelty is taken to lie from normal rows
AGREEMENT_IN_NOVELTY = 0.5
TYPICAL_SEPARATION = 2.0
UNUSUAL_FROM = 2.0
KNOWN_SHIFT = 2.0  # as SHIFT, for the likeness of a novelty to the known ones


@dataclass
class Priors(Storable):
    """Log-odds of each way to be novel. A model stores them, and keeps its scores if the defaults change."""

    swapped: float
    ceiling: float  # evidence of a swap counts less past this
    all_unusual: float = -2.0
    one_unusual: float = -5.0
    # Real mismatches are neither as blatant as the clearest shuffles nor as faint as the weakest.
    tempering: float = 0.5

    @classmethod
    def of(cls, n_rows: int) -> Priors:
        """Codes from few rows get less say, and few rows cannot show that normal ones never look swapped."""
        return cls(math.log(min(n_rows / 1500, 1)), 1.5 * math.log(n_rows / 54))


def softmax(logits: np.ndarray) -> np.ndarray:
    return np.exp(logits - compute_log_sum_exp(logits))


class HypothesisLogOdds:
    """`overall` has a z-score per row. The rest are modalities x rows, with NaN in `unusual` if absent."""

    def __init__(
        self,
        priors: Priors,
        overall: np.ndarray,
        unusual: np.ndarray,
        disagreement: np.ndarray,
        separation: np.ndarray,
    ) -> None:
        self.unusual, self.has = unusual, ~np.isnan(unusual)
        self.disagreement, self.is_compared = disagreement, separation > 0
        count = self.has.sum(axis=0)
        separation = TYPICAL_SEPARATION * (separation / TYPICAL_SEPARATION) ** priors.tempering
        trust = separation**2 / (1 + separation**2)
        self.mismatch = separation * disagreement - separation**2 / 2
        excess = self.mismatch - priors.ceiling
        swapped = self.mismatch - 0.7 * (
            excess.clip(0, np.inf) + np.log1p(np.exp(-np.abs(excess).clip(0, 700)))
        )

        # A new kind is far from the training rows in most modalities, and its modalities agree less.
        disagrees = (trust * disagreement).sum(axis=0) / count
        self.overall, self.likeness = overall, np.zeros(0)
        self.new_kind = SHIFT * overall + AGREEMENT_IN_NOVELTY * disagrees + priors.all_unusual
        self.one_unusual = np.where(self.has, SHIFT * unusual, -np.inf) + (priors.one_unusual - np.log(count))
        with np.errstate(divide="ignore"):
            self.one_swapped = swapped + np.log(trust) + (priors.swapped - np.log(count))

    def temper_with(self, remoteness: np.ndarray) -> None:
        """Lets a second z-score of how far out a row lies count as much as the first."""
        self.new_kind += SHIFT * (remoteness - self.overall) / 2

    def add_known_kind(self, likeness: np.ndarray) -> None:
        self.likeness = likeness
        known_kind = np.nan_to_num(KNOWN_SHIFT * likeness - KNOWN_SHIFT**2 / 2, nan=-np.inf)
        self.new_kind = compute_log_sum_exp(np.array([self.new_kind, known_kind]))

    def is_swap(self) -> np.ndarray:
        """Whether a swap is likelier than none, and than any other way to be novel."""
        others = np.maximum(self.new_kind, self.one_unusual.max(axis=0))
        return (self.mismatch.max(axis=0) > 0) & (self.one_swapped.max(axis=0) > others)

    def score(self) -> np.ndarray:
        return compute_log_sum_exp(np.vstack([self.new_kind, self.one_unusual, self.one_swapped]))

    def evaluation(self, names: list[str]) -> Evaluation:
        new_kind = self.new_kind + self.one_unusual - compute_log_sum_exp(self.one_unusual)
        by_modality = compute_log_sum_exp(np.array([new_kind, self.one_unusual, self.one_swapped]))
        shares = dict(zip(names, softmax(by_modality).astype(np.float32), strict=True))

        labels = np.array([*names, ""], dtype=object)
        is_unusual = np.fmax.reduce(self.unusual) > UNUSUAL_FROM
        most_unusual = np.where(is_unusual, self.one_unusual.argmax(axis=0), -1)
        odd_one = np.where(self.mismatch.max(axis=0) > 0, self.mismatch.argmax(axis=0), -1)
        # Of just two modalities, neither can be called the odd one.
        two = np.flatnonzero((self.has.sum(axis=0) == 2) & (odd_one >= 0))
        disagrees, pairs = labels[odd_one], labels[np.nonzero(self.has.T[two])[1].reshape(-1, 2)]
        disagrees[two] = pairs[:, 0] + "+" + pairs[:, 1]

        terms = {f"unusual/{name}": term for name, term in zip(names, self.unusual, strict=True)}
        if len(names) > 1:
            compared = np.where(self.is_compared, self.disagreement, np.nan)
            terms |= {f"disagrees/{name}": term for name, term in zip(names, compared, strict=True)}
        if len(self.likeness):
            terms["known"] = self.likeness
        return Evaluation(
            self.score(),
            {name: term.astype(np.float32) for name, term in terms.items()},
            shares | {"unusual": labels[most_unusual], "disagrees": disagrees},
        )
