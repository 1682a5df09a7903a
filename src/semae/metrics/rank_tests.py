"""The Kruskal-Wallis test, the analysis of variance on its ranks, and Dunn's pairwise comparisons."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import stats


@dataclass(frozen=True)
class RankTest:
    sizes: np.ndarray
    mean_ranks: np.ndarray
    between: float  # sums of squares of the ranks
    total: float

    @classmethod
    def of(cls, groups: Sequence[Sequence[float]]) -> RankTest | None:
        """None where there is nothing to test: one group, no repeats, or all values tied."""
        sizes = np.array([len(group) for group in groups])
        ranks = stats.rankdata(np.concatenate(groups))
        if len(groups) < 2 or sizes.max() < 2 or np.ptp(ranks) == 0:
            return None
        means = np.add.reduceat(ranks, sizes.cumsum() - sizes) / sizes
        return cls(sizes, means, float(sizes @ (means - ranks.mean()) ** 2), float(ranks.var() * len(ranks)))

    @property
    def degrees(self) -> tuple[int, int]:
        return len(self.sizes) - 1, int(self.sizes.sum()) - len(self.sizes)

    @property
    def h(self) -> float:
        """In this form the correction for ties is built in."""
        return sum(self.degrees) * self.between / self.total

    @property
    def p(self) -> float:
        return float(stats.chi2.sf(self.h, self.degrees[0]))

    @property
    def residual_square(self) -> float:
        return max(self.total - self.between, 0) / self.degrees[1]

    @property
    def f(self) -> float:
        return self.between / self.degrees[0] / self.residual_square if self.residual_square else float("inf")

    @property
    def f_p(self) -> float:
        return float(stats.f.sf(self.f, *self.degrees))

    @property
    def standard_errors(self) -> np.ndarray:
        """Of a difference between two mean ranks, as the MSENet paper's Table 6 gives it."""
        return np.sqrt(2 * self.residual_square / self.sizes)

    def pairwise(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """The two groups of each pair, their z, and their two-sided p."""
        first, second = np.triu_indices(len(self.sizes), 1)
        variance = self.total / sum(self.degrees) * (1 / self.sizes[first] + 1 / self.sizes[second])
        z = (self.mean_ranks[first] - self.mean_ranks[second]) / np.sqrt(variance)
        return first, second, z, 2 * stats.norm.sf(np.abs(z))


def holm(p: np.ndarray) -> np.ndarray:
    order, adjusted = np.argsort(p), np.empty(len(p))
    adjusted[order] = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1))
    return np.minimum(adjusted, 1)
