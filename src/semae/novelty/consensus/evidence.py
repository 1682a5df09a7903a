"""Raw measures as one z-score per modality and per pair, and those pooled by how informative each is."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from semae.core.state import Storable
from semae.novelty.consensus.odds import TYPICAL_SEPARATION, HypothesisLogOdds, Priors
from semae.novelty.consensus.reference import Reference, key
from semae.novelty.consensus.terms import BLENDS, PairScoreNormalizer, Unusual
from semae.novelty.cross_fitting import Measures


@dataclass
class ScoreCombiner(Storable):
    names: list[str]
    unusual: list[Unusual]
    importance: np.ndarray  # of each modality
    unusual_correlation: np.ndarray
    pairs: list[PairScoreNormalizer]
    pair_correlation: np.ndarray
    priors: Priors

    @classmethod
    def fit(
        cls,
        names: list[str],
        reference: Reference,
        held_out: Measures,
        shuffled: dict[str, np.ndarray],
        weighted: bool,
    ) -> ScoreCombiner:
        unusual, pairs = [], []
        for place, one in reference.neighbours.items():
            blend = BLENDS[one.embedding.kind]
            unusual.append(Unusual.fit(known(held_out[key(place)]), blend, one.varies))
        for modalities in (pair.modalities for pair in reference.pairs if key(*pair.modalities) in held_out):
            rows = known(held_out[key(*modalities)])
            pair = PairScoreNormalizer.fit(modalities, rows, shuffled[key(*modalities)])
            if not weighted:
                pair.separation = TYPICAL_SEPARATION
            if pair.separation > max(0.1, 2 / len(rows) ** 0.5):  # more than chance would give
                pairs.append(pair)
        importance = np.array([one.contrast**0.5 if weighted else 1.0 for one in unusual])
        priors = Priors.of(len(held_out[key(0)]))
        fitted = cls(names, unusual, importance, np.zeros(0), pairs, np.zeros(0), priors)
        z_scores = fitted.z_scores(held_out)
        fitted.unusual_correlation = correlation(z_scores[:, : len(names)])
        fitted.pair_correlation = correlation(z_scores[:, len(names) :])
        return fitted

    @cached_property
    def _members(self) -> np.ndarray:
        """Terms x modalities: which each term needs. Modalities come first, and then pairs."""
        places = range(len(self.names))
        needs = [*([place] for place in places), *(pair.modalities for pair in self.pairs)]
        return np.array([[place in own for place in places] for own in needs])

    @cached_property
    def _pools(self) -> tuple[StoufferCombiner, StoufferCombiner]:
        count, separations = len(self.names), np.array([pair.separation for pair in self.pairs])
        return (
            StoufferCombiner(np.ones((1, count), dtype=bool), self.importance, self.unusual_correlation),
            StoufferCombiner(self._members[count:].T, separations, self.pair_correlation),
        )

    def z_scores(self, measures: Measures) -> np.ndarray:
        """Rows x terms; NaN where a row lacks what the term needs."""
        terms: list[Unusual | PairScoreNormalizer] = [*self.unusual, *self.pairs]
        names = [*map(key, range(len(self.names))), *(key(*pair.modalities) for pair in self.pairs)]
        named = zip(terms, names, strict=True)
        return np.column_stack([term(measures[name].astype(np.float64)) for term, name in named])

    def odds(self, z_scores: np.ndarray, pattern: np.ndarray | None = None) -> HypothesisLogOdds:
        """With a `pattern`, as if the rows had no other modalities."""
        terms, count = z_scores.T.astype(np.float64, order="C"), len(self.names)
        if pattern is not None:
            terms[self._members[:, ~pattern].any(axis=1)] = np.nan
        modalities, pairs = self._pools
        return HypothesisLogOdds(
            self.priors, modalities(terms[:count])[0][0], terms[:count], *pairs(terms[count:])
        )


class StoufferCombiner:
    """Several weighted sums of correlated z-scores. `members` is sums x terms."""

    def __init__(self, members: np.ndarray, weights: np.ndarray, correlations: np.ndarray) -> None:
        self.weights = members * weights
        # Each sum's own terms, padded with others at a weight of 0.
        self.own = np.argsort(~members, axis=1, kind="stable")[:, : members.sum(axis=1).max()]
        own_weights = np.take_along_axis(self.weights, self.own, axis=1)
        self.covariances = correlations[self.own[:, :, None], self.own[:, None]]
        self.covariances *= own_weights[:, :, None] * own_weights[:, None]

    def __call__(self, terms: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each sum as a z-score, and its shift if each term moves by its weight. NaN terms are left out."""
        absent = np.isnan(terms)
        used = 1.0 - (absent[:, :1] if (absent == absent[:, :1]).all() else absent)
        variances = ((self.covariances @ used[self.own]) * used[self.own]).sum(axis=1)
        spread = np.sqrt(np.maximum(variances, 1e-12))
        return self.weights @ np.where(absent, 0, terms) / spread, self.weights**2 @ used / spread


def known(measures: np.ndarray) -> np.ndarray:
    return measures[~np.isnan(measures[:, 0])].astype(np.float64)


def correlation(z_scores: np.ndarray) -> np.ndarray:
    """Between the columns, where NaN marks rows that lack a term."""
    filled = np.nan_to_num(z_scores).clip(-4, 4)
    unit = filled / np.maximum(np.linalg.norm(filled, axis=0), 1e-12)
    result = np.maximum(unit.T @ unit, 0)
    np.fill_diagonal(result, 1)
    return result
