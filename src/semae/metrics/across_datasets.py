"""Several models on several datasets: mean ranks, Friedman's test, and Wilcoxon's test for each pair."""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np
from scipy import stats

from semae.metrics.rank_tests import holm

LEVEL = 0.05
MOST_EXACT_MODELS = 20


@dataclass
class AcrossDatasets:
    results: np.ndarray  # datasets x models; higher is better

    def __post_init__(self) -> None:
        self.results = self.results.round(12)  # or the rounding of a mean would break a tie

    @cached_property
    def ranks(self) -> np.ndarray:
        return stats.rankdata(-self.results, axis=1)

    @property
    def mean_ranks(self) -> np.ndarray:
        return self.ranks.mean(axis=0)

    @property
    def friedman(self) -> tuple[float, float]:
        """The statistic and its p-value. In this form the correction for ties is built in."""
        n_datasets, n_models = self.results.shape
        spread = float(self.ranks.var())
        statistic = n_datasets * (n_models - 1) * float(self.mean_ranks.var()) / spread if spread else 0.0
        return statistic, float(stats.chi2.sf(statistic, n_models - 1))

    @cached_property
    def pairs(self) -> dict[tuple[int, int], tuple[float, float]]:
        """The two-sided p-value, and the same after Holm's correction."""
        pairs = list(combinations(range(self.results.shape[1]), 2))
        method = "auto" if self.results.shape[1] <= MOST_EXACT_MODELS else "asymptotic"
        differences = [
            (self.results[:, first] - self.results[:, second]).round(12) for first, second in pairs
        ]
        p = np.array([stats.wilcoxon(one, method=method).pvalue if one.any() else 1 for one in differences])
        return dict(zip(pairs, zip(p.tolist(), holm(p).tolist(), strict=True), strict=True))

    def record(self, first: int, second: int) -> tuple[int, int, int]:
        """The first model's wins, ties and losses."""
        signs = np.sign(self.results[:, first] - self.results[:, second])
        return int((signs > 0).sum()), int((signs == 0).sum()), int((signs < 0).sum())

    def cliques(self) -> list[tuple[int, int]]:
        """The longest stretches of models in which no pair differs. The models must be in order of rank."""
        found: list[tuple[int, int]] = []
        for first in range(self.results.shape[1]):
            last = first
            while last + 1 < self.results.shape[1] and all(
                self.pairs[one, last + 1][1] > LEVEL for one in range(first, last + 1)
            ):
                last += 1
            if last > max(first, found[-1][1] if found else 0):
                found.append((first, last))
        return found
